"""Frame scores against a reference at many thresholds."""

from collections.abc import Sequence

import numpy as np

from diffcrnn.corpus.dataset import Event
from diffcrnn.detect.metrics.counts import Counts, Integers, Timeline, segment_counts
from diffcrnn.detect.metrics.psds import Scores


class Sweep:
    """Reference events of classes that have no scores are left out."""

    def __init__(self, scores: Sequence[Scores], reference: Sequence[Sequence[Event]], classes: Sequence[str]) -> None:
        closed = [np.pad(own.values, ((0, 1), (0, 0)), constant_values=-np.inf) for own in scores]
        self.values = np.ascontiguousarray(np.concatenate(closed).T)
        self.edges = np.concatenate([own.edges for own in scores]).round(6)
        self.owners = np.repeat(np.arange(len(scores)), [len(own) for own in closed])
        self.reference = Timeline.of([[e for e in events if e.label in classes] for events in reference], classes)
        self.hours = (self.values > -np.inf) @ np.diff(self.edges, append=0) / 3600  # for each class

    def estimate(self, threshold: float) -> Timeline:
        label, edge = np.nonzero(np.diff(self.values >= threshold, axis=1, prepend=False))
        onset, offset = self.edges[edge[::2]], self.edges[edge[1::2]]
        return Timeline(self.owners[edge[::2]], label[::2], onset, offset, self.reference.shape)

    def segments(self, threshold: float) -> Counts:
        return segment_counts(self.reference, self.estimate(threshold))

    def by_class(self, thresholds: Sequence[float]) -> Integers:
        """Segment hits, reference and estimated counts, each as (thresholds, classes)."""
        counts = map(self.segments, thresholds)
        return np.array([[t.sum(axis=0) for t in (c.hits, c.reference, c.estimated)] for c in counts]).transpose(
            1, 0, 2
        )
