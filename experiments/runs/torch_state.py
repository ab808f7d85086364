"""A network and its optimiser as plain arrays, so that a checkpoint needs no pickle."""

from collections import defaultdict

import torch

from peaktower.agents.networks.weights import Arrays


def network_arrays(network: torch.nn.Module) -> Arrays:
    """A copy of the `state_dict`."""
    return {name: tensor.cpu().numpy().copy() for name, tensor in network.state_dict().items()}


def load_arrays(network: torch.nn.Module, arrays: Arrays) -> None:
    """The reverse of `network_arrays`. Other arrays are ignored."""
    for name, own in network.state_dict().items():
        if name not in arrays or arrays[name].shape != own.shape:
            raise ValueError(f"the stored weights are those of another network: {name} does not fit")
    network.load_state_dict({name: torch.tensor(arrays[name]) for name in network.state_dict()})


def state_arrays(network: torch.nn.Module, optimizer: torch.optim.Optimizer) -> Arrays:
    arrays = {f"network/{name}": array for name, array in network_arrays(network).items()}
    for index, moments in optimizer.state_dict()["state"].items():
        arrays |= {f"optimizer/{index}/{name}": tensor.cpu().numpy() for name, tensor in moments.items()}
    return arrays


def restore_state(network: torch.nn.Module, optimizer: torch.optim.Optimizer, arrays: Arrays) -> None:
    """The reverse of `state_arrays`. Other arrays are ignored, and an optimiser that has none starts afresh."""
    load_arrays(network, under("network", arrays))
    state: dict[int, dict[str, torch.Tensor]] = defaultdict(dict)
    for path, array in under("optimizer", arrays).items():
        index, name = path.split("/")
        state[int(index)][name] = torch.tensor(array)
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})


def under(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays named `prefix/...`, by the rest of their names."""
    return {name.removeprefix(f"{prefix}/"): array for name, array in arrays.items() if name.startswith(f"{prefix}/")}
