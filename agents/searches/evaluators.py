"""How a search calls an evaluator, and two that need no network of your own: playouts, and the learned values."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from peaktower.agents.kernel_types import Floats
from peaktower.agents.loading import load
from peaktower.agents.networks.evaluating import EvaluatorBot, check_returns, checked_answer
from peaktower.agents.networks.value import ValueBot
from peaktower.envs.arrays import Games, Views
from peaktower.envs.games import game_spec
from peaktower.evaluators.keys import Keys

#: It returns (M, actions) logits and (M,) values, as NumPy arrays or as any that convert to them.
Evaluator = Callable[..., tuple[Any, Any]]


class Leaves(NamedTuple):
    """The new positions of one round, each in the world that was sampled for it."""

    games: Games
    masks: NDArray[np.int8]
    keys: Keys


def calling(evaluate: Evaluator, observation: dict[str, bool]) -> Callable[[Leaves], tuple[Floats, Floats]]:
    """A function that gives the evaluator the arguments that it names, and checks what it returns."""
    if not callable(evaluate):
        raise ValueError(f"an evaluator is a function of observations and masks, not {evaluate!r:.60}")
    named = [name for name in ("views", "games", "keys") if name in inspect.signature(evaluate).parameters]
    observes = not {"views", "games"} & set(named)
    if observation and not observes:
        raise ValueError(f"this evaluator takes no observations, so {', '.join(observation)} would have no effect")

    def call(leaves: Leaves) -> tuple[Floats, Floats]:
        positional = (leaves.games.observe(**observation), leaves.masks) if observes else ()
        answer = evaluate(
            *positional, **{name: leaves.games.views() if name == "views" else getattr(leaves, name) for name in named}
        )
        logits, values = checked_answer(answer, leaves.masks)
        check_returns(values, leaves.games.game_type.engine.rules.SEATS)
        return logits, values

    return call


def remembers(evaluate: Evaluator, observation: dict[str, bool]) -> bool:
    """Whether the evaluator can see in which order the other seat drew its cards, which takes time to sample."""
    is_observed = observation.get("recall", False) or observation.get("cards", False)
    return is_observed or bool({"views", "games"} & set(inspect.signature(evaluate).parameters))


class PlayoutEvaluator:
    """Values a leaf by playing it out once with a bot in every seat, and prefers no move."""

    def __init__(self, game: str, bot: Any = "random") -> None:
        self.bot = load(game, bot)

    def __call__(self, games: Games, keys: Keys) -> tuple[Floats, Floats]:
        movers = np.arange(len(games)), games.to_move
        earned = games.returns[movers]
        logits = np.zeros((len(games), games.game_type.engine.rules.ACTIONS), np.float32)
        return logits, games.play_out(self.bot, keys=keys)[movers] - earned


class ValueEvaluator:
    """Values a leaf by the network of the `value` bot or of a `value` run, and prefers the moves that it would play."""

    def __init__(self, game: str, bot: Any = "value") -> None:
        if not isinstance(loaded := load(game, bot), ValueBot):
            raise ValueError(f"{bot} has no learned values")
        self.bot, self._has_opponent = loaded, game_spec(game).seats > 1
        #: A difference in the network's Q-values that makes one move e times as likely as another.
        self.temperature = 0.005 if self._has_opponent else 2.0
        #: These make the search's values count about as much as the network's Q-values. A `TreeSearchBot` uses them.
        self.search_options = {"contenders": 4, "value_range": 20 * self.temperature * (2 if self._has_opponent else 1)}

    def __call__(self, views: Views) -> tuple[Floats, Floats]:
        q_values = np.zeros((len(views), views.view_type.engine.rules.ACTIONS), np.float32)
        estimates = self.bot.assess(views, q_values)[1][:, 0]
        to_come = 2 * estimates - 1 if self._has_opponent else estimates - views.states["score"]
        return (q_values / self.temperature).astype(np.float32), to_come


def built_in_evaluator(game: str, bot: Any) -> Evaluator:
    loaded = load(game, bot)
    if isinstance(loaded, EvaluatorBot):
        return loaded
    return ValueEvaluator(game, loaded) if isinstance(loaded, ValueBot) else PlayoutEvaluator(game, loaded)
