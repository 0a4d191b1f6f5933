"""The polyphonic sound detection score (Bilen et al., 2020), exact over all thresholds (Ebbers et al., 2022).

As a threshold falls, detections appear, grow and merge. Each detection that ever exists is judged once, and adds to
the counts over the range of thresholds in which it lives.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from diffcrnn.corpus import spans
from diffcrnn.corpus.dataset import Event, Recording
from diffcrnn.detect.metrics.counts import Integers, ranges

Floats = NDArray[np.float64]
DECIMALS = 6  # times are compared to the microsecond
MAX_FALSE_AN_HOUR = 100.0


@dataclass(frozen=True)
class Scenario:
    detection_share: float  # of a detection that must lie in reference events
    reference_share: float  # of a reference event that such detections must cover
    cross_share: float = 0.0
    cross_cost: float = 0.0
    instability_cost: float = 1.0


SCENARIOS = {"psds1": Scenario(0.7, 0.7), "psds2": Scenario(0.1, 0.1, 0.3, 0.5)}


@dataclass(frozen=True)
class Scores:
    """One recording: (frames, classes) of scores, and the frames' edges in seconds. -inf is never detected."""

    values: NDArray[np.floating]
    edges: Floats

    @staticmethod
    def of(values: NDArray[np.floating], frame: float, recording: Recording, classes: Sequence[str]) -> "Scores":
        """Equal frames of a recording, less what was not reviewed."""
        edges = np.minimum(np.arange(len(values) + 1) * frame, recording.duration or np.inf)
        return Scores(values, edges).within_reviewed(recording, classes)

    def within_reviewed(self, recording: Recording, classes: Sequence[str]) -> "Scores":
        if recording.reviewed is None:
            return self
        reviewed = recording.reviewed_at((self.edges[:-1] + self.edges[1:]) / 2, classes)
        return Scores(np.where(reviewed, self.values, -np.inf), self.edges)


@dataclass(frozen=True)
class _Detections:
    onset: Floats
    offset: Floats
    born: Integers  # ranks of thresholds, highest first: alive from `born` up to, but not at, `gone`
    gone: Integers
    thresholds: int


class _Reference:
    """The disjoint events of one class, with all recordings on one time line."""

    def __init__(self, events: list[tuple[float, float]]) -> None:
        merged = np.array([span for span in spans.merge(events) if span[1] > span[0]]).reshape(-1, 2)
        self.onset, self.offset = merged.T
        self.seconds = float((self.offset - self.onset).sum())
        self._edges, self._covered = merged.ravel(), np.repeat(np.cumsum([0, *(self.offset - self.onset)]), 2)[1:-1]

    def holds(self, onset: Floats, offset: Floats, share: float) -> NDArray[np.bool_]:
        """Whether at least `share` of each span lies within the events."""
        inside = np.interp(offset, self._edges, self._covered) - np.interp(onset, self._edges, self._covered)
        return inside.round(DECIMALS) >= (share * (offset - onset)).round(DECIMALS)


def _reach(values: Floats, longest: int) -> tuple[Integers, Integers]:
    """For each place, the widest [start, stop) around it that holds nothing lower. The ends of `values` are -inf."""
    minima = [values]  # minima[k][i] is the least of values[i : i + 2 ** k]
    while 2 ** len(minima) <= longest:
        width = 2 ** (len(minima) - 1)
        minima.append(
            np.minimum(minima[-1], np.concatenate([minima[-1][width:], np.full(width, -np.inf, values.dtype)]))
        )
    start = np.flatnonzero(values > -np.inf)
    stop, own = start + 1, values[start]
    for power in reversed(range(len(minima))):
        start = start - ((minima[power].take(start - 2**power, mode="clip") >= own) << power)
        stop = stop + ((minima[power].take(stop) >= own) << power)
    return start, stop


def _detections(values: Floats, times: Floats, longest: int) -> _Detections:
    changes = np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1]]))
    values, times = values[changes], times[changes]
    start, stop = _reach(values, min(longest, len(values)))
    levels, rank = np.unique(-values, return_inverse=True)
    # Equal scores within one detection name it several times.
    keep = np.unique(start * len(values) + stop, return_index=True)[1]
    start, stop, born = start[keep], stop[keep], rank[values > -np.inf][keep]
    return _Detections(times[start], times[stop], born, np.minimum(rank[start - 1], rank[stop]), len(levels))


def _alive(found: _Detections, which: NDArray[np.bool_] | Integers, weights: Floats | None = None) -> Floats:
    """At each threshold, how many of the chosen detections exist."""
    born, gone = (np.bincount(ranks[which], weights, found.thresholds) for ranks in (found.born, found.gone))
    return np.cumsum(born - gone, dtype=np.float64)


