"""A search that answers one known bot, the *target*, which it uses as its model of the opponent.

It samples deals that fit its view, and keeps those in which the target would have made its last few moves. On these
it plays out its guide's favourite moves, with the guide in its own seat and the target in the other. It asks both bots
only through their batched methods and shows them only views, so any bot can be either, in any variant.
"""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peaktower.agents.adapters.players import UsersBot
from peaktower.agents.kernel_types import Doubles
from peaktower.agents.loading import load
from peaktower.agents.networks.value import ValueBot
from peaktower.envs.arrays import Games, Views
from peaktower.envs.bots import checked_batch, new_games
from peaktower.envs.engine import take_states
from peaktower.envs.state import Integers, State, States
from peaktower.envs.tower_poker import rules
from peaktower.envs.tower_poker.decks import has_whole_history, restore_deck
from peaktower.envs.tower_poker.game import TowerPoker
from peaktower.envs.tower_poker.rules import SEATS
from peaktower.evaluators.casts import int64
from peaktower.evaluators.checks import whole_number
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import copy_record
from peaktower.evaluators.keys import Keys, fold_many

DEFAULT_SAMPLES = 32
# So many deals are sampled for each that is played out, and each is weighed by so many of the target's moves.
_SURPLUS, _MOVES_EXPLAINED = 3, 6
# The target's moves may follow from cards that the sample has drawn in another order, so none rules a deal out.
_SURPRISE = 0.03
# With more hidden cards than this, playouts are too long and too noisy to improve on the guide.
_LATE_DECK = 8
_CONTENDERS = 4
# A guide's values count as so many playouts, and a move that they put further behind than the margin is not tried.
_PRIOR_WEIGHT, _MARGIN = 25.0, 0.06
# For a guide without values, this is what its own choice is worth.
_FAVOUR = 0.04
_MOST_WORLDS = 1 << 15


