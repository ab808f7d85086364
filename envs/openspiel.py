"""Both games as OpenSpiel games over the same engine. Importing this module registers them.

OpenSpiel wants each card to be dealt by a chance node when it is first seen, and the engine wants a whole deck. So a
state keeps a provisional deck. A chance outcome swaps its card into the place that has come to light, and the moves so
far, which never touched that place, are played again.
"""

import functools
import pkgutil
from collections.abc import Callable
from typing import Any

import numpy as np

from peaktower.evaluators.extras import install_advice

try:
    import pyspiel
    from open_spiel.python.policy import Policy
except ImportError as error:
    raise ImportError(f"OpenSpiel is an optional extra: {install_advice('openspiel')}") from error

from peaktower.envs.arrays import LOAD_BOT, Games, Views
from peaktower.envs.bots import drawn_from
from peaktower.envs.game import Game, View
from peaktower.envs.games import TOWER_POKER, TRIPEAKS, GameSpec
from peaktower.envs.stated_policy import StatedPolicy
from peaktower.envs.tower_poker.decks import has_whole_history, restore_deck
from peaktower.envs.tower_poker.game import JOKER_PAIRS, TowerPoker, joker_cards
from peaktower.evaluators.cards import CARD_NAMES, DECK_SIZE, NO_CARD

#: The chance outcomes are the cards, and from here on the pairs of jokers.
_FIRST_PAIR = DECK_SIZE
_PAIRS = JOKER_PAIRS["random"]
_Type = pyspiel.GameType


def _game_type(spec: GameSpec, parameters: dict[str, Any]) -> Any:
    has_opponent = spec.seats > 1
    return _Type(
        short_name=f"peaktower_{spec.game.name.replace('-', '_')}",
        long_name=f"Peaktower {spec.title}",
        dynamics=_Type.Dynamics.SEQUENTIAL,
        chance_mode=_Type.ChanceMode.EXPLICIT_STOCHASTIC,
        information=_Type.Information.IMPERFECT_INFORMATION,
        utility=_Type.Utility.ZERO_SUM if has_opponent else _Type.Utility.GENERAL_SUM,
        reward_model=_Type.RewardModel.TERMINAL if has_opponent else _Type.RewardModel.REWARDS,
        max_num_players=spec.seats,
        min_num_players=spec.seats,
        provides_information_state_string=True,
        provides_information_state_tensor=True,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=parameters,
    )


def _most_moves(game: Game[Any]) -> int:
    if not isinstance(game, TowerPoker):
        return game.engine.rules.MAX_MOVES
    turns = game.engine.rules.SEATS * game.variant.towers * game.variant.side_size
    return turns + min(turns, game.hidden_left + 1)


class SpielGame(pyspiel.Game):  # type: ignore[misc]
    spec: GameSpec
    game_type: Any
    #: The observation's options that give perfect recall.
    recall: dict[str, bool]

    def __init__(self, params: dict[str, Any] | None = None) -> None:
        # OpenSpiel fills in every parameter, so a size of 0 stands for that of the preset.
        given = {name: value for name, value in (params or {}).items() if value != 0 or isinstance(value, bool)}
        self.blank = self.spec.new(**self.spec.settings(**given))
        rules, has_opponent = self.blank.engine.rules, self.spec.seats > 1
        facts = pyspiel.GameInfo(
            num_distinct_actions=rules.ACTIONS,
            max_chance_outcomes=_FIRST_PAIR + len(_PAIRS) * has_opponent,
            num_players=self.spec.seats,
            min_utility=-1.0 if has_opponent else 0.0,
            max_utility=1.0 if has_opponent else float(self.spec.most_score),
            utility_sum=0.0 if has_opponent else None,
            max_game_length=_most_moves(self.blank),
        )
        super().__init__(self.game_type, facts, params or {})

    def __reduce__(self) -> tuple[Any, ...]:
        return _loaded, (self.blank.name, tuple(self.blank.settings.items()))

    def new_initial_state(self) -> "SpielState":
        return SpielState(self)

    def max_chance_nodes_in_history(self) -> int:
        return len(self.blank.deck) + 1

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> "_Observer":
        return _Observer(self, iig_obs_type if isinstance(iig_obs_type, pyspiel.IIGObservationType) else None)


class TowerPokerGame(SpielGame):
    spec, recall = TOWER_POKER, {"recall": True}
    game_type = _game_type(
        TOWER_POKER,
        {"mode": "classic", "variant": "full", "open_hands": "neither", "full_board": False}
        | dict.fromkeys(("towers", "side_size", "ranks", "suits", "hand_size"), 0),
    )


class TriPeaksGame(SpielGame):
    spec, recall = TRIPEAKS, {"history": True}
    game_type = _game_type(TRIPEAKS, {"all_open": False})


