"""Units. Whole samples are used inside, seconds at the edges."""

import numpy as np
from numpy.typing import NDArray

Seconds = float
Decibels = float
Samples = NDArray[np.float32]
Span = tuple[float, float]


def to_samples(seconds: Seconds, rate: int) -> int:
    return round(seconds * rate)


def to_gain(level: Decibels) -> float:
    return float(10 ** (level / 20))
