"""Bots that look their moves up in a table: equilibria and best responses."""

import json
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from peaktower.agents.exact import paths
from peaktower.agents.exact.tree import GameTree
from peaktower.agents.kernel_types import Doubles, Floats, Structs, record_dtype
from peaktower.agents.networks.weights import Arrays, Description, SavedWeights
from peaktower.envs.arrays import Views
from peaktower.envs.bots import ByAction, PolicyBot, checked_batch
from peaktower.envs.engine import take_states
from peaktower.envs.fingerprints import rules_fingerprint
from peaktower.envs.games import TOWER_POKER
from peaktower.envs.state import State, States
from peaktower.envs.tower_poker import rules
from peaktower.envs.tower_poker.decks import has_whole_history, restore_deck
from peaktower.envs.tower_poker.game import TowerPoker
from peaktower.envs.tower_poker.rules import FIRST_PLACEMENT
from peaktower.evaluators.cards import DECK_SIZE, NO_CARD
from peaktower.evaluators.checks import user_path
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import copy_record
from peaktower.evaluators.keys import Keys, fold, fold_many

# Playing on to a full board changes no result, so a table serves with and without it.
_SETTING_FIELDS = ["mode", "cards", "hand_size", "towers", "side_size", "open_hands"]
_MOVE = record_dtype(key=np.int64, weight=np.float64, action=np.int64)


class TableBot(PolicyBot):
    """Plays one variant of tower poker from a table. Where its own play never leads, it moves uniformly."""

    game = TowerPoker.name
    stateless = True

    def __init__(
        self, settings: dict[str, Any], symmetric: bool, keys: Keys, weights: Floats, seed: int | None = 0
    ) -> None:
        """Each of the sorted `keys` is a move of an information state, which is played in proportion to its weight."""
        super().__init__(seed)
        self.settings, self.symmetric, self.keys, self.weights = settings, symmetric, keys, weights
        self._blank = TowerPoker(seed=0, **settings)

    @classmethod
    def of(cls, tree: GameTree, weights: Doubles) -> Self:
        """From a policy or a plan for the tree's sequences."""
        infostates = tree.infostates
        keys = fold_many(np.repeat(infostates["key"], infostates["count"]), tree.codes[rules.SEATS :])
        own = weights[rules.SEATS :].astype(np.float32)
        keys, own = keys[own > 0], own[own > 0]
        order = keys.argsort()
        return cls(tree.settings, tree.symmetric, keys[order], own[order])

    def plays(self, states: States) -> NDArray[np.bool_]:
        return np.all([states[name] == self._blank.state[name] for name in _SETTING_FIELDS], axis=0)

    def check_variant(self, states: States) -> None:
        if not (plays := self.plays(states)).all():
            other = _described(take_states(states, np.flatnonzero(~plays)[:1]))
            raise ValueError(f"this bot's table is for {_described(self._blank.states)}, so it cannot play {other}")

    @checked_batch
    def policy(self, views: Views, keys: Keys | None = None) -> ByAction:
        policy, scratch = views.action_mask.astype(np.float32), np.empty(2, rules.STATE)
        memory, moves = np.empty(1, paths.MEMORY), np.empty(rules.MOST_LEGAL, _MOVE)
        row = _look_up(self.keys, self.weights, self.symmetric, views.states, scratch, memory, moves, policy)
        if row >= 0:
            raise ValueError(f"a table needs the moves that led to a position, and view {row} was typed without them")
        return policy

    def save(self, folder: str | PathLike[str]) -> None:
        """Store it as a folder that works as a bot's name.

        Raises:
            ValueError: The folder already holds files.
        """
        target = user_path(folder)
        if target.exists() and any(target.iterdir()):
            raise ValueError(f"{target} already holds files: choose another folder")
        target.mkdir(parents=True, exist_ok=True)
        facts = json.dumps({"settings": self.settings, "symmetric": self.symmetric})
        description = Description(
            game=self.game,
            network="table",
            observation={},
            layout=TOWER_POKER.layout().fingerprint,
            rules=rules_fingerprint(self.game),
            command="TableBot.save",
            seed=0,
            steps=0,
            cpu_seconds=0,
        )
        arrays: Arrays = {"keys": self.keys, "weights": self.weights, "facts": np.frombuffer(facts.encode(), np.uint8)}
        SavedWeights(description, arrays).save(target)

    @classmethod
    def from_weights(cls, weights: SavedWeights, seed: int | None = 0) -> Self:
        try:
            facts = json.loads(weights.arrays["facts"].tobytes())
            keys, own = weights.arrays["keys"], weights.arrays["weights"]
            if keys.ndim != 1 or keys.shape != own.shape or (own < 0).any():
                raise ValueError("its keys and weights do not fit")
            return cls(facts["settings"], bool(facts["symmetric"]), keys.astype(np.int64), own.astype(np.float32), seed)
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"these are not the arrays of a table: {error!r}") from None


def _described(states: States) -> str:
    game = TowerPoker.from_states(states)
    return f"{game.variant} in {game.mode} mode"


@kernel
def _look_up(
    keys: Keys,
    weights: Floats,
    symmetric: bool,
    views: States,
    scratch: States,
    memories: Structs,
    moves: Structs,
    policy: Floats,
) -> int:
    """Turn each row of `policy` from a mask into chances. Returns the first view without a history, or -1."""
    world, game, memory = scratch[0], scratch[1], memories[0]
    for row in range(len(views)):
        if not has_whole_history(views[row]):
            return row
        _replay_a_sample(views[row], world, game, memory, symmetric)
        legal = 0
        for action in range(rules.ACTIONS):
            if policy[row, action]:
                key = fold(memory.key[game.to_move], paths.code_of(game, memory, action, game.to_move))
                moves[legal].action, moves[legal].key, moves[legal].weight = action, key, _weight_of(keys, weights, key)
                legal += 1
        _share_out(moves[:legal], policy[row])
    return -1


@kernel
def _share_out(moves: Structs, policy: Floats) -> None:
    """Moves that a symmetry exchanges have one key, and share its weight evenly."""
    total = 0.0
    for move in moves:
        alike = 0
        for other in moves:
            alike += other.key == move.key
        move.weight /= alike
        total += move.weight
    for move in moves:
        policy[move.action] = move.weight / total if total else 1 / len(moves)


@kernel
def _replay_a_sample(view: State, world: State, game: State, memory: paths.Memory, symmetric: bool) -> None:
    """The viewer's key is the same in every game that fits the view."""
    copy_record(world, view)
    rules.sample(world, 0)
    rules.sample_past(world, 0)
    restore_deck(world)
    copy_record(game, world)
    rules.start(game)
    paths.begin(game, memory, symmetric)
    for move in range(world.moves):
        brings_a_card = world.history[move] < FIRST_PLACEMENT and game.hidden_left > 0
        card = game.deck[DECK_SIZE - game.hidden_left] if brings_a_card else NO_CARD
        paths.advance(game, memory, world.history[move], card)


@kernel
def _weight_of(keys: Keys, weights: Floats, key: int) -> float:
    place = np.searchsorted(keys, key)
    return weights[place] if place < len(keys) and keys[place] == key else 0.0
