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

    MOMENTUM = 0.95
    NEWTON_SCHULZ_STEPS = 5
    QUINTIC = (3.4445, -4.775, 2.0315)  # its coefficients; each step draws the singular values towards 1
    ADAM_RMS = 0.2  # the usual size of Adam's updates (Liu et al., 2025)

    def direction(self, gradient: Tensor, state: dict[str, Any]) -> Tensor:
        momentum = state.setdefault("momentum", torch.zeros_like(gradient)).lerp_(gradient, 1 - self.MOMENTUM)
        nesterov, tall = gradient.lerp(momentum, self.MOMENTUM), gradient.shape[0] > gradient.shape[1]
        matrix = (nesterov.T if tall else nesterov) / (nesterov.norm() + 1e-7)
        linear, cubic, quintic = self.QUINTIC
        for _ in range(self.NEWTON_SCHULZ_STEPS):
            gram = matrix @ matrix.T
            matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
        return (matrix.T if tall else matrix) * (self.ADAM_RMS * max(matrix.shape) ** 0.5)


def _eigenvectors(covariance: Tensor) -> Tensor:
    """In float64: in float32, LAPACK can fail to converge on the many equal eigenvalues that dead units leave."""
    where = "cpu" if covariance.device.type == "mps" else covariance.device  # Apple's GPUs have no float64
    return torch.linalg.eigh(covariance.to(where).double())[1].float().to(covariance.device)


class Soap(_ForMatrices):
    """Adam in the eigenbasis of the gradients' row and column covariances (Vyas et al., 2024).

    Unlike the paper, it adds only every other gradient to the covariances, does so before the step, and finds their
    eigenvectors exactly, where the paper takes one step of power iteration.
    """

    MEAN_DECAY, POWER_DECAY, COVARIANCE_DECAY = 0.9, 0.98, 0.95
    LONGEST_SIDE = 1024  # a longer one is not rotated, since eigenvectors would cost more than they gain
    COVARIANCE_STEPS = 2
    EARLY_BASES, BASIS_STEPS = (3, 8, 16), 40  # the bases are renewed at these steps, and then at this interval

    def _update_bases(self, gradient: Tensor, state: dict[str, Any], step: int) -> None:
        for side, rows in (("left", gradient), ("right", gradient.T)):
            if len(rows) > self.LONGEST_SIDE:
                continue
            if not step:
                state[f"{side} covariance"] = rows @ rows.T
            covariance = state[f"{side} covariance"]
            if step % self.COVARIANCE_STEPS == 0:
                covariance.addmm_(rows, rows.T, beta=self.COVARIANCE_DECAY, alpha=1 - self.COVARIANCE_DECAY)
            if step % self.BASIS_STEPS == 0 or step in self.EARLY_BASES:
                state[side] = _eigenvectors(covariance)

    def direction(self, gradient: Tensor, state: dict[str, Any]) -> Tensor:
        step = state["number"] = state.get("number", -1) + 1
        self._update_bases(gradient, state, step)

        def rotated(matrix: Tensor, back: bool = False) -> Tensor:
            if "left" in state:
                matrix = (state["left"] if back else state["left"].T) @ matrix
            return matrix @ (state["right"].T if back else state["right"]) if "right" in state else matrix

        mean = state.setdefault("mean", torch.zeros_like(gradient))
        power = state.setdefault("power", torch.zeros_like(gradient))
        mean.lerp_(gradient, 1 - self.MEAN_DECAY)
        power.lerp_(rotated(gradient).square(), 1 - self.POWER_DECAY)
        if not step:  # a gradient is diagonal in its own eigenbasis, so this step would be a ratio of rounding errors
            return torch.zeros_like(gradient)
        mean_bias, power_bias = (1 - decay ** (step + 1) for decay in (self.MEAN_DECAY, self.POWER_DECAY))
        size = (power / power_bias).sqrt() + 1e-10
        return rotated(rotated(mean) / (size * mean_bias), back=True)


def _halves(matrices: list[Tensor]) -> list[list[Tensor]]:
    """Two shares of about equal work, less an empty one."""
    shares: list[list[Tensor]] = [[], []]
    for matrix in sorted(matrices, key=Tensor.numel, reverse=True):
        min(shares, key=lambda share: sum(map(Tensor.numel, share))).append(matrix)
    return [share for share in shares if share]


def optimisers_for(model: nn.Module, name: Optimiser, weight_decay: float) -> list[torch.optim.Optimizer]:
    """Up to two for the matrices, which two threads can step at once, and last Adam for the other weights."""
    matrices: list[Tensor] = []
    others: list[Tensor] = []
    for key, weight in model.named_parameters():
        hidden = weight.ndim > 1 and min(weight.shape[:2]) > 1 and "output" not in key
        (matrices if hidden and weight.numel() > SMALLEST_MATRIX[name] else others).append(weight)
    kind = Soap if name == "soap" else Muon
    adam = torch.optim.AdamW(others, weight_decay=weight_decay, fused=True)
    return [*(kind(share, weight_decay) for share in _halves(matrices)), adam]
