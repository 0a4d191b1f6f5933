"""How far a metric may fall before it is a regression. docs/gate.md gives the method."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from diffcrnn.detect.metrics.registry import Metric
from diffcrnn.detect.metrics.timeline import Floats
from diffcrnn.pipelines.gate.runs import Check, Run
from diffcrnn.pipelines.gate.settings import Calibration

# The chance that noise alone fails any of the overall metrics, and again any of the classes.
FALSE_ALARM_CHANCE = 0.01
UNSEEN_ALARMS = 3  # the rule of three: a count of none fits a rate of up to three
LARGEST_STEP = 0.5  # however few the events, an overall metric that moves by more has not done so by chance
COLLAPSE = 0.9  # the share of its F1 that a class may never lose,
FEWEST_TO_COLLAPSE = 5  # if at least so many of its events were found, and seeds are not known to take it there


def _deviation(values: Floats) -> float:
    defined = values[np.isfinite(values)]  # a resample may lack a class
    return float(defined.std()) if len(defined) else 0.0


def allowance(metric: Metric, baseline: float, hours: float) -> float:
    """The worsening that an uncalibrated gate lets pass."""
    assert metric.allowance is not None
    if metric.scale == "alarms an hour":
        if not hours:
            return (metric.allowance - 1) * baseline or math.inf
        return metric.allowance * (baseline + UNSEEN_ALARMS / hours) - baseline
    root = math.sqrt(max(0, baseline))
    if metric.scale == "errors an event":  # the same effect size, for a rate that is about 2 (1 - F1)
        return (root + metric.allowance / math.sqrt(2)) ** 2 - baseline
    return baseline - math.sin(max(0, math.asin(min(1, root)) - metric.allowance / 2)) ** 2


@dataclass(frozen=True)
class Noise:
    """What two runs of one recipe may differ by, in one check."""

    check: Check
    baseline: Run
    current: Run
    calibration: Calibration | None
    family: int  # the number of checks that share FALSE_ALARM_CHANCE

    @property
    def seed_spread(self) -> float | None:
        return self.calibration.spread.get(self.check.name) if self.calibration else None

    @property
    def _confidence(self) -> float:
        return 1 - FALSE_ALARM_CHANCE / self.family

    @property
    def _deviations(self) -> float:
        return float(ndtri(self._confidence))

    @property
    def _hours(self) -> float:
        return self.baseline.hours or self.current.hours

    def sampling(self, *, collapsed: bool = False) -> float:
        """The standard deviation of the difference over resamples of the test set; if `collapsed`, to a run at zero."""
        check, baseline, current = self.check.sampled, self.baseline, self.current
        if baseline.tally and current.tally:
            return _deviation(baseline.resampled(check) - (0 if collapsed else current.resampled(check)))
        return math.hypot(baseline.standard_error(check), 0 if collapsed else current.standard_error(check))

    def _worth_of_an_event(self) -> float:
        """By how much the value moves when one event is missed, or one false alarm is raised. Zero if unknown."""
        metric, label, events = self.check.metric, self.check.label, self.baseline.events
        if metric.scale == "alarms an hour":
            return 1 / self._hours if self._hours else 0.0
        if label is not None:
            found = self.baseline.events_found(label)
            return self.baseline.value(self.check) / found if found else 0.0
        if not events:
            return 0.0
        return 1 / (min(events.values()) * len(events) if metric.over_classes else sum(events.values()))

    def by_chance(self, sampling: float) -> float:
        """The change that the choice of test recordings explains.

        A bootstrap sees no noise where the few events of a class all go one way. But n events that do are only
        sqrt(n) deviations, so it takes as many of them as the square of the deviations.
        """
        deviations, metric = self._deviations, self.check.metric
        fewest_events = deviations**2 * self._worth_of_an_event()
        pools_all_events = self.check.label is None and not metric.over_classes and metric.scale != "alarms an hour"
        return max(deviations * sampling, min(fewest_events, LARGEST_STEP) if pools_all_events else fewest_events)

    def _with_seeds(self, sampling: float) -> float:
        """Both kinds of noise, by Welch's t: the fewer runs the spread comes from, the wider."""
        assert self.calibration is not None and self.seed_spread is not None
        seed_variance = 2 * self.seed_spread**2  # of the difference between two runs
        if not seed_variance:
            return 0.0
        variance = seed_variance + sampling**2
        freedom = (self.calibration.runs - 1) * (variance / seed_variance) ** 2
        return float(stdtrit(freedom, self._confidence)) * math.sqrt(variance)

    def _can_collapse(self) -> bool:
        if self.check.label is None or self.baseline.events_found(self.check.label) < FEWEST_TO_COLLAPSE:
            return False
        return COLLAPSE * self.baseline.value(self.check) > self._deviations * (self.seed_spread or 0)

    def tolerance(self, sampling: float) -> float:
        metric, before = self.check.metric, self.baseline.value(self.check)
        if self.seed_spread is not None:
            noise = self._with_seeds(sampling)
        elif metric.scale == "alarms an hour":  # this allowance already provides for small counts
            noise = allowance(metric, before, self._hours)
        else:
            noise = math.hypot(allowance(metric, before, self._hours), self._deviations * sampling)
        tolerance = max(noise, self.by_chance(sampling))
        return min(tolerance, COLLAPSE * before) if self._can_collapse() else tolerance
