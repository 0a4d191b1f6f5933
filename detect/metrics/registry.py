"""Every metric of a detector, once. metrics/test.json, the tables, the gate and the studies all follow METRICS."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from diffcrnn.detect.metrics.counts import Counts
from diffcrnn.detect.metrics.tally import Tally
from diffcrnn.detect.metrics.timeline import SECONDS_AN_HOUR, Floats

# What the gate lets pass as a change of seed until the project's own spread has been measured. These are choices of
# what is too large to overlook, and no estimates of noise: effect sizes (Cohen's h), and a factor for false alarms.
SEGMENT_ALLOWANCE = 0.2  # 0.90 may fall to 0.83, and 0.50 to 0.40
TIMING_ALLOWANCE = 0.3  # for metrics that hinge on exact onsets and offsets: to 0.79, and to 0.35
CLASS_ALLOWANCE = 0.5  # to 0.71, and to 0.26
FALSE_ALARM_ALLOWANCE = 4.0


@dataclass(frozen=True)
class Metric:
    name: str  # its dotted place in metrics/test.json
    title: str
    # From `Tally.summed`. Without it, `evaluation.measure` supplies the value.
    formula: Callable[[Tally], Floats] | None = None
    scale: Literal["share", "errors an event", "alarms an hour"] = "share"  # only a share is better when higher
    allowance: float | None = None  # None: the gate does not check it
    noise_like: str | None = None  # without a formula: the metric whose sampling noise stands in for its own
    over_classes: bool = False  # whether a rare class weighs as much as a common one
    in_studies: bool = False

    @property
    def lower_is_better(self) -> bool:
        return self.scale != "share"

    def value_in(self, metrics: Any) -> Any:
        """None where it is missing."""
        return value_at(metrics, *self.name.split("."))


def value_at(values: Any, *keys: str) -> Any:
    for key in keys:
        values = values.get(key) if isinstance(values, dict) else None
    return values


def ratio(above: Any, below: Any) -> Floats:
    """NaN where there is nothing to divide by."""
    return np.where(below > 0, above / np.maximum(below, 1e-30), np.nan)


def by_class(totals: Counts) -> dict[str, Floats]:
    return {
        "f1": ratio(2 * totals.hits, totals.reference + totals.estimated),
        "precision": ratio(totals.hits, totals.estimated),
        "recall": ratio(totals.hits, totals.reference),
        "error_rate": ratio(totals.reference + totals.estimated - 2 * totals.hits, totals.reference),
    }


def _micro(totals: Counts, name: str) -> Floats:
    hits, reference, estimated = (table.sum(axis=-1) for table in (totals.hits, totals.reference, totals.estimated))
    return by_class(Counts(hits, reference, estimated, totals.errors))[name]


def _macro(totals: Counts, name: str) -> Floats:
    """The mean over the classes in the reference. One that is never predicted counts as F1 0."""
    in_reference = totals.reference > 0
    return ratio(np.where(in_reference, by_class(totals)[name], 0).sum(axis=-1), in_reference.sum(axis=-1))


def _of_counts(kind: str, counts: Callable[[Tally], Counts], allowance: float) -> list[Metric]:
    """The metrics that segments and events both have."""
    return [
        Metric(f"{kind}.f1", f"{kind} F1", lambda t: _micro(counts(t), "f1"), allowance=allowance, in_studies=True),
        Metric(
            f"{kind}.error_rate",
            f"{kind} error rate",
            lambda t: ratio(counts(t).errors, counts(t).reference.sum(axis=-1)),
            "errors an event",
            allowance,
            in_studies=kind == "segment",
        ),
        Metric(
            f"{kind}.macro_f1",
            f"{kind} macro F1",
            lambda t: _macro(counts(t), "f1"),
            allowance=allowance,
            over_classes=True,
        ),
        Metric(
            f"{kind}.macro_error_rate",
            f"{kind} macro error rate",
            lambda t: _macro(counts(t), "error_rate"),
            "errors an event",
            over_classes=True,
        ),
        Metric(f"{kind}.precision", f"{kind} precision", lambda t: _micro(counts(t), "precision")),
        Metric(f"{kind}.recall", f"{kind} recall", lambda t: _micro(counts(t), "recall")),
    ]


_METRICS = (
    *_of_counts("segment", lambda tally: tally.segment, SEGMENT_ALLOWANCE),
    *_of_counts("event", lambda tally: tally.event, TIMING_ALLOWANCE),
    Metric(
        "psds1", "PSDS1", allowance=TIMING_ALLOWANCE, noise_like="event.macro_f1", over_classes=True, in_studies=True
    ),
    Metric(
        "psds2", "PSDS2", allowance=TIMING_ALLOWANCE, noise_like="event.macro_f1", over_classes=True, in_studies=True
    ),
    Metric(
        "false_alarms_an_hour",
        "false alarms an hour",
        lambda tally: ratio(tally.false_alarms, tally.seconds / SECONDS_AN_HOUR),
        "alarms an hour",
        FALSE_ALARM_ALLOWANCE,
    ),
    Metric(
        "conditions.mean_f1",
        "segment F1 across recording conditions",
        allowance=TIMING_ALLOWANCE,  # nothing is fitted to these conditions, so they vary as freely
        noise_like="segment.f1",
        in_studies=True,
    ),
)
METRICS = {metric.name: metric for metric in _METRICS}

# The tagger's, which ranking.py computes.
TAG_METRICS = {
    name: Metric(name, title, in_studies=True) for name, title in (("map", "mAP"), ("auc", "AUC"), ("d_prime", "d'"))
}
