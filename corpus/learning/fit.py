"""The one training loop, for the generator and the detector alike."""

import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from diffcrnn.corpus.learning.devices import best_device
from diffcrnn.corpus.learning.optimisers import optimisers_for
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import replacing
from diffcrnn.corpus.support.progress import progress
from diffcrnn.corpus.support.settings import Optimiser

CHECKPOINT_SECONDS = 15
CHECKPOINT_SHARE = 0.05  # of the time; a large model is saved less often
VALIDATIONS = 10


class Step(NamedTuple):
    """What a loss is worked out from."""

    model: nn.Module
    average: nn.Module  # the running mean of its weights, in eval mode
    number: int
    rng: np.random.Generator


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float
    optimiser: Optimiser = "muon"
    weight_decay: float = 0.05
    ramp_up: float = 0.04  # shares of the steps
    ramp_down: float = 0.5
    averaged: float = 0.1  # the time constant of the weights' running mean, as a share of the steps

    def rate(self, step: int) -> float:
        done = (step + 1) / self.steps
        return self.learning_rate * min(
            1, done / max(self.ramp_up, 1e-9), (1 - done) / max(self.ramp_down, 1e-9) + 0.02
        )


def _accelerator() -> Accelerator:
    return Accelerator(cpu=best_device().type == "cpu")


def is_main_process() -> bool:
    return _accelerator().is_main_process


class _Run:
    """All that a checkpoint holds."""

    def __init__(self, model: nn.Module, schedule: Schedule) -> None:
        self.model, self.optimisers = model, optimisers_for(model, schedule.optimiser, schedule.weight_decay)
        decay = max(0.0, 1 - 1 / max(1e-9, schedule.averaged * schedule.steps))
        self.average = AveragedModel(model, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True).eval()
        self.parts: list[nn.Module | torch.optim.Optimizer] = [model, self.average, *self.optimisers]
        self.losses: list[float] = []
        self.best: tuple[float, dict[str, Tensor]] | None = None

    def load(self, path: Path) -> None:
        saved = torch.load(path, "cpu", weights_only=True)
        self.losses, self.best = saved["losses"], saved["best"]
        for part, state in zip(self.parts, saved["states"], strict=True):
            part.load_state_dict(state)

    def save(self, path: Path) -> None:
        states = [part.state_dict() for part in self.parts]
        with replacing(path) as draft, draft.open("wb") as file:  # given a path, torch hides why a write failed
            torch.save({"losses": self.losses, "best": self.best, "states": states}, file)

    def update(self, rate: float) -> None:
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
        self.average.update_parameters(self.model)

    @torch.no_grad()
    def keep_if_best(self, validate: Callable[[nn.Module], float]) -> None:
        loss = validate(self.average.module)
        if self.best is None or loss < self.best[0]:
            self.best = loss, deepcopy(self.average.module.state_dict())


def fit(
    model: nn.Module,
    loss_of: Callable[[Step], Tensor],
    schedule: Schedule,
    *,
    seed: int,
    title: str,
    checkpoint: Path | None = None,
    until: int | None = None,
    branch_from: Path | None = None,
    validate: Callable[[nn.Module], float] | None = None,
) -> list[float]:
    """Train a model in place, leave it with its averaged weights in eval mode, and return each step's loss.

    Every step is seeded on its own, so a run that resumes from `checkpoint` ends exactly as an unbroken one. A run may
    stop early, at `until`, and others may then `branch_from` its checkpoint. With `validate`, the weights that had the
    lowest validation loss are kept instead of the last.
    """
    accelerator = _accelerator()
    run = _Run(model.to(accelerator.device).train(), schedule)
    if start := next((path for path in (checkpoint, branch_from) if path and path.is_file()), None):
        run.load(start)
    shared, saved_at = accelerator.prepare(model), time.monotonic()
    steps = range(len(run.losses), schedule.steps if until is None else until)
    pause = float(CHECKPOINT_SECONDS)
    for step in progress(steps, title, schedule.steps, steps.start) if accelerator.is_main_process else steps:
        rng = np.random.default_rng([seed, step, accelerator.process_index])
        torch.manual_seed(int(rng.integers(2**62)))
        loss = loss_of(Step(shared, run.average.module, step, rng))
        model.zero_grad()
        accelerator.backward(loss)
        run.losses.append(loss.item())
        if not np.isfinite(run.losses[-1]):
            raise InputError(f"{title}: the loss is not finite at step {step}; lower the learning rate")
        run.update(schedule.rate(step))
        if validate and (steps.stop - 1 - step) % -(-schedule.steps // VALIDATIONS) == 0:
            run.keep_if_best(validate)
        now = time.monotonic()
        if checkpoint and accelerator.is_main_process and (now - saved_at > pause or step == steps.stop - 1):
            run.save(checkpoint)
            saved_at = time.monotonic()
            pause = max(CHECKPOINT_SECONDS, (saved_at - now) / CHECKPOINT_SHARE)
    accelerator.wait_for_everyone()
    if run.losses:
        model.load_state_dict(run.best[1] if run.best else run.average.module.state_dict())
    model.eval()
    return run.losses
