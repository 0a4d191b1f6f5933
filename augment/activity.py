"""Where in a clip something sounds."""

import numpy as np

from diffcrnn.augment.levels import step_power
from diffcrnn.corpus import audio, spans
from diffcrnn.corpus.units import Decibels, Samples, Seconds, to_samples

STEP: Seconds = 0.01
BRIDGED: Seconds = 0.04  # shorter pauses are never gaps
RANGE: Decibels = 35  # below the loudest step, nothing counts
ALWAYS: Decibels = 20  # this close to the loudest step, everything counts: rain is its own noise floor
OVER_FLOOR: Decibels = 6


def _quantile(values: np.ndarray, share: float) -> float:
    """np.quantile takes longer than all the rest of `active_runs` does on a short clip."""
    return float(np.sort(values)[int(share * len(values))])


def active_runs(samples: Samples, rate: int) -> list[tuple[int, int]]:
    """Start and stop sample of each stretch of sound. Empty for silence and for a constant offset."""
    nonzero = samples != 0
    if not nonzero.any():
        return []
    start, stop, step = int(nonzero.argmax()), nonzero.tobytes().rfind(1) + 1, to_samples(STEP, rate)
    # Digital padding is dropped, but not the odd sample at which a waveform happens to be zero.
    start, stop = start if start > step // 10 else 0, stop if len(samples) - stop > step // 10 else len(samples)
    sound = samples[start:stop]
    power = step_power(sound - _quantile(sound[:: 1 + len(sound) // 2000], 0.5), step)
    if power.max() <= 1e-8 * audio.peak(sound) ** 2:
        return []
    level = 10 * np.log10(power + 1e-30)
    loudest = level.max()
    floor = _quantile(level[level > loudest - 90], 0.1)
    active = level >= min(max(floor + OVER_FLOOR, loudest - RANGE), loudest - ALWAYS)
    found = [(start + first * step, min(stop, start + last * step)) for first, last in spans.runs(active)]
    return spans.merge(found, to_samples(BRIDGED, rate))
