"""The one training loop, for the generator and the detector alike."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from diffcrnn.corpus.learning.devices import best_device, flatten_recurrent
from diffcrnn.corpus.learning.optimisers import optimisers_for
from diffcrnn.corpus.learning.shards import Map, Replicas, shard_threads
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
    shard: int = 0  # which part of the batch this is
    shards: int = 1


class History(NamedTuple):
    losses: list[float]  # of each step
    validation_losses: list[tuple[int, float]]  # each with the number of steps before it


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float
    optimiser: Optimiser = "muon"
    weight_decay: float = 0.05
    ramp_up: float = 0.04  # shares of the steps
    ramp_down: float = 0.5
    averaged: float = 0.1  # the time constant of the weights' running mean, as a share of the steps
    accumulation: int = 1  # batches whose gradients are averaged for one step

    def rate(self, step: int) -> float:
        done = (step + 1) / self.steps
        return self.learning_rate * min(
            1, done / max(self.ramp_up, 1e-9), (1 - done) / max(self.ramp_down, 1e-9) + 0.02
        )


def _accelerator() -> Accelerator:
    """It only joins processes. A model chooses its own precision, and never float16, whose gradients need scaling."""
    return Accelerator(cpu=best_device().type == "cpu", mixed_precision="no")


def is_main_process() -> bool:
    return _accelerator().is_main_process


class _Run:
    """All that a checkpoint holds."""

    def __init__(self, model: nn.Module, schedule: Schedule) -> None:
        self.model, self.optimisers = model, optimisers_for(model, schedule.optimiser, schedule.weight_decay)
        decay = max(0.0, 1 - 1 / max(1e-9, schedule.averaged * schedule.steps))
        self.average = AveragedModel(model, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True).eval()
        flatten_recurrent(self.average)
        self.parts: list[nn.Module | torch.optim.Optimizer] = [model, self.average, *self.optimisers]
        self.losses: list[float] = []
        self.validation_losses: list[tuple[int, float]] = []
        self.best: tuple[float, dict[str, Tensor]] | None = None

    def load(self, path: Path) -> None:
        saved = torch.load(path, "cpu", weights_only=True)
        self.losses, self.validation_losses, self.best = saved["losses"], saved["validation"], saved["best"]
        for part, state in zip(self.parts, saved["states"], strict=True):
            part.load_state_dict(state)

    def save(self, path: Path) -> None:
        states = [part.state_dict() for part in self.parts]
        with replacing(path) as draft, draft.open("wb") as file:  # given a path, torch hides why a write failed
            torch.save(
                {"losses": self.losses, "validation": self.validation_losses, "best": self.best, "states": states}, file
            )

    def update(self, rate: float, in_threads: Map) -> None:
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = rate
        list(in_threads(lambda optimiser: optimiser.step(), self.optimisers))
        self.average.update_parameters(self.model)

    @torch.no_grad()
    def validate(self, loss_of: Callable[[nn.Module], float], *, keep_best: bool) -> None:
        loss = loss_of(self.average.module)
        self.validation_losses.append((len(self.losses), loss))
        if keep_best and (self.best is None or loss < self.best[0]):
            weights = self.average.module.state_dict()
            self.best = loss, {name: value.to("cpu", copy=True) for name, value in weights.items()}


class _Checkpoints:
    """Saves a run now and then, and a large one less often."""

    def __init__(self, path: Path | None) -> None:
        self.path, self.due = path, time.monotonic() + CHECKPOINT_SECONDS

    def save(self, run: _Run, *, last: bool) -> None:
        if self.path and (last or time.monotonic() > self.due):
            started = time.monotonic()
            run.save(self.path)
            ended = time.monotonic()
            self.due = ended + max(CHECKPOINT_SECONDS, (ended - started) / CHECKPOINT_SHARE)


def _accumulate(accelerator: Accelerator, loss_of: Callable[[Step], Tensor], step: Step, batches: int) -> float:
    """Give each weight the gradient of the mean loss of some batches, over all processes, and return that loss."""
    step.model.zero_grad()
    total = 0.0
    for remaining in reversed(range(batches)):
        with accelerator.no_sync(step.model) if remaining else nullcontext():
            loss = loss_of(step) / batches
            accelerator.backward(loss)
        total += loss.item()
    return total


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
    watch: Callable[[nn.Module], float] | None = None,
    most_shards: int = 1,
) -> History:
    """Train a model in place, and leave it with its averaged weights in eval mode.

    Every step is seeded on its own, so on a CPU a run that resumes from `checkpoint` ends exactly as an unbroken one.
    A run may stop early, at `until`, and others may then `branch_from` its checkpoint. With `validate`, the weights
    that had the lowest validation loss are kept instead of the last. A loss to `watch` is only recorded.

    With `most_shards` above 1, `loss_of` may be called in several threads at once, each for its shard of the batch.
    It must then draw only from the step's `rng`, which rules out dropout.
    """
    accelerator = _accelerator()
    run = _Run(model.to(accelerator.device).train(), schedule)
    if start := next((path for path in (checkpoint, branch_from) if path and path.is_file()), None):
        run.load(start)
    alone_on_cpu = accelerator.device.type == "cpu" and accelerator.num_processes == 1
    shards = min(most_shards, torch.get_num_threads()) if alone_on_cpu and schedule.accumulation == 1 else 1
    shared, replicas = accelerator.prepare(model), Replicas(model, shards)
    checkpoints = _Checkpoints(checkpoint if accelerator.is_main_process else None)

    def backward(number: int, in_threads: Map) -> float:
        def step(replica: nn.Module, shard: int) -> Step:
            rng = np.random.default_rng([seed, number, accelerator.process_index + shard])
            return Step(replica, run.average.module, number, rng, shard, shards)

        if shards > 1:
            return replicas.backward(lambda replica, shard: loss_of(step(replica, shard)), in_threads)
        whole = step(shared, 0)
        torch.manual_seed(int(whole.rng.integers(2**62)))
        return _accumulate(accelerator, loss_of, whole, schedule.accumulation)

    steps = range(len(run.losses), schedule.steps if until is None else until)
    with shard_threads(shards) as in_threads:
        for number in progress(steps, title, schedule.steps, steps.start) if accelerator.is_main_process else steps:
            run.losses.append(backward(number, in_threads))
            if not np.isfinite(run.losses[-1]):
                raise InputError(f"{title}: the loss is not finite at step {number}; lower the learning rate")
            run.update(schedule.rate(number), in_threads)
            if (judge := validate or watch) and (schedule.steps - 1 - number) % -(-schedule.steps // VALIDATIONS) == 0:
                run.validate(judge, keep_best=judge is validate)
            checkpoints.save(run, last=number == steps.stop - 1)
    accelerator.wait_for_everyone()
    if run.losses:
        model.load_state_dict(run.best[1] if run.best else run.average.module.state_dict())
    model.eval()
    return History(run.losses, run.validation_losses)
