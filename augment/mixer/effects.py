"""What can be done to one sound. Nothing here draws a random number that is not in its arguments."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
import scipy.fft
import soxr

from diffcrnn.corpus.units import Decibels, Samples, Seconds, to_gain, to_samples

SPLICE: Seconds = 0.012  # the length of a cross-fade when stretching, and how far a sound may drift from its place
SEARCH_RATE = 8000
LOOP_FADE: Seconds = 0.1
EQ_LOWEST_HZ, EQ_POINTS = 100, 6


@lru_cache(64)
def _ramp(length: int) -> Samples:
    return np.sin((np.arange(length, dtype=np.float32) + 0.5) * np.float32(np.pi / 2 / max(1, length)))


def fade(samples: Samples, length: int) -> None:
    """Fade both ends, in place."""
    if length := min(length, len(samples) // 2):
        samples[:length] *= _ramp(length)
        samples[-length:] *= _ramp(length)[::-1]


class _Matcher:
    """Finds where a sound best continues a piece of itself: roughly on a thinned copy, then to the sample."""

    def __init__(self, samples: Samples, size: int, rate: int) -> None:
        self.samples, self.size, self.thinning = samples, size, max(1, min(rate // SEARCH_RATE, size // 16))
        self.thin = samples[: len(samples) // self.thinning * self.thinning].reshape(-1, self.thinning) @ np.ones(
            self.thinning, np.float32
        )
        self.thin_size = size // self.thinning
        energy = np.concatenate([[0], np.cumsum(np.square(self.thin), dtype=np.float64)])
        self.scale = ((energy[self.thin_size :] - energy[: -self.thin_size] + 1e-9) ** -0.5).astype(np.float32)

    def best(self, position: int, low: int, high: int) -> int:
        step, first, last = self.thinning, low // self.thinning, high // self.thinning
        fit = np.correlate(self.thin[first : last + self.thin_size], self.thin[position // step :][: self.thin_size])
        rough = (first + int((fit * self.scale[first : last + 1]).argmax())) * step + position % step
        if step == 1:
            return rough
        low, high = max(low, min(high, rough) - step), min(high, rough + step)
        return low + int(
            np.correlate(self.samples[low : high + self.size], self.samples[position:][: self.size]).argmax()
        )


def _stretch(samples: Samples, length: int, rate: int) -> Samples:
    """WSOLA (Verhelst and Roelands, 1993): play on, and when behind or ahead, jump to where the waveform fits best."""
    hop, size = min(to_samples(SPLICE, rate), len(samples) // 3, length // 3), len(samples)
    if hop < 4 or length == size:
        return np.resize(samples, length)
    padded = np.concatenate([samples, np.zeros(2 * hop, np.float32)])
    matcher, rise = _Matcher(padded, hop, rate), np.square(_ramp(hop))
    pieces, position = [], 0
    for written in range(0, length, hop):
        due, piece = written * size // length, padded[position : position + hop]
        # A jump lands early enough to play on, so that a cross-fade never runs past the end of the sound.
        if abs(position - due) > hop or (position + 2 * hop > size and position + length - written > size):
            high = min(size - 2 * hop, due + hop)
            position = matcher.best(position, max(0, high - 2 * hop), high)
            piece = piece + (padded[position : position + hop] - piece) * rise
        pieces.append(piece)
        position += hop
    return np.concatenate(pieces)[:length]


def shift_and_stretch(samples: Samples, rate: int, semitones: float, length: int) -> Samples:
    """The sound at another pitch and exactly `length` samples long. Neither change affects the other."""
    if semitones and len(samples) > 16:
        samples = soxr.resample(samples, 2 ** (semitones / 12), 1.0, "MQ")
    return _stretch(samples, length, rate)


def filtered(samples: Samples, rate: int, response: Callable[[np.ndarray], np.ndarray]) -> Samples:
    """`response` gives the gain at each frequency. The phase and the length stay as they are."""
    size = scipy.fft.next_fast_len(len(samples) + rate // 50, real=True)
    gains = response(np.fft.rfftfreq(size, 1 / rate)).astype(np.float32)
    return scipy.fft.irfft(scipy.fft.rfft(samples, size) * gains, size)[: len(samples)]


def equalise(samples: Samples, rate: int, gains_db: tuple[Decibels, ...]) -> Samples:
    """Filter through a curve whose points are evenly spaced in octaves, up to half the rate."""
    points = np.geomspace(EQ_LOWEST_HZ, rate / 2, len(gains_db))
    return filtered(samples, rate, lambda hz: np.interp(hz, points, 10 ** (np.array(gains_db) / 20)))


def synthetic_impulse(rate: int, rt60: Seconds, wet_db: Decibels, seed: int) -> Samples:
    """A direct sound, then noise that falls by 60 dB in `rt60`."""
    length = to_samples(rt60, rate)
    impulse = np.random.default_rng(seed).standard_normal(length) * np.geomspace(1, 1e-3, length)
    impulse *= to_gain(wet_db) / np.linalg.norm(impulse)
    impulse[0] = 1
    return impulse.astype(np.float32)


def reverberate(samples: Samples, impulse: Samples) -> Samples:
    """Convolve, less the impulse response's delay, so that the onset stays where it is."""
    magnitude = np.abs(impulse)
    impulse = impulse[np.argmax(magnitude > 0.1 * magnitude.max()) :]
    length = len(samples) + len(impulse) - 1
    size = scipy.fft.next_fast_len(length, real=True)
    return scipy.fft.irfft(scipy.fft.rfft(samples, size) * scipy.fft.rfft(impulse, size), size)[:length]


def loop(samples: Samples, rate: int, start: int, length: int) -> Samples:
    """Repeat a sound to fill `length`, with an equal-power cross-fade at each join."""
    overlap = max(1, min(to_samples(LOOP_FADE, rate), len(samples) // 4))
    cycle = samples[: max(1, len(samples) - overlap)].copy()
    cycle[:overlap] = cycle[:overlap] * _ramp(overlap) + samples[-overlap:] * _ramp(overlap)[::-1]
    return np.resize(np.roll(cycle, -start), length)
