"""A torch module as a bot. Only its holder imports torch."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peaktower.agents.adapters.players import UsersBot
from peaktower.agents.kernel_types import Floats
from peaktower.agents.networks.evaluating import EvaluatorBot
from peaktower.envs.layout import Observations


def is_module(candidate: object) -> bool:
    return isinstance(candidate, getattr(sys.modules.get("torch.nn"), "Module", ()))


@contextmanager
def playing(module: Any) -> Iterator[None]:
    """With no dropout and no gradients. Each layer then goes back to the mode that it had."""
    modes = [(layer, layer.training) for layer in module.modules()]
    try:
        module.eval()
        with sys.modules["torch"].no_grad():
            yield
    finally:
        for layer, mode in modes:
            layer.training = mode


class ModuleBot(EvaluatorBot, UsersBot):
    """It plays the module's weights as they are at each move. The options amend the module's `observation`."""

    def __init__(
        self, game: str, module: Any, seed: int | None = 0, temperature: float | None = None, **observation: bool
    ) -> None:
        if not isinstance(own := getattr(module, "observation", {}), dict):
            raise ValueError(f"a module's observation holds options, as in {{'cards': True}}, and is no {type(own)}")
        super().__init__(game, own | observation, seed, temperature)
        self.module = module

    def __call__(self, observations: Observations, masks: NDArray[np.int8]) -> tuple[Floats, Floats]:
        logits, values = super().__call__(observations, masks)
        return logits, values * np.float32(getattr(self.module, "value_unit", 1))

    def forward(self, observations: Observations, masks: NDArray[np.int8]) -> Any:
        device = next((weights.device for weights in self.module.parameters()), None)
        with playing(self.module):
            return self.module(*(sys.modules["torch"].tensor(array, device=device) for array in (observations, masks)))
