"""Frame scores against a reference at many thresholds."""

from collections.abc import Sequence

import numpy as np

from diffcrnn.corpus.dataset import Event
from diffcrnn.detect.metrics.counts import Counts, segment_counts
from diffcrnn.detect.metrics.psds import DECIMALS, Scores
from diffcrnn.detect.metrics.timeline import SECONDS_AN_HOUR, Integers, Timeline


class Sweep:
    """Reference events of classes that have no scores are left out."""

    def __init__(self, scores: Sequence[Scores], reference: Sequence[Sequence[Event]], classes: Sequence[str]) -> None:
        # A frame that is never detected closes each recording, so that they can all lie in one row.
        closed = [np.pad(frames.values, ((0, 1), (0, 0)), constant_values=-np.inf) for frames in scores]
        self.values = np.ascontiguousarray(np.concatenate(closed).T)
        self.edges = np.concatenate([frames.edges for frames in scores]).round(DECIMALS)
        self.recording = np.repeat(np.arange(len(scores)), [len(values) for values in closed])
        self.reference = Timeline.of([[e for e in events if e.label in classes] for events in reference], classes)
        self.hours = (self.values > -np.inf) @ np.diff(self.edges, append=0) / SECONDS_AN_HOUR  # for each class

    def estimate(self, threshold: float) -> Timeline:
        label, edge = np.nonzero(np.diff(self.values >= threshold, axis=1, prepend=False))
        onset, offset = self.edges[edge[::2]], self.edges[edge[1::2]]
        return Timeline(self.recording[edge[::2]], label[::2], onset, offset, self.reference.shape)

    def segments(self, threshold: float) -> Counts:
        return segment_counts(self.reference, self.estimate(threshold))

    def by_class(self, thresholds: Sequence[float]) -> Integers:
        """Segment hits, reference and estimated counts, each as (thresholds, classes)."""
        totals = [
            [table.sum(axis=0) for table in (counts.hits, counts.reference, counts.estimated)]
            for counts in map(self.segments, thresholds)
        ]
        return np.stack(totals, axis=1)
