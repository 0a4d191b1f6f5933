"""What can be done to one sound. Nothing here draws a random number that is not in its arguments."""

from functools import lru_cache

import numpy as np
import scipy.fft
import soxr

from corpus.units import Decibels, Samples, Seconds, to_gain, to_samples

SPLICE: Seconds = 0.012  # the length of a cross-fade when stretching, and how far a sound may drift from its place
LOOP_FADE: Seconds = 0.1
EQ_LOWEST_HZ = 100


@lru_cache(64)
def _ramp(length: int) -> Samples:
    return np.sin((np.arange(length, dtype=np.float32) + 0.5) * np.float32(np.pi / 2 / max(1, length)))


def fade(samples: Samples, length: int) -> None:
    """Fade both ends, in place."""
    if length := min(length, len(samples) // 2):
        samples[:length] *= _ramp(length)
        samples[-length:] *= _ramp(length)[::-1]


def _stretch(samples: Samples, length: int, rate: int) -> Samples:
    """WSOLA (Verhelst and Roelands, 1993): play on, and when behind or ahead, jump to where the waveform fits best."""
    hop = min(to_samples(SPLICE, rate), len(samples) // 3, length // 3)
    if hop < 4 or length == len(samples):
        return np.resize(samples, length)
    last = len(samples) - hop
    padded = np.concatenate([samples, np.zeros(hop, np.float32)])
    energy = np.concatenate([[0], np.cumsum(np.square(samples), dtype=np.float64)])
    rise = np.square(_ramp(hop))
    out, position = np.empty(length + hop, np.float32), 0
    for written in range(0, length, hop):
        due = min(last, round(written * len(samples) / length))
        piece = padded[position : position + hop]
        if abs(position - due) > hop or position + min(hop, length - written) > len(samples):
            # Room is left for one more piece, so that a cross-fade never runs past the end of the sound.
            high = min(last - hop, due + hop)
            low = max(0, min(due - hop, high - hop))
            fit = np.correlate(samples[low : high + hop], piece)
            power = energy[low + hop : high + hop + 1] - energy[low : high + 1]
            position = low + int(np.argmax(fit / np.sqrt(power + 1e-9)))
            piece = piece + (samples[position : position + hop] - piece) * rise
        out[written : written + hop] = piece
        position += hop
    return out[:length]


def shift_and_stretch(samples: Samples, rate: int, semitones: float, length: int) -> Samples:
    """The sound at another pitch and exactly `length` samples long. Neither change affects the other."""
    if semitones and len(samples) > 16:
        samples = soxr.resample(samples, 2 ** (semitones / 12), 1.0, "MQ")
    return _stretch(samples, length, rate)


def equalise(samples: Samples, rate: int, gains_db: tuple[Decibels, ...]) -> Samples:
    """Filter through a curve whose points are evenly spaced in octaves, up to half the rate."""
    size = scipy.fft.next_fast_len(len(samples) + rate // 50, real=True)
    points = np.geomspace(EQ_LOWEST_HZ, rate / 2, len(gains_db))
    curve = np.interp(np.fft.rfftfreq(size, 1 / rate), points, 10 ** (np.array(gains_db) / 20))
    return scipy.fft.irfft(scipy.fft.rfft(samples, size) * curve.astype(np.float32), size)[: len(samples)]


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
