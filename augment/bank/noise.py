"""Coloured noise and ambience, the backgrounds where the user has none."""

from collections.abc import Iterable, Iterator

import numpy as np
import scipy.fft

from diffcrnn.corpus.ambience import ambience, layers_unlike
from diffcrnn.corpus.support.threads import threaded
from diffcrnn.corpus.units import Samples, to_samples

FLAT_BELOW_HZ = 20
NOISE_SLOPES = (0.0, 0.5, 1.0, 1.25, 1.5, 1.75, 2.0, 2.0)
NOISE_SECONDS = 16
AMBIENCE_SECONDS = 10
# Voices come up most, since they are what most often passes for an event.
PLACES = (
    "voices", "voices clatter", "voices swell", "voices swell clatter", "voices hum", "voices chirps",
    "swell", "swell hum clatter", "swell chirps", "insects", "insects chirps", "hum",
)  # fmt: skip
TAKES = 2  # of each place


def coloured_noise(length: int, rate: int, slope: float, rng: np.random.Generator) -> Samples:
    """Noise of unit variance whose power falls as 1 / f ** slope: 0 is white, 1 pink, 2 brown."""
    shape = np.maximum(np.fft.rfftfreq(length, 1 / rate).astype(np.float32), FLAT_BELOW_HZ) ** (-slope / 2)
    shape[0] = 0
    noise = scipy.fft.irfft(scipy.fft.rfft(rng.standard_normal(length, np.float32)) * shape, length)
    return noise / noise.std()


def synthetic_backgrounds(
    rate: int, seed: int, classes: Iterable[str], *, varied: bool
) -> Iterator[tuple[str, Samples]]:
    """White to brown noise, each with its name, and where they are to be `varied`, the ambience of many places."""
    for index, slope in enumerate(NOISE_SLOPES):
        rng = np.random.default_rng([seed, index])
        yield f"noise {index}, slope {slope:g}", coloured_noise(to_samples(NOISE_SECONDS, rate), rate, slope, rng)
    allowed = layers_unlike(classes)

    def place(index: int) -> tuple[str, Samples]:
        layers = [layer for layer in PLACES[index % len(PLACES)].split() if layer in allowed]
        rng = np.random.default_rng([seed, len(NOISE_SLOPES) + index])
        return " ".join([f"ambience {index}", *layers]), ambience(layers, to_samples(AMBIENCE_SECONDS, rate), rate, rng)

    if varied:
        yield from threaded(place, range(TAKES * len(PLACES)))
