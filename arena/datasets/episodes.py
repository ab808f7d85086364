"""A game as episodes: what the Gymnasium environment would have shown and paid to one seat."""

import functools
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any, NamedTuple, Self

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from numpy.typing import NDArray

from peaktower.envs.game import Game
from peaktower.envs.games import game_spec
from peaktower.envs.state import Integers, State, States
from peaktower.evaluators.cards import card_names
from peaktower.evaluators.checks import flags, known_name
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import copy_record


class Episode(NamedTuple):
    """One seat's T moves, under the names that Minari gives them."""

    #: By path. Observations and infos have T + 1 rows, and the others T.
    arrays: dict[str, NDArray[Any]]
    metadata: dict[str, Any]


@dataclass(frozen=True)
class EpisodeForm:
    """The environment that all the episodes of a dataset belong to."""

    game: str
    settings: dict[str, Any]
    #: The observation's options, less any that is also a setting of the game.
    observation: dict[str, bool]
    reward: str

    @classmethod
    def of(cls, game: str, keywords: dict[str, Any]) -> Self:
        """Sort the environment's keywords, check them, and fill in the defaults."""
        spec = game_spec(game)
        known = [*spec.new().settings, *spec.presets]
        for name in keywords:
            known_name(name, dict.fromkeys([*known, *spec.observation_options, "reward"]), f"{game} option")
        settings = spec.settings(**{name: keywords[name] for name in known if name in keywords})
        blocks = flags({name: keywords.get(name, False) for name in spec.observation_options if name not in settings})
        return cls(game, settings, blocks, spec.batch(1, seed=0, **keywords).settings["reward"])

    @property
    def keywords(self) -> dict[str, Any]:
        return self.settings | self.observation | {"reward": self.reward}

    def env_spec(self, opponent: str | None = None) -> EnvSpec:
        registered = gymnasium.spec(f"peaktower/{game_spec(self.game).game.__name__}-v0")
        seating = {"opponent": opponent} if opponent else {}
        # Minari combines only equal specs, and those of the first datasets do not name `cards`.
        keywords = {name: value for name, value in self.keywords.items() if (name, value) != ("cards", False)}
        return replace(registered, kwargs=registered.kwargs | keywords | seating)


class Replayer:
    """Turns games into episodes by playing their moves again."""

    def __init__(self, form: EpisodeForm) -> None:
        batch = game_spec(form.game).batch(1, seed=0, **form.keywords)
        self._layout, rewards = batch.layout, batch.kernels.rewards
        self._replay, self._reward = _replay_kernel(batch.kernels.rules, rewards), rewards.REWARDS.index(form.reward)

    def episode(
        self, game: Game[Any], seat: int, values: NDArray[np.float32] | None = None, **metadata: Any
    ) -> Episode:
        """`values` is (T, actions). A game that is not over ends where the seat last had to move, as truncated."""
        moves = np.array(game.history, np.int16)
        views, scratch = np.zeros(len(moves) + 1, game.states.dtype), np.zeros(1, game.states.dtype)
        actions, earned = np.zeros(len(views), np.int64), np.zeros(len(views), np.float32)
        steps = self._replay(game.state, seat, self._reward, scratch, views, actions, earned)
        if not game.over and game.to_move != seat:
            steps = max(steps - 1, 0)
        views, is_last = views[: steps + 1], np.arange(1, steps + 1) == steps
        arrays = {
            "observations": self._layout.observe(views),
            "actions": actions[:steps],
            "rewards": np.diff(earned[: steps + 1]),
            "terminations": is_last & game.over,
            "truncations": is_last & (not game.over),
            "infos/action_mask": game.engine.action_masks(views),
            "infos/seat": np.full(steps + 1, seat, np.int8),
        }
        if values is not None:
            arrays["infos/action_values"] = np.vstack([values, np.full_like(values[:1], np.nan)])
        deal = {f"options/{name}": value for name, value in (game.deal | {"deck": card_names(game.deck)}).items()}
        return Episode(arrays, {"total_steps": steps, "seat": seat, "moves": moves, **deal, **metadata})


@functools.cache
def _replay_kernel(rules: ModuleType, rewards: ModuleType) -> Any:
    @kernel
    def replay(
        game: State, seat: int, reward: int, scratch: States, views: States, actions: Integers, earned: NDArray[Any]
    ) -> int:
        """Note the seat's view and return before each of its moves and at the end, and count the moves."""
        state, steps = scratch[0], 0
        copy_record(state, game)
        rules.start(state)
        while True:
            is_end = state.moves == game.moves
            if is_end or state.to_move == seat:
                copy_record(views[steps], state)
                rules.hide(views[steps], seat)
                earned[steps] = rewards.earned(state, seat, reward, False)
            if is_end:
                return steps
            action = np.int64(game.history[state.moves])
            if state.to_move == seat:
                actions[steps] = action
                steps += 1
            rules.play(state, action)

    return replay
