"""A network in an ONNX file, played by onnxruntime. It needs neither torch nor its author's code."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from peaktower.agents.adapters import user_code
from peaktower.agents.adapters.sb3 import options_by_shape
from peaktower.agents.networks.evaluating import EvaluatorBot
from peaktower.agents.networks.weights import SavedWeights
from peaktower.envs.games import game_spec
from peaktower.envs.layout import Observations

_CONTRACT = "it must take (N, size) observations and (N, actions) masks, and give (N, actions) logits and (N,) values"


class OnnxBot(EvaluatorBot):
    """Without the observation's options, they follow from the width of the graph's first input."""

    stateless = True

    def __init__(
        self,
        game: str,
        graph: bytes,
        observation: Mapping[str, bool] | None = None,
        seed: int | None = 0,
        temperature: float | None = None,
    ) -> None:
        self.graph, spec = graph, game_spec(game)
        inputs = self._session.get_inputs()
        # An exporter may leave out the masks of a network that ignores them.
        if len(inputs) not in (1, 2) or any(len(each.shape) != 2 for each in inputs):
            raise ValueError(
                f"this ONNX network's inputs have the shapes {[each.shape for each in inputs]}: {_CONTRACT}"
            )
        count, size = inputs[0].shape
        if isinstance(count, int):
            raise ValueError(f"this ONNX network takes exactly {count} at a time: export it with a dynamic first axis")
        if observation is None and (observation := options_by_shape(game).get((size,))) is None:
            raise ValueError(f"this ONNX network reads {size} numbers, and no observation of {spec.title} has so many")
        super().__init__(game, observation, seed, temperature)

    @classmethod
    def from_weights(cls, weights: SavedWeights, seed: int | None = 0, temperature: float | None = None) -> Self:
        return cls(weights.game, weights.graph, weights.description.observation, seed, temperature)

    @classmethod
    def from_file(
        cls, game: str, file: Path, seed: int | None = 0, temperature: float | None = None, **observation: bool
    ) -> Self:
        import onnx  # to gather the weights that an exporter has put in files beside the graph

        if not file.is_file():
            raise ValueError(f"there is no file {file}")
        try:
            with user_code.noting_reads():
                graph = onnx.load(file, format="protobuf").SerializeToString()
        except Exception as error:  # the errors of protobuf and of onnx have no nearer base
            raise ValueError(f"cannot read {file} as ONNX: {error}") from None
        user_code.note_files(file.parent.glob(f"{file.name}.data"))
        bot = cls(game, graph, observation or None, seed, temperature)
        view = game_spec(game).new().view()
        if view.layout(**bot.observation).size == bot._session.get_inputs()[0].shape[1]:  # or else it needs all_open
            bot(view.observe(**bot.observation)[None], view.action_mask[None])
        return bot

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_session"}

    @cached_property
    def _session(self) -> Any:
        options = onnxruntime.SessionOptions()
        # Matches and batches share out the cores themselves. What goes wrong is raised, and so need not be logged.
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        try:
            return onnxruntime.InferenceSession(self.graph, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors have no nearer base
            raise ValueError(f"onnxruntime cannot load this network: {error}") from None

    def forward(self, observations: Observations, masks: NDArray[np.int8]) -> Any:
        given = zip(self._session.get_inputs(), (observations, masks), strict=False)
        try:
            return self._session.run(None, {each.name: array.astype(_dtype(each.type)) for each, array in given})
        except Exception as error:
            raise ValueError(f"this ONNX network failed ({error}); {_CONTRACT}") from None


def _dtype(onnx_type: str) -> str:
    name = onnx_type.removeprefix("tensor(").removesuffix(")")
    return "float32" if name == "float" else name
