"""The one bot for a network that gives each legal move a logit. Each network supplies only its `logits`."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from peaktower.agents.kernel_types import Floats
from peaktower.agents.networks.evaluating import checked_temperature
from peaktower.agents.networks.weights import Arrays
from peaktower.envs.arrays import Views
from peaktower.envs.bots import ByAction, PolicyBot, checked_batch, drawn_from, softmax_policy
from peaktower.envs.games import game_spec
from peaktower.envs.state import Integers
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.keys import Keys, fold, uniform


class NetworkBot(PolicyBot):
    """Plays the likeliest move, or samples from the policy at a `temperature` above 0 (1 is as trained)."""

    game: str
    stateless = True
    #: The network's name in the registry, and the bias that is as long as the network is wide.
    network_name: ClassVar[str]
    first_bias: ClassVar[str]
    #: Whether it samples by default against an opponent, who could exploit an agent that never mixes.
    mixes: ClassVar[bool] = False
    #: Whether a move's luck follows from its action, and not from its place among the legal moves. Both are fair, but
    #: seeded results that users have published rest on one of them.
    luck_by_action: ClassVar[bool] = False

    def __init__(
        self,
        game: str,
        arrays: Arrays,
        observation: Mapping[str, bool],
        seed: int | None = 0,
        temperature: float | None = None,
    ) -> None:
        super().__init__(seed)
        if temperature is None:
            temperature = float(self.mixes and game_spec(game).seats > 1)
        self.game, self.arrays, self.observation = game, arrays, dict(observation)
        self.temperature = checked_temperature(temperature)
        self.width = max(np.size(arrays.get(self.first_bias, ())), 2)
        self.read_layers()

    def read_layers(self) -> None:
        """Check the arrays, and lay them out as the kernels take them."""
        raise NotImplementedError

    def fill_logits(self, views: Views, logits: ByAction) -> None:
        """Write a logit at each legal action."""
        raise NotImplementedError

    def logits(self, views: Views) -> ByAction:
        """(N, actions), with minus infinity where an action is illegal."""
        self.fill_logits(views, logits := np.full((len(views), views.view_type.engine.rules.ACTIONS), -np.inf, "f4"))
        return logits

    @checked_batch
    def policy(self, views: Views, keys: Keys | None = None) -> ByAction:
        return softmax_policy(self.logits(views), self.temperature)

    @checked_batch
    def act_batch(self, views: Views, keys: Keys) -> Integers:
        if self.mixes:
            return drawn_from(self.policy(views, keys), keys)
        _sample_all(self.logits(views), self.temperature, keys, self.luck_by_action, actions := np.empty_like(keys))
        return actions


@kernel
def sample(logits: Floats, temperature: float, key: int, by_place: bool) -> int:
    """A place drawn from the softmax of the logits, which is that of the largest after adding Gumbel noise."""
    best, highest, number = 0, -np.inf, 0
    for place in range(len(logits)):
        if logits[place] > -np.inf:
            noise = np.log(-np.log(uniform(fold(key, place if by_place else number)))) if temperature else 0.0
            if logits[place] - temperature * noise > highest:
                best, highest = place, logits[place] - temperature * noise
            number += 1
    return best


@kernel
def _sample_all(logits: ByAction, temperature: float, keys: Keys, by_action: bool, actions: Integers) -> None:
    for row in range(len(logits)):
        actions[row] = sample(logits[row], temperature, keys[row], by_action)
