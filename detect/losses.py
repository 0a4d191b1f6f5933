"""What the detector is trained on: times where they are known, tags, and a teacher's opinion where there is neither."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from corpus import fit
from corpus.units import Samples
from detect.batches import Batches, Window
from detect.models.heads import tag_loss

TAG_WEIGHT = 0.5
TEACHER_RAMP = 0.3  # share of the steps over which the teacher gains its weight


class Loss:
    def __init__(self, batches: Batches) -> None:
        self.batches, self.settings, self.device = batches, batches.settings, fit.device()

    def _stack(self, arrays: Sequence[Samples]) -> Tensor:
        return torch.from_numpy(np.stack(arrays)).to(self.device)

    def _run(self, model: nn.Module, features: Sequence[Samples]) -> tuple[Tensor, Tensor | None]:
        """Frame logits, and window probabilities if the model has a head."""
        outputs = model(self._stack(features))
        return outputs if isinstance(outputs, tuple) else (outputs, None)

    def of(self, model: nn.Module, windows: list[Window]) -> tuple[Tensor, Tensor]:
        """The loss on what the windows' labels say, and their logits."""
        logits, pooled = self._run(model, [window.features for window in windows])
        targets = self._stack([window.targets for window in windows]).unflatten(1, (logits.shape[1], -1))
        known = self._stack([window.known for window in windows]).unflatten(1, (logits.shape[1], -1))
        loss = functional.binary_cross_entropy_with_logits(logits, targets.mean(dim=2), known.amin(dim=2))
        if pooled is not None:
            tags = self._stack([w.targets.max(axis=0) if w.tags is None else w.tags for w in windows])
            sure = self._stack([w.known.min(axis=0) if w.tags is None else np.ones_like(w.tags) for w in windows])
            loss = loss + TAG_WEIGHT * tag_loss(pooled, tags, sure)
        return loss, logits

    def __call__(self, step: fit.Step) -> Tensor:
        windows = self.batches(step.number, step.rng)
        loss, logits = self.of(step.model, windows)
        if plain := {index: window.unaltered for index, window in enumerate(windows) if window.unaltered is not None}:
            # The mean teacher (Tarvainen and Valpola, 2017) has the averaged weights and hears no augmentation.
            with torch.no_grad():
                taught = self._run(step.average, list(plain.values()))[0].sigmoid()
            weight = self.settings.consistency * min(1, step.number / (TEACHER_RAMP * self.settings.steps)) ** 2
            loss = loss + weight * functional.mse_loss(logits[list(plain)].sigmoid(), taught)
        return loss
