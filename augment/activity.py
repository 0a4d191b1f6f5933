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
FLOOR_QUANTILE = 0.1  # of the steps
DIGITAL_SILENCE: Decibels = 90  # below the loudest step; such steps say nothing of the noise floor
CONSTANT = 1e-8  # of the squared peak: a clip that varies less about its median is only an offset
MEDIAN_SAMPLES = 2000  # enough to find that offset
SHORTEST_PADDING: Seconds = 0.001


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
    padding = int(SHORTEST_PADDING * rate)
    start, stop = start if start > padding else 0, stop if len(samples) - stop > padding else len(samples)
    sound = samples[start:stop]
    power = step_power(sound - _quantile(sound[:: 1 + len(sound) // MEDIAN_SAMPLES], 0.5), step)
    if power.max() <= CONSTANT * audio.peak(sound) ** 2:
        return []
    level = 10 * np.log10(power + 1e-30)
    loudest = level.max()
    floor = _quantile(level[level > loudest - DIGITAL_SILENCE], FLOOR_QUANTILE)
    active = level >= min(max(floor + OVER_FLOOR, loudest - RANGE), loudest - ALWAYS)
    found = [(start + first * step, min(stop, start + last * step)) for first, last in spans.runs(active)]
    return spans.merge(found, to_samples(BRIDGED, rate))
