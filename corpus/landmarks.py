"""Spectral peaks, and hashes of them that survive lossy coding, clipping and cutting (Wang, ISMIR 2003).

Frames and bins are the same in seconds and hertz at every sample rate, so files are compared without resampling, up to
the highest frequency that they hold.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from diffcrnn.corpus import audio
from diffcrnn.corpus.units import Samples, to_gain

FRAMES_A_SECOND = 100
HOPS_A_FRAME = 4
BIN_HZ = FRAMES_A_SECOND / HOPS_A_FRAME
FRAMES_AT_ONCE = 64  # as many as stay in the processor's cache
# A frame has one candidate for a peak in each band.
BAND_EDGES_KHZ = (0.025, 0.2, 0.45, 0.8, 1.3, 1.9, 2.7, 3.6, 5.2, 7.3, 10, 14, 20, 30, 45, 70, 110, 192)
PEAK_REACH = 3  # frames to each side, in which its band is never louder
QUIETEST_PEAK = 1e-7  # of full scale; below it lie only rounding errors
AUDIBLE = to_gain(-30)  # of the highest peak
LONGEST_GAP = 31  # frames between the peaks of a hash
BIN_BITS, GAP_BITS = 13, 6  # enough for 192 kHz, and for a gap to either side

Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Peaks:
    """In order of band, and within a band in order of time."""

    times: NDArray[np.float32]  # in frames, with fractions
    bins: NDArray[np.int16]
    bands: NDArray[np.int8]
    heights: NDArray[np.float32]
    ridge: NDArray[np.int16]  # the loudest bin of every frame, or 0 where the frame is not audible
    rate: int  # of the file

    @property
    def frames(self) -> int:
        return len(self.ridge)


def _spectra(blocks: Iterable[Samples], hop: int) -> Iterator[Samples]:
    """(frames, bins) of magnitudes. Frame i is centred on sample i * hop."""
    size = HOPS_A_FRAME * hop
    window = (np.hanning(size + 1)[:-1] / size).astype(np.float32)
    held = margin = np.zeros(size // 2, np.float32)
    for block in chain(blocks, [margin]):
        held = np.concatenate([held, block])
        if len(held) >= size:
            frames = sliding_window_view(held, size)[::hop]
            for first in range(0, len(frames), FRAMES_AT_ONCE):
                yield abs(scipy.fft.rfft(frames[first : first + FRAMES_AT_ONCE] * window))
            held = held[len(frames) * hop :]


def _band_maxima(spectrum: Samples) -> tuple[NDArray[np.int16], Samples]:
    """(frames, bands) of the loudest bin in each band, and of its height."""
    edges = [round(1000 * khz / BIN_HZ) for khz in BAND_EDGES_KHZ]
    bands = [(low, high) for low, high in pairwise(edges) if low < spectrum.shape[1]]
    bins = np.stack([low + spectrum[:, low:high].argmax(axis=1) for low, high in bands], axis=1)
    return bins.astype(np.int16), np.take_along_axis(spectrum, bins, axis=1)


def find_peaks(file: audio.AudioFile) -> Peaks:
    blocks = audio.native_blocks(file)
    first = next(blocks)
    rate = first[1]
    hop = -(-rate // FRAMES_A_SECOND)
    spectra = _spectra(audio.resampled(chain([first], blocks), hop * FRAMES_A_SECOND), hop)
    bins, heights = (np.concatenate(parts).T for parts in zip(*map(_band_maxima, spectra), strict=True))
    padded = np.pad(heights, ((0, 0), (PEAK_REACH, PEAK_REACH)))
    is_peak, length = heights > QUIETEST_PEAK, heights.shape[1]
    for step in range(1, PEAK_REACH + 1):
        earlier, later = (padded[:, start : start + length] for start in (PEAK_REACH - step, PEAK_REACH + step))
        is_peak &= (heights > earlier) & (heights >= later)
    bands, frames = np.nonzero(is_peak)
    before, top, after = (padded[bands, frames + PEAK_REACH + step] for step in (-1, 0, 1))
    fraction = 0.5 * (after - before) / ((top - before) + (top - after))  # where a parabola through the three peaks
    ridge = bins[heights.argmax(axis=0), np.arange(length)] * (heights.max(axis=0) > AUDIBLE * heights.max())
    return Peaks((frames + fraction).astype(np.float32), bins[bands, frames], bands.astype(np.int8), top, ridge, rate)


def nearest_in_band(peaks: Peaks, bands: NDArray[np.integer], times: NDArray[np.floating]) -> Integers:
    """For each band and time, the index of the nearest peak. It lies in another band only where that one has none."""
    span = 4.0 * (peaks.frames + LONGEST_GAP)  # sets the bands so far apart that one sorted line holds them all
    line, wanted = peaks.bands * np.float64(span) + peaks.times, bands * np.float64(span) + times
    return np.searchsorted((line[1:] + line[:-1]) / 2, wanted)


def peak_hashes(peaks: Peaks) -> tuple[Integers, Integers]:
    """Hashes of three peaks each, and the frames of their first peaks.

    A peak is joined with the next two in its band, which serves narrow sounds, and with the nearest in each of the two
    bands above, which serves short ones.
    """
    first = np.arange(len(peaks.times))
    above = [nearest_in_band(peaks, peaks.bands + step, peaks.times) for step in (1, 2)]
    later = [np.minimum(first + step, len(first) - 1) for step in (1, 2)]
    values, frames = [], []
    for partners, band_steps in ((later, (0, 0)), (above, (1, 2))):
        value, valid = peaks.bins.astype(np.int64), partners[0] != partners[1]
        for partner, band_step in zip(partners, band_steps, strict=True):
            gap = np.rint(peaks.times[partner] - peaks.times).astype(np.int64)
            valid &= (abs(gap) <= LONGEST_GAP) & (peaks.bands[partner] == peaks.bands + band_step)
            value = ((value << BIN_BITS | peaks.bins[partner]) << GAP_BITS) | (gap + LONGEST_GAP)
        values.append(value[valid])
        frames.append(np.rint(peaks.times[valid]).astype(np.int64))
    return np.concatenate(values), np.concatenate(frames)


def ridge_hashes(peaks: Peaks) -> tuple[Integers, Integers]:
    """Hashes of each audible frame's place and loudest bin, which only whole copies share, and those frames.

    They serve a clean whistle in silence, which has too few peaks for the other hashes.
    """
    frames = np.flatnonzero(peaks.ridge)
    places = peaks.frames * (peaks.frames - 1) // 2 + frames  # numbers the frames of files of all lengths
    return places << BIN_BITS | peaks.ridge[frames], frames
