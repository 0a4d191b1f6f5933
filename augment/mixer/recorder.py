"""What a microphone, a codec and a recorder do to a scene: a filter, and then a gain that changes over time.

Both act on each stem alike, so the stems still add up to the mix.
"""

from collections.abc import Sequence
from random import Random

import numpy as np

from diffcrnn.augment import levels
from diffcrnn.augment.mixer import effects
from diffcrnn.augment.mixer.recipe import Placement, Recorder
from diffcrnn.corpus import audio
from diffcrnn.corpus.units import Decibels, Samples, Seconds, to_gain, to_samples

FAULT_SHARE = 0.4  # of recorders have each fault; all have an uneven response
RESPONSE_DB: Decibels = 6
HIGH_PASS_HZ = (50, 400)
LOW_PASS_HZ = (3400, 3750, 5200, 7500, 10400, 15000)  # of the telephone, of usual sample rates and of codecs
CLIPPED_DB = (2, 12)
COMPRESSION = (0.3, 0.7)
MOST_DROPOUTS = 3
DROPOUT: tuple[Seconds, Seconds] = (0.01, 0.1)

FILTER_FLOOR: Decibels = -80
HIGH_PASS_ORDER, LOW_PASS_ORDER = 2, 40
MOST_LOST: Decibels = 15  # of an event's energy, before the band limits are left out
GAIN_CONTROL: Seconds = 0.4  # over which it measures the level


def draw_recorder(events: Sequence[Placement], length: int, rate: int, rng: Random) -> Recorder:
    def has_fault() -> bool:
        return rng.random() < FAULT_SHARE

    def spares_events(start: int, stop: int) -> bool:
        return all(min(stop, e.onset + e.length) - max(start, e.onset) < e.length / 2 for e in events)

    starts = [rng.randrange(length) for _ in range(rng.randint(1, MOST_DROPOUTS) if has_fault() else 0)]
    dropouts = [(start, min(length, start + to_samples(rng.uniform(*DROPOUT), rate))) for start in starts]
    return Recorder(
        response_db=tuple(round(rng.uniform(-RESPONSE_DB, RESPONSE_DB), 2) for _ in range(effects.EQ_POINTS)),
        low_hz=rng.randint(*HIGH_PASS_HZ) if has_fault() else None,
        high_hz=rng.choice(LOW_PASS_HZ) if has_fault() else None,
        compression=round(rng.uniform(*COMPRESSION), 2) if has_fault() else 0.0,
        clipped_db=round(rng.uniform(*CLIPPED_DB), 2) if has_fault() else 0.0,
        dropouts=tuple(sorted(span for span in dropouts if spares_events(*span))),
    )


def _band_limited(samples: Samples, rate: int, recorder: Recorder) -> Samples:
    def response(hz: np.ndarray) -> np.ndarray:
        hz = np.maximum(hz, 1)
        under = ((recorder.low_hz or 0) / hz) ** HIGH_PASS_ORDER
        over = (hz / (recorder.high_hz or np.inf)) ** LOW_PASS_ORDER
        return np.maximum(1 / np.sqrt(1 + under**2 + over**2), to_gain(FILTER_FLOOR))

    return effects.filtered(samples, rate, response)


def through_microphone(sounds: list[Samples], events: int, rate: int, recorder: Recorder) -> list[Samples]:
    """The first `events` sounds have labels, so band limits that would remove one of them are left out."""
    sounds = [effects.equalise(samples, rate, recorder.response_db) for samples in sounds]
    if not (recorder.low_hz or recorder.high_hz):
        return sounds
    limited = [_band_limited(samples, rate, recorder) for samples in sounds]
    pairs = zip(sounds[:events], limited, strict=False)
    lost = any(np.linalg.norm(after) < to_gain(-MOST_LOST) * np.linalg.norm(before) for before, after in pairs)
    return sounds if lost else limited


def gain_curve(mix: Samples, rate: int, recorder: Recorder) -> Samples:
    """A gain of at most 1 for each sample: automatic gain control, then clipping, then dropouts."""
    gains = np.ones_like(mix)
    if recorder.compression:
        step = to_samples(GAIN_CONTROL, rate)
        power = levels.step_power(mix, step) + levels.FLOOR
        by_step = np.maximum(1, power / np.median(power)) ** (-recorder.compression / 2)
        gains *= np.interp(np.arange(len(mix)) / step - 0.5, np.arange(len(power)), by_step)
    if recorder.clipped_db and (limit := audio.peak(mix * gains) * to_gain(-recorder.clipped_db)):
        gains *= limit / np.maximum(abs(mix * gains), limit)
    for start, stop in recorder.dropouts:
        gains[start:stop] = 0
    return gains
