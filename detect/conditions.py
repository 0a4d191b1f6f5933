"""A standard set of recording conditions, under which a detector is scored besides the audio as it is."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import numpy as np
import scipy.fft
import soxr
from numpy.random import Generator

from diffcrnn.corpus.ambience import ambience
from diffcrnn.corpus.units import Decibels, Samples, Seconds, to_gain, to_samples

DROPOUT: Seconds = 0.05
DROPOUT_EVERY: Seconds = 5
RT60: Seconds = 0.5
CLIPPED: Decibels = 12
BACKGROUND: Decibels = -15  # against the recording's own power
BACKGROUND_SECONDS = 10
BACKGROUND_TAKES = 4
SEED = 7919  # of the backgrounds, which are not those of any bank

Condition = Callable[[Samples, int, Generator], Samples]


def _dropouts(samples: Samples, rate: int, rng: Generator) -> Samples:
    return samples * (np.arange(len(samples)) % to_samples(DROPOUT_EVERY, rate) >= to_samples(DROPOUT, rate))


def _recorded_at(lower_rate: int, samples: Samples, rate: int, rng: Generator) -> Samples:
    if rate <= lower_rate:
        return samples
    return soxr.resample(soxr.resample(samples, rate, lower_rate), lower_rate, rate)


def _clipped(samples: Samples, rate: int, rng: Generator) -> Samples:
    limit = abs(samples).max() * to_gain(-CLIPPED)
    return samples.clip(-limit, limit)


def _room(samples: Samples, rate: int, rng: Generator) -> Samples:
    """A tail with as much energy as the direct sound."""
    length = to_samples(RT60, rate)
    tail = rng.standard_normal(length, np.float32) * np.geomspace(1, 1e-3, length, dtype=np.float32)
    size = scipy.fft.next_fast_len(len(samples) + length, real=True)
    wet = scipy.fft.irfft(scipy.fft.rfft(samples, size) * scipy.fft.rfft(tail / np.linalg.norm(tail), size), size)
    return samples + wet[: len(samples)]


@lru_cache(2 * BACKGROUND_TAKES)
def _background(layers: tuple[str, ...], rate: int, take: int) -> Samples:
    return ambience(layers, BACKGROUND_SECONDS * rate, rate, np.random.default_rng([SEED, take]))


def _over(layers: Sequence[str], samples: Samples, rate: int, rng: Generator) -> Samples:
    background = _background(tuple(layers), rate, int(rng.integers(BACKGROUND_TAKES)))
    background = np.resize(np.roll(background, rng.integers(len(background))), len(samples))
    return samples + background * (samples.std() * to_gain(BACKGROUND))


CONDITIONS: dict[str, Condition] = {
    "clean": lambda samples, rate, rng: samples,
    "dropouts": _dropouts,
    "16 kHz": partial(_recorded_at, 16000),
    "8 kHz": partial(_recorded_at, 8000),
    "clipped": _clipped,
    "room": _room,
    "street": partial(_over, ("swell", "voices", "clatter")),
    "night": partial(_over, ("insects", "chirps")),
}
