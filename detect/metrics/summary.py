"""The registry's metrics in the form of metrics/test.json, with bootstrap intervals over recordings."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from diffcrnn.corpus.dataset import Event
from diffcrnn.corpus.units import Seconds
from diffcrnn.detect.metrics.counts import Counts
from diffcrnn.detect.metrics.registry import METRICS, by_class
from diffcrnn.detect.metrics.tally import Tally, bootstrap_weights
from diffcrnn.detect.metrics.timeline import Floats

CONFIDENCE = 0.95
KINDS = ("segment", "event")


def _number(value: Any) -> float | None:
    return float(value) if np.isfinite(value) else None


def _interval(values: Floats) -> dict[str, float | None]:
    values = values[np.isfinite(values)]
    low, high = np.quantile(values, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]) if len(values) else (np.nan, np.nan)
    return {"low": _number(low), "high": _number(high)}


def micro_f1(counts: Counts) -> float:
    return float(2 * counts.hits.sum() / max(1, counts.reference.sum() + counts.estimated.sum()))


def _classes(classes: Sequence[str], totals: Counts, resampled: Counts | None) -> dict[str, Any]:
    values, resampled_f1 = by_class(totals), by_class(resampled)["f1"] if resampled else None
    summary: dict[str, Any] = {}
    for column, label in enumerate(classes):
        summary[label] = {name: _number(value[column]) for name, value in values.items()}
        summary[label]["support"] = int(totals.reference[column])
        if resampled_f1 is not None:
            summary[label]["f1_interval"] = _interval(resampled_f1[:, column])
    return summary


def event_metrics(
    reference: Sequence[Sequence[Event]],
    estimate: Sequence[Sequence[Event]],
    *,
    seconds: Sequence[Seconds] | None = None,
    intervals: bool = True,
) -> dict[str, Any]:
    """The metrics of two lists that hold the events of the same recordings. One that is undefined is None.

    They are fractions, micro-averaged unless named. Given the `seconds` that were scored of each recording, there
    are also false alarms an hour, and each recording's `counts`, from which the gate compares two runs.
    """
    tally = Tally.of(reference, estimate, seconds)
    totals = tally.summed()
    resampled = tally.summed(bootstrap_weights(len(tally))) if intervals and len(tally) else None
    summary: dict[str, Any] = {}
    bounds: dict[str, Any] = {kind: {} for kind in KINDS}
    for metric in METRICS.values():
        if metric.formula is None or (seconds is None and metric.scale == "alarms an hour"):
            continue
        kind, _, name = metric.name.rpartition(".")
        (summary.setdefault(kind, {}) if kind else summary)[name] = _number(metric.formula(totals))
        if resampled is not None and kind in KINDS and metric.allowance:
            bounds[kind][name] = _interval(metric.formula(resampled))
    for kind in KINDS:
        summary[kind]["classes"] = _classes(tally.classes, getattr(totals, kind), getattr(resampled, kind, None))
        if bounds[kind]:
            summary[kind]["intervals"] = bounds[kind]
    return summary if seconds is None else summary | {"counts": tally.to_lines()}
