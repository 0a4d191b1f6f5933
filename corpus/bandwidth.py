"""Where in the spectrum the labelled sound lies, and so which sample rates keep it.

A band holds a class's sound if it rises over its own floor when the class is heard. Power alone would mislead: in a
field recording, wind and traffic outweigh any bat.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from statistics import median_low

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from diffcrnn.corpus import audio
from diffcrnn.corpus.dataset import Recording
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.threads import threaded
from diffcrnn.corpus.units import Decibels, Seconds, to_samples

RATES = (8000, 16000, 22050, 32000, 44100, 48000, 96000, 128000, 192000, 256000, 384000)  # that are suggested
PASSBAND = 0.46  # of a rate: the frequencies that resampling to it leaves whole
EDGES_HZ = np.array([60, *250 * np.unique(np.geomspace(1, 1000, 64).round())])  # in steps of 250 Hz, widening
FRAME: Seconds = 0.016
EXAMPLES_A_CLASS = 12
CONTEXT: Seconds = 4.0  # heard on each side of an event's onset
# The frames that show the sound: at most this share of the labelled ones, within this ratio of the clearest.
CLEAREST_SHARE, CLEAREST_RANGE = 0.1, 10
FEWEST_FLOOR_FRAMES = 20
LOWEST_FLOOR = 1e-4  # of the loudest band: a clean tone's leakage and a codec's flicker are no sound
RUMBLE_ENDS_HZ = 2000  # below it a band counts for less in that, by 12 dB an octave
STANDS_OUT: Decibels = 6  # and by at least this share of the decibels of the clearest band:
SHARE_OF_CLEAREST = 1 / 3
EVIDENT: Decibels = 12  # a recording in which no band rises this far tells nothing
KEPT_POWER = 0.9
KEPT_EXAMPLES = 0.75

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Extent:
    """The frequencies of a class's sound, in one recording or in most."""

    lowest_hz: float  # below it, nothing stands out
    middle_hz: float  # below it lies half the power of what stands out
    highest_hz: float  # and below this, nearly all
    rates: list[int]  # of the files that were heard

    @property
    def rate_needed(self) -> int:
        """The first usual rate that keeps the sound, and none above its files' own."""
        return min(next((rate for rate in RATES if PASSBAND * rate >= self.highest_hz), RATES[-1]), max(self.rates))

    def is_removed_at(self, rate: int) -> bool:
        return rate < max(self.rates) and self.lowest_hz >= PASSBAND * rate


def _densities(samples: NDArray[np.float32], rate: int) -> Floats:
    """(frames, bands) of power, for the bands that lie below half the rate. Frames overlap by half."""
    size = to_samples(FRAME, rate)
    frames = sliding_window_view(np.pad(samples, (0, max(0, size - len(samples)))), size)[:: size // 2]
    power = abs(scipy.fft.rfft(frames * np.hanning(size).astype(np.float32))) ** 2
    starts = np.round(EDGES_HZ[:-1][EDGES_HZ[:-1] < 0.49 * rate] * size / rate).astype(int)
    return np.add.reduceat(power, starts, axis=1) / np.diff(starts, append=power.shape[1])


def _frames(recording: Recording, label: str, rate: int) -> tuple[Floats, Floats]:
    """Those that have the sound, and those that show the floor. In a clip, they are the same."""
    events = [event for event in recording.events if event.label == label]
    start = max(0, events[0].onset - CONTEXT) if events else 0
    (samples,) = audio.excerpts(recording.file, rate, [(start, start + 2 * CONTEXT)])
    power = _densities(samples, rate) + 1e-30
    middles = start + FRAME / 2 * (1 + np.arange(len(power)))
    labelled = np.zeros(len(power), bool)
    for event in events:
        labelled |= (middles > event.onset - FRAME) & (middles < event.offset + FRAME)
    inside = power[labelled] if labelled.any() else power
    outside = power[~labelled] if (~labelled).sum() >= FEWEST_FLOOR_FRAMES else power
    return inside, outside


def _listen(recording: Recording, label: str) -> Extent:
    rate = audio.native_rate(recording.file)
    inside, outside = _frames(recording, label, rate)
    upper_edges = EDGES_HZ[1 : inside.shape[1] + 1]
    lowest_floor = LOWEST_FLOOR * (inside * np.minimum(1, upper_edges / RUMBLE_ENDS_HZ) ** 4).max()
    floor = np.maximum(np.median(outside, axis=0), lowest_floor)
    rise = (inside / floor).max(axis=1)
    sound = inside[rise >= max(np.quantile(rise, 1 - CLEAREST_SHARE), rise.max() / CLEAREST_RANGE)].mean(axis=0)
    if 10 * np.log10((sound / floor).max()) < EVIDENT:  # a steady sound is its own floor: compare the bands instead
        floor = np.full_like(floor, max(np.median(sound), lowest_floor))
    contrast = 10 * np.log10(sound / floor)
    if contrast.max() < EVIDENT:
        return Extent(0, 0, 0, [rate])  # as with white noise, which any rate keeps some of
    clear = contrast >= max(STANDS_OUT, SHARE_OF_CLEAREST * contrast.max())
    power = np.cumsum(clear * (sound - floor) * np.diff(EDGES_HZ)[: len(sound)])
    middle, highest = upper_edges[np.searchsorted(power / power[-1], [0.5, KEPT_POWER])]
    return Extent(EDGES_HZ[clear.argmax()], middle, highest, [rate])


def _of_most(examples: list[Extent]) -> Extent:
    highest = np.quantile([example.highest_hz for example in examples], KEPT_EXAMPLES, method="nearest")
    rates = [rate for example in examples for rate in example.rates]
    lowest, middle = median_low(e.lowest_hz for e in examples), median_low(e.middle_hz for e in examples)
    return Extent(lowest, middle, float(highest), rates)


def extents(recordings: Sequence[Recording]) -> dict[str, Extent]:
    """For each class, from a few of its recordings."""
    holders = defaultdict(list)
    for recording in recordings:
        for label in set(recording.labels):
            holders[label].append(recording)
    found = {}
    for label, of_class in sorted(holders.items()):
        chosen = np.unique(np.linspace(0, len(of_class) - 1, EXAMPLES_A_CLASS).astype(int))
        found[label] = _of_most(list(threaded(partial(_listen, label=label), [of_class[index] for index in chosen])))
    return found


def choose_rate(by_class: dict[str, Extent], usual: int) -> int:
    """The `usual` rate, or less if most files have less, or more if it would lose most of some class's sound."""
    rates = [rate for extent in by_class.values() for rate in extent.rates]
    plain = min(usual, median_low(rates or [usual]))
    return max([plain, *(extent.rate_needed for extent in by_class.values() if extent.middle_hz > PASSBAND * plain)])


def refuse_rate(by_class: dict[str, Extent], rate: int) -> None:
    """Refuse a rate that leaves nothing of some class's sound, whose labels would then mark only noise."""
    if lost := [label for label, extent in by_class.items() if extent.is_removed_at(rate)]:
        needed = max(by_class[label].rate_needed for label in lost)
        raise InputError(
            f"sample_rate: {rate} Hz removes the sound of {lost[0]!r}, which lies above "
            f"{by_class[lost[0]].lowest_hz:.0f} Hz; set sample_rate to {needed}, or leave the class out of data.classes"
        )


def check_rate(recordings: Sequence[Recording], rate: int) -> None:
    refuse_rate(extents(recordings), rate)
