"""SOAP (Vyas et al., arXiv 2409.11321): Adam, in the eigenbases of each weight matrix's gradients."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM, _MEMORY = 0.9, 0.99
#: Steps between new eigenbases, once the first few have passed.
_REFRESH, _WARM_UP = 40, 10
#: Larger matrices, and other shapes, get plain Adam.
_MOST_ROTATED = 1024


class Soap(torch.optim.Optimizer):
    """A step costs more than Adam's, but a small network needs far fewer of them."""

    def __init__(self, weights: Iterable[Tensor], lr: float) -> None:
        super().__init__(weights, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weights in group["params"]:
                if weights.grad is not None:
                    weights.add_(_direction(weights.grad, self.state[weights]), alpha=-group["lr"])


def _direction(gradient: Tensor, state: dict[str, Tensor]) -> Tensor:
    if not state:
        state.update(step=torch.zeros(()), mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient))
        if gradient.ndim == 2 and max(gradient.shape) <= _MOST_ROTATED:
            state.update(row_moments=gradient @ gradient.T, column_moments=gradient.T @ gradient)
            state.update(rows=_eigenbasis(state["row_moments"]), columns=_eigenbasis(state["column_moments"]))
    step, mean = int(state["step"].add_(1)), state["mean"].lerp_(gradient, 1 - _MOMENTUM)
    if "rows" in state:
        state["row_moments"].addmm_(gradient, gradient.T, beta=_MEMORY, alpha=1 - _MEMORY)
        state["column_moments"].addmm_(gradient.T, gradient, beta=_MEMORY, alpha=1 - _MEMORY)
        if step % (_REFRESH if step > _WARM_UP else _WARM_UP // 2) == 0:
            rows, columns = _eigenbasis(state["row_moments"]), _eigenbasis(state["column_moments"])
            square = (rows.T @ state["rows"]).square() @ state["square"] @ (state["columns"].T @ columns).square()
            state.update(rows=rows, columns=columns, square=square)
        gradient, mean = (state["rows"].T @ each @ state["columns"] for each in (gradient, mean))
    spread = state["square"].lerp_(gradient.square(), 1 - _MEMORY).div(1 - _MEMORY**step).sqrt_()
    direction: Tensor = mean / (spread + 1e-8) * (min(step / _WARM_UP, 1) / (1 - _MOMENTUM**step))
    return state["rows"] @ direction @ state["columns"].T if "rows" in state else direction


def _eigenbasis(moments: Tensor) -> Tensor:
    """On the CPU, since not every device has doubles. A diverged run must get as far as its own check."""
    return torch.linalg.eigh(moments.cpu().double().nan_to_num(0, 0, 0)).eigenvectors.to(moments).contiguous()
