"""SOAP (Vyas et al., 2024): Adam, run in the eigenbasis of Shampoo's preconditioner.

It takes a small network further than Adam in the same time. Its state is tensors alone, so that a
checkpoint needs no pickle.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

BETAS, COVARIANCE_DECAY, EPSILON = (0.9, 0.99), 0.98, 1e-7
LONGEST_STEP = 2.4
"""Adam's ratio of mean to deviation cannot exceed this. Ours can, by far, just after a change of
basis: a direction may inherit the zero variance of inputs that some tables lack."""

State = dict[str, Tensor]


class Soap(torch.optim.Optimizer):
    """A side of a matrix is not rotated if it is longer than `largest_side`."""

    def __init__(
        self, parameters: Iterable[Tensor], lr: float = 1e-3, largest_side: int = 256
    ) -> None:
        super().__init__(parameters, {"lr": lr})
        self._largest_side = largest_side

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    self._update(parameter, parameter.grad, group["lr"])

    def _update(self, parameter: Tensor, gradient: Tensor, rate: float) -> None:
        if not (state := self.state[parameter]):
            state |= {name: torch.zeros_like(parameter) for name in ("mean", "square")}
            state["step"] = torch.zeros(())
            for side, matrix in _sides(gradient).items():
                if len(matrix) <= self._largest_side:
                    state[f"{side}_covariance"] = matrix @ matrix.T
        step = int(state["step"].add_(1))
        for side, matrix in _sides(gradient).items():
            if f"{side}_covariance" in state:
                _follow(state, side, matrix, step)
        mean = _rotated(state["mean"].lerp_(gradient, 1 - BETAS[0]), state)
        square = state["square"].lerp_(_rotated(gradient, state).square(), 1 - BETAS[1])
        ratio = (mean / square.sqrt().add_(EPSILON)).clamp_(-LONGEST_STEP, LONGEST_STEP)
        change = _rotated(ratio, state, back=True)
        unbiased = (1 - BETAS[1] ** step) ** 0.5 / (1 - BETAS[0] ** step)
        parameter.add_(change, alpha=-rate * unbiased)


def _sides(gradient: Tensor) -> dict[str, Tensor]:
    return {"rows": gradient, "columns": gradient.T} if gradient.dim() == 2 else {}


def _follow(state: State, side: str, gradient: Tensor, step: int) -> None:
    """Track the covariance of one side of a gradient, and now and then its eigenvectors."""
    covariance = state[f"{side}_covariance"]
    if step % 2:
        covariance.addmm_(gradient, gradient.T, beta=COVARIANCE_DECAY, alpha=1 - COVARIANCE_DECAY)
    if step == 1 or step % (10 if step < 200 else 100) == 0:
        # Not every device can do this, and single precision can fail on many equal eigenvalues.
        vectors = torch.linalg.eigh(covariance.cpu().double()).eigenvectors
        state[side] = vectors.to(covariance).contiguous()


def _rotated(matrix: Tensor, state: State, back: bool = False) -> Tensor:
    if (rows := state.get("rows")) is not None:
        matrix = (rows if back else rows.T) @ matrix
    if (columns := state.get("columns")) is not None:
        matrix = matrix @ (columns.T if back else columns)
    return matrix
