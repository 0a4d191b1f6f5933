"""The one training loop, for the generator and the detector alike."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from corpus.errors import InputError
from corpus.files import replacing
from corpus.progress import progress

CHECKPOINT_SECONDS = 15
SMALLEST_MATRIX = 2000  # weights; smaller ones, and output layers, are left to Adam

# The loss of one step, given the model, the step's number and its own random generator.
Loss = Callable[[nn.Module, int, np.random.Generator], Tensor]


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float
    optimiser: Literal["muon", "adam"] = "muon"
    weight_decay: float = 0.05
    ramp_up: float = 0.04  # shares of the steps
    ramp_down: float = 0.5
    averaged: float = 0.1  # the time constant of the weights' running mean, as a share of the steps

    def rate(self, step: int) -> float:
        done = (step + 1) / self.steps
        return self.learning_rate * min(
            1, done / max(self.ramp_up, 1e-9), (1 - done) / max(self.ramp_down, 1e-9) + 0.02
        )


class Muon(torch.optim.Optimizer):
    """Momentum whose matrix is made orthogonal before each step (Jordan et al., 2024), scaled like Adam's.

    torch.optim.Muon takes no convolution kernels and works in bfloat16, which is slow on most CPUs.
    """

    def __init__(self, parameters: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__([{"params": list(parameters)}], {"lr": 0.0, "weight_decay": weight_decay})

    @staticmethod
    def _orthogonal(matrix: Tensor) -> Tensor:
        tall = matrix.shape[0] > matrix.shape[1]
        x = (matrix.T if tall else matrix) / (matrix.norm() + 1e-7)
        for _ in range(5):
            gram = x @ x.T
            x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
        return x.T if tall else x

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in group["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            momentum.lerp_(weight.grad, 0.05)
            update = self._orthogonal(weight.grad.lerp(momentum, 0.95).reshape(len(weight), -1))
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.add_(update.reshape(weight.shape), alpha=-group["lr"] * 0.2 * max(update.shape) ** 0.5)


def _optimisers(model: nn.Module, schedule: Schedule) -> list[torch.optim.Optimizer]:
    matrices: list[Tensor] = []
    others: list[Tensor] = []
    for name, weight in model.named_parameters():
        hidden = (
            weight.ndim > 1 and weight.numel() > SMALLEST_MATRIX and min(weight.shape[:2]) > 1 and "output" not in name
        )
        (matrices if hidden and schedule.optimiser == "muon" else others).append(weight)
    adam = torch.optim.AdamW(others, weight_decay=schedule.weight_decay, fused=True)
    return [adam, Muon(matrices, schedule.weight_decay)]


def device() -> torch.device:
    """A GPU if there is one, and under `accelerate launch` this process's own."""
    return Accelerator().device


def is_main_process() -> bool:
    return Accelerator().is_main_process


def fit(
    model: nn.Module, loss_of: Loss, schedule: Schedule, *, seed: int, title: str, checkpoint: Path | None = None
) -> list[float]:
    """Train a model in place, leave it with its averaged weights in eval mode, and return each step's loss.

    Every step is seeded on its own, so a run that resumes from `checkpoint` ends exactly as an unbroken one.
    """
    accelerator = Accelerator()
    model.to(accelerator.device).train()
    optimisers = _optimisers(model, schedule)
    decay = max(0.0, 1 - 1 / max(1e-9, schedule.averaged * schedule.steps))
    average = AveragedModel(model, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True)
    parts: list[nn.Module | torch.optim.Optimizer] = [model, average, *optimisers]
    losses: list[float] = []
    if checkpoint and checkpoint.is_file():
        saved = torch.load(checkpoint, accelerator.device, weights_only=True)
        losses = saved["losses"]
        for part, state in zip(parts, saved["states"], strict=True):
            part.load_state_dict(state)
    shared, saved_at = accelerator.prepare(model), time.monotonic()
    steps = range(len(losses), schedule.steps)
    for step in progress(steps, title, schedule.steps, len(losses)) if accelerator.is_main_process else steps:
        rng = np.random.default_rng([seed, step, accelerator.process_index])
        torch.manual_seed(int(rng.integers(2**62)))
        loss = loss_of(shared, step, rng)
        model.zero_grad()
        accelerator.backward(loss)
        losses.append(loss.item())
        if not np.isfinite(losses[-1]):
            raise InputError(f"{title}: the loss is not finite at step {step}; lower the learning rate")
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = schedule.rate(step)
            optimiser.step()
        average.update_parameters(model)
        due = time.monotonic() - saved_at > CHECKPOINT_SECONDS or len(losses) == schedule.steps
        if checkpoint and due and accelerator.is_main_process:
            with replacing(checkpoint) as draft:
                torch.save({"losses": losses, "states": [part.state_dict() for part in parts]}, draft)
            saved_at = time.monotonic()
    accelerator.wait_for_everyone()
    if losses:
        model.load_state_dict(average.module.state_dict())
    model.eval()
    return losses
