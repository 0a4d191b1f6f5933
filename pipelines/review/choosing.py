"""Which candidate to ask about next, and what a random sample of them says of the detector's precision."""

from collections.abc import Sequence
from enum import IntEnum, StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from diffcrnn.corpus import spans
from diffcrnn.corpus.dataset import Event
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.units import Samples, Span
from diffcrnn.pipelines.review.answers import Answer, Labels, covered_share
from diffcrnn.pipelines.review.candidates import Candidates, Source

SETTLED_SHARE = 0.5  # a candidate of which so much has been heard is not asked about
TAIL = 0.025  # at each end of the interval of a precision

# What a candidate will teach. These were chosen by simulated reviews of bird recordings, within the training data.
UNDER_THRESHOLD, OVER_THRESHOLD = 1.5, 0.1  # how fast its merit falls with its log-odds from the threshold
EXPLAINED = 0.1  # the factor on one that lies on a known event of another class
FIRST_QUESTIONS = 2  # every class counts as having had so many, so that the first one does not decide the order
STRENGTH = 1.5  # and a class with an average amount of detections as having had so many more


class Choice(StrEnum):
    TEACH = "teach"
    UNCERTAIN = "uncertain"
    CONFIDENT = "confident"
    RANDOM = "random"
    LIKE = "like"


def choice_named(name: str, *, has_example: bool) -> Choice:
    if name not in tuple(Choice):
        raise InputError(f"choose: must be one of {', '.join(Choice)}, not {name!r}")
    if name == Choice.LIKE and not has_example:
        raise InputError("there is no example yet; give --like FILE, or press L on the page")
    return Choice(name)


class Status(IntEnum):
    OPEN = 0
    TRUE = 1
    FALSE = 2
    SKIPPED = 3


class Precision(NamedTuple):
    """Of the detections that were sampled, the share that are true, with a 95 % Clopper-Pearson interval."""

    true: int
    sampled: int
    estimate: float
    low: float
    high: float

    @staticmethod
    def of(true: int, sampled: int) -> "Precision":
        low = betaincinv(true, sampled - true + 1, TAIL) if true else 0
        high = betaincinv(true + 1, sampled - true, 1 - TAIL) if true < sampled else 1
        return Precision(true, sampled, true / sampled, float(low), float(high))

    def __str__(self) -> str:
        return f"{self.estimate:.2f} ({self.low:.2f} to {self.high:.2f}; {self.true} of {self.sampled})"


def _status(candidate: Event, labels: Labels) -> Status:
    if covered_share(labels.events, candidate):
        return Status.TRUE
    if covered_share(labels.heard, candidate) >= SETTLED_SHARE:
        return Status.FALSE
    return Status.SKIPPED if covered_share(labels.skipped, candidate) >= SETTLED_SHARE else Status.OPEN


def _touching(rows: NDArray[np.void], intervals: list[Span]) -> NDArray[np.bool_]:
    """Which candidates overlap any of the intervals."""
    onsets, offsets = np.reshape(spans.merge(intervals), (-1, 2)).T
    return np.searchsorted(onsets, rows["offset"], "left") > np.searchsorted(offsets, rows["onset"], "right")


