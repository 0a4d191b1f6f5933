"""A trained tagger: its folder on disk, and clips in, probabilities out."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from diffcrnn.corpus import audio
from diffcrnn.corpus.audio import AudioFile
from diffcrnn.corpus.learning.devices import best_device
from diffcrnn.corpus.learning.weights import CONFIG, load_weights, save_model
from diffcrnn.corpus.support.files import read_versioned
from diffcrnn.corpus.units import Samples
from diffcrnn.detect.features import FrontEnd, rechunk
from diffcrnn.detect.models.config import TAGGED_SECONDS, ModelConfig
from diffcrnn.detect.models.crnn import CRNN
from diffcrnn.detect.tagging.network import EmbeddingNetwork, NetworkConfig, TaggingCRNN
from diffcrnn.detect.windows import GRAIN

KIND = "tagger"
FORMAT_VERSION = 2  # in 1, an audio tagger lacks the fields that ModelConfig has defaults for
BATCH = 512


class Tagger(nn.Module, ABC):
    classes: list[str]

    @abstractmethod
    def description(self) -> dict[str, Any]: ...

    def save(self, folder: Path) -> None:
        save_model(folder, self, KIND, FORMAT_VERSION, self.description())

    @staticmethod
    def load(folder: Path | str) -> "Tagger":
        saved = read_versioned(Path(folder) / CONFIG, KIND, FORMAT_VERSION)
        tagger: Tagger
        if saved["input"] == "audio":
            tagger = AudioTagger(TaggingCRNN(CRNN(ModelConfig(**saved["model"])), saved["head"]))
        else:
            config = NetworkConfig(**saved["model"])
            tagger = EmbeddingTagger(config, [EmbeddingNetwork(config) for _ in range(saved["checkpoints"])])
        load_weights(Path(folder), tagger)
        return tagger.to(best_device())

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values.astype(np.float32)).to(next(self.parameters()).device)


class EmbeddingTagger(Tagger):
    def __init__(self, config: NetworkConfig, checkpoints: Sequence[nn.Module]) -> None:
        super().__init__()
        self.config, self.classes, self.checkpoints = config, config.classes, nn.ModuleList(checkpoints)

    def description(self) -> dict[str, Any]:
        return {"input": "embeddings", "checkpoints": len(self.checkpoints), "model": asdict(self.config)}

    @torch.inference_mode()
    def scores(self, embeddings: np.ndarray) -> Samples:
        """(clips, frames, 128) as AudioSet stores them, to (clips, classes)."""
        batches = self._tensor(embeddings).split(BATCH)
        means = [torch.stack([network(batch) for network in self.checkpoints]).mean(dim=0) for batch in batches]
        return torch.cat(means).cpu().numpy()


def _without_padding(power: Samples) -> Samples:
    """Digital silence at either end holds nothing, and must not outvote the sound when frames are pooled."""
    sounding = np.flatnonzero(power.any(axis=1))
    return power[sounding[0] : sounding[-1] + 1]


class AudioTagger(Tagger):
    def __init__(self, network: TaggingCRNN) -> None:
        super().__init__()
        self.network, self.config, self.classes = network, network.crnn.config, network.crnn.config.classes

    def description(self) -> dict[str, Any]:
        return {"input": "audio", "head": self.network.head.form, "model": asdict(self.config)}

    @torch.inference_mode()
    def scores(self, file: AudioFile) -> Samples:
        """(classes,). A long recording is heard in windows, and each class gets its highest score."""
        config, best = self.config, np.zeros(len(self.classes), np.float32)
        frames = round(TAGGED_SECONDS * config.sample_rate / config.hop)
        before = np.zeros((0, config.mel_bands), np.float32)
        for power in rechunk(FrontEnd(config.mel)(audio.native_blocks(file)), frames):
            before = np.concatenate([before, power])[-frames:]  # the last window reaches back, for context
            if power.any():
                window = before if config.floor == "minimum" else _without_padding(before)  # version 1 heard it all
                window = np.pad(window, ((0, -len(window) % GRAIN), (0, 0)), "symmetric")
                best = np.maximum(best, self.network(self._tensor(window[None]))[1][0].cpu().numpy())
        return best
