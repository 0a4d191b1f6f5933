"""Fitting smoothing and thresholds on validation data."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from diffcrnn.corpus.dataset import Recording
from diffcrnn.corpus.support.progress import notice
from diffcrnn.corpus.units import Samples, Seconds
from diffcrnn.detect.decoding import Rule, smooth
from diffcrnn.detect.metrics.counts import Counts, event_counts, false_alarms
from diffcrnn.detect.metrics.psds import Scores
from diffcrnn.detect.metrics.summary import micro_f1
from diffcrnn.detect.metrics.sweep import Sweep
from diffcrnn.detect.settings import DecodeSettings

COARSE = [step / 20 for step in range(2, 17)]
FINE = [*(step / 50 for step in range(1, 50)), 0.99, 0.995, 0.999, 1.001]  # the last finds nothing
CANDIDATES = [
    *(Rule("median", reach) for reach in (0, 1, 2, 4, 6)),
    *(Rule("boxes", reach, ratio) for reach in (3, 6, 9) for ratio in (3.0, 6.0)),
]
UNFITTED = Rule("median", 4, threshold=0.3)  # where no validation recording has times
EVENT_WEIGHT = 0.25  # of event F1, beside the merit of the segments, in choosing the smoothing
NEUTRAL = 0.4  # the threshold that validation data has to argue against; F1 alone likes less, the error rate more
# So many validation events win half of that argument: for all classes together, and for one class.
COMMON_EVENTS, CLASS_EVENTS = 150, 30
CLASS_WEIGHT = 1 / 3  # a few validation sources say little of a class, so its threshold stays near the common one
TIE_BREAK = 1e-3  # of F1 for each unit of distance from the common threshold


def frame_loss(scores: Sequence[Samples], recordings: Sequence[Recording], classes: list[str], frame: Seconds) -> float:
    """The mean squared error of the reviewed frames, which needs no threshold and which no one outlier decides."""
    total, count = 0.0, 0
    for values, recording in zip(scores, recordings, strict=True):
        targets, times = np.zeros_like(values), (np.arange(len(values)) + 0.5) * frame
        for onset, offset, label in recording.events:
            if label in classes:
                targets[round(onset / frame) : round(offset / frame), classes.index(label)] = 1
        errors = np.square(values - targets)[recording.reviewed_at(times, classes)]
        total, count = total + float(errors.sum()), count + errors.size
    return total / max(1, count)


def _merit(segments: Counts) -> float:
    """Half of the segment F1 less the error rate."""
    return (micro_f1(segments) - segments.errors.sum() / max(1, segments.reference.sum())) / 2


def _for_f1(sweep: Sweep, common: float) -> list[float]:
    """Each class's threshold moves from NEUTRAL to the `common` best, and on to its own, as far as evidence goes."""
    hits, expected, found = sweep.by_class(FINE)
    events = np.bincount(sweep.reference.label, minlength=hits.shape[1])
    common = NEUTRAL + (common - NEUTRAL) * events.sum() / (events.sum() + COMMON_EVENTS)
    f1 = 2 * hits / np.maximum(1, expected + found)
    best = np.take(FINE, (f1 - TIE_BREAK * abs(np.subtract(FINE, common))[:, None]).argmax(axis=0))
    weights = CLASS_WEIGHT * events / (events + CLASS_EVENTS)
    return (common + weights * (best - common)).round(4).tolist()


def _within_false_alarms(sweep: Sweep, most_an_hour: float) -> NDArray[np.bool_]:
    """(thresholds, classes). A very low threshold merges all into a few detections, so higher ones must pass too."""
    alarms = [
        np.bincount(estimate.label[false_alarms(sweep.reference, estimate)], minlength=len(sweep.hours))
        for estimate in map(sweep.estimate, FINE)
    ]
    passes = np.array(alarms) <= most_an_hour * sweep.hours
    return np.logical_and.accumulate(passes[::-1])[::-1]


def _for_aim(sweep: Sweep, classes: list[str], settings: DecodeSettings) -> list[float]:
    """Each class's lowest threshold that meets the aim."""
    hits, _, found = sweep.by_class(FINE)
    if settings.precision is not None:
        met = hits >= settings.precision * found
    else:
        met = _within_false_alarms(sweep, settings.false_alarms_an_hour or 0)
    chosen = met.argmax(axis=0)
    if mute := [label for index, label in enumerate(classes) if not hits[chosen[index], index]]:
        notice(f"These classes meet the aim on validation data only by finding nothing: {', '.join(mute)}")
    return np.take(FINE, chosen).tolist()


def _within_lengths(rule: Rule, lengths: dict[str, Seconds], frame: Seconds) -> dict[str, Rule]:
    """The rule for each class, with a reach that does not erase its usual event."""
    least = 1 if rule.method == "boxes" else 0
    return {
        label: replace(rule, reach=max(least, min(rule.reach, int(length / frame / 2))))
        for label, length in lengths.items()
    }


class _Smoothing(NamedTuple):
    """One way to smooth, as it does on validation data."""

    merit: float
    threshold: float  # the best for all classes together
    sweep: Sweep
    rules: dict[str, Rule]


def _tried(
    rules: dict[str, Rule], scores: Sequence[Samples], recordings: Sequence[Recording], frame: Seconds
) -> _Smoothing:
    classes = list(rules)
    smoothed = [
        Scores.of(smooth(values, rules), frame, recording, classes)
        for values, recording in zip(scores, recordings, strict=True)
    ]
    sweep = Sweep(smoothed, [recording.within_reviewed(recording.events) for recording in recordings], classes)
    merits = {threshold: _merit(sweep.segments(threshold)) for threshold in COARSE}
    best = max(merits, key=lambda threshold: (merits[threshold], -abs(threshold - NEUTRAL)))
    event_f1 = micro_f1(event_counts(sweep.reference, sweep.estimate(best)))
    return _Smoothing(merits[best] + EVENT_WEIGHT * event_f1, best, sweep, rules)


def fit_rules(
    scores: Sequence[Samples],
    recordings: Sequence[Recording],
    lengths: dict[str, Seconds],
    frame: Seconds,
    settings: DecodeSettings,
) -> dict[str, Rule]:
    """A rule for each class. `lengths` has the length of its usual event."""
    if not recordings:
        return _within_lengths(UNFITTED, lengths, frame)
    candidates = [
        _within_lengths(rule, lengths, frame) for rule in CANDIDATES if settings.method in ("auto", rule.method)
    ]
    best = max((_tried(rules, scores, recordings, frame) for rules in candidates), key=lambda tried: tried.merit)
    thresholds = (
        _for_aim(best.sweep, list(lengths), settings) if settings.aimed else _for_f1(best.sweep, best.threshold)
    )
    return {label: replace(rule, threshold=t) for (label, rule), t in zip(best.rules.items(), thresholds, strict=True)}
