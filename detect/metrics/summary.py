"""F1 and error rate from counts, with bootstrap intervals over recordings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffcrnn.corpus.dataset import Event
from diffcrnn.detect.metrics.counts import Counts, Timeline, event_counts, segment_counts

RESAMPLES = 400
CONFIDENCE = 0.95

Floats = NDArray[np.float64]


def _ratio(above: Any, below: Any) -> Floats:
    """NaN where there is nothing to divide by."""
    return np.where(below > 0, above / np.maximum(below, 1e-30), np.nan)


def _mean(values: Floats, counted: NDArray[np.bool_]) -> Floats:
    return _ratio(np.where(counted, values, 0).sum(axis=-1), counted.sum(axis=-1))


def _metrics(counts: Counts, weights: Floats) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """Overall and by class, for each row of weights on the recordings."""
    hits, expected, found = (weights @ table for table in (counts.hits, counts.reference, counts.estimated))
    by_class = {
        "f1": _ratio(2 * hits, expected + found),
        "precision": _ratio(hits, found),
        "recall": _ratio(hits, expected),
        "error_rate": _ratio(expected + found - 2 * hits, expected),
    }
    # Macro means cover the classes in the reference. One that is never predicted counts as F1 0.
    macro = {f"macro_{name}": _mean(by_class[name], expected > 0) for name in ("f1", "error_rate")}
    hits, expected, found = (table.sum(axis=-1) for table in (hits, expected, found))
    overall = {
        "f1": _ratio(2 * hits, expected + found),
        "error_rate": _ratio(weights @ counts.errors, expected),
        **macro,
        "precision": _ratio(hits, found),
        "recall": _ratio(hits, expected),
    }
    return overall, by_class


def _number(value: Any) -> float | None:
    return float(value) if np.isfinite(value) else None


def _interval(values: Floats) -> dict[str, float | None]:
    values = values[np.isfinite(values)]
    low, high = np.quantile(values, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]) if len(values) else (np.nan, np.nan)
    return {"low": _number(low), "high": _number(high)}


def micro_f1(counts: Counts) -> float:
    return float(2 * counts.hits.sum() / max(1, counts.reference.sum() + counts.estimated.sum()))


def summarise(counts: Counts, classes: Sequence[str], *, intervals: bool) -> dict[str, Any]:
    """Metrics as fractions, micro-averaged unless named. One that is undefined is None."""
    recordings = len(counts.errors)
    overall, by_class = _metrics(counts, np.ones(recordings))
    summary: dict[str, Any] = {name: _number(value) for name, value in overall.items()}
    support = counts.reference.sum(axis=0)
    summary["classes"] = {
        label: {name: _number(values[index]) for name, values in by_class.items()} | {"support": int(support[index])}
        for index, label in enumerate(classes)
    }
    if intervals and recordings:
        draws = np.random.default_rng(0).integers(recordings, size=(RESAMPLES, recordings), dtype=np.int32)
        overall, by_class = _metrics(
            counts, np.array([np.bincount(draw, minlength=recordings) for draw in draws], float)
        )
        summary["intervals"] = {name: _interval(overall[name]) for name in ("f1", "error_rate", "macro_f1")}
        for index, label in enumerate(classes):
            summary["classes"][label]["f1_interval"] = _interval(by_class["f1"][:, index])
    return summary


def event_metrics(
    reference: Sequence[Sequence[Event]], estimate: Sequence[Sequence[Event]], *, intervals: bool = True
) -> dict[str, Any]:
    """Segment and event metrics of two lists that hold the events of the same recordings."""
    classes = sorted({event.label for side in (reference, estimate) for events in side for event in events})
    timelines = Timeline.of(reference, classes), Timeline.of(estimate, classes)
    return {
        "segment": summarise(segment_counts(*timelines), classes, intervals=intervals),
        "event": summarise(event_counts(*timelines), classes, intervals=intervals),
    }
