"""Training a tagger on embeddings."""

from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor

from diffcrnn.corpus.learning import fit
from diffcrnn.corpus.learning.devices import best_device
from diffcrnn.detect.models.heads import tag_loss
from diffcrnn.detect.tagging.audioset import FRAMES, Embeddings
from diffcrnn.detect.tagging.network import EmbeddingNetwork, NetworkConfig
from diffcrnn.detect.tagging.settings import PRESETS, TagSettings
from diffcrnn.detect.tagging.tagger import EmbeddingTagger

EPOCHS = 18
FEWEST_STEPS, MOST_STEPS = 200, 50_000
MOST_NETWORKS = 3  # fewer on a large set, where MOST_STEPS are better spent on one
WEIGHT_DECAY = 0.1


class BalancedBatches:
    """In a `share` of each batch, every class is drawn equally often. In the rest, every clip is."""

    def __init__(self, data: Embeddings, size: int, frames: int, mixup: float, share: float = 1.0) -> None:
        self.balanced = round(share * size)
        self.data, self.size, self.frames, self.mixup = data, size, frames, mixup
        self.by_class = data.tags.tocsc()
        self.present = np.flatnonzero(np.diff(self.by_class.indptr))

    def __call__(self, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        classes, ends = np.resize(rng.permutation(self.present), self.balanced), self.by_class.indptr
        clips = self.by_class.indices[rng.integers(ends[classes], ends[classes + 1])]
        clips = np.append(clips, rng.integers(len(self.data.rows), size=self.size - self.balanced))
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
    values.setdefault("steps", min(MOST_STEPS, max(FEWEST_STEPS, EPOCHS * clips // values["batch_size"])))
    values.setdefault("networks", min(MOST_NETWORKS, max(1, MOST_STEPS // values["steps"])))
    return values


def _checkpoints(
    network: EmbeddingNetwork, data: Embeddings, values: dict[str, Any], seed: int, title: str
) -> list[torch.nn.Module]:
    batches = BalancedBatches(data, values["batch_size"], values["frames"], values["mixup"], values["balanced_share"])
    steps, count, device, kept = values["steps"], values["checkpoints"], best_device(), []
    shape: dict[str, Any] = {"weight_decay": 0, "ramp_up": 0, "ramp_down": 0}
    if values["preset"] != "paper":
        shape = {"weight_decay": WEIGHT_DECAY}
        torch.nn.init.constant_(network.output.bias, -np.log(len(data.classes)))  # most classes are absent
    averaged = 0.05 if count == 1 else 0
    schedule = fit.Schedule(steps, values["learning_rate"], values["optimiser"], averaged=averaged, **shape)

    def loss(step: fit.Step) -> Tensor:
        if step.number in {-(-steps * number // count) for number in range(1, count)}:
            kept.append(deepcopy(step.average))
        embeddings, tags = batches(step.rng)
        return tag_loss(step.model(embeddings.to(device)), tags.to(device))

    fit.fit(network, loss, schedule, seed=seed, title=title)
    return [*kept, network]


def train_on_embeddings(data: Embeddings, settings: TagSettings, seed: int) -> EmbeddingTagger:
    values, kept = recipe(settings, len(data.rows)), []
    config = NetworkConfig(data.classes, **{k: v for k, v in values.items() if k in NetworkConfig.__annotations__})
    for number in range(count := values["networks"]):
        torch.manual_seed(network_seed := seed * count + number)
        kept += _checkpoints(
            EmbeddingNetwork(config), data, values, network_seed, f"Training network {number + 1} of {count}"
        )
    return EmbeddingTagger(config, kept)
