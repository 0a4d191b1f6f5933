"""The frequencies at which each class is heard, measured against what surrounds its labelled events."""

from collections import defaultdict
from collections.abc import Container, Sequence

import numpy as np

from diffcrnn.corpus import audio
from diffcrnn.corpus.dataset import Event, Recording
from diffcrnn.corpus.mel import Mel
from diffcrnn.corpus.support.threads import threaded
from diffcrnn.corpus.units import Decibels, Samples, Seconds

BANDS = 96
EVENTS_A_CLASS = 24
CONTEXT: Seconds = 2.0  # to each side of an event
LONGEST_EVENT: Seconds = 4.0
FEWEST_CONTEXT_FRAMES = 8
EDGE_SHARE = 0.25  # of a class's highest contrast, in decibels, at the edges of its band
LEAST_CONTRAST: Decibels = 1  # under it, nothing can be said of where a class sounds
RANGE = 1e-8  # of power under the loudest cell, where bands count as empty
MARGIN = 1.4  # a factor on frequency beyond the outermost classes, for calls that the labels do not show


def _contrast(recording: Recording, event: Event, mel: Mel) -> Samples | None:
    """Decibels by which each band is louder in an event than in the frames around it that lack its class."""
    start, offset = max(0.0, event.onset - CONTEXT), min(event.offset, event.onset + LONGEST_EVENT)
    (samples,) = audio.excerpts(recording.file, mel.rate, [(start, offset + CONTEXT)])
    if not samples.any():
        return None
    power = mel(samples)
    power += RANGE * power.max()
    frame = mel.hop / mel.rate
    times = start + frame * (np.arange(len(power)) + 0.5)
    outside = np.ones(len(power), bool)
    for other in recording.events:
        if other.label == event.label and other.offset > times[0] and other.onset < times[-1]:
            outside &= (times < other.onset - frame) | (times > other.offset + frame)
    inside = (times > event.onset - frame / 2) & (times < offset + frame / 2)
    if outside.sum() < FEWEST_CONTEXT_FRAMES or not inside.any():
        return None
    stretches = np.array_split(power[outside], max(1, outside.sum() // inside.sum()))  # each as long as the event
    return 10 * np.log10(power[inside].mean(axis=0) / np.median([part.mean(axis=0) for part in stretches], axis=0))


def measure_class_bands(
    recordings: Sequence[Recording], rate: int, skipped: Container[str] = ()
) -> dict[str, list[float]]:
    """The lowest and highest frequency of each class that stands out. Events are spread over the recordings."""
    mel, events = Mel.usual(rate, BANDS), defaultdict(list)
    for recording in recordings:
        for event in recording.events:
            if event.label not in skipped:
                events[event.label].append((recording, event))
    chosen = [pair for pairs in events.values() for pair in pairs[:: -(-len(pairs) // EVENTS_A_CLASS)]]
    contrasts = defaultdict(list)
    for (_, event), contrast in zip(chosen, threaded(lambda pair: _contrast(*pair, mel), chosen), strict=True):
        if contrast is not None:
            contrasts[event.label].append(contrast)
    bands: dict[str, list[float]] = {}
    for label, rows in sorted(contrasts.items()):
        usual = np.median(rows, axis=0)  # one passing car must not widen the band
        if usual.max() >= LEAST_CONTRAST:
            first, *_, last = np.flatnonzero(usual >= EDGE_SHARE * usual.max()).repeat(2)
            bands[label] = [round(float(mel.edges_hz[first])), round(float(mel.edges_hz[last + 2]))]
    return bands


def frequency_range(bands: dict[str, list[float]], classes: Sequence[str], rate: int) -> dict[str, float]:
    """`low_hz` and `high_hz` of a front end that covers every class. Empty unless every class's band is known."""
    if not all(label in bands for label in classes):
        return {}
    low, high = min(bands[label][0] for label in classes), max(bands[label][1] for label in classes)
    return {"low_hz": max(Mel.low_hz, round(low / MARGIN)), "high_hz": min(rate / 2, round(high * MARGIN))}