_GAMES = {game.spec.game.name: game for game in (TowerPokerGame, TriPeaksGame)}


class SpielState(pyspiel.State):  # type: ignore[misc]
    """Its attributes are plain values, since OpenSpiel clones a state by copying them deeply."""

    def __init__(self, game: SpielGame) -> None:
        super().__init__(game)
        blank = game.blank
        self._name, self._record = blank.name, blank.states.tobytes()
        #: A bit for each place of the deck whose card chance has settled. A variant's deck begins further on.
        self._dealt = (1 << (DECK_SIZE - len(blank.deck))) - 1
        self._needs_jokers = isinstance(blank, TowerPoker) and len(JOKER_PAIRS[blank.mode]) > 1
        #: The latest position that has no provisional card in sight; `None` until the deal is complete.
        self._settled: bytes | None = None
        self._earned_before = [0.0] * game.spec.seats
        self._look_for_chance(blank)

    def view(self, player: int | str) -> View[Any] | None:
        """What a seat or a "spectator" knows. At a chance node, that is the position before the last move."""
        return None if self._settled is None else self._game(self._settled).view(player)  # type: ignore[arg-type]

    def current_player(self) -> int:
        return self._player

    def is_terminal(self) -> bool:
        return self._player == pyspiel.PlayerId.TERMINAL

    def returns(self) -> list[float]:
        game = self._game(self._record)
        return game.engine.returns(game.states)[0].tolist()

    def rewards(self) -> list[float]:
        return [now - before for now, before in zip(self.returns(), self._earned_before, strict=True)]

    def chance_outcomes(self) -> list[tuple[int, float]]:
        game = self._game(self._record)
        if self._player != pyspiel.PlayerId.CHANCE:
            raise ValueError("this is not a chance node")
        if self._needs_jokers:
            outcomes = [_FIRST_PAIR + _PAIRS.index(pair) for pair in JOKER_PAIRS[game.settings["mode"]]]
        else:
            outcomes = [card for place, card in enumerate(game.state["deck"].tolist()) if not self._dealt >> place & 1]
        return [(outcome, 1 / len(outcomes)) for outcome in sorted(outcomes)]

    def resample_from_infostate(self, player_id: int, probability_sampler: Callable[[], float]) -> "SpielState":
        """A state with a whole history that the player cannot tell from this one, drawn uniformly."""
        if (view := self.view(player_id)) is None or self.is_chance_node():
            raise ValueError("a chance node cannot be resampled")
        return sampled_state(view, int(probability_sampler() * (1 << 53)), self.get_game())

    def _legal_actions(self, player: int) -> list[int]:
        return self._game(self._record).legal_actions()

    def _apply_action(self, action: int) -> None:
        game = self._game(self._record)
        if self._player != pyspiel.PlayerId.CHANCE:
            self._earned_before = self.returns()
            game.play(action)
        elif action not in dict(self.chance_outcomes()):
            raise ValueError(f"{action} is not an outcome of this chance node")
        else:
            game = self._dealt_again(game, action)
        self._record = game.states.tobytes()
        self._look_for_chance(game)

    def _dealt_again(self, game: Game[Any], outcome: int) -> Game[Any]:
        again = game.clone()
        if self._needs_jokers:
            again.state["joker"] = joker_cards(_PAIRS[outcome - _FIRST_PAIR])
            self._needs_jokers = False
        else:
            deck = again.state["deck"]
            deck[deck == outcome], deck[self._place] = deck[self._place], outcome
            self._dealt |= 1 << self._place
        game.engine.rules.start(again.state)
        game.engine.replay(again.state, game.state, int(game.state["moves"]))
        return again

    def _look_for_chance(self, game: Game[Any]) -> None:
        if isinstance(game, TowerPoker):
            in_sight = list(range(DECK_SIZE - game.hidden_left))
        else:
            in_sight = np.flatnonzero(game.view().state["deck"] != NO_CARD).tolist()
        #: The place of the deck that this chance node settles.
        self._place = next((place for place in in_sight if not self._dealt >> place & 1), -1)
        if self._needs_jokers or self._place >= 0:
            self._player = int(pyspiel.PlayerId.CHANCE)
        else:
            self._settled, self._player = self._record, int(pyspiel.PlayerId.TERMINAL) if game.over else game.to_move

    def _game(self, record: bytes) -> Game[Any]:
        return _game_from(self._name, record)

    def _action_to_string(self, player: int, action: int) -> str:
        if player != pyspiel.PlayerId.CHANCE:
            return self._game(self._record).action_name(action)
        return "deal " + (
            CARD_NAMES[action] if action < _FIRST_PAIR else " ".join(map(str, _PAIRS[action - _FIRST_PAIR]))
        )

    def __str__(self) -> str:
        game = self._game(self._record)
        dealt = (
            CARD_NAMES[card] for place, card in enumerate(game.state["deck"]) if self._dealt >> place & 1 and card >= 0
        )
        position = "" if self._settled is None else self._game(self._settled).view("spectator").text()
        jokers = () if self._needs_jokers else game.deal.get("jokers", ())
        return f"dealt {' '.join([*jokers, *dealt])}\nmoves {' '.join(map(str, game.history))}\n{position}"


