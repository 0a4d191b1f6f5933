"""Windows as tensors, and the detector's loss: on times where they are known, and else on a teacher's opinion."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from diffcrnn.corpus.learning import fit
from diffcrnn.corpus.units import Samples
from diffcrnn.detect.settings import TrainSettings
from diffcrnn.detect.training.batches import Batches, Window

TEACHER_RAMP = 0.3  # share of the steps over which the teacher gains its weight


class Batch(NamedTuple):
    features: Tensor
    targets: Tensor
    known: Tensor
    tags: Tensor  # of a window with times, the classes that sound in it
    tags_known: Tensor
    weak: Tensor  # whether a window has tags alone

    def at(self, frames: int) -> tuple[Tensor, Tensor]:
        """The targets, and where they count, in a network's output frames."""
        return self.targets.unflatten(1, (frames, -1)).mean(dim=2), self.known.unflatten(1, (frames, -1)).amin(dim=2)

    def frame_loss(self, logits: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(logits, *self.at(logits.shape[1]))


def _tensor(arrays: Iterable[Samples | bool], device: torch.device) -> Tensor:
    return torch.from_numpy(np.stack(list(arrays))).to(device)


def stacked(windows: list[Window], device: torch.device) -> Batch:
    rows = [
        (w.features, w.targets, w.known, w.targets.max(axis=0), w.known.min(axis=0), False)
        if w.tags is None
        else (w.features, w.targets, w.known, w.tags, np.ones_like(w.tags), True)
        for w in windows
    ]
    return Batch(*(_tensor(column, device) for column in zip(*rows, strict=True)))


def schedule_of(settings: TrainSettings) -> fit.Schedule:
    return fit.Schedule(**settings.model_dump(include=set(fit.Schedule.__annotations__)))


def detector_loss(batches: Batches, device: torch.device, step: fit.Step) -> Tensor:
    windows, settings = batches(step.number, step.rng), batches.settings
    batch = stacked(windows, device)
    logits = step.model(batch.features)
    loss = batch.frame_loss(logits)
    if plain := {index: window.unaltered for index, window in enumerate(windows) if window.unaltered is not None}:
        # The mean teacher (Tarvainen and Valpola, 2017) has the averaged weights and hears no augmentation.
        with torch.no_grad():
            taught = step.average(_tensor(plain.values(), device)).sigmoid()
        weight = settings.consistency * min(1, step.number / (TEACHER_RAMP * settings.steps)) ** 2
        loss = loss + weight * functional.mse_loss(logits[list(plain)].sigmoid(), taught)
    return loss
