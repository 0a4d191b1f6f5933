"""How loud a sound is: by the paper's pressure measure, or in LUFS.

Both measures are taken from an envelope of frequency-weighted power. The envelope of a source is computed once,
after which the level of any excerpt costs almost nothing.
"""

from functools import cache, lru_cache
from typing import Literal

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from diffcrnn.corpus.units import Decibels, Samples

Measure = Literal["pressure", "lufs"]
Envelope = NDArray[np.float64]

STEPS_A_SECOND = 200
FLOOR = 1e-20
PRESSURE_FRAME_SECONDS = 0.128


def step_size(rate: int) -> int:
    return round(rate / STEPS_A_SECOND)


def step_power(samples: Samples, step: int) -> Envelope:
    """Mean square of each `step` samples. The last step is filled with zeros."""
    whole = len(samples) // step * step
    steps, rest = samples[:whole].reshape(-1, step), samples[whole:]
    return np.append(np.vecdot(steps, steps), [rest @ rest] if len(rest) else []).astype(np.float64) / step


@lru_cache(16)
def _a_weights(size: int, rate: int) -> Samples:
    f2 = np.square(np.arange(size // 2 + 1, dtype=np.float32) * np.float32(rate / size))
    response = f2 / (f2 + 20.6**2) * 12194**2 / (f2 + 12194**2) * f2 / np.sqrt((f2 + 107.7**2) * (f2 + 737.9**2))
    return np.maximum(response * 10 ** (2 / 20), 1e-4)


def _a_weighted(samples: Samples, rate: int) -> Samples:
    """Filtered in the frequency domain, in overlapping blocks of one size: much faster than one long FFT."""
    margin = 2 ** round(np.log2(rate / 40))
    size, hop = 8 * margin, 6 * margin
    padded = np.zeros(-(-len(samples) // hop) * hop + 2 * margin, np.float32)
    padded[margin : margin + len(samples)] = samples
    spectra = scipy.fft.rfft(sliding_window_view(padded, size)[::hop])
    spectra *= _a_weights(size, rate)
    return scipy.fft.irfft(spectra, overwrite_x=True)[:, margin:-margin].ravel()[: len(samples)]


def _k_weighted(samples: Samples, rate: int) -> Samples:
    from pyloudnorm import IIRfilter  # loads scipy.signal, which takes most of a second

    for stage in (IIRfilter(4.0, 2**-0.5, 1500.0, rate, "high_shelf"), IIRfilter(0.0, 0.5, 38.0, rate, "high_pass")):
        samples = stage.apply_filter(samples)
    return samples


def envelope(samples: Samples, rate: int, measure: Measure) -> Envelope:
    weighted = _a_weighted(samples, rate) if measure == "pressure" else _k_weighted(samples, rate)
    return step_power(weighted, step_size(rate))


@cache
def _pressure_window() -> Envelope:
    window = np.hanning(round(PRESSURE_FRAME_SECONDS * STEPS_A_SECOND) + 1) ** 2
    return window / window.sum()


def _gated_power(power: Envelope) -> float:
    """ITU-R BS.1770's relative gate over 400 ms blocks. A shorter sound is one block of its own length.

    There is no absolute gate: a quiet source is about to be amplified, and must not read as silence.
    """
    size, hop = STEPS_A_SECOND * 4 // 10, STEPS_A_SECOND // 10
    if len(power) <= size:
        return float(power.sum()) / len(power)
    hops = np.add.reduceat(power, np.arange(0, len(power), hop))[: round(len(power) / hop)]
    blocks = np.correlate(hops, np.ones(4))
    kept = blocks[blocks >= 0.1 * blocks.sum() / len(blocks)]
    return float(kept.sum()) / len(kept) / size


def envelope_level(power: Envelope, measure: Measure) -> Decibels:
    """On one scale for both measures: a full-scale 1 kHz sine reads -3."""
    if measure == "pressure":
        return float(10 * np.log10(np.convolve(power, _pressure_window()).max() + FLOOR))
    return float(10 * np.log10(_gated_power(power) + FLOOR)) - 0.691


def level(samples: Samples, rate: int, measure: Measure) -> Decibels:
    return envelope_level(envelope(samples, rate, measure), measure)


def pressure_share(first: Decibels, second: Decibels) -> float:
    """Eq. 3.5: the weight of the first sound that leaves both at the same level."""
    return float(1 / (1 + 10 ** ((first - second) / 20)))


def pair_weights(share: float) -> tuple[float, float]:
    """Eq. 3.6: the two gains, scaled so that the energy of the sum is kept."""
    norm = (share**2 + (1 - share) ** 2) ** 0.5
    return share / norm, (1 - share) / norm
