"""Everything that is counted in each recording. Metrics, and their bootstrap, are derived from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffcrnn.corpus.dataset import Event
from diffcrnn.corpus.units import Seconds
from diffcrnn.detect.metrics.counts import Counts, event_counts, false_alarms, segment_counts
from diffcrnn.detect.metrics.timeline import Floats, Timeline

RESAMPLES = 400
HEADER = (
    "seconds, false alarms, segment errors, event errors; then for each class that occurs: its place in name order, "
    "and the hits, reference and estimated counts of its segments and of its events"
)
TABLES = 6  # three of segments and three of events


def bootstrap_weights(recordings: int) -> Floats:
    """(resamples, recordings): how often each resample draws each recording. The same on every call."""
    draws = np.random.default_rng(0).integers(recordings, size=(RESAMPLES, recordings), dtype=np.int32)
    return np.array([np.bincount(draw, minlength=recordings) for draw in draws], float)


@dataclass(frozen=True)
class Tally:
    """Each array has a row for each recording or, after `summed`, for each resample."""

    classes: list[str]  # in name order
    segment: Counts
    event: Counts
    false_alarms: NDArray[Any]
    seconds: Floats  # that were scored

    @staticmethod
    def of(
        reference: Sequence[Sequence[Event]], estimate: Sequence[Sequence[Event]], seconds: Sequence[Seconds] | None
    ) -> "Tally":
        classes = sorted({event.label for side in (reference, estimate) for events in side for event in events})
        expected, found = Timeline.of(reference, classes), Timeline.of(estimate, classes)
        return Tally(
            classes,
            segment_counts(expected, found),
            event_counts(expected, found),
            np.bincount(found.recording[false_alarms(expected, found)], minlength=len(reference)),
            np.zeros(len(reference)) if seconds is None else np.array(seconds, float),
        )

    def __len__(self) -> int:
        return len(self.seconds)

    def summed(self, weights: Floats | None = None) -> "Tally":
        """The totals under each row of weights on the recordings, or else the plain totals."""
        weights = np.ones(len(self)) if weights is None else weights
        segment, event = (
            Counts(*(weights @ table for table in (counts.hits, counts.reference, counts.estimated, counts.errors)))
            for counts in (self.segment, self.event)
        )
        return Tally(self.classes, segment, event, weights @ self.false_alarms, weights @ self.seconds)

    def to_lines(self) -> list[str]:
        """A header, and a short line for each recording. `dvc metrics` passes over a list."""
        segment, event, lines = self.segment, self.event, [HEADER]
        tables = [table for counts in (segment, event) for table in (counts.hits, counts.reference, counts.estimated)]
        for row in range(len(self)):
            overall = (round(self.seconds[row], 3), self.false_alarms[row], segment.errors[row], event.errors[row])
            occurring = np.flatnonzero(sum(table[row] for table in tables))
            by_class = ((column, *(table[row, column] for table in tables)) for column in occurring)
            lines.append("; ".join(" ".join(map(str, numbers)) for numbers in (overall, *by_class)))
        return lines

    @staticmethod
    def from_lines(lines: Sequence[str], classes: Sequence[str]) -> "Tally":
        """Raises ValueError or IndexError unless `to_lines` wrote them."""
        header, *rows = map(str, lines)
        if header != HEADER or not rows:
            raise ValueError("these are not counts")
        overall, tables = np.zeros((4, len(rows))), np.zeros((TABLES, len(rows), len(classes)), np.int64)
        for row, line in enumerate(rows):
            first, *by_class = line.split(";")
            overall[:, row] = first.split()
            for column, *counts in map(str.split, by_class):
                tables[:, row, int(column)] = counts
        seconds, alarms, segment_errors, event_errors = overall
        segment = Counts(tables[0], tables[1], tables[2], segment_errors)
        event = Counts(tables[3], tables[4], tables[5], event_errors)
        return Tally(sorted(classes), segment, event, alarms, seconds)
