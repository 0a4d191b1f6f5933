"""The events of many recordings as arrays, and which classes are active in each segment of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from diffcrnn.corpus.dataset import Event
from diffcrnn.corpus.units import Seconds

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]
SECONDS_AN_HOUR = 3600


@dataclass(frozen=True)
class Timeline:
    """The events of many recordings as columns, in the order they were written."""

    recording: Integers
    label: Integers
    onset: Floats
    offset: Floats
    shape: tuple[int, int]  # recordings, classes

    @staticmethod
    def of(recordings: Sequence[Sequence[Event]], classes: Sequence[str]) -> "Timeline":
        column = {label: index for index, label in enumerate(classes)}
        flat = [event for events in recordings for event in events]
        return Timeline(
            np.repeat(np.arange(len(recordings)), [len(events) for events in recordings]),
            np.array([column[event.label] for event in flat], np.int64),
            np.array([event.onset for event in flat], np.float64),
            np.array([event.offset for event in flat], np.float64),
            (len(recordings), len(classes)),
        )

    @property
    def track(self) -> Integers:
        """For each event, one number for its recording and class together."""
        return self.recording * self.shape[1] + self.label


def ranges(starts: Integers, stops: Integers) -> tuple[Integers, Integers]:
    """Every (i, n) with starts[i] <= n < stops[i]."""
    lengths = np.maximum(0, stops - starts)
    owners = np.repeat(np.arange(len(starts)), lengths)
    place_within_owner = np.arange(len(owners)) - (np.cumsum(lengths) - lengths)[owners]
    return owners, starts[owners] + place_within_owner


@dataclass(frozen=True)
class Runs:
    """Spans of segments, from `start` up to but not at `stop`, each on a numbered track.

    A run costs the same however long it is.
    """

    track: Integers
    start: Integers
    stop: Integers
    reference: Integers  # how many things are active throughout the run in the reference
    estimate: Integers  # and in the estimate

    @property
    def length(self) -> Integers:
        return self.stop - self.start

    def summed(self) -> "Runs":
        """Runs that do not overlap, in order, in which those that did overlap on a track are added up."""
        tracks, edges = np.tile(self.track, 2), np.concatenate([self.start, self.stop])
        order = np.lexsort((edges, tracks))
        tracks, edges = tracks[order], edges[order]
        # Each run is added at its start and taken away at its stop, so the sums are back at zero between tracks.
        reference, estimate = (
            np.cumsum(np.concatenate([side, -side])[order]) for side in (self.reference, self.estimate)
        )
        kept = np.flatnonzero((np.diff(edges) > 0) & (reference + estimate > 0)[:-1])
        return Runs(tracks[kept], edges[kept], edges[kept + 1], reference[kept], estimate[kept])


def segment_activity(reference: Timeline, estimate: Timeline, seconds: Seconds = 1.0) -> Runs:
    """Where each class of each recording is active (1) or not (0), on the tracks of `Timeline.track`.

    A class is active in every segment that one of its events touches.
    """
    is_reference = np.repeat([1, 0], [len(reference.onset), len(estimate.onset)])
    events = Runs(
        np.concatenate([reference.track, estimate.track]),
        np.floor(np.concatenate([reference.onset, estimate.onset]) / seconds).astype(np.int64),
        np.ceil(np.concatenate([reference.offset, estimate.offset]) / seconds).astype(np.int64),
        is_reference,
        1 - is_reference,
    ).summed()
    return Runs(events.track, events.start, events.stop, np.sign(events.reference), np.sign(events.estimate))