class Chooser:
    def __init__(self, candidates: Candidates, wanted: Sequence[str], seed: int) -> None:
        """Only candidates of the `wanted` classes are chosen."""
        self.candidates, self.rows = candidates, candidates.rows
        self.wanted = np.isin(candidates.classes, wanted)[self.rows["label"]]
        self.status = np.full(len(self.rows), Status.OPEN, np.int8)
        self.similarity: Samples | None = None  # to the example, if there is one
        shuffled = np.random.default_rng(seed).permutation(len(self.rows))
        self._sample = shuffled[(self.wanted & self.rows["detected"])[shuffled]]
        # Each score's distance from its class's threshold, in log-odds.
        scores, thresholds = self.rows["confidence"], candidates.thresholds[self.rows["label"]]
        self._margin = _log_odds(scores) - _log_odds(thresholds)
        self._nearness = np.exp(np.where(self._margin < 0, UNDER_THRESHOLD, -OVER_THRESHOLD) * self._margin)
        self._explained = np.zeros(len(self.rows), bool)
        detected = np.bincount(self.rows["label"], scores * self.rows["detected"], len(candidates.classes))
        self._strength = STRENGTH * detected / max(detected.mean(), 1e-9)
        self._sources = {source.digest: place for place, source in enumerate(candidates.sources)}
        self._classes = {label: place for place, label in enumerate(candidates.classes)}

    @cached_property
    def _on_a_detection(self) -> NDArray[np.bool_]:
        """The candidates under their threshold that overlap a detection."""
        overlapping = np.zeros(len(self.rows), bool)
        for source in self.candidates.sources:
            rows = self.rows[source.rows]
            overlapping[source.rows] = _touching(rows, rows[rows["detected"]][["onset", "offset"]].tolist())
        return overlapping & ~self.rows["detected"]

    def event(self, number: int) -> Event:
        row = self.rows[number]
        return Event(float(row["onset"]), float(row["offset"]), self.candidates.classes[row["label"]])

    def update(self, source: Source, labels: Labels) -> None:
        """Take in all that is now known of one recording."""
        numbers = np.arange(source.rows.start, source.rows.stop)
        self.status[numbers], self._explained[numbers] = Status.OPEN, False
        rows, known = self.rows[numbers], [*labels.heard.values(), *labels.skipped.values()]
        events = [span for of_class in labels.events.values() for span in of_class]
        for number in numbers[_touching(rows, [span for of_class in known for span in of_class])]:
            self.status[number] = _status(self.event(number), labels)
        self._explained[numbers] = _touching(rows, events)

    def leave_settled_out_of_sample(self) -> None:
        """For answers to an earlier detector: this one may have learnt from them."""
        self._sample = self._sample[self.status[self._sample] == Status.OPEN]

    def _lesson(self, answers: Sequence[Answer], pending: Sequence[int]) -> NDArray[np.floating]:
        """High near the threshold, for classes that are seldom detected or asked about, and in fresh recordings.

        Rejections count twice against their class. A recording that has held nothing is soon left alone.
        """
        recording, label = self.rows["recording"].astype(int), self.rows["label"]
        asked = [(recording[number], label[number], False, False) for number in pending] + [
            (self._sources[a.recording], self._classes[a.candidate.label], a.verdict != "confirmed", not a.events)
            for a in answers
            if a.recording in self._sources and a.candidate.label in self._classes
        ]
        asked_recording, asked_label, rejected, empty = np.array(asked, int).reshape(-1, 4).T
        classes, sources = len(self._classes), len(self._sources)

        of_class = FIRST_QUESTIONS + self._strength + np.bincount(asked_label, 1 + rejected, classes)
        of_recording = 1 + np.bincount(asked_recording, minlength=sources)
        in_vain = (1 + np.bincount(asked_recording, empty, sources)) ** 2
        asked_pairs, pair = np.sort(asked_recording * classes + asked_label), recording * classes + label
        of_pair = 1 + np.searchsorted(asked_pairs, pair, "right") - np.searchsorted(asked_pairs, pair, "left")
        merit = self._nearness * np.where(self._explained, EXPLAINED, 1)
        return merit / (of_class[label] * (of_recording * in_vain)[recording] * of_pair)

    def next(self, choice: Choice, answers: Sequence[Answer], pending: Sequence[int]) -> int | None:
        """The best candidate besides those that are `pending`, or None if none is left."""
        available = self.wanted & (self.status == Status.OPEN)
        available[list(pending)] = False
        if choice is Choice.RANDOM:
            left = self._sample[available[self._sample]]
            return int(left[0]) if len(left) else None
        if not available.any():
            return None
        if choice is Choice.TEACH:
            merit = self._lesson(answers, pending)
        elif choice is Choice.LIKE:
            assert self.similarity is not None
            merit = self.similarity - self._on_a_detection  # the detection shows more of the same sound
        else:
            merit = self.rows["confidence"] if choice is Choice.CONFIDENT else -abs(self._margin)
        return int(np.where(available, merit, -np.inf).argmax())

    def precision(self) -> dict[str, Precision]:
        """Overall, under the empty name, and for each class.

        The detections stand in a shuffled order, and the sample is those before the first that is still open. One that
        was settled on the way, however it was chosen, counts when its turn comes: to pass over it would bias the rest.
        """
        status = self.status[self._sample]
        reached = np.logical_and.accumulate(status != Status.OPEN) & (status != Status.SKIPPED)
        true, labels = status[reached] == Status.TRUE, self.rows["label"][self._sample[reached]]
        parts = {"": true} | {self.candidates.classes[label]: true[labels == label] for label in np.unique(labels)}
        return {label: Precision.of(int(part.sum()), len(part)) for label, part in parts.items() if len(part)}


def _log_odds(probabilities: NDArray[np.floating]) -> NDArray[np.floating]:
    clipped = probabilities.clip(1e-4, 1 - 1e-4)
    return np.log(clipped / (1 - clipped))
