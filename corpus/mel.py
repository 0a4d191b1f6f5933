"""The mel transform, over audio of any length."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from corpus.units import Samples


@dataclass(frozen=True)
class Mel:
    """Power in triangular bands on the HTK mel scale. Frame i is centred on samples [i * hop, (i + 1) * hop)."""

    rate: int
    size: int  # samples in a frame, at least `hop`
    hop: int
    bands: int
    low_hz: float = 30.0

    @staticmethod
    def usual(rate: int, bands: int) -> "Mel":
        """Frames of about 32 ms that overlap by half."""
        size = 2 ** round(np.log2(0.032 * rate))
        return Mel(rate, size, size // 2, bands)

    @cached_property
    def window(self) -> Samples:
        return np.hanning(self.size + 1)[:-1].astype(np.float32)

    @cached_property
    def filters(self) -> Samples:
        """(bins, bands). Each band is a weighted mean of its bins, and is never narrower than a bin."""
        low, high = np.log1p(np.array([self.low_hz, self.rate / 2]) / 700)
        edges = 700 * np.expm1(np.linspace(low, high, self.bands + 2))
        distance = np.fft.rfftfreq(self.size, 1 / self.rate)[:, None] - edges[1:-1]
        widths = np.maximum(np.diff(edges), self.rate / self.size)
        weights = np.maximum(0, 1 - np.maximum(-distance / widths[:-1], distance / widths[1:]))
        return (weights / weights.sum(axis=0)).astype(np.float32)

    def _power(self, samples: Samples) -> Samples:
        frames = sliding_window_view(samples, self.size)[:: self.hop]
        spectrum = scipy.fft.rfft(frames * self.window, overwrite_x=True)
        parts = spectrum.view(spectrum.real.dtype)
        np.square(parts, out=parts)
        return (parts[:, ::2] + parts[:, 1::2]) @ self.filters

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
