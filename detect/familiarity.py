"""Telling audio that is far from anything a detector was trained on."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from diffcrnn.corpus.support.files import read_json, write_json
from diffcrnn.corpus.units import Samples
from diffcrnn.detect.models.config import ModelConfig
from diffcrnn.detect.models.normalisation import normalise

FILE = "familiarity.json"
BAND_GROUPS = 8
SHRINKAGE = 0.02  # added to the variance of each statistic
QUANTILE = 0.99  # of the training windows' distances, where the limit is drawn


def _describe(windows: Samples, config: ModelConfig) -> np.ndarray:
    """For each window and group of bands: its level, its height over the floor, and how far and fast that moves."""
    level, height = normalise(torch.from_numpy(windows[..., : config.mel_bands]), "quantile", 2).unbind(dim=1)
    by_band = [level.mean(dim=1), height.mean(dim=1), height.std(dim=1), height.diff(dim=1).abs().mean(dim=1)]
    return functional.adaptive_avg_pool1d(torch.stack(by_band, dim=1), BAND_GROUPS).flatten(1).double().numpy()


@dataclass(frozen=True)
class Familiarity:
    """A Gaussian over simple statistics of the training windows, and the Mahalanobis distance that few exceeded."""

    mean: np.ndarray
    whitening: np.ndarray  # scaled so that the limit is at a distance of 1

    @staticmethod
    def fit(batches: Iterable[Samples], config: ModelConfig) -> "Familiarity":
        described = np.concatenate([_describe(windows, config) for windows in batches])
        mean = described.mean(axis=0)
        variances, axes = np.linalg.eigh(np.cov(described.T, bias=True))
        whitening = axes / np.sqrt(variances.clip(0) + SHRINKAGE**2)
        limit = np.quantile(np.linalg.norm((described - mean) @ whitening, axis=1), QUANTILE)
        return Familiarity(mean, whitening / max(1.0, limit))

    def unfamiliar(self, windows: Samples, config: ModelConfig) -> np.ndarray:
        """For each of (windows, frames, width), whether it lies beyond the limit."""
        return np.linalg.norm((_describe(windows, config) - self.mean) @ self.whitening, axis=1) > 1

    def save(self, folder: Path) -> None:
        write_json(folder / FILE, {name: values.round(5).tolist() for name, values in vars(self).items()})

    @staticmethod
    def load(folder: Path) -> "Familiarity | None":
        """None for a detector of format version 2 or earlier."""
        if not (folder / FILE).is_file():
            return None
        return Familiarity(**{name: np.array(values) for name, values in read_json(folder / FILE).items()})
