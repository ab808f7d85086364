"""How a search calls an evaluator, and two that need no network of your own: playouts, and the learned values."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peaktower.agents.kernel_types import Floats
from peaktower.agents.loading import load
from peaktower.agents.networks.evaluating import EvaluatorBot, checked_answer
from peaktower.agents.networks.value import ValueBot
from peaktower.envs.arrays import Games, Views
from peaktower.envs.games import game_spec
from peaktower.envs.layout import Observations
from peaktower.evaluators.keys import Keys

#: It returns (M, actions) logits and (M,) values, as NumPy arrays or as any that convert to them.
Evaluator = Callable[..., tuple[Any, Any]]


class Call:
    """Gives an evaluator the arguments that it names, and checks the shapes of what it returns."""

    def __init__(self, evaluate: Evaluator, observation: dict[str, bool]) -> None:
        if not callable(evaluate):
            raise ValueError(f"an evaluator is a function of observations and masks, not {evaluate!r:.60}")
        self.evaluate, self.observation = evaluate, observation
        self.named = inspect.signature(evaluate).parameters.keys() & {"views", "games", "keys"}
        self.observes = not self.named - {"keys"}
        if observation and not self.observes:
            raise ValueError(f"this evaluator takes no observations, so {', '.join(observation)} would have no effect")
        #: Whether it can see in which order the other seat drew its cards, which takes time to sample.
        self.remembers = bool(not self.observes or observation.get("recall") or observation.get("cards"))

    def __call__(
        self, leaves: Games | Observations, masks: NDArray[np.int8], keys: Keys | None
    ) -> tuple[Floats, Floats]:
        """The answer for a round's leaves, each in its sampled world, or for their observations."""
        named: dict[str, Any] = {} if keys is None else {"keys": keys}
        if not isinstance(leaves, Games):
            return checked_answer(self.evaluate(leaves, masks, **named), masks)
        if "views" in self.named:
            named["views"] = leaves.views()
        if "games" in self.named:
            named["games"] = leaves.copy()
        positional = (leaves.observe(**self.observation), masks) if self.observes else ()
        return checked_answer(self.evaluate(*positional, **named), masks)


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
