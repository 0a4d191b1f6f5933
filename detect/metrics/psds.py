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
from diffcrnn.detect.metrics.timeline import SECONDS_AN_HOUR, Floats, Integers, ranges

DECIMALS = 6  # times are compared to the microsecond
MAX_FALSE_AN_HOUR = 100.0
GAP_SECONDS = 1  # between recordings, once they lie on one time line


@dataclass(frozen=True)
class Scenario:
    detection_share: float  # of a detection that must lie in reference events
    reference_share: float  # of a reference event that such detections must cover
    cross_share: float = 0.0  # of a false detection that must lie in another class's events to be a cross-trigger
    cross_cost: float = 0.0  # the weight of cross-triggers in the false positive rate
    instability_cost: float = 1.0  # the weight of the spread of recall between classes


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
    """Every detection of one class that exists at any threshold. Thresholds are known by rank, highest first."""

    onset: Floats
    offset: Floats
    born: Integers  # a detection is alive from the threshold `born` up to, but not at, `gone`
    gone: Integers
    thresholds: int

    def alive(self, chosen: NDArray[np.bool_] | Integers, weights: Floats | None = None) -> Floats:
        """At each threshold, how many of the chosen detections exist."""
        born = np.bincount(self.born[chosen], weights, self.thresholds)
        gone = np.bincount(self.gone[chosen], weights, self.thresholds)
        return np.cumsum(born - gone, dtype=np.float64)


@dataclass(frozen=True)
class _Curve:
    """The steps of one class's ROC curve: from each false positive rate on, the best recall so far."""

    rates: Floats
    recalls: Floats

    def at(self, rates: Floats) -> Floats:
        return self.recalls[np.searchsorted(self.rates, rates, "right") - 1]


class _Reference:
    """The disjoint events of one class, with all recordings on one time line."""

    def __init__(self, events: list[tuple[float, float]]) -> None:
        merged = np.array([span for span in spans.merge(events) if span[1] > span[0]]).reshape(-1, 2)
        self.onset, self.offset = merged.T
        self.seconds = float((self.offset - self.onset).sum())
        # How many seconds of events lie before each onset and each offset.
        self._edges = merged.ravel()
        self._seconds_before = np.repeat(np.cumsum([0, *(self.offset - self.onset)]), 2)[1:-1]

    def holds(self, onset: Floats, offset: Floats, share: float) -> NDArray[np.bool_]:
        """Whether at least `share` of each span lies within the events."""
        before_onset = np.interp(onset, self._edges, self._seconds_before)
        before_offset = np.interp(offset, self._edges, self._seconds_before)
        return (before_offset - before_onset).round(DECIMALS) >= (share * (offset - onset)).round(DECIMALS)


def _window_minima(values: Floats, longest: int) -> list[Floats]:
    """A table whose [k][i] is the least of values[i : i + 2 ** k], for windows up to `longest`."""
    minima = [values]
    while 2 ** len(minima) <= longest:
        half = 2 ** (len(minima) - 1)
        second_halves = np.concatenate([minima[-1][half:], np.full(half, -np.inf, values.dtype)])
        minima.append(np.minimum(minima[-1], second_halves))
    return minima


def _reach(values: Floats, longest: int) -> tuple[Integers, Integers]:
    """For each score above -inf, the widest [start, stop) around it that holds nothing lower.

    That is its detection when the threshold is at that score. Both ends of `values` are -inf.
    """
    start = np.flatnonzero(values > -np.inf)
    stop, threshold = start + 1, values[start]
    for power, minima in reversed(list(enumerate(_window_minima(values, longest)))):
        grows_left = minima.take(start - 2**power, mode="clip") >= threshold
        grows_right = minima.take(stop) >= threshold
        start, stop = start - (grows_left << power), stop + (grows_right << power)
    return start, stop


def _detections(values: Floats, times: Floats, longest: int) -> _Detections:
    """From the scores of frames that begin at `times`. No detection has more than `longest` frames."""
    changes = np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1]]))
    values, times = values[changes], times[changes]
    thresholds, rank = np.unique(-values, return_inverse=True)
    start, stop = _reach(values, min(longest, len(values)))
    # Equal scores within one detection name it several times.
    distinct = np.unique(start * len(values) + stop, return_index=True)[1]
    start, stop = start[distinct], stop[distinct]
    born = rank[values > -np.inf][distinct]
    gone = np.minimum(rank[start - 1], rank[stop])  # once its higher neighbour passes, it is another detection
    return _Detections(times[start], times[stop], born, gone, len(thresholds))


def _true_positives(found: _Detections, relevant: NDArray[np.bool_], reference: _Reference, share: float) -> Floats:
    """At each threshold, how many reference events have at least `share` covered by the relevant detections."""
    onset, offset = found.onset[relevant], found.offset[relevant]
    first_event, last_event = (
        np.searchsorted(reference.offset, onset, "right"),
        np.searchsorted(reference.onset, offset),
    )
    detection, event = ranges(first_event, last_event)
    overlap_start = np.maximum(onset[detection], reference.onset[event])
    overlap = np.minimum(offset[detection], reference.offset[event]) - overlap_start

    # An overlap is added to its event when the detection is born, and taken away when it is gone. So with these
    # changes in order of event and threshold, one running sum serves all events: between two, it is back at zero.
    ranks = np.concatenate([found.born[relevant][detection], found.gone[relevant][detection]])
    event, changes = np.tile(event, 2), np.concatenate([overlap, -overlap])
    order = np.argsort(event * found.thresholds + ranks)
    covered = np.cumsum(changes[order]).round(DECIMALS)

    needed = np.maximum((share * (reference.offset - reference.onset)).round(DECIMALS), 10**-DECIMALS)
    is_hit = covered >= needed[event[order]]
    gained_or_lost = np.diff(is_hit.astype(float), prepend=0)
    return np.cumsum(np.bincount(ranks[order], gained_or_lost, found.thresholds))


