"""A detector's segment F1 on the same recordings under each of the standard conditions."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from diffcrnn.corpus import audio
from diffcrnn.corpus.dataset import Event, Recording
from diffcrnn.corpus.support.progress import progress
from diffcrnn.corpus.units import Seconds
from diffcrnn.detect.conditions import CONDITIONS
from diffcrnn.detect.detector import Detector
from diffcrnn.detect.metrics.counts import segment_counts
from diffcrnn.detect.metrics.summary import micro_f1
from diffcrnn.detect.metrics.timeline import Timeline

SCORED: Seconds = 600  # of a test set, since each condition hears all of it again
PIECE: Seconds = 30


def _pieces(recordings: Sequence[Recording]) -> list[tuple[Recording, Seconds]]:
    """Where each scored piece starts. They are spread evenly over the set."""
    pieces = [(r, float(start)) for r in recordings for start in np.arange(0, r.duration, PIECE)]
    count = round(len(pieces) * min(1, SCORED / sum(recording.duration for recording in recordings)))
    return [pieces[index] for index in np.linspace(0, len(pieces) - 1, max(1, count)).astype(int)]


def _within(events: Sequence[Event], start: Seconds) -> Iterator[Event]:
    for onset, offset, label in events:
        if offset > start and onset < start + PIECE:
            yield Event(max(onset, start), min(offset, start + PIECE), label)


def under_conditions(detector: Detector, recordings: Sequence[Recording]) -> dict[str, Any]:
    """`f1` under each condition, and their `mean_f1`."""
    rate, reference = detector.config.sample_rate, []
    estimates: dict[str, list[list[Event]]] = {name: [] for name in CONDITIONS}
    for number, (recording, start) in enumerate(progress(_pieces(recordings), "Scoring other conditions")):
        (samples,) = audio.excerpts(recording.file, rate, [(start, start + PIECE)])
        if not len(samples):
            continue
        reference.append(recording.within_reviewed(_within(recording.events, start)))
        for name, condition in CONDITIONS.items():
            found = detector.detect(condition(samples, rate, np.random.default_rng(number)), rate)
            moved = (Event(start + onset, start + offset, label) for onset, offset, label, _ in found)
            estimates[name].append(recording.within_reviewed(moved))
    classes = sorted({*detector.classes, *(event.label for events in reference for event in events)})
    expected = Timeline.of(reference, classes)
    f1 = {name: micro_f1(segment_counts(expected, Timeline.of(found, classes))) for name, found in estimates.items()}
    return {"mean_f1": float(np.mean(list(f1.values()))), "f1": f1}
