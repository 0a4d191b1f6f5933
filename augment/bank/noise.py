"""Coloured noise, the background where the user has none."""

import numpy as np
import scipy.fft

from diffcrnn.corpus.units import Samples

FLAT_BELOW_HZ = 20


def coloured_noise(length: int, rate: int, slope: float, rng: np.random.Generator) -> Samples:
    """Noise of unit variance whose power falls as 1 / f ** slope: 0 is white, 1 pink, 2 brown."""
    shape = np.maximum(np.fft.rfftfreq(length, 1 / rate).astype(np.float32), FLAT_BELOW_HZ) ** (-slope / 2)
    shape[0] = 0
    noise = scipy.fft.irfft(scipy.fft.rfft(rng.standard_normal(length, np.float32)) * shape, length)
    return noise / noise.std()
