"""What the gate found, and its table."""

import math
from dataclasses import dataclass, field

from diffcrnn.detect.metrics.registry import Metric
from diffcrnn.pipelines.tables import markdown, metric_number

REGRESSION, CANNOT_FAIL, UNCLEAR = "REGRESSION", "cannot fail", "unclear"
MEANINGS = {
    CANNOT_FAIL: "even a fall to zero would be within the noise, so this check says nothing.",
    UNCLEAR: "worse by more than the choice of test recordings explains, but another seed might do the same.",
}


@dataclass(frozen=True)
class Comparison:
    name: str
    metric: Metric
    baseline: float
    current: float
    tolerance: float
    explained: float  # the part of the tolerance that is known to be noise
    can_fail: bool

    @property
    def gain(self) -> float:
        return (self.current - self.baseline) * (-1 if self.metric.lower_is_better else 1)

    @property
    def result(self) -> str:
        if abs(self.gain) > self.tolerance:
            return "better" if self.gain > 0 else REGRESSION
        if not self.can_fail:
            return CANNOT_FAIL
        return UNCLEAR if self.gain < -self.explained else "ok"

    def row(self) -> list[str]:
        tolerance = self.tolerance if math.isfinite(self.tolerance) else None
        return [
            self.name,
            metric_number(self.metric, self.baseline),
            metric_number(self.metric, self.current),
            metric_number(self.metric, self.current - self.baseline, "+"),
            metric_number(self.metric, tolerance),
            self.result,
        ]


@dataclass(frozen=True)
class Verdict:
    comparisons: list[Comparison]
    notes: list[str] = field(default_factory=list)

    @property
    def regressions(self) -> list[Comparison]:
        return [comparison for comparison in self.comparisons if comparison.result == REGRESSION]

    @property
    def passed(self) -> bool:
        return not self.regressions

    def markdown(self) -> str:
        header = ("metric", "baseline", "current", "change", "tolerance", "result")
        results = [comparison.result for comparison in self.comparisons]
        notes = [f'"{result}": {meaning}' for result, meaning in MEANINGS.items() if result in results] + self.notes
        parts = [markdown(header, map(Comparison.row, self.comparisons)), "\n".join(f"- {note}" for note in notes)]
        last = "No regression." if self.passed else f"Regression in {len(self.regressions)} of {len(results)} metrics."
        return "\n\n".join(filter(None, [*parts, last]))