class ResponseSearch(UsersBot):
    """Plays tower poker against `target`, with `samples` playouts for each move that it tries.

    Args:
        game: "tower-poker".
        seed: For the randomness of `act`.
        target: The opponent, as anything that `load` takes.
        guide: The bot whose moves it tries, and which plays its own seat in the playouts.
        samples: Up to 10,000.
    """

    game = "tower-poker"

    def __init__(
        self, game: str, seed: int | None = 0, *, target: Any, guide: Any = "value-v2", samples: int = DEFAULT_SAMPLES
    ) -> None:
        super().__init__(seed)
        self.check_game(game)
        self.target, self.guide = load(game, target), load(game, guide)
        self.samples = whole_number(samples, 1, 10_000, "samples")
        self._given = {"target": target, "guide": guide, "samples": samples}

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker loads named bots for itself, since what a user's file makes may not be fit to send."""
        return partial(type(self), **self._given), (self.game,), {"_key": self._key}

    @property
    def player(self) -> object:
        return self.guide.player

    def begin(self, game_ids: Integers) -> None:
        self.guide.begin(game_ids)

    def end_games(self, game_ids: Integers) -> None:
        self.guide.end_games(game_ids)

    def check_variant(self, states: States) -> None:
        self.target.check_variant(states)
        self.guide.check_variant(states)

    @checked_batch
    def act_batch(self, views: Views, keys: Keys) -> Integers:
        late = views.states["hidden_left"] <= _LATE_DECK
        actions = np.empty(len(views), np.int64)
        actions[~late] = self.guide.act_batch(views[~late], keys[~late]) if not late.all() else 0
        rows, at_once = np.flatnonzero(late), max(_MOST_WORLDS // (_SURPLUS * self.samples), 1)
        for some in (rows[start : start + at_once] for start in range(0, len(rows), at_once)):
            actions[some] = self._search(views[some], keys[some])
        return actions

    def _search(self, views: Views, keys: Keys) -> Integers:
        if isinstance(self.guide, ValueBot):
            q_values = np.nan_to_num(self.guide.action_values(views, keys), nan=-np.inf)
        else:
            q_values = np.where(views.action_mask, _FAVOUR * self.guide.policy(views, keys), -np.inf)
        moves = np.argsort(-q_values, axis=1, kind="stable")[:, :_CONTENDERS]
        priors = np.take_along_axis(q_values, moves, axis=1)
        contends = priors >= priors[:, :1] - _MARGIN
        chosen = moves[:, 0].copy()
        if len(rows := np.flatnonzero(contends[:, 1])):
            totals = self._play_out(views[rows], keys[rows], moves[rows], contends[rows])
            credits = np.where(contends[rows], totals + _PRIOR_WEIGHT * priors[rows], -np.inf)
            chosen[rows] = moves[rows, credits.argmax(axis=1)]
        return chosen

    def _play_out(self, views: Views, keys: Keys, moves: Integers, contends: NDArray[np.bool_]) -> Doubles:
        """The summed results of each contending move, all of a view's on the same deals."""
        worlds, totals = self.likely_worlds(views, keys), np.zeros(moves.shape)
        for seat in range(SEATS):
            rows, places = np.nonzero(contends & (views.states["to_move"] == seat)[:, None])
            numbers = np.tile(np.arange(self.samples), len(rows))
            games = worlds[rows.repeat(self.samples) * self.samples + numbers]
            games.play(moves[rows, places].repeat(self.samples))
            players = [self.guide if each == seat else self.target for each in range(SEATS)]
            returns = games.play_out(players, keys=fold_many(~keys[rows].repeat(self.samples), numbers))
            totals[rows, places] = (1 + returns[:, seat].reshape(-1, self.samples)).sum(axis=1) / 2
        return totals

    def likely_worlds(self, views: Views, keys: Keys) -> Games:
        """`samples` games for each of the movers' views, drawn by how well they explain the target's last moves."""
        drawn, engine = _SURPLUS * self.samples, views.view_type.engine
        world_keys = fold_many(keys.repeat(drawn), np.tile(np.arange(drawn), len(keys)))
        worlds = np.empty(len(world_keys), views.states.dtype)
        engine.sample_all(views.states, world_keys, worlds)
        engine.sample_pasts(worlds, world_keys)

        past, made = np.empty(len(worlds) * _MOVES_EXPLAINED, worlds.dtype), np.full(len(worlds) * _MOVES_EXPLAINED, -1)
        _recall_all(worlds, np.empty(1, worlds.dtype)[0], past, made)
        rows, chances = np.flatnonzero(made >= 0), np.ones(len(made))
        with new_games(self.target, len(rows)) as ids:
            seen = Views(views.view_type, take_states(past, rows), ids)
            policy = self.target.policy(seen, fold_many(world_keys[rows // _MOVES_EXPLAINED], rows % _MOVES_EXPLAINED))
        chances[rows] = _SURPRISE + (1 - _SURPRISE) * policy[np.arange(len(rows)), made[rows]]

        # Evenly spaced picks along the summed weights add less noise than independent ones.
        bounds = chances.reshape(len(views), drawn, _MOVES_EXPLAINED).prod(axis=2).cumsum(axis=1)
        marks = (np.arange(self.samples) + 0.5) / self.samples
        picks = [row * drawn + np.searchsorted(own, marks * own[-1]) for row, own in enumerate(bounds)]
        return Games(TowerPoker, take_states(worlds, np.concatenate(picks)))


@kernel
def _recall_all(worlds: States, game: State, views: States, actions: Integers) -> None:
    """For each world, the waiting seat's view at each of its last moves, and the move. `game` is room to work in."""
    for row in range(len(worlds)):
        world, count = worlds[row], 0
        if has_whole_history(world):
            copy_record(game, world)
            restore_deck(game)
            rules.start(game)
            for move in range(world.moves):
                if game.to_move != world.to_move:
                    place = row * _MOVES_EXPLAINED + count % _MOVES_EXPLAINED
                    copy_record(views[place], game)
                    rules.hide(views[place], game.to_move)
                    actions[place], count = world.history[move], count + 1
                rules.play(game, int64(world.history[move]))
