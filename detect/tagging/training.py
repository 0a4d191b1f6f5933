"""Training a tagger on embeddings."""

from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor

from corpus import fit
from detect.models.heads import tag_loss
from detect.tagging.audioset import FRAMES, Embeddings
from detect.tagging.network import EmbeddingNetwork, NetworkConfig
from detect.tagging.settings import PRESETS, TagSettings
from detect.tagging.tagger import EmbeddingTagger

EPOCHS = 14
FEWEST_STEPS, MOST_STEPS = 200, 50_000
WEIGHT_DECAY = 0.1


class BalancedBatches:
    """Every class is drawn equally often, and then one of its clips."""

    def __init__(self, data: Embeddings, size: int, frames: int, mixup: float) -> None:
        self.data, self.size, self.frames, self.mixup = data, size, frames, mixup
        self.by_class = data.tags.tocsc()
        self.present = np.flatnonzero(np.diff(self.by_class.indptr))

    def __call__(self, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        classes, ends = np.resize(rng.permutation(self.present), self.size), self.by_class.indptr
        clips = self.by_class.indices[rng.integers(ends[classes], ends[classes + 1])]
        x = np.concatenate([self.data.read(clip, clip + 1) for clip in clips.tolist()])
        y = self.data.tags[clips].toarray().astype(np.float32)
        if self.frames < FRAMES:
            x = np.take_along_axis(x, rng.random((self.size, FRAMES, 1)).argsort(axis=1)[:, : self.frames], axis=1)
        if self.mixup:  # Zhang et al., 2018
            share = rng.beta(self.mixup, self.mixup, (self.size, 1)).astype(np.float32)
            x = share[..., None] * x + (1 - share[..., None]) * np.roll(x, 1, axis=0)
            y = share * y + (1 - share) * np.roll(y, 1, axis=0)
        return torch.from_numpy(x), torch.from_numpy(y).clamp(0, 1)


def recipe(settings: TagSettings, clips: int) -> dict[str, Any]:
    """The settings, with nothing left open."""
    values = PRESETS[settings.preset] | settings.model_dump(exclude_none=True)
    return {"steps": min(MOST_STEPS, max(FEWEST_STEPS, EPOCHS * clips // values["batch_size"]))} | values


def train_on_embeddings(data: Embeddings, settings: TagSettings, seed: int) -> EmbeddingTagger:
    values = recipe(settings, len(data.rows))
    config = NetworkConfig(data.classes, **{k: v for k, v in values.items() if k in NetworkConfig.__annotations__})
    batches = BalancedBatches(data, values["batch_size"], values["frames"], values["mixup"])
    steps, count, device = values["steps"], values["checkpoints"], fit.device()
    torch.manual_seed(seed)
    network, kept = EmbeddingNetwork(config), []
    shape: dict[str, Any] = {"weight_decay": 0, "ramp_up": 0, "ramp_down": 0}
    if settings.preset != "paper":
        shape = {"weight_decay": WEIGHT_DECAY}
        torch.nn.init.constant_(network.output.bias, -np.log(len(data.classes)))  # most classes are absent
    averaged = 0.05 if count == 1 else 0
    schedule = fit.Schedule(steps, values["learning_rate"], values["optimiser"], averaged=averaged, **shape)

    def loss(step: fit.Step) -> Tensor:
        if step.number in {-(-steps * number // count) for number in range(1, count)}:
            kept.append(deepcopy(step.average))
        embeddings, tags = batches(step.rng)
        return tag_loss(step.model(embeddings.to(device)), tags.to(device))

    fit.fit(network, loss, schedule, seed=seed, title="Training the tagger")
    return EmbeddingTagger(config, [*kept, network])
