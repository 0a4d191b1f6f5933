"""Windows as tensors, and the detector's loss: on times where they are known, and else on a teacher's opinion."""

import threading
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from diffcrnn.corpus.learning import fit
from diffcrnn.corpus.units import Samples
from diffcrnn.detect.models.heads import tag_loss
from diffcrnn.detect.settings import TrainSettings
from diffcrnn.detect.training.augmentation import Window
from diffcrnn.detect.training.batches import Batches

TEACHER_RAMP = 0.3  # share of the steps over which the teacher gains its weight
SEGMENT_SECONDS = 1.0
SEGMENT_WEIGHT = 0.5  # of the loss on segments, beside that on frames

# Two shards that build windows at once spend more time passing Python's interpreter lock than on the work.
_BUILDING = threading.Lock()


class Batch(NamedTuple):
    features: Tensor
    targets: Tensor
    known: Tensor
    tags: Tensor  # of a window with times, the classes that sound in it
    tags_known: Tensor
    weak: Tensor  # whether a window has tags alone
    bag_starts: Tensor  # for each window, the first of its bag

    def at(self, frames: int) -> tuple[Tensor, Tensor]:
        """The targets, and where they count, in a network's output frames."""
        return self.targets.unflatten(1, (frames, -1)).mean(dim=2), self.known.unflatten(1, (frames, -1)).amin(dim=2)

    def frame_loss(self, logits: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(logits, *self.at(logits.shape[1]))

    def tag_loss(self, pooled: Tensor) -> Tensor:
        """From each window's probabilities. A bag has a tag if any of its windows has."""
        places = self.bag_starts[:, None].expand_as(pooled)
        return tag_loss(pooled.scatter_reduce(0, places, pooled, "amax"), self.tags, self.tags_known)

    def _segment_loss(self, logits: Tensor, frames: int) -> Tensor:
        """On the highest score within each stretch of some output frames, as segment metrics see a detection.

        A short event is a few frames among hundreds, and so is a false alarm. Here each counts as a whole stretch.
        """
        targets, known = self.at(logits.shape[1])
        count = max(1, round(logits.shape[1] / frames))
        highest, present, unknown = (
            functional.adaptive_max_pool1d(values.mT, count) for values in (logits, 2 * targets, 1 - known)
        )
        return functional.binary_cross_entropy_with_logits(highest, present.clamp(max=1), 1 - unknown)

    def timed_loss(self, logits: Tensor, frame_seconds: float) -> Tensor:
        frames = max(1, round(SEGMENT_SECONDS / frame_seconds))
        return self.frame_loss(logits) + SEGMENT_WEIGHT * self._segment_loss(logits, frames)


def _tensor(arrays: Iterable[Any], device: torch.device) -> Tensor:
    return torch.from_numpy(np.stack(list(arrays))).to(device)


def _tags(window: Window) -> tuple[Samples, Samples]:
    """A window's tags and their weights. Those of a bag stand with its first window, and count as far as it reaches."""
    if window.tags is None:
        return window.targets.max(axis=0), window.known.min(axis=0)
    return window.tags, bool(window.bag) * np.where(window.tags > 0, np.float32(window.coverage), np.float32(1))


def stacked(windows: list[Window], device: torch.device) -> Batch:
    bag_starts = np.maximum.accumulate([index * bool(window.bag) for index, window in enumerate(windows)])
    rows = [(w.features, w.targets, w.known, *_tags(w), w.tags is not None) for w in windows]
    columns = [*zip(*rows, strict=True), bag_starts]
    return Batch(*(_tensor(column, device) for column in columns))


def schedule_of(settings: TrainSettings) -> fit.Schedule:
    return fit.Schedule(**settings.model_dump(include=set(fit.Schedule.__annotations__)))


def detector_loss(batches: Batches, device: torch.device, step: fit.Step) -> Tensor:
    with _BUILDING:
        windows, settings = batches(step.number, step.rng, step.shards), batches.settings
    batch = stacked(windows, device)
    logits = step.model(batch.features)
    loss = batch.timed_loss(logits, batches.config.frame_seconds)
    if plain := {index: window.unaltered for index, window in enumerate(windows) if window.unaltered is not None}:
        # The mean teacher (Tarvainen and Valpola, 2017) has the averaged weights and hears no augmentation.
        with torch.no_grad():
            taught = step.average(_tensor(plain.values(), device)).sigmoid()
        weight = settings.consistency * min(1, step.number / (TEACHER_RAMP * settings.steps)) ** 2
        loss = loss + weight * functional.mse_loss(logits[list(plain)].sigmoid(), taught)
    return loss
