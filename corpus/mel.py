"""The mel transform, over audio of any length."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import scipy.fft
import soxr
from numpy.lib.stride_tricks import sliding_window_view

from diffcrnn.corpus.units import Samples

CACHED_SAMPLES = 1 << 16  # of frames, transformed at once so that they stay in the processor's cache
BANDS_AT_ONCE = 16


@dataclass(frozen=True)
class Mel:
    """Power in triangular bands on the HTK mel scale. Frame i is centred on samples [i * hop, (i + 1) * hop)."""

    rate: int
    size: int  # samples in a frame, at least `hop`
    hop: int
    bands: int
    low_hz: float = 30.0
    high_hz: float | None = None  # None: half the rate
    like: "Mel | None" = None  # a transform at a lower rate, whose results this one gives

    @staticmethod
    @cache
    def usual(rate: int, bands: int) -> "Mel":
        """Frames of about 32 ms that overlap by half."""
        size = 2 ** round(np.log2(0.032 * rate))
        return Mel(rate, size, size // 2, bands)

    def at(self, rate: int) -> "Mel | None":
        """The same transform for audio at a higher rate, which saves resampling it. Frames must be whole samples."""
        if rate == self.rate:
            return self
        if rate < self.rate or self.hop * rate % self.rate or self.size * rate % self.rate:
            return None
        return replace(self, rate=rate, size=self.size * rate // self.rate, hop=self.hop * rate // self.rate, like=self)

    @cached_property
    def window(self) -> Samples:
        return np.hanning(self.size + 1)[:-1].astype(np.float32)

    @cached_property
    def edges_hz(self) -> np.ndarray:
        """Band i rises from edge i, peaks at edge i + 1 and ends at edge i + 2."""
        low, high = np.log1p(np.array([self.low_hz, self.high_hz or self.rate / 2]) / 700)
        return 700 * np.expm1(np.linspace(low, high, self.bands + 2))

    @property
    def centres_hz(self) -> Samples:
        return (self.like or self).edges_hz[1:-1].astype(np.float32)

    @cached_property
    def filters(self) -> Samples:
        """(bins, bands). Each band is a weighted mean of its bins, and is never narrower than a bin."""
        if self.like:  # its bins are our first ones, as the resampler's low-pass filter would leave them
            impulse = soxr.resample(np.eye(1, self.size, self.size // 2, np.float32)[0], self.rate, self.like.rate)
            return self.like.filters * np.square(abs(scipy.fft.rfft(impulse, self.like.size)))[:, None]
        edges = self.edges_hz
        distance = np.fft.rfftfreq(self.size, 1 / self.rate)[:, None] - edges[1:-1]
        widths = np.maximum(np.diff(edges), self.rate / self.size)
        weights = np.maximum(0, 1 - np.maximum(-distance / widths[:-1], distance / widths[1:]))
        return (weights / weights.sum(axis=0)).astype(np.float32)

    @cached_property
    def _groups(self) -> list[tuple[slice, slice, Samples]]:
        """Neighbouring bands, the few bins that they cover, and their weights."""
        groups = []
        for first in range(0, self.bands, BANDS_AT_ONCE):
            bands = slice(first, first + BANDS_AT_ONCE)
            covered = np.flatnonzero(self.filters[:, bands].any(axis=1))
            bins = slice(covered[0], covered[-1] + 1)
            groups.append((bins, bands, self.filters[bins, bands].copy()))
        return groups

    def _power(self, samples: Samples) -> Samples:
        frames, step = sliding_window_view(samples, self.size)[:: self.hop], max(1, CACHED_SAMPLES // self.size)
        power = np.empty((len(frames), self.bands), np.float32)
        for first in range(0, len(frames), step):
            spectrum = scipy.fft.rfft(frames[first : first + step] * self.window)[:, : len(self.filters)]
            squared = np.square(spectrum.real) + np.square(spectrum.imag)
            for bins, bands, weights in self._groups:
                power[first : first + step, bands] = squared[:, bins] @ weights
        return power

    def stream(self, blocks: Iterable[Samples]) -> Iterator[Samples]:
        """(frames, bands) for each block: ceil(samples / hop) frames in all, however the audio is cut."""
        held, owed = np.zeros((self.size - self.hop) // 2, np.float32), 0
        for block in blocks:
            held, owed = np.concatenate([held, block]), owed + len(block)
            if len(held) >= self.size:
                power = self._power(held)
                held, owed = held[len(power) * self.hop :], owed - len(power) * self.hop
                yield power
        if owed > 0:
            length = (-(-owed // self.hop) - 1) * self.hop + self.size
            yield self._power(np.pad(held, (0, length - len(held))))

    def __call__(self, samples: Samples) -> Samples:
        return np.concatenate(list(self.stream([samples])))
