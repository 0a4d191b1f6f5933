"""Events from audio that is still arriving, with a bounded delay and flat memory.

At every step, the network hears the latest window. Its newest frames are only context: they lie beyond the horizon,
and the next step scores them again. An event is given out once the horizon has passed its end.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from diffcrnn.corpus import spans
from diffcrnn.corpus.units import Samples, Seconds
from diffcrnn.detect.decoding import Detection, Rule, detection_of, smooth
from diffcrnn.detect.features import rechunk
from diffcrnn.detect.models.config import ModelConfig
from diffcrnn.detect.windows import frame_scores, layout

HISTORY_WINDOWS = 4  # so many windows of scores are kept, to smooth them and to find onsets


class Pace(NamedTuple):
    """In input frames."""

    window: int
    step: int
    lookahead: int  # the network's context, and beyond that the smoothing's

    @staticmethod
    def of(config: ModelConfig, rules: dict[str, Rule]) -> "Pace":
        window, margin = layout(config.inference_frames)
        smoothing = (max(rule.reach for rule in rules.values()) + 1) * config.pooled
        return Pace(window, margin, margin + smoothing)


@dataclass
class _Track:
    """The events of one class. Frames are output frames, counted from the start of the stream."""

    threshold: float
    onset: int | None = None  # of the event that was sounding at the horizon
    free_from: int = 0  # the end of the last event that was given out

    def ended(self, scores: Samples, start: int, before: int, horizon: int) -> Iterator[tuple[int, int]]:
        """Events that ended while the horizon moved on from `before`. `scores` begin at frame `start`."""
        active, earlier_onset = scores >= self.threshold, self.onset
        active[: max(0, self.free_from - start)] = False
        if earlier_onset is not None:
            # Later audio may split an event in hindsight. It is too late to end it there, so it stays whole.
            passed = slice(max(0, earlier_onset - start), before - start)
            active[passed] = np.logical_or.accumulate(active[passed])
        self.onset = None
        for first, last in spans.runs(active):
            onset, offset = first + start, last + start
            if offset < before or onset >= horizon:
                continue
            if first == 0 and earlier_onset is not None:  # it began before the scores that are kept
                onset = min(onset, earlier_onset)
            if offset < horizon:
                self.free_from = offset
                yield onset, offset
            else:
                self.onset = onset


def live_events(
    features: Iterable[Samples],
    network: Callable[[Samples], Samples],
    config: ModelConfig,
    rules: dict[str, Rule],
    seconds_so_far: Callable[[], Seconds],
) -> Iterator[Detection]:
    """Events as they end. The confidence of one that outlasts the kept scores is the mean of those."""
    pace, pooled = Pace.of(config, rules), config.pooled
    tracks = {label: _Track(rule.threshold) for label, rule in rules.items()}
    window: Samples | None = None
    scores = np.zeros((0, len(rules)), np.float32)
    frames_heard = start = horizon = 0  # input frames; the output frame of scores[0]; an output frame

    def ended_before(new_horizon: int) -> list[Detection]:
        frame, duration = config.frame_seconds, seconds_so_far()
        return sorted(
            detection_of(label, onset, offset, column[max(0, onset - start) : offset - start], frame, duration)
            for column, (label, track) in zip(smooth(scores, rules).T, tracks.items(), strict=True)
            for onset, offset in track.ended(column, start, horizon, new_horizon)
        )

    for block in rechunk(features, pace.step):
        frames_heard += len(block)
        window = block if window is None else np.concatenate([window[pace.step - pace.window :], block])
        fresh = frame_scores([window], network, pace.window, pooled)
        window_start = (frames_heard - len(window)) // pooled
        # The older half of a window has lost its own past, so earlier windows knew it better.
        outdated = pace.window // 2 // pooled if window_start else 0
        scores = np.concatenate([scores[: window_start + outdated - start], fresh[outdated:]])
        new_horizon = max(0, frames_heard - pace.lookahead) // pooled
        yield from ended_before(new_horizon)
        horizon = new_horizon
        forgotten = max(0, horizon - start - HISTORY_WINDOWS * pace.window // pooled)
        scores, start = scores[forgotten:], start + forgotten
    if len(scores):
        yield from ended_before(start + len(scores) + 1)
