"""One run's metrics as the gate sees them: what there is to check, and how much evidence stands behind it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from diffcrnn.corpus.support.errors import InputError
from diffcrnn.detect.metrics.registry import CLASS_ALLOWANCE, METRICS, Metric, by_class, value_at
from diffcrnn.detect.metrics.tally import Tally, bootstrap_weights
from diffcrnn.detect.metrics.timeline import SECONDS_AN_HOUR, Floats

INTERVAL_DEVIATIONS = 3.92  # in a 95 % interval
CLASS_F1 = replace(METRICS["segment.f1"], allowance=CLASS_ALLOWANCE)


@dataclass(frozen=True)
class Check:
    """A metric of the whole test set, or the segment F1 of one class."""

    metric: Metric
    label: str | None = None

    @property
    def name(self) -> str:
        return self.metric.name if self.label is None else f"{self.metric.name} of {self.label}"

    @property
    def keys(self) -> list[str]:
        return self.metric.name.split(".") if self.label is None else ["segment", "classes", self.label, "f1"]

    @property
    def sampled(self) -> "Check":
        """The check whose sampling noise this one has: itself, unless it is not made from counts."""
        return Check(METRICS[self.metric.noise_like]) if self.metric.noise_like else self


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


class Run:
    """The contents of metrics/test.json, of this release or an earlier one, or of `score --json`."""

    def __init__(self, metrics: Any, title: str) -> None:
        if not isinstance(metrics, dict):
            raise InputError(f"{title}: not in the form of metrics/test.json")
        self.metrics, self.title = metrics, title
        self.test_set = metrics.get("test_set")

    def _or_zero(self, *keys: str) -> float:
        value = value_at(self.metrics, *keys)
        return float(value) if _is_number(value) else 0.0

    def value(self, check: Check) -> float:
        if not _is_number(value := value_at(self.metrics, *check.keys)):
            what = "missing" if value is None else repr(value)
            raise InputError(f"{self.title}: {'.'.join(check.keys)} is {what}, so it cannot be compared")
        return float(value)

    @property
    def classes(self) -> list[str]:
        classes = value_at(self.metrics, "segment", "classes")
        return sorted(classes) if isinstance(classes, dict) else []

    @cached_property
    def events(self) -> dict[str, float]:
        """The number of reference events of each class that has any."""
        counts = {label: self._or_zero("event", "classes", label, "support") for label in self.classes}
        return {label: count for label, count in counts.items() if count}

    def events_found(self, label: str) -> float:
        """How many events' worth of a class's segments were detected."""
        return self.events.get(label, 0) * self._or_zero("segment", "classes", label, "recall")

    def checks(self) -> Iterator[Check]:
        """Segment and event F1 must be there. The others are checked if they are."""
        for metric in METRICS.values():
            if metric.allowance and (metric.value_in(self.metrics) is not None or metric.name.endswith(".f1")):
                yield Check(metric)
        for label in self.classes:
            if self._or_zero("segment", "classes", label, "support"):
                yield Check(CLASS_F1, label)

    @cached_property
    def tally(self) -> Tally | None:
        if "counts" not in self.metrics:
            return None
        try:
            return Tally.from_lines(self.metrics["counts"], self.classes)
        except (ValueError, IndexError, TypeError, OverflowError):
            raise InputError(f"{self.title}: its `counts` are damaged; score it again, or delete them") from None

    @property
    def hours(self) -> float:
        return float(self.tally.seconds.sum()) / SECONDS_AN_HOUR if self.tally else 0.0

    @cached_property
    def _resamples(self) -> tuple[Tally, Floats]:
        assert self.tally is not None
        totals = self.tally.summed(bootstrap_weights(len(self.tally)))
        return totals, by_class(totals.segment)["f1"]

    def resampled(self, check: Check) -> Floats:
        """Its value in each bootstrap resample. Two runs on one test set draw the same recordings."""
        totals, f1_by_class = self._resamples
        if check.label is not None:
            return f1_by_class[:, self.classes.index(check.label)]
        assert check.metric.formula is not None, f"{check.name} needs a formula or `noise_like`"
        return check.metric.formula(totals)

    def standard_error(self, check: Check) -> float:
        """From its bootstrap interval. Zero if it has none."""
        *section, name = check.keys
        interval = [*section, "intervals", name] if check.label is None else [*section, "f1_interval"]
        return (self._or_zero(*interval, "high") - self._or_zero(*interval, "low")) / INTERVAL_DEVIATIONS
