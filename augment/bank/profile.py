"""What the user's own recordings are like, so that scenes can be made like them."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, get_args

import numpy as np

from diffcrnn.augment import levels
from diffcrnn.augment.bank.store import Source
from diffcrnn.corpus import spans
from diffcrnn.corpus.dataset import Recording
from diffcrnn.corpus.units import Samples, Seconds

DEFAULT_GAP: Seconds = 1.0
DENSITY_WINDOW: Seconds = 10.0
QUANTILES = np.linspace(0.025, 0.975, 20)
FEWEST = 5  # values needed before a distribution is fitted


def _quantiles(values: Sequence[float]) -> list[float]:
    return np.quantile(values, QUANTILES).round(3).tolist()


def fit_gap(inside: Sequence[Seconds], between: Sequence[Seconds]) -> Seconds:
    """The length that best tells pauses within labelled events from pauses between them; of equals, the usual one."""
    candidates = np.arange(1, 61) / 20
    split = len(inside) - np.searchsorted(np.sort(inside), candidates, "right")
    joined = np.searchsorted(np.sort(between), candidates + 1e-6, "right")
    return float(candidates[np.lexsort((np.abs(candidates - DEFAULT_GAP), split + joined))[0]])


class Profiler:
    """Listens to what is cut from strongly labelled recordings, then fits a profile."""

    def __init__(self, rate: int) -> None:
        self.rate = rate
        self.pauses: list[Seconds] = []
        self.heard: dict[tuple[str, str, str], list[float]] = defaultdict(list)

    def hear(self, source: Source, samples: Samples) -> None:
        self.pauses += [(second[0] - first[1]) / self.rate for first, second in pairwise(source.runs)]
        for measure in get_args(levels.Measure):
            self.heard[measure, source.recording, source.role].append(levels.level(samples, self.rate, measure))

    def _over_background(self, measure: str, recordings: Sequence[Recording]) -> list[float]:
        return [
            max(0.0, level - float(np.median(background)))
            for recording in recordings
            if (background := self.heard.get((measure, recording.name, "background")))
            for level in self.heard.get((measure, recording.name, "event"), [])
        ]

    def fit(self, recordings: Sequence[Recording]) -> dict[str, Any]:
        """Quantiles of density, durations and levels, and the gap. Empty without labelled events."""
        durations, density, between = defaultdict(list), [], []
        for recording in recordings:
            for event in recording.events:
                if event.offset > event.onset:
                    durations[event.label].append(event.offset - event.onset)
            for label in set(recording.labels):
                merged = spans.merge(event[:2] for event in recording.events if event.label == label)
                between += [second[0] - first[1] for first, second in pairwise(merged)]
            onsets = [event.onset for event in recording.events]
            marked = [(0.0, recording.duration)] if recording.reviewed is None else [s[:2] for s in recording.reviewed]
            for start, stop in spans.clip(spans.merge(marked), 0.0, recording.duration):
                counts, edges = np.histogram(onsets, max(1, round((stop - start) / DENSITY_WINDOW)), (start, stop))
                density += (counts / np.diff(edges)).tolist()
        if not durations:
            return {}
        ratios = {measure: self._over_background(measure, recordings) for measure in get_args(levels.Measure)}
        return {
            "gap_seconds": fit_gap(self.pauses, between),
            "events_a_second": _quantiles(density) if len(density) >= FEWEST and np.median(density) > 0 else [],
            "duration": {label: _quantiles(v) for label, v in sorted(durations.items()) if len(v) >= FEWEST},
            "snr_db": {measure: _quantiles(values) for measure, values in ratios.items() if len(values) >= FEWEST},
        }
