"""From frame scores to events. The smoothing is in torch, so that an exported model does exactly the same."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from diffcrnn.corpus import spans
from diffcrnn.corpus.dataset import Event
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.units import Samples, Seconds

# Many classes at once are quick on a short recording, and a few bound the memory that hours of scores need.
SCORES_AT_ONCE, FEWEST_CLASSES = 1 << 16, 8

Threshold = float | Mapping[str, float] | None  # for every class, for some, or as fitted


class Detection(NamedTuple):
    onset: Seconds
    offset: Seconds
    label: str
    confidence: float

    @property
    def event(self) -> Event:
        return Event(self.onset, self.offset, self.label)


@dataclass(frozen=True)
class Rule:
    """How one class is decoded."""

    method: Literal["median", "boxes"] = "median"
    reach: int = 0  # frames to each side
    ratio: float = 0.0
    threshold: float = 0.5


def _median(scores: Tensor, reach: int) -> Tensor:
    padded = pad(scores[None], (reach, reach), "replicate")[0]
    shifted = torch.stack([padded[:, shift : shift + scores.shape[1]] for shift in range(2 * reach + 1)], dim=2)
    return shifted.topk(reach + 1, dim=2).values[..., reach]


def _stretches(inside: Tensor) -> Tensor:
    """For each frame, the number of its run of equal values, from 1."""
    values = pad(inside.long(), (1, 0), value=2)
    return (values[:, 1:] != values[:, :-1]).long().cumsum(dim=1)


def _over(stretches: Tensor, values: Tensor, reduction: str, empty: float = 0.0) -> Tensor:
    """One value for each stretch, with an empty place before the first and after the last."""
    return torch.full_like(pad(values, (1, 1)), empty).scatter_reduce(1, stretches, values, reduction)


def _boxes(scores: Tensor, reach: int, ratio: float) -> Tensor:
    """Change-point boxes, after the description of cSEBBs (Ebbers et al., 2024).

    A step filter (the mean after an edge less the mean before it) peaks at onsets and dips at offsets, so it falls
    within a tentative box. Two boxes merge unless the dip between them is `ratio` times lower than the peak of
    either. All of a box gets its mean score, so a threshold picks boxes and cannot move their edges.
    """
    padded = pad(scores, (reach, reach))
    inside = 2 * scores > padded[:, : -2 * reach] + padded[:, 2 * reach :]
    stretches = _stretches(inside)
    peaks, dips = _over(stretches, scores, "amax"), _over(stretches, scores, "amin", 1.0)
    before, after = peaks.gather(1, stretches - 1), peaks.gather(1, stretches + 1)
    shallow = torch.maximum(before, after) < ratio * dips.gather(1, stretches)
    inside = inside | (shallow & (torch.minimum(before, after) > 0))
    stretches = _stretches(inside)
    sums, lengths = (_over(stretches, values, "sum") for values in (scores, torch.ones_like(scores)))
    return sums.gather(1, stretches) / lengths.gather(1, stretches) * inside


def smooth_tensor(scores: Tensor, rules: dict[str, Rule], at_once: int = FEWEST_CLASSES) -> Tensor:
    """(frames, classes) in and out. Classes with the same smoothing go through it together."""
    alike = defaultdict(list)
    for column, rule in enumerate(rules.values()):
        alike[rule.method, rule.reach, rule.ratio, column // at_once].append(column)
    parts = []
    for (method, reach, ratio, _), columns in alike.items():
        rows = scores.transpose(0, 1)[columns]
        parts.append(_median(rows, reach) if method == "median" else _boxes(rows, reach, ratio))
    order = [column for columns in alike.values() for column in columns]
    return torch.cat(parts)[sorted(range(len(order)), key=order.__getitem__)].transpose(0, 1)


def smooth(scores: Samples, rules: dict[str, Rule]) -> Samples:
    return smooth_tensor(torch.from_numpy(scores), rules, max(FEWEST_CLASSES, SCORES_AT_ONCE // len(scores))).numpy()


def with_thresholds(rules: dict[str, Rule], threshold: Threshold) -> dict[str, Rule]:
    """The rules under one threshold for every class, or under those of the classes that are named."""
    if threshold is None:
        return rules
    given = threshold if isinstance(threshold, Mapping) else dict.fromkeys(rules, threshold)
    for label, value in given.items():
        if label not in rules:
            raise InputError(f"threshold: the detector has no class {label!r}; it has {', '.join(rules)}")
        if not 0 < value <= 1:
            raise InputError(f"threshold: must be above 0 and at most 1, not {value}")
    return {label: replace(rule, threshold=given.get(label, rule.threshold)) for label, rule in rules.items()}


def detection_of(label: str, first: int, last: int, scores: Samples, frame: Seconds, duration: Seconds) -> Detection:
    """The event that runs from frame `first` up to frame `last`, with the mean of its scores as its confidence."""
    return Detection(round(first * frame, 6), round(min(last * frame, duration), 6), label, float(scores.mean()))


def detections(smoothed: Samples, rules: dict[str, Rule], frame: Seconds, duration: Seconds) -> list[Detection]:
    """Events in order of onset."""
    return sorted(
        detection_of(label, first, last, column[first:last], frame, duration)
        for column, (label, rule) in zip(smoothed.T, rules.items(), strict=True)
        for first, last in spans.runs(column >= rule.threshold)
    )
