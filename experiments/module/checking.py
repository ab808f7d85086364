"""Trying a module on a few positions, and exporting it."""

import copy
import io
import logging
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from peaktower.agents.adapters.modules import ModuleBot, playing
from peaktower.agents.compiled import RandomBot
from peaktower.agents.networks.portable import OnnxBot
from peaktower.agents.networks.weights import Arrays
from peaktower.envs.arrays import Games, Views
from peaktower.envs.tower_poker.rules import TOWERS
from peaktower.experiments.runs.torch_state import load_arrays

# It divides no common size of a layer, so a first axis that was fixed by mistake shows.
_EXAMPLES = 7
_NAMES: dict[str, Any] = {"input_names": ["observations", "masks"], "output_names": ["logits", "values"]}


class InReturns(nn.Module):
    """A module whose value of 1 stands for a return of `unit`, as one whose values are returns."""

    def __init__(self, module: nn.Module, unit: float) -> None:
        super().__init__()
        self.module, self.unit, self.observation = module, unit, getattr(module, "observation", {})

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        logits, values = self.module(observations, masks)
        return logits, self.unit * values.reshape(-1)


class _Widened(nn.Module):
    """onnxruntime has few operations on int8, so the graph widens its inputs first."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, observations: Tensor, masks: Tensor) -> Any:
        return self.network(observations.long(), masks.long())


def some_positions(game: str, settings: dict[str, Any]) -> Views:
    """From every stage of a few games."""
    games, states = Games.deal(game, 2, seed=0, **settings), []
    while not games.over.all():
        states.append(games.states[~games.over])
        games.play(RandomBot().act_batch(games.views(), None))  # type: ignore[arg-type]
    joined = np.concatenate(states * _EXAMPLES)[: max(sum(map(len, states)), 2 * _EXAMPLES)]
    return Games(games.game_type, joined).views()


def check_module(module: nn.Module, game: str, views: Views) -> None:
    """Raise a `ValueError` that says how the module breaks the contract, if it does."""
    bot = ModuleBot(game, module)
    observations, masks = views.observe(**bot.observation), views.action_mask
    try:
        logits, values = bot(observations, masks)
        bot(observations[:1], masks[:1])
    except (RuntimeError, TypeError, IndexError, AttributeError) as error:
        given = f"int8 observations of shape {observations.shape} and masks of shape {masks.shape}"
        raise ValueError(f"its forward fails on {given}, or on one of them: {error}") from error
    if not (np.isfinite(logits[masks == 1]).all() and np.isfinite(values).all()):
        raise ValueError("its values, or its logits for the legal moves, are not finite")
    if _differ(bot(observations[::-2].copy(), masks[::-2].copy()), (logits[::-2], values[::-2]), masks[::-2]):
        raise ValueError("its answer for a position depends on chance, on earlier calls or on the rest of the batch")
    inputs = torch.tensor(observations), torch.tensor(masks)
    if game == "tower-poker" and (with_towers := getattr(module, "with_towers", None)):
        shapes = [tuple(part.shape) for part in with_towers(*inputs)[2:]]
        if shapes != [(len(masks), TOWERS)]:
            raise ValueError(f"its with_towers must also return results of shape {len(masks), TOWERS}, not {shapes}")
    answer = module(*inputs)
    for name, output in zip(("logits", "values"), answer, strict=True):
        if not getattr(output, "requires_grad", False):
            raise ValueError(f"its {name} have no gradient, so they cannot be learned")
    (answer[0][inputs[1] == 1].sum() + answer[1].sum()).backward()
    if any(weights.grad is not None and weights.grad.is_sparse for weights in module.parameters()):
        raise ValueError("it has sparse gradients, which the optimisers cannot use: leave out sparse=True")
    copied(module)  # as the trainer will


def copied(module: nn.Module) -> nn.Module:
    """`deepcopy` alone refuses a tensor that a layer has computed and kept, as `weight_norm` does."""
    kept = (part for layer in module.modules() for part in vars(layer).values() if isinstance(part, Tensor))
    return copy.deepcopy(module, {id(part): part.detach().clone() for part in kept if not part.is_leaf})


def load_whole(module: nn.Module, arrays: Arrays) -> None:
    if surplus := arrays.keys() - module.state_dict().keys():
        raise ValueError(f"the stored weights are those of another network: this one has no {min(surplus)}")
    load_arrays(module, arrays)


def answers_of(network: nn.Module, game: str, views: Views) -> Arrays:
    """A few inputs and outputs, by which `check_same` knows the network again."""
    bot, some = ModuleBot(game, network), views[np.linspace(0, len(views) - 1, _EXAMPLES, dtype=int)]
    inputs = {"observations": some.observe(**bot.observation), "masks": some.action_mask}
    return inputs | dict(zip(_NAMES["output_names"], bot(**inputs), strict=True))


def check_same(network: nn.Module, game: str, then: Arrays) -> None:
    """Other edits to a module's file do no harm, so it is told by its answers."""
    now = ModuleBot(game, network)(then["observations"], then["masks"])
    if _differ(now, (then["logits"], then["values"]), then["masks"]):
        raise ValueError(
            "the network gives other answers with the run's weights than it did, so its code has changed, or it "
            "draws numbers that are not in its state_dict. To train the new one from those weights, begin another run "
            "with --set start_from=FOLDER"
        )