def _cross_trigger_rate(
    found: _Detections, false: NDArray[np.bool_], false_rate: Floats, others: list[_Reference], share: float
) -> Floats:
    """At each threshold, the false detections in an hour of each other class's events, summed over those classes."""
    # Cross-triggers only add to the rate, so they matter only at thresholds that are still within the limit.
    usable_before = np.concatenate([[0], np.cumsum(false_rate <= MAX_FALSE_AN_HOUR)])
    chosen = np.flatnonzero(false & (usable_before[found.gone] > usable_before[found.born]))
    onset, offset, rates = found.onset[chosen], found.offset[chosen], np.zeros(len(chosen))
    for other in others:
        rates += other.holds(onset, offset, share) * (SECONDS_AN_HOUR / other.seconds)
    return found.alive(chosen, rates)


def _curve(
    found: _Detections, reference: _Reference, others: list[_Reference], hours: float, scenario: Scenario
) -> _Curve:
    relevant = reference.holds(found.onset, found.offset, scenario.detection_share)
    recall = _true_positives(found, relevant, reference, scenario.reference_share) / len(reference.onset)
    rate = found.alive(~relevant) / hours
    if scenario.cross_cost and others:
        cross_triggers = _cross_trigger_rate(found, ~relevant, rate, others, scenario.cross_share)
        rate = rate + scenario.cross_cost * cross_triggers / len(others)

    usable = np.flatnonzero(rate <= MAX_FALSE_AN_HOUR)
    by_rate = usable[np.argsort(rate[usable], kind="stable")]
    rates = np.concatenate([[0], rate[by_rate].clip(0)])
    best_recall = np.maximum.accumulate(np.concatenate([[0], recall[by_rate]]))
    rises = np.diff(best_recall, prepend=-1) > 0
    return _Curve(rates[rises], best_recall[rises])


def _area(curves: list[_Curve], scenario: Scenario) -> float:
    """Under the classes' mean recall less its spread, as a share of the most that it could be."""
    rates = np.unique(np.concatenate([curve.rates for curve in curves]))
    recalls = np.array([curve.at(rates) for curve in curves])
    effective = np.maximum(0, recalls.mean(axis=0) - scenario.instability_cost * recalls.std(axis=0))
    return float(effective @ np.diff(rates, append=MAX_FALSE_AN_HOUR) / MAX_FALSE_AN_HOUR)


def _starts(reference: Sequence[Sequence[Event]], scores: Sequence[Scores]) -> list[float]:
    """Where each recording begins, when they all lie on one time line with gaps between them."""
    ends = [
        max([frames.edges[-1], *(event.offset for event in events)])
        for frames, events in zip(scores, reference, strict=True)
    ]
    return np.cumsum([GAP_SECONDS, *(np.ceil(ends) + GAP_SECONDS)])[:-1].tolist()


def _references(reference: Sequence[Sequence[Event]], starts: list[float]) -> dict[str, _Reference]:
    """By class, for the classes whose events have any length."""
    by_class: dict[str, list[tuple[float, float]]] = {}
    for start, events in zip(starts, reference, strict=True):
        for event in events:
            by_class.setdefault(event.label, []).append((start + event.onset, start + event.offset))
    return {label: merged for label in sorted(by_class) if (merged := _Reference(by_class[label])).seconds}


def psds(
    reference: Sequence[Sequence[Event]], scores: Sequence[Scores], classes: Sequence[str]
) -> dict[str, float | None]:
    """PSDS1 and PSDS2 over the classes in the reference. `classes` names the columns of the scores.

    Reference events of one class that touch or overlap count as one.
    """
    starts = _starts(reference, scores)
    if not (references := _references(reference, starts)):
        return dict.fromkeys(SCENARIOS)
    # The time line is a row of frames. The gaps are frames too, whose score is -inf.
    times = np.concatenate([[0], *(start + frames.edges for start, frames in zip(starts, scores, strict=True))])
    has_score = np.concatenate([[False], *(np.arange(len(frames.edges)) < len(frames.values) for frames in scores)])
    frame_seconds = np.diff(times, append=times[-1])
    longest = max(len(frames.values) for frames in scores)
    dtype = np.result_type(*{frames.values.dtype for frames in scores})

    curves: dict[str, list[_Curve]] = {name: [] for name in SCENARIOS}
    for label, events in references.items():
        values = np.full(len(times), -np.inf, dtype)
        if label in classes:
            column = classes.index(label)
            values[has_score] = np.concatenate([frames.values[:, column] for frames in scores])
        found = _detections(values, times, longest)
        hours = max(1e-9, frame_seconds[values > -np.inf].sum() / SECONDS_AN_HOUR)
        others = [other for other in references.values() if other is not events]
        for name, scenario in SCENARIOS.items():
            curves[name].append(_curve(found, events, others, hours, scenario))
    return {name: _area(curves[name], scenario) for name, scenario in SCENARIOS.items()}
