"""Fitting smoothing and thresholds on validation data."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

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
    *(Rule("median", reach) for reach in (1, 2, 4, 6)),
    *(Rule("boxes", reach, ratio) for reach in (3, 6, 9) for ratio in (3.0, 6.0)),
]
UNFITTED = Rule("median", 4, threshold=0.3)  # where no validation recording has times
EVENT_WEIGHT = 0.25  # of event F1, beside segment F1 less the error rate, in choosing the smoothing
NEUTRAL = 0.5  # the threshold that validation data has to argue against
COMMON_EVENTS, OWN_EVENTS = 150, 30  # so many validation events win half of that argument: overall, and for a class
OWN_WEIGHT = 1 / 3  # a few validation sources say little of a class, so its threshold stays near the common one


def frame_loss(scores: Sequence[Samples], recordings: Sequence[Recording], classes: list[str], frame: Seconds) -> float:
    """The mean squared error of the reviewed frames, which needs no threshold and which no one outlier decides."""
    total, count = 0.0, 0
    for own, recording in zip(scores, recordings, strict=True):
        targets, times = np.zeros_like(own), (np.arange(len(own)) + 0.5) * frame
        for onset, offset, label in recording.events:
            if label in classes:
                targets[round(onset / frame) : round(offset / frame), classes.index(label)] = 1
        errors = np.square(own - targets)[recording.reviewed_at(times, classes)]
        total, count = total + float(errors.sum()), count + errors.size
    return total / max(1, count)


def _merit(segments: Counts) -> float:
    return (micro_f1(segments) - segments.errors.sum() / max(1, segments.reference.sum())) / 2


def _thresholds(sweep: Sweep, classes: list[str], common: float, settings: DecodeSettings) -> list[float]:
    (hits, expected, found), fine = sweep.by_class(FINE), np.array(FINE)
    if settings.precision is not None:
        met = hits >= settings.precision * found
    elif settings.false_alarms_an_hour is not None:
        estimates = map(sweep.estimate, FINE)
        alarms = np.array(
            [np.bincount(e.label[false_alarms(sweep.reference, e)], minlength=len(classes)) for e in estimates]
        )
        # A very low threshold merges everything into a few long detections, so every higher one must pass too.
        met = np.logical_and.accumulate((alarms <= settings.false_alarms_an_hour * sweep.hours)[::-1])[::-1]
    else:
        events = np.bincount(sweep.reference.label, minlength=len(classes))
        common = NEUTRAL + (common - NEUTRAL) * events.sum() / (events.sum() + COMMON_EVENTS)
        f1 = 2 * hits / np.maximum(1, expected + found) - 1e-3 * abs(fine - common)[:, None]
        weights = OWN_WEIGHT * events / (events + OWN_EVENTS)
        return (common + weights * (fine[f1.argmax(axis=0)] - common)).round(4).tolist()
    chosen = met.argmax(axis=0)
    if mute := [label for index, label in enumerate(classes) if not hits[chosen[index], index]]:
        notice(f"These classes meet the aim on validation data only by finding nothing: {', '.join(mute)}")
    return fine[chosen].tolist()


def fit_rules(
    scores: Sequence[Samples],
    recordings: Sequence[Recording],
    lengths: dict[str, Seconds],
    frame: Seconds,
    settings: DecodeSettings,
) -> dict[str, Rule]:
    """A rule for each class. `lengths` has the length of its usual event, which smoothing must not erase."""
    classes, reference = list(lengths), [recording.within_reviewed(recording.events) for recording in recordings]

    def within_lengths(rule: Rule) -> dict[str, Rule]:
        least = 1 if rule.method == "boxes" else 0
        return {c: replace(rule, reach=max(least, min(rule.reach, int(n / frame / 2)))) for c, n in lengths.items()}

    if not recordings:
        return within_lengths(UNFITTED)

    def trials() -> Iterator[tuple[float, float, Sweep, dict[str, Rule]]]:
        for rule in (rule for rule in CANDIDATES if settings.method in ("auto", rule.method)):
            rules = within_lengths(rule)
            framed = [
                Scores.of(smooth(own, rules), frame, r, classes) for own, r in zip(scores, recordings, strict=True)
            ]
            sweep = Sweep(framed, reference, classes)
            merit, _, threshold = max((_merit(sweep.segments(t)), -abs(t - NEUTRAL), t) for t in COARSE)
            yield (
                merit + EVENT_WEIGHT * micro_f1(event_counts(sweep.reference, sweep.estimate(threshold))),
                threshold,
                sweep,
                rules,
            )

    _, common, sweep, rules = max(trials(), key=lambda trial: trial[0])
    thresholds = _thresholds(sweep, classes, common, settings)
    return {label: replace(rule, threshold=t) for (label, rule), t in zip(rules.items(), thresholds, strict=True)}
