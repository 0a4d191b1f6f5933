"""From frame scores to events."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from corpus import spans
from corpus.dataset import Event
from corpus.units import Samples, Seconds

QUIET = 0.02  # a score below which no box is looked for


class Detection(NamedTuple):
    onset: Seconds
    offset: Seconds
    label: str
    confidence: float

    @property
    def event(self) -> Event:
        return Event(self.onset, self.offset, self.label)


def _median(scores: Samples, reach: int) -> Samples:
    windows = sliding_window_view(np.pad(scores, reach, "edge"), 2 * reach + 1)
    return np.partition(windows, reach, axis=1)[:, reach]


def _change_points(scores: Samples, reach: int) -> list[int]:
    """Frame edges at which the mean after differs most from the mean before: rises and falls in turn."""
    total = np.concatenate([[0], np.cumsum(np.pad(scores, reach, "edge"), dtype=np.float64)])
    step = total[2 * reach :] - 2 * total[reach:-reach] + total[: -2 * reach]
    # One point for each stretch in which the step keeps its sign.
    edges = [0, *(np.flatnonzero(np.diff(step > 0)) + 1).tolist(), len(step)]
    return sorted({0, len(scores), *(first + int(np.argmax(abs(step[first:last]))) for first, last in pairwise(edges))})


def _boxes(scores: Samples, reach: int, ratio: float) -> Samples:
    """Change-point boxes, after the description of cSEBBs (Ebbers et al., 2024).

    A box is a stretch between change points that stands above its neighbours. Two boxes merge unless the dip between
    them is `ratio` times lower than both. All of a box gets its mean score, so a threshold cannot move its edges.
    """
    boxed = np.zeros_like(scores)
    for first, last in spans.merge(spans.runs(scores > QUIET), 2 * reach):
        first, last = max(0, first - reach), min(len(scores), last + reach)
        part = scores[first:last]
        points = _change_points(part, reach)
        means = (np.add.reduceat(part, points[:-1]) / np.diff(points)).tolist()
        boxes: list[tuple[int, int, float]] = []
        for index, mean in enumerate(means):
            if mean >= max(means[max(0, index - 1) : index + 2]):
                start, stop = points[index], points[index + 1]
                dip = part[boxes[-1][1] : start].min(initial=1) if boxes else 0
                if boxes and max(mean, boxes[-1][2]) < ratio * dip:
                    start, _, earlier = boxes.pop()
                    mean = max(mean, earlier)
                boxes.append((start, stop, mean))
        for start, stop, _ in boxes:
            boxed[first + start : first + stop] = part[start:stop].mean()
    return boxed


@dataclass(frozen=True)
class Rule:
    """How one class is decoded."""

    method: Literal["median", "boxes"] = "median"
    reach: int = 0  # frames to each side
    ratio: float = 0.0
    threshold: float = 0.5

    def smooth(self, scores: Samples) -> Samples:
        return _median(scores, self.reach) if self.method == "median" else _boxes(scores, self.reach, self.ratio)


def smooth(scores: Samples, rules: dict[str, Rule]) -> Samples:
    return np.stack([rule.smooth(column) for column, rule in zip(scores.T, rules.values(), strict=True)], axis=1)


def detections(smoothed: Samples, rules: dict[str, Rule], frame: Seconds, duration: Seconds) -> list[Detection]:
    """Events in order of onset, each with its mean score as its confidence."""
    return sorted(
        Detection(
            round(first * frame, 6), round(min(last * frame, duration), 6), label, float(column[first:last].mean())
        )
        for column, (label, rule) in zip(smoothed.T, rules.items(), strict=True)
        for first, last in spans.runs(column >= rule.threshold)
    )