def _game_from(name: str, record: bytes) -> Game[Any]:
    game_type = _GAMES[name].spec.game
    return game_type.from_states(np.frombuffer(bytearray(record), game_type.engine.rules.STATE))


# OpenSpiel's tabular algorithms ask for each state's string many times.
@functools.lru_cache(maxsize=1 << 13)
def _string_of(name: str, record: bytes, viewer: Any, recalls: bool) -> str:
    view = _game_from(name, record).view(viewer)
    return view.information_state() if recalls else view.text()


class _Observer:
    def __init__(self, game: SpielGame, kind: Any) -> None:
        self._recalls = bool(kind and kind.perfect_recall)
        self._is_public = bool(kind and kind.private_info == pyspiel.PrivateInfoType.NONE)
        if kind and (not kind.public_info or kind.private_info == pyspiel.PrivateInfoType.ALL_PLAYERS):
            raise ValueError("an observation holds the public facts, and at most one player's hand")
        self._options = game.recall if self._recalls else {}
        layout = game.blank.view().layout(**self._options)
        self.tensor = np.zeros(layout.size, np.float32)
        self.dict = {"observation": self.tensor}

    def set_from(self, state: SpielState, player: int) -> None:
        view = state.view("spectator" if self._is_public else player)
        self.tensor[:] = 0 if view is None else view.observe(**self._options)

    def string_from(self, state: SpielState, player: int) -> str:
        if state._settled is None:
            return "dealing"
        return _string_of(state._name, state._settled, "spectator" if self._is_public else player, self._recalls)


class BotPolicy(Policy):  # type: ignore[misc]
    """Any bot of Peaktower as an OpenSpiel policy.

    Args:
        game: What `pyspiel.load_game` gave for one of the two games.
        bot: Anything that `peaktower.agents.load` takes.

    Raises:
        ValueError: The bot cannot play this variant, keeps memory, or does not play by chances that it states.
    """

    def __init__(self, game: SpielGame, bot: Any) -> None:
        super().__init__(game, list(range(game.num_players())))
        self.bot = pkgutil.resolve_name(LOAD_BOT)(game.blank.name, bot)
        self._stated = StatedPolicy(self.bot)
        games, met = Games.deal(game.blank.name, 64, seed=0, **game.blank.settings), []
        while not games.over.all():
            met.append(views := games.views()[~games.over])
            actions = np.zeros(len(games), np.int64)
            actions[~games.over] = drawn_from(views.action_mask, views.digests)
            games.play(actions)
        self._stated.check(Views.of([view for views in met for view in views]))

    def action_probabilities(self, state: SpielState, player_id: int | None = None) -> dict[int, float]:
        view = state.view(state.current_player())
        assert view is not None
        views, legal = Views.of([view]), view.legal_actions()
        chances = self._stated.ask(views, views.digests)[0, legal].astype(float)
        return dict(zip(legal, (chances / chances.sum()).tolist(), strict=True))


def sampled_state(view: View[Any], seed: int, game: SpielGame | None = None) -> SpielState:
    """An OpenSpiel state, with its whole history, whose hidden cards are drawn uniformly from those that fit a view.

    Raises:
        ValueError: The view was typed in mid-game, and so has no history.
    """
    world = view.sample(seed)
    if isinstance(world, TowerPoker):
        if not has_whole_history(world.state):
            raise ValueError("OpenSpiel needs the moves that led to a position, and this one was typed without them")
        restore_deck(world.state)
    state = (game or _loaded(world.name, tuple(world.settings.items()))).new_initial_state()
    moves = world.history[::-1]
    while moves or state.is_chance_node():
        if not state.is_chance_node():
            state.apply_action(moves.pop())
        elif state._needs_jokers:
            state.apply_action(_FIRST_PAIR + _PAIRS.index(world.deal["jokers"]))
        else:
            state.apply_action(int(world.state["deck"][state._place]))
    return state


@functools.cache
def _loaded(name: str, settings: tuple[tuple[str, Any], ...]) -> SpielGame:
    return pyspiel.load_game(_GAMES[name].game_type.short_name, dict(settings))


for _game in _GAMES.values():
    pyspiel.register_game(_game.game_type, _game)
