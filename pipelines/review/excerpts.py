"""The audio around a candidate: to hear, to see, and to keep in the data set.

`detector_rate` is twice the highest frequency that the detector hears.
"""

import io
import math
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import soxr

from diffcrnn.corpus import audio
from diffcrnn.corpus.mel import Mel
from diffcrnn.corpus.units import Samples, Seconds, Span, to_samples
from diffcrnn.detect.extracts import audible

KEPT_AROUND: Seconds = 5  # a view, so that a training window has its surroundings
PLAYBACK_RATES = (8000, 48000)  # that every browser takes
COLUMNS, BANDS = 900, 192
WINDOW: Seconds = 0.016
SHORTEST_FFT, LONGEST_FFT = 128, 2048
LEAST_RANGE_DB, RANGE_DB = 35, 70  # the least keeps a bare background dark
BACKGROUND_PERCENTILE = 25  # of the cells, which are drawn black
TICKS_HZ = [step * 10**power for power in range(2, 6) for step in (1, 2, 5)]
TICK_SPACING = 0.07  # the least, as a share of the picture's height


@dataclass(frozen=True)
class Excerpt:
    samples: Samples
    rate: int
    span: Span  # within its recording

    def part(self, span: Span) -> Samples:
        first, last = (to_samples(time - self.span[0], self.rate) for time in span)
        return self.samples[first : max(last, first + 1)]


def surroundings(view: Span, duration: Seconds) -> Span:
    return max(0, math.floor(view[0] - KEPT_AROUND)), min(duration, math.ceil(view[1] + KEPT_AROUND))


@lru_cache(8)
def read_excerpt(file: Path, digest: str, span: Span) -> Excerpt:
    """The `digest` keeps a file that was replaced from being found in the cache."""
    rate = audio.native_rate(file)
    (samples,) = audio.excerpts(file, rate, [span])
    return Excerpt(samples, rate, span)


def slowed_by(detector_rate: int) -> float:
    """Ultrasound is played slowly enough to be heard."""
    return detector_rate / PLAYBACK_RATES[1] if detector_rate > 2 * PLAYBACK_RATES[1] else 1.0


def sound(samples: Samples, rate: int, detector_rate: int) -> bytes:
    heard_rate = rate / slowed_by(detector_rate)
    playback_rate = int(np.clip(heard_rate, *PLAYBACK_RATES))
    return audible(soxr.resample(samples, heard_rate, playback_rate), playback_rate)


def picture(samples: Samples, rate: int, detector_rate: int) -> bytes:
    """A mel spectrogram of the frequencies that the detector hears, as PNG."""
    from matplotlib.image import imsave

    samples = soxr.resample(np.pad(samples, (0, max(0, SHORTEST_FFT - len(samples)))), rate, detector_rate)
    hop = max(1, len(samples) // COLUMNS)
    size = int(np.clip(2 ** round(math.log2(WINDOW * detector_rate)), SHORTEST_FFT, LONGEST_FFT))
    level = 10 * np.log10(Mel(detector_rate, max(size, 2 * hop), hop, BANDS)(samples).T + 1e-20)
    black = max(level.max() - RANGE_DB, np.percentile(level, BACKGROUND_PERCENTILE))
    buffer = io.BytesIO()
    imsave(
        buffer,
        level,
        black,
        max(level.max(), black + LEAST_RANGE_DB),
        "magma",
        "png",
        "lower",
        pil_kwargs={"compress_level": 1},
    )
    return buffer.getvalue()


def frequency_ticks(detector_rate: int) -> list[tuple[float, int]]:
    """Round frequencies in Hz, each after its height in the picture, from 0 to 1."""
    low, high, *ticks = np.log1p(np.array([Mel.low_hz, detector_rate / 2, *TICKS_HZ]) / 700).tolist()
    kept: list[tuple[float, int]] = []
    for mel, hertz in zip(ticks, TICKS_HZ, strict=True):
        height = ((mel - low) / (high - low) * (BANDS + 1) - 0.5) / BANDS
        if (kept[-1][0] if kept else 0) + TICK_SPACING < height < 1:
            kept.append((round(height, 4), hertz))
    return kept
