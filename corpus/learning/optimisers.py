"""Optimisers for weight matrices. Convolution kernels count as matrices with a row for each output channel."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from diffcrnn.corpus.support.settings import Optimiser

# Matrices with fewer weights, and output layers, are left to Adam.
SMALLEST_MATRIX = {"soap": 500, "muon": 2000, "adam": float("inf")}


class _ForMatrices(torch.optim.Optimizer, ABC):
    def __init__(self, parameters: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__([{"params": list(parameters)}], {"lr": 0.0, "weight_decay": weight_decay})

    @abstractmethod
    def direction(self, gradient: Tensor, state: dict[str, Any]) -> Tensor:
        """An update of about the size of Adam's."""

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in group["params"]:
            update = self.direction(weight.grad.reshape(len(weight), -1), self.state[weight])
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.add_(update.reshape(weight.shape), alpha=-group["lr"])


class Muon(_ForMatrices):
    """Momentum whose matrix is made orthogonal before each step (Jordan et al., 2024).

    torch.optim.Muon takes no convolution kernels and works in bfloat16, which is slow on most CPUs.
    """

    def direction(self, gradient: Tensor, state: dict[str, Any]) -> Tensor:
        momentum = state.setdefault("momentum", torch.zeros_like(gradient)).lerp_(gradient, 0.05)
        matrix, tall = gradient.lerp(momentum, 0.95), gradient.shape[0] > gradient.shape[1]
        x = (matrix.T if tall else matrix) / (matrix.norm() + 1e-7)
        for _ in range(5):
            gram = x @ x.T
            x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
        return (x.T if tall else x) * (0.2 * max(x.shape) ** 0.5)


class Soap(_ForMatrices):
    """Adam in the eigenbasis of the gradients' row and column covariances (Vyas et al., 2024)."""

    LONGEST_SIDE = 1024  # a longer one keeps its own basis, since eigenvectors would cost more than they gain
    EARLY_BASES, BASIS_STEPS = (3, 8, 16), 40

    def direction(self, gradient: Tensor, state: dict[str, Any]) -> Tensor:
        number = state["number"] = state.get("number", -1) + 1
        for side, rows in (("left", gradient), ("right", gradient.T)):
            if len(rows) > self.LONGEST_SIDE:
                continue
            if not number:
                state[f"{side} covariance"] = rows @ rows.T
            covariance = state[f"{side} covariance"]
            if number % 2 == 0:
                covariance.addmm_(rows, rows.T, beta=0.95, alpha=0.05)
            if number % self.BASIS_STEPS == 0 or number in self.EARLY_BASES:
                # In float32, LAPACK can fail to converge on the many equal eigenvalues that dead units leave.
                state[side] = torch.linalg.eigh(covariance.double())[1].float()

        def turned(matrix: Tensor, back: bool = False) -> Tensor:
            if "left" in state:
                matrix = (state["left"] if back else state["left"].T) @ matrix
            return matrix @ (state["right"].T if back else state["right"]) if "right" in state else matrix

        mean = state.setdefault("mean", torch.zeros_like(gradient)).lerp_(gradient, 0.1)
        power = state.setdefault("power", torch.zeros_like(gradient)).lerp_(turned(gradient).square(), 0.02)
        size = (power / (1 - 0.98 ** (number + 1))).sqrt() + 1e-10
        return turned(turned(mean) / (size * (1 - 0.9 ** (number + 1))), back=True)


def optimisers_for(model: nn.Module, name: Optimiser, weight_decay: float) -> list[torch.optim.Optimizer]:
    matrices: list[Tensor] = []
    others: list[Tensor] = []
    for key, weight in model.named_parameters():
        hidden = weight.ndim > 1 and min(weight.shape[:2]) > 1 and "output" not in key
        (matrices if hidden and weight.numel() > SMALLEST_MATRIX[name] else others).append(weight)
    adam = torch.optim.AdamW(others, weight_decay=weight_decay, fused=True)
    return [adam, (Soap if name == "soap" else Muon)(matrices, weight_decay)]
