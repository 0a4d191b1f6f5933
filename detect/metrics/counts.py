"""Segment and event counts, as Mesaros, Heittola and Virtanen (2016) define them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffcrnn.corpus.units import Seconds
from diffcrnn.detect.metrics.timeline import Integers, ranges, segment_activity
from diffcrnn.detect.metrics.timeline import Timeline as Timeline

SEARCH_MARGIN: Seconds = 1e-3  # so that rounding on the shared time line loses no candidate pair


@dataclass(frozen=True)
class Counts:
    """(recordings, classes) tables. `errors` is for each recording, with a substitution counted once."""

    hits: NDArray[Any]
    reference: NDArray[Any]
    estimated: NDArray[Any]
    errors: NDArray[Any]


def count_by_track(track: Integers, shape: tuple[int, int], weights: Integers | None = None) -> Integers:
    """A (recordings, classes) table of how often each `Timeline.track` occurs."""
    return np.bincount(track, weights, shape[0] * shape[1]).astype(np.int64).reshape(shape)


def segment_counts(reference: Timeline, estimate: Timeline, *, seconds: Seconds = 1.0) -> Counts:
    recordings, classes = reference.shape
    by_class = segment_activity(reference, estimate, seconds)
    hits, expected, found = (
        count_by_track(by_class.track, reference.shape, active * by_class.length)
        for active in (by_class.reference * by_class.estimate, by_class.reference, by_class.estimate)
    )
    # In a segment, substitutions + deletions + insertions = the larger side's number of classes, less the hits.
    all_classes = replace(by_class, track=by_class.track // max(1, classes)).summed()
    larger_side = np.maximum(all_classes.reference, all_classes.estimate) * all_classes.length
    errors = np.bincount(all_classes.track, larger_side, recordings).astype(np.int64) - hits.sum(axis=1)
    return Counts(hits, expected, found, errors)


def _pairs_in_time(reference: Timeline, estimate: Timeline, collar: Seconds, share: float) -> tuple[Integers, Integers]:
    """Indices of reference and estimated events whose times agree, whatever their classes, in the order written."""
    # With the recordings one after another on a single time line, one search finds all candidates.
    stride = max(reference.onset.max(initial=0), estimate.onset.max(initial=0)) + 2 * collar + 1
    reference_onsets = reference.recording * stride + reference.onset
    estimate_onsets = estimate.recording * stride + estimate.onset
    by_onset = np.argsort(estimate_onsets, kind="stable")
    first = np.searchsorted(estimate_onsets[by_onset], reference_onsets - (collar + SEARCH_MARGIN))
    last = np.searchsorted(estimate_onsets[by_onset], reference_onsets + (collar + SEARCH_MARGIN))
    expected, places = ranges(first, last)
    found = by_onset[places]

    offset_collar = np.maximum(collar, share * (reference.offset[expected] - reference.onset[expected]))
    onsets_agree = abs(reference.onset[expected] - estimate.onset[found]) <= collar
    offsets_agree = abs(reference.offset[expected] - estimate.offset[found]) <= offset_collar
    expected, found = expected[onsets_agree & offsets_agree], found[onsets_agree & offsets_agree]
    as_written = np.lexsort((found, expected))
    return expected[as_written], found[as_written]


def _largest_matching(expected: Integers, found: Integers) -> dict[int, int]:
    """As many of the pairs as possible without using an event twice: the estimated event for each reference event.

    Which of several such matchings is chosen decides the substitutions. With the estimates taken in the order of
    their first pair, it is the one that sed_eval chooses.
    """
    estimates = list(dict.fromkeys(found.tolist()))
    if len(estimates) == len(np.unique(expected)) == len(expected):  # nothing competes
        return dict(zip(expected.tolist(), found.tolist(), strict=True))
    from scipy.sparse import csr_array  # slow to import
    from scipy.sparse.csgraph import maximum_bipartite_matching

    row_of = {estimate: row for row, estimate in enumerate(estimates)}
    rows = np.array([row_of[estimate] for estimate in found.tolist()], np.int32)
    matched_rows = maximum_bipartite_matching(csr_array((np.ones(len(rows)), (rows, expected.astype(np.int32)))))
    return {reference: estimates[row] for reference, row in enumerate(matched_rows.tolist()) if row >= 0}


def _substituted(expected: Integers, found: Integers, matched: dict[int, int]) -> list[int]:
    """Reference events left unmatched that agree in time with an estimate left unmatched, first come first served."""
    taken, substituted = set(matched.values()), set()
    for reference, estimate in zip(expected.tolist(), found.tolist(), strict=True):
        if reference not in matched and reference not in substituted and estimate not in taken:
            substituted.add(reference)
            taken.add(estimate)
    return list(substituted)


def event_counts(reference: Timeline, estimate: Timeline, *, collar: Seconds = 0.2, share: float = 0.2) -> Counts:
    """Onsets must agree within `collar`, and offsets within that or `share` of the reference's length."""
    expected, found = _pairs_in_time(reference, estimate, collar, share)
    same_class = reference.label[expected] == estimate.label[found]
    matched = _largest_matching(expected[same_class], found[same_class])

    shape = reference.shape
    hits = count_by_track(reference.track[list(matched)], shape)
    in_reference, in_estimate = count_by_track(reference.track, shape), count_by_track(estimate.track, shape)
    missed, false = (in_reference - hits).sum(axis=1), (in_estimate - hits).sum(axis=1)
    substitutions = np.bincount(reference.recording[_substituted(expected, found, matched)], minlength=shape[0])
    return Counts(hits, in_reference, in_estimate, errors=missed + false - substitutions)


def false_alarms(reference: Timeline, estimate: Timeline) -> NDArray[np.bool_]:
    """Which estimated events overlap no reference event of their class."""
    # The tracks lie one after another on a single time line.
    stride = max(reference.offset.max(initial=0), estimate.offset.max(initial=0)) + 1
    onsets, offsets = (np.sort(reference.track * stride + times) for times in (reference.onset, reference.offset))
    begun_before_its_end = np.searchsorted(onsets, estimate.track * stride + estimate.offset, "left")
    ended_before_its_start = np.searchsorted(offsets, estimate.track * stride + estimate.onset, "right")
    return begun_before_its_end <= ended_before_its_start
