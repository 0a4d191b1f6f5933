"""Random changes to training windows. All of them work on mel power, where they cost almost nothing."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from diffcrnn.corpus.units import Decibels, Samples
from diffcrnn.detect.models.config import ModelConfig
from diffcrnn.detect.training.degradation import Degradation, from_db

EQ_WAVES = 6  # cosines over the bands, which make up a random equaliser
LOUDNESS_KEPT = 0.7  # the share, in decibels, of an equaliser's change in loudness that is undone
SHIFT = 1 / 32  # of the bands, either way
STRETCH = 0.2  # natural logarithm of the factor, either way
MICROPHONE_EQ_DB: Decibels = 4
INAUDIBLE_GAIN = 0.01  # of power; under it, a frame of a gap has no label

# The share of windows that each degradation is applied to.
SHARES = {
    "room": 0.25,
    "microphone": 0.15,
    "high_pass": 0.2,
    "hiss": 0.15,
    "clip": 0.06,
    "gain_control": 0.08,
    "gate": 0.04,
    "low_pass": 0.3,
    "gaps": 0.15,
}


@dataclass
class Window:
    features: Samples  # (frames, width)
    targets: Samples  # (frames, classes)
    known: Samples  # where the targets count
    tags: Samples | None = None  # (classes,), for a recording without times
    from_clips: bool = False  # whether it was mixed from isolated sounds
    bag: int = 1  # this window and the next ones that together hold the tags; 0 in those next ones
    coverage: float = 1.0  # the share of its recording that the bag holds
    unaltered: Samples | None = None  # the features before augmentation, for a recording without labels


class Augmenter:
    """Where it is not `enabled`, it changes nothing."""

    def __init__(self, config: ModelConfig, *, enabled: bool, degradation: float) -> None:
        self.enabled, self.shares = enabled, np.array(list(SHARES.values())) * degradation * enabled
        self.bands = np.arange(config.mel_bands)
        orders = np.arange(1, EQ_WAVES + 1)[:, None]
        self.waves = np.cos(np.pi * orders * (self.bands + 0.5) / config.mel_bands) / np.sqrt(orders)
        self.degradation = Degradation(config.mel.centres_hz, config.hop / config.sample_rate)
        self.lowest_hz = np.array([config.class_bands.get(label, (0, 0))[0] for label in config.classes])

    def speed(self, rng: Generator) -> float:
        return float(np.exp(rng.uniform(-STRETCH, STRETCH))) if self.enabled else 1.0

    def gain(self, bounds: tuple[Decibels, Decibels], rng: Generator) -> float:
        return from_db(bounds, rng) if self.enabled else 1.0

    def shifted(self, power: Samples, bands: int) -> Samples:
        return power.take(self.bands + bands, axis=1, mode="clip")

    def colour(self, power: Samples, spread_db: Decibels, rng: Generator, *, shift: float = 1.0) -> Samples:
        """A random smooth equaliser and frequency shift, which leave the loudness nearly as it was."""
        if not self.enabled:
            return power
        most = round(shift * SHIFT * len(self.bands))
        coloured = self.shifted(power, int(rng.integers(-most, most + 1)))
        coloured *= (10 ** (rng.standard_normal(EQ_WAVES) @ self.waves * spread_db / 10)).astype(np.float32)
        coloured *= ((power.sum() + 1e-20) / (coloured.sum() + 1e-20)) ** LOUDNESS_KEPT
        return coloured

    def degrade(self, window: Window, rng: Generator, factor: float = 1.0) -> None:
        """Another room, microphone and recorder, in the order in which a sound meets them."""
        for name, chosen in zip(SHARES, rng.random(len(SHARES)) < factor * self.shares, strict=True):
            if not chosen:
                continue
            if name == "microphone":
                window.features = self.colour(window.features, MICROPHONE_EQ_DB, rng, shift=0)
            elif name == "low_pass":
                cutoff_hz = self.degradation.draw_cutoff(rng)
                window.features = self.degradation.low_pass(window.features, cutoff_hz, rng)
                window.known = window.known * (1 - window.targets * (self.lowest_hz > cutoff_hz))
            elif name == "gaps":
                gain = self.degradation.gaps(len(window.features), rng)[:, None]
                window.features = window.features * gain
                window.known = window.known * (1 - window.targets * (gain < INAUDIBLE_GAIN))
            else:
                window.features = getattr(self.degradation, name)(window.features, rng)