def exported(network: nn.Module, game: str, views: Views) -> bytes:
    """An ONNX graph that gives the network's own answers for these views, however many it is given."""
    bot = ModuleBot(game, network)
    observations, masks = views.observe(**bot.observation), views.action_mask
    example = torch.tensor(observations[:_EXAMPLES]), torch.tensor(masks[:_EXAMPLES])
    expected = bot(observations, masks)
    exporters: list[Callable[..., onnx.ModelProto]] = [_traced, _captured]
    for export in exporters:
        try:
            with _quiet(), playing(widened := _Widened(network)):
                graph = _without_origins(export(widened, example))
            portable = OnnxBot(game, graph, bot.observation)
            for rows in (slice(None), slice(1), slice(-1, None)):
                if _differ(portable(observations[rows], masks[rows]), [part[rows] for part in expected], masks[rows]):
                    raise ValueError("the exported graph gives other answers; does forward branch on its input?")
            return graph
        except Exception as error:  # the exporters' errors have no nearer base
            failure = error
    cause = str(failure.__cause__ or failure).strip().splitlines()[0]
    raise ValueError(f"it cannot be exported to ONNX, so its run could not be played: {cause}") from failure


def _traced(network: nn.Module, example: tuple[Tensor, Tensor]) -> onnx.ModelProto:
    """Many times quicker than `_captured`, but it knows fewer operations and takes `len(x)` for a constant."""
    file: Any = io.BytesIO()
    axes = {name: {0: "positions"} for names in _NAMES.values() for name in names}
    torch.onnx.export(network, example, file, dynamo=False, opset_version=17, dynamic_axes=axes, **_NAMES)
    return onnx.load_from_string(file.getvalue())


def _captured(network: nn.Module, example: tuple[Tensor, Tensor]) -> onnx.ModelProto:
    axes = [{0: torch.export.Dim("positions", max=1 << 16)}] * len(example)
    program = torch.export.export(network, example, dynamic_shapes=axes, strict=True)
    converted = torch.onnx.export(program, dynamo=True, verbose=False, **_NAMES)
    assert converted is not None
    return converted.model_proto


def _without_origins(model: onnx.ModelProto) -> bytes:
    """The exporters note each operation's source line, with the paths of the author's machine."""
    for node in model.graph.node:
        node.ClearField("doc_string")
        node.ClearField("metadata_props")
    return model.SerializeToString()


@contextmanager
def _quiet() -> Iterator[None]:
    """With no fused attention, which has no ONNX form, and none of the exporters' talk."""
    was_fused, level = torch.backends.mha.get_fastpath_enabled(), logging.root.manager.disable
    torch.backends.mha.set_fastpath_enabled(False)
    logging.disable()
    # When tracing fails, torch's C++ prints the whole graph, past Python's own streams.
    output, silence = os.dup(1), os.open(os.devnull, os.O_WRONLY)
    os.dup2(silence, 1)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            yield
    finally:
        torch.backends.mha.set_fastpath_enabled(was_fused)
        logging.disable(level)
        os.dup2(output, 1)
        os.close(output)
        os.close(silence)


def _differ(answer: Any, expected: Any, masks: Any) -> bool:
    pairs = (answer[0][masks == 1], expected[0][masks == 1]), (answer[1], expected[1])
    return not all(np.allclose(own, other, 0, 1e-3 * (1 + np.abs(other).max())) for own, other in pairs)
