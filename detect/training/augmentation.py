"""Random changes to training windows. All of them work on mel power, where they cost almost nothing."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from diffcrnn.corpus.ambience import layers_unlike
from diffcrnn.corpus.units import Decibels, Samples
from diffcrnn.detect.models.config import ModelConfig
from diffcrnn.detect.training.degradation import Degradation, from_db, usual_power

EQ_WAVES = 6  # cosines over the bands, which make up a random equaliser
LOUDNESS_KEPT = 0.7  # the share, in decibels, of an equaliser's change in loudness that is undone
SHIFT = 1 / 32  # of the bands, either way
STRETCH = 0.2  # natural logarithm of the factor, either way
EVENT_STRETCH = 0.3  # the same for an isolated event
ENVELOPE_CONTRAST = (-0.4, 0.6)  # added to the exponent of an event's power over time
SPECTRUM_CONTRAST = (-0.3, 0.3)  # and over frequency
WARP_SHARE = 0.5  # of the events
WARP = 0.12  # of the mel axis, either way
DRIFT, DRIFT_POINTS = 0.02, 4  # the spread of the pitch at some moments of an event, as a share of the bands
MICROPHONE_EQ_DB: Decibels = 4
INAUDIBLE_GAIN = 0.01  # of power; under it, a frame of a gap has no label
BURIED = 10  # a factor on a window's usual power, past which hum hides its events
GAPS_IN_HUM = 0.5  # the share of windows with hum that get gaps too, since it is hum that makes them click

# The share of windows that each degradation is applied to.
SHARES = {
    "room": 0.25,
    "microphone": 0.15,
    "high_pass": 0.2,
    "hiss": 0.15,
    "hum": 0.1,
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
        shares = SHARES if "hum" in layers_unlike(config.classes) else SHARES | {"hum": 0}
        self.enabled, self.shares = enabled, np.array(list(shares.values())) * degradation * enabled
        self.bands = np.arange(config.mel_bands)
        orders = np.arange(1, EQ_WAVES + 1)[:, None]
        self.waves = np.cos(np.pi * orders * (self.bands + 0.5) / config.mel_bands) / np.sqrt(orders)
        self.degradation = Degradation(config.mel.centres_hz, config.hop / config.sample_rate)
        self.lowest_hz = np.array([config.class_bands.get(label, (0, 0))[0] for label in config.classes])

    def speed(self, rng: Generator, stretch: float = STRETCH) -> float:
        return float(np.exp(rng.uniform(-stretch, stretch))) if self.enabled else 1.0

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

    def _warped(self, power: Samples, freedom: float, rng: Generator) -> Samples:
        knots = rng.normal(0, freedom * DRIFT * len(self.bands), DRIFT_POINTS)
        drift = np.interp(np.arange(len(power)), np.linspace(0, len(power), DRIFT_POINTS), knots)
        places = self.bands * (1 + freedom * rng.uniform(-WARP, WARP)) + drift[:, None]
        places = places.clip(0, self.bands[-1]) + len(self.bands) * np.arange(len(power))[:, None]
        return np.interp(places, np.arange(power.size), power.ravel()).astype(np.float32)

    def reshape(self, power: Samples, pitch_freedom: float, rng: Generator) -> Samples:
        """An event as another source might make it, at the same energy: sharper or flatter, and with other pitches."""
        if not self.enabled or not (energy := power.sum()):
            return power
        for axis, contrast in ((1, ENVELOPE_CONTRAST), (0, SPECTRUM_CONTRAST)):
            profile = power.sum(axis=axis, keepdims=True)
            power = power * (profile / profile.max() + 1e-6) ** np.float32(rng.uniform(*contrast))
        if rng.random() < WARP_SHARE:
            power = self._warped(power, pitch_freedom, rng)
        return power * (energy / (power.sum() + 1e-30))

    def degrade(self, window: Window, rng: Generator, factor: float = 1.0) -> None:
        """Another room, microphone and recorder, in the order in which a sound meets them."""
        chosen = dict(zip(SHARES, rng.random(len(SHARES)) < factor * self.shares, strict=True))
        chosen["gaps"] |= chosen["hum"] and rng.random() < GAPS_IN_HUM
        for name in filter(chosen.get, SHARES):
            if name == "microphone":
                window.features = self.colour(window.features, MICROPHONE_EQ_DB, rng, shift=0)
            elif name == "low_pass":
                cutoff_hz = self.degradation.draw_cutoff(rng)
                window.features = self.degradation.low_pass(window.features, cutoff_hz, rng)
                window.known = window.known * (1 - window.targets * (self.lowest_hz > cutoff_hz))
            elif name == "hum":
                before, window.features = usual_power(window.features), self.degradation.hum(window.features, rng)
                window.known = window.known * (1 - window.targets * (usual_power(window.features) > BURIED * before))
            elif name == "gaps":
                gain = self.degradation.gaps(len(window.features), rng)
                window.features = self.degradation.with_gaps(window.features, gain, rng)
                window.known = window.known * (1 - window.targets * (gain[:, None] < INAUDIBLE_GAIN))
            else:
                window.features = getattr(self.degradation, name)(window.features, rng)