def _true_positives(found: _Detections, relevant: NDArray[np.bool_], reference: _Reference, share: float) -> Floats:
    onset, offset = found.onset[relevant], found.offset[relevant]
    detection, event = ranges(
        np.searchsorted(reference.offset, onset, "right"), np.searchsorted(reference.onset, offset)
    )
    overlap = np.minimum(offset[detection], reference.offset[event]) - np.maximum(
        onset[detection], reference.onset[event]
    )
    ranks = np.concatenate([found.born[relevant][detection], found.gone[relevant][detection]])
    event = np.tile(event, 2)
    order = np.argsort(event * found.thresholds + ranks)
    # Every overlap is added and later removed, so the running sum is back at zero between events.
    covered = np.cumsum(np.concatenate([overlap, -overlap])[order]).round(DECIMALS)
    hit = (
        covered
        >= np.maximum((share * (reference.offset - reference.onset)).round(DECIMALS), 10**-DECIMALS)[event[order]]
    )
    return np.cumsum(np.bincount(ranks[order], np.diff(hit.astype(float), prepend=0), found.thresholds))


def _curve(
    found: _Detections, own: _Reference, others: list[_Reference], hours: float, scenario: Scenario
) -> tuple[Floats, Floats]:
    """One class's best true positive rate for each effective false positive rate."""
    relevant = own.holds(found.onset, found.offset, scenario.detection_share)
    rate = _alive(found, ~relevant) / hours
    if scenario.cross_cost and others:
        # Cross-triggers only add to the rate, so they matter only at thresholds that are still within the limit.
        usable = np.concatenate([[0], np.cumsum(rate <= MAX_FALSE_AN_HOUR)])
        false = np.flatnonzero(~relevant & (usable[found.gone] > usable[found.born]))
        onset, offset, cost = found.onset[false], found.offset[false], np.zeros(len(false))
        for other in others:
            cost += other.holds(onset, offset, scenario.cross_share) * (3600 / other.seconds)
        rate = rate + scenario.cross_cost * _alive(found, false, cost) / len(others)
    recall = _true_positives(found, relevant, own, scenario.reference_share) / len(own.onset)
    order = np.flatnonzero(rate <= MAX_FALSE_AN_HOUR)
    order = order[np.argsort(rate[order], kind="stable")]
    rates, best = (
        np.concatenate([[0], rate[order].clip(0)]),
        np.maximum.accumulate(np.concatenate([[0], recall[order]])),
    )
    rises = np.diff(best, prepend=-1) > 0
    return rates[rises], best[rises]


def _area(curves: list[tuple[Floats, Floats]], scenario: Scenario) -> float:
    rates = np.unique(np.concatenate([curve[0] for curve in curves]))
    recalls = np.array([best[np.searchsorted(own, rates, "right") - 1] for own, best in curves])
    effective = np.maximum(0, recalls.mean(axis=0) - scenario.instability_cost * recalls.std(axis=0))
    return float(effective @ np.diff(rates, append=MAX_FALSE_AN_HOUR) / MAX_FALSE_AN_HOUR)


def psds(
    reference: Sequence[Sequence[Event]], scores: Sequence[Scores], classes: Sequence[str]
) -> dict[str, float | None]:
    """PSDS1 and PSDS2 over the classes in the reference. `classes` names the columns of the scores.

    Reference events of one class that touch or overlap count as one.
    """
    ends = [max([own.edges[-1], *(e.offset for e in events)]) for own, events in zip(scores, reference, strict=True)]
    starts = np.concatenate([[1], 1 + np.cumsum(np.ceil(ends) + 1)])
    events: dict[str, list[tuple[float, float]]] = {}
    for start, own_events in zip(starts.tolist(), reference, strict=False):
        for event in own_events:
            events.setdefault(event.label, []).append((start + event.onset, start + event.offset))
    references = {label: made for label in sorted(events) if (made := _Reference(events[label])).seconds}
    if not references:
        return dict.fromkeys(SCENARIOS)
    times = np.concatenate([[0], *(start + own.edges for start, own in zip(starts, scores, strict=False))])
    framed = np.concatenate([[False], *(np.arange(len(own.edges)) < len(own.values) for own in scores)])
    lengths = np.diff(times, append=times[-1])
    curves: dict[str, list[tuple[Floats, Floats]]] = {name: [] for name in SCENARIOS}
    for label, own in references.items():
        values = np.full(len(times), -np.inf, np.result_type(*{own.values.dtype for own in scores}))
        if label in classes:
            column = classes.index(label)
            values[framed] = np.concatenate([own.values[:, column] for own in scores])
        found = _detections(values, times, max(len(own.values) for own in scores))
        hours = max(1e-9, lengths[values > -np.inf].sum() / 3600)
        others = [other for other in references.values() if other is not own]
        for name, scenario in SCENARIOS.items():
            curves[name].append(_curve(found, own, others, hours, scenario))
    return {name: _area(curves[name], scenario) for name, scenario in SCENARIOS.items()}
