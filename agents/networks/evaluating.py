"""The one contract for anyone's network: observations and masks in, logits and values out."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peaktower.agents.kernel_types import Floats
from peaktower.envs.arrays import Views, to_numpy
from peaktower.envs.bots import ByAction, PolicyBot, blank_values, checked_batch, drawn_from, softmax_policy
from peaktower.envs.games import game_spec
from peaktower.envs.layout import Observations
from peaktower.envs.tower_poker.variants import are_resized
from peaktower.evaluators.keys import Keys, fold_many

#: A network without a squashed output may overshoot a return of 1, but not so far.
MOST_RETURN = 4
# More positions at once gain no speed, and a transformer's attention over them would fill the memory.
_POSITIONS_AT_A_TIME = 512
#: The games that are sampled to value each move.
WORLDS = 64


def checked_answer(answer: Any, masks: NDArray[np.int8]) -> tuple[Floats, Floats]:
    """An evaluator's (N, actions) logits and (N,) values."""
    if not isinstance(answer, tuple | list) or len(answer) != 2:
        given = f"{len(answer)} output(s)" if isinstance(answer, tuple | list) else f"a {type(answer).__name__}"
        raise ValueError(f"an evaluator must return logits and values, not {given}")
    logits, values = _as_floats(answer[0]), _as_floats(answer[1])
    if logits.shape != masks.shape or values.shape not in ((len(logits),), (len(logits), 1)):
        raise ValueError(
            f"the evaluator must return logits of shape {masks.shape} and values of shape "
            f"{masks.shape[:1]}, not {logits.shape} and {values.shape}"
        )
    return logits, values.reshape(-1)


def _as_floats(array: Any) -> Floats:
    floats = np.ascontiguousarray(array if type(array) is np.ndarray else to_numpy(array), np.float32)
    # Kernels are compiled for arrays that can be written to, which those from JAX are not.
    return floats if floats.flags.writeable else floats.copy()


def check_returns(values: Floats, seats: int) -> None:
    if seats > 1 and np.abs(values).max() > MOST_RETURN:
        raise ValueError(
            "a tower poker evaluator's values are the mover's return, from -1 for a loss to 1 for a win, "
            f"and this one gave {values[np.abs(values).argmax()]:g}"
        )


def checked_temperature(temperature: object) -> float:
    if isinstance(temperature, bool) or not isinstance(temperature, int | float) or not 0 <= temperature < np.inf:
        raise ValueError(f"temperature must be a number from 0 up, not {temperature!r}")
    return float(temperature)


class EvaluatorBot(PolicyBot):
    """A network as a bot, as an adviser and, when it is called, as an evaluator for `tree_search`.

    It plays its likeliest move, or samples at a `temperature` above 0, where 1 is as trained. In the small variants of
    tower poker it samples by default, since a bot that never mixes is easily exploited there.
    """

    game: str

    def __init__(self, game: str, observation: Mapping[str, bool], seed: int | None, temperature: float | None) -> None:
        super().__init__(seed)
        self.game, self.observation = game, dict(observation)
        self.temperature = None if temperature is None else checked_temperature(temperature)
        game_spec(game).new().view().layout(**self.observation)

    def forward(self, observations: Observations, masks: NDArray[np.int8]) -> Any:
        raise NotImplementedError

    def __call__(self, observations: Observations, masks: NDArray[np.int8]) -> tuple[Floats, Floats]:
        """(N, actions) logits, and the (N,) returns still to come for the movers."""
        shares = [slice(start, start + _POSITIONS_AT_A_TIME) for start in range(0, len(masks), _POSITIONS_AT_A_TIME)]
        answers = [checked_answer(self.forward(observations[rows], masks[rows]), masks[rows]) for rows in shares]
        logits, values = map(np.concatenate, zip(*answers, strict=True))
        return logits, values

    @checked_batch
    def policy(self, views: Views, keys: Keys | None = None) -> ByAction:
        return self._policy_and_values(views)[0]

    @checked_batch
    def outcome_values(self, views: Views, keys: Keys) -> ByAction:
        """The expected final score or result after each action, as hints give it.

        In each sampled game the network plays on until the mover's next turn, and then gives its value. Straight after
        a placement, the value would be the opponent's, who does not know the mover's hand.
        """
        seats, values = game_spec(self.game).seats, blank_values(views)
        for row, mover in enumerate(views.states["to_move"]):
            legal, worlds = views[[row]].action_mask[0].nonzero()[0], np.arange(WORLDS)
            sampled = views[[row]].sample(WORLDS, seed=abs(int(keys[row])))
            games, luck = sampled[np.tile(worlds, len(legal))], np.tile(fold_many(keys[row], worlds), len(legal))
            games.play(legal.repeat(WORLDS))
            to_come = np.zeros(len(games), np.float32)
            while len(replying := np.flatnonzero(~games.over & (games.to_move != mover))):
                others = games[replying]
                policy = self.policy(others.views())
                others.play(drawn_from(policy, fold_many(luck[replying], others.states["moves"])))
                games[replying] = others
            if (going := ~games.over).any():
                to_come[going] = self._policy_and_values(games[going].views())[1]
                check_returns(to_come, seats)
            final = (games.returns[:, mover] + to_come).reshape(len(legal), WORLDS).mean(axis=1)
            values[row, legal] = (final.clip(-1, 1) + 1) / 2 if seats > 1 else final
        return values

    def _policy_and_values(self, views: Views) -> tuple[ByAction, Floats]:
        masks = views.action_mask
        logits, values = self(views.observe(**self.observation), masks)
        logits = np.where(masks, logits, -np.inf)
        if not (np.isfinite(logits.max(axis=1)).all() and np.isfinite(values).all()):
            raise ValueError("the network's values, or its logits for the legal moves, are not finite")
        policy = softmax_policy(logits, self.temperature or 0)
        if self.temperature is None and (resized := are_resized(views.states)).any():
            policy[resized] = softmax_policy(logits[resized], 1)
        return policy, values
