"""SOAP (Vyas et al., 2024): Adam, run in the eigenbasis of Shampoo's preconditioner.

It takes a small network further than Adam in the same time. Its state is tensors alone, so that a
checkpoint needs no pickle.
"""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

from agents.nn.graphs import Replayed

BETAS, DECAY, EPSILON = (0.9, 0.99), 0.98, 1e-7
PERIOD, GPU_PERIOD = 100, 500
"""The eigenvectors are renewed after so many steps. A GPU has to wait while the CPU finds them."""

State = dict[str, Tensor]


class Soap(torch.optim.Optimizer):
    """A side of a matrix is not rotated if it is longer than `largest_side`."""

    def __init__(
        self, parameters: Iterable[Tensor], lr: float = 1e-3, largest_side: int = 256
    ) -> None:
        super().__init__(parameters, {"lr": lr})
        self._largest_side, self._parameters = largest_side, self.param_groups[0]["params"]
        device = self._parameters[0].device
        self._period = PERIOD if device.type == "cpu" else GPU_PERIOD
        self._track: Callable[..., None] = self._track_covariances
        self._move: Callable[..., None] = self._move_parameters
        if device.type == "cuda":
            self._track, self._move = Replayed(self._track, device), Replayed(self._move, device)

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        gradients = [parameter.grad for parameter in self._parameters]
        steps = [self._count_step(parameter) for parameter in self._parameters]
        tracked = [each if step % 2 else None for each, step in zip(gradients, steps, strict=True)]
        if any(each is not None for each in tracked):
            self._track(*tracked)
        for parameter, step in zip(self._parameters, steps, strict=True):
            if step == 1 or (step and step % (10 if step < 200 else self._period) == 0):
                _find_eigenvectors(self.state[parameter])
        rates = torch.tensor([-self.param_groups[0]["lr"] * _unbiasing(step) for step in steps])
        self._move(rates.to(self._parameters[0].device, non_blocking=True), *gradients)

    def _count_step(self, parameter: Tensor) -> int:
        """Return the number of this step among the parameter's own, or 0 if it takes none."""
        if parameter.grad is None:
            return 0
        if not (state := self.state[parameter]):
            state |= {name: torch.zeros_like(parameter) for name in ("mean", "square")}
            state["step"] = torch.zeros(())
            for side, matrix in _sides(parameter.grad).items():
                if len(matrix) <= self._largest_side:
                    state[f"{side}_covariance"] = matrix @ matrix.T
        return int(state["step"].add_(1))

    def _track_covariances(self, *gradients: Tensor | None) -> None:
        for parameter, gradient in zip(self._parameters, gradients, strict=True):
            for side, matrix in _sides(gradient).items():
                if (covariance := self.state[parameter].get(f"{side}_covariance")) is not None:
                    covariance.addmm_(matrix, matrix.T, beta=DECAY, alpha=1 - DECAY)

    def _move_parameters(self, rates: Tensor, *every_gradient: Tensor | None) -> None:
        """Torch's `_foreach` functions treat all the parameters in one call."""
        used = [number for number, each in enumerate(every_gradient) if each is not None]
        if not used:
            return
        parameters = [self._parameters[number] for number in used]
        gradients: list[Any] = [every_gradient[number] for number in used]
        states = [self.state[parameter] for parameter in parameters]
        means, squares = ([state[name] for state in states] for name in ("mean", "square"))

        torch._foreach_lerp_(means, gradients, 1 - BETAS[0])
        rotated = [*map(_rotated, gradients, states)]
        torch._foreach_lerp_(squares, torch._foreach_mul(rotated, rotated), 1 - BETAS[1])
        spreads = torch._foreach_sqrt(squares)
        torch._foreach_add_(spreads, EPSILON)
        changes = torch._foreach_div([*map(_rotated, means, states)], spreads)
        for number, parameter, change, state in zip(used, parameters, changes, states, strict=True):
            parameter.addcmul_(_rotated(change, state, back=True), rates[number])


def _unbiasing(step: int) -> float:
    return (1 - BETAS[1] ** step) ** 0.5 / (1 - BETAS[0] ** step) if step else 0.0


def _sides(gradient: Tensor | None) -> dict[str, Tensor]:
    is_matrix = gradient is not None and gradient.dim() == 2
    return {"rows": gradient, "columns": gradient.T} if is_matrix else {}  # type: ignore[dict-item,union-attr]


def _find_eigenvectors(state: State) -> None:
    for side in ("rows", "columns"):
        if (covariance := state.get(f"{side}_covariance")) is not None:
            # Not every device can do this, and single precision can fail on equal eigenvalues.
            vectors = torch.linalg.eigh(covariance.cpu().double().nan_to_num()).eigenvectors
            state.setdefault(side, torch.empty_like(covariance)).copy_(vectors)


def _rotated(matrix: Tensor, state: State, back: bool = False) -> Tensor:
    if (rows := state.get("rows")) is not None:
        matrix = (rows if back else rows.T) @ matrix
    if (columns := state.get("columns")) is not None:
        matrix = matrix @ (columns.T if back else columns)
    return matrix
