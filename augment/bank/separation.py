"""Lifting an event out of a recording, by subtracting the spectrum of that recording's own noise.

Cut out as it is, an event carries a block of its background into every scene, and a detector learns the block.
"""

from collections.abc import Sequence

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from diffcrnn.corpus.mel import Mel
from diffcrnn.corpus.units import Samples, Seconds, Span

BANDS = 24  # of the coarse spectra by which levels are matched
OVERSUBTRACTION = 2.0  # a cell must have this many times the noise's power for any of it to stay
FEWEST_NOISE_FRAMES = 8
LABEL_MARGIN: Seconds = 0.03


def _spectra(samples: Samples, mel: Mel) -> np.ndarray:
    """Frames under a sine window that overlap by half. Frame i is centred on sample i * hop."""
    padded = np.pad(samples, (mel.hop, mel.hop + -len(samples) % mel.hop))
    return scipy.fft.rfft(sliding_window_view(padded, mel.size)[:: mel.hop] * np.sqrt(mel.window))


def _smoothed_power(spectra: np.ndarray) -> Samples:
    """The mean over each cell and its eight neighbours, in which noise flickers less."""
    power = np.pad(np.square(spectra.real) + np.square(spectra.imag), 1, "edge")
    power = power[:-2] + power[1:-1] + power[2:]
    return (power[:, :-2] + power[:, 1:-1] + power[:, 2:]) / 9


def noise_spectrum(samples: Samples, rate: int, labelled: Sequence[Span] = ()) -> Samples | None:
    """The median power in each bin outside the `labelled` seconds. None where too little lies outside."""
    mel = Mel.usual(rate, BANDS)
    power = _smoothed_power(_spectra(samples, mel))
    times, free = np.arange(len(power)) * mel.hop / rate, np.ones(len(power), bool)
    for onset, offset in labelled:
        free &= (times < onset - LABEL_MARGIN) | (times > offset + LABEL_MARGIN)
    return np.median(power[free], axis=0) if free.sum() >= FEWEST_NOISE_FRAMES else None


def lift(samples: Samples, noise: Samples, rate: int) -> Samples:
    mel = Mel.usual(rate, BANDS)
    spectra = _spectra(samples, mel)
    gains = np.sqrt((1 - OVERSUBTRACTION * noise / (_smoothed_power(spectra) + 1e-30)).clip(0))
    frames = scipy.fft.irfft(spectra * gains) * np.sqrt(mel.window)
    return (frames[:-1, mel.hop :] + frames[1:, : mel.hop]).ravel()[: len(samples)]


def in_bands_db(spectrum: Samples, rate: int) -> Samples:
    bands = spectrum @ Mel.usual(rate, BANDS).filters
    return 10 * np.log10(bands + 1e-9 * bands.max() + 1e-30)


def band_shares(event: Samples, noise: Samples, rate: int) -> Samples:
    """Each band's share in what a lifted event has over its recording's noise."""
    spectrum = _smoothed_power(_spectra(event, Mel.usual(rate, BANDS))).mean(axis=0)
    ratios = 10 ** ((in_bands_db(spectrum, rate) - in_bands_db(noise + 1e-6 * spectrum.max(), rate)) / 10)
    return ratios / ratios.sum()
