"""Random numbers as they are written in settings."""

import math
from dataclasses import dataclass, field
from random import Random
from statistics import NormalDist
from typing import Any

FORMS = (
    "a number, [low, high], {normal: [mean, sd]}, {truncnorm: [mean, sd, low, high]} or "
    "{choice: [values], weights: [weights]}"
)


def _numbers(values: Any, count: int | None = None) -> tuple[float, ...]:
    if not isinstance(values, list | tuple) or not values or len(values) != (count or len(values)):
        raise ValueError(f"expected {FORMS}")
    if not all(isinstance(value, int | float) and not isinstance(value, bool) for value in values):
        raise ValueError(f"expected {FORMS}")
    if not all(map(math.isfinite, values)):
        raise ValueError("every number must be finite")
    return tuple(map(float, values))


@dataclass(frozen=True)
class Distribution:
    """Uniform between `low` and `high`, unless it has `choices` or a `normal`, which is cut off at those bounds."""

    spec: Any = field(compare=False)  # as written
    low: float
    high: float
    normal: NormalDist | None = None
    choices: tuple[float, ...] = ()
    weights: tuple[float, ...] | None = None

    @staticmethod
    def parse(spec: Any, lowest: float = -math.inf, highest: float = math.inf) -> "Distribution":
        """Read a setting whose values must lie between `lowest` and `highest`."""
        if isinstance(spec, Distribution):
            return spec
        keys = set(spec) if isinstance(spec, dict) else None
        if keys is None:
            low, high = _numbers(spec if isinstance(spec, list | tuple) else [spec, spec], 2)
            found = Distribution(spec, low, high)
        elif keys in ({"normal"}, {"truncnorm"}):
            mean, sd, *bounds = _numbers(spec["normal"], 2) if "normal" in keys else _numbers(spec["truncnorm"], 4)
            if sd <= 0 or not lowest <= mean <= highest:
                raise ValueError(f"sd must be above 0, and the mean between {lowest:g} and {highest:g}")
            low, high = bounds or (lowest, highest)
            found = Distribution(spec, low, high, NormalDist(mean, sd))
        elif keys in ({"choice"}, {"choice", "weights"}):
            choices = _numbers(spec["choice"])
            weights = _numbers(spec["weights"]) if "weights" in spec else None
            if weights and (len(weights) != len(choices) or min(weights) < 0 or not sum(weights)):
                raise ValueError("give one weight for each choice, none negative and not all 0")
            found = Distribution(spec, min(choices), max(choices), None, choices, weights)
        else:
            raise ValueError(f"expected {FORMS}")
        if found.low > found.high:
            raise ValueError(f"the low bound {found.low:g} is above the high bound {found.high:g}")
        if found.low < lowest or found.high > highest:
            raise ValueError(f"values must lie between {lowest:g} and {highest:g}")
        return found

    def draw(self, rng: Random) -> float:
        if self.choices:
            return rng.choices(self.choices, self.weights)[0]
        if self.normal:
            quantile = rng.uniform(self.normal.cdf(self.low), self.normal.cdf(self.high))
            return min(max(self.normal.inv_cdf(min(max(quantile, 1e-15), 1 - 1e-15)), self.low), self.high)
        return rng.uniform(self.low, self.high)

    def draw_count(self, rng: Random) -> int:
        """A whole number. Both ends of a uniform range are as likely as the numbers between them."""
        if self.choices or self.normal or math.ceil(self.low) > self.high:
            return math.floor(self.draw(rng) + rng.random())
        return rng.randint(math.ceil(self.low), math.floor(self.high))
