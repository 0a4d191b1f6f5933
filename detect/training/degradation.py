"""What rooms, microphones and recorders do to a sound, imitated on (frames, bands) of mel power."""

import numpy as np
from numpy.random import Generator

from diffcrnn.corpus.units import Samples, Seconds

RT60: tuple[Seconds, Seconds] = (0.15, 1.2)
WET_DB = (-10, 6)  # a room's tail over the direct sound; above 0, the source is far away
USUAL_CUTOFFS_HZ = (3400, 3750, 3750, 5200, 7500, 7500, 10400)  # the telephone's, and those of usual sample rates
DEEPEST_CUT = 1e10  # of power
HIGH_PASS_HZ = (50, 500)
HISS_DB = (-20, 6)  # over the median cell
HUM_HZ = (45, 130)  # of its fundamental
HUM_DB = (10, 90)  # over the same
GAP: tuple[Seconds, Seconds] = (0.02, 1.0)
JUMP = 1.2  # a factor on the gain from one frame to the next, which clicks
CLICK_DB = (-3, 12)  # over the usual leakage: it depends on where in its cycle a tone is cut
CLIPPED_DB = (3, 15)  # cut from the loudest frame
DISTORTION = 0.1  # of the power that clipping leaves, spread over other bands


def log_uniform(bounds: tuple[float, float], rng: Generator) -> float:
    return float(bounds[0] * (bounds[1] / bounds[0]) ** rng.random())


def from_db(bounds: tuple[float, float], rng: Generator) -> float:
    """A factor on power."""
    return float(10 ** (rng.uniform(*bounds) / 10))


def usual_power(power: Samples) -> float:
    return float(np.median(power[:: max(1, len(power) // 16)]))


def _trail(values: Samples, decay: float) -> Samples:
    """A running mean over the past, whose weights fall by `decay` with each frame."""
    trail, shift = values * np.float32(1 - decay), 1
    while shift < len(values) and decay**shift > 1e-4:
        trail[shift:] += np.float32(decay**shift) * trail[:-shift]
        shift *= 2
    return trail


class Degradation:
    """Each method returns new power. `hz` has the bands' centres, and `frame` is the time between frames."""

    def __init__(self, hz: Samples, frame: Seconds) -> None:
        self.hz, self.frame = hz, frame
        # A tone that is cut off within a frame leaks power to each other frequency, by the square of the distance.
        cycles = 2 * frame * abs(hz[:, None] - hz)
        bins = np.maximum(1, 2 * frame * np.gradient(hz))
        self.leakage = (bins[:, None] / (bins[:, None] + np.square(np.pi * cycles))).astype(np.float32)

    def room(self, power: Samples, rng: Generator) -> Samples:
        decay = 10 ** (-6 * self.frame / log_uniform(RT60, rng))
        # The room was already ringing when the window began.
        lead = min(len(power), round(0.3 / self.frame))
        tail = _trail(np.concatenate([power[:lead][::-1], power]), decay)[lead:]
        speckle = 0.5 + rng.random(power.shape, np.float32)  # a tail is noise, and as rough as any
        return power + from_db(WET_DB, rng) * tail * speckle

    def draw_cutoff(self, rng: Generator) -> float:
        if rng.random() < 0.6:
            return float(rng.choice(USUAL_CUTOFFS_HZ))
        return log_uniform((USUAL_CUTOFFS_HZ[0], max(16000, float(self.hz[-1]))), rng)

    def low_pass(self, power: Samples, cutoff_hz: float, rng: Generator) -> Samples:
        """As steep as a resampler's or a codec's, or as gentle as distance or a wall."""
        order = 100 if rng.random() < 0.7 else rng.uniform(2, 12)
        return power / (1 + np.minimum(self.hz / cutoff_hz, DEEPEST_CUT ** (1 / order)) ** order).astype(np.float32)

    def high_pass(self, power: Samples, rng: Generator) -> Samples:
        return power / (1 + np.power(log_uniform(HIGH_PASS_HZ, rng) / self.hz, rng.uniform(2, 8), dtype=np.float32))

    def hiss(self, power: Samples, rng: Generator) -> Samples:
        """A noisy preamplifier, or too few bits."""
        speckle = 0.4 + 1.2 * rng.random(power.shape, np.float32)
        return np.add(power, usual_power(power) * from_db(HISS_DB, rng) * speckle, dtype=np.float32)

    def hum(self, power: Samples, rng: Generator) -> Samples:
        """Mains or a motor: harmonics that, unlike noise, are the same in every frame."""
        orders = np.arange(1, rng.integers(2, 10))
        levels = orders ** -rng.uniform(0, 3) * 10 ** rng.uniform(-1.5, 0, len(orders))
        distance = (self.hz - log_uniform(HUM_HZ, rng) * orders[:, None]) / np.gradient(self.hz)
        spectrum = levels @ (1 / (1 + (1.5 * distance) ** 8))
        return np.add(power, usual_power(power) * from_db(HUM_DB, rng) * spectrum, dtype=np.float32)

    def clip(self, power: Samples, rng: Generator) -> Samples:
        total = power.sum(axis=1, keepdims=True) + 1e-30
        kept = np.minimum(1, total.max() / from_db(CLIPPED_DB, rng) / total)
        spread = _trail(power.T, 0.9).T  # harmonics land in the bands above
        return kept * (power + DISTORTION * (1 - kept) * spread)

    def gain_control(self, power: Samples, rng: Generator) -> Samples:
        """An automatic gain or a compressor, which turns the background down after each loud sound."""
        total = power.sum(axis=1, keepdims=True)
        heard = total + _trail(total, float(np.exp(-self.frame / log_uniform((0.1, 1.5), rng))))
        return power * (heard / (heard.mean() + 1e-30) + 1e-3) ** -np.float32(rng.uniform(0.3, 0.9))

    def gate(self, power: Samples, rng: Generator) -> Samples:
        """A noise gate, which turns the quieter frames down or off."""
        total = power.sum(axis=1, keepdims=True)
        closed = total < 1.5 * np.quantile(total, rng.uniform(0.1, 0.4))
        return np.where(closed, power * from_db((-70, -10), rng), power)

    def gaps(self, frames: int, rng: Generator) -> Samples:
        """A gain for each frame: dropouts, padding at either end, a fade, or a step in the recorder's gain."""
        gain, kind = np.ones(frames, np.float32), rng.integers(5)
        length = min(frames // 2, max(1, round(log_uniform(GAP, rng) / self.frame)))
        if kind == 0:
            gain[: 2 * length] = np.linspace(0, 1, 2 * length) ** 2
        elif kind == 1:
            gain[: rng.integers(frames)] = from_db((-15, -3), rng)
        else:
            for start in rng.integers(-length // 2, frames, rng.integers(1, 4 if length < frames // 8 else 2)):
                first, last = max(0, start - rng.integers(2)), start + length + 1  # frames overlap its edges
                gain[first:last] *= rng.uniform(0.1, 0.8, len(gain[first:last]))
                gain[max(0, start + 1) : start + length] = 0 if rng.random() < 0.7 else from_db((-60, -20), rng)
        return gain[::-1] if rng.random() < 0.5 else gain

    def with_gaps(self, power: Samples, gain: Samples, rng: Generator) -> Samples:
        """Where the gain jumps, the sound that is cut off makes a click."""
        gapped, around = power * gain[:, None], np.pad(gain, 1, "edge")
        edges = np.maximum(around[:-2], around[2:]) > JUMP * gain
        gapped[edges] += gapped[edges] @ self.leakage * from_db(CLICK_DB, rng)
        return gapped
