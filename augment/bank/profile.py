"""What the user's recordings are like, so that scenes can be made like them."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, get_args

import numpy as np

from diffcrnn.augment import levels
from diffcrnn.augment.activity import active_runs
from diffcrnn.augment.bank.store import Source
from diffcrnn.corpus import spans
from diffcrnn.corpus.dataset import Recording
from diffcrnn.corpus.mel import Mel
from diffcrnn.corpus.units import Samples, Seconds

DEFAULT_GAP: Seconds = 1.0
DENSITY_WINDOW: Seconds = 10.0
SHORTEST_WINDOW: Seconds = 2.0
QUANTILES = np.linspace(0.025, 0.975, 20)
BOUT_GAP: Seconds = 1.0  # the longest pause within a run of events of one class
PITCH_SEMITONES = (0.5, 3.0)  # the least and the most that a class is shifted by
FEWEST = 5  # values needed before a distribution is fitted


def _quantiles(values: Sequence[float]) -> list[float]:
    return np.quantile(values, QUANTILES).round(3).tolist()


def _rates(recording: Recording, onsets: Sequence[Seconds]) -> list[float]:
    """Onsets a second, in each reviewed window of a recording."""
    marked = [(0.0, recording.duration)] if recording.reviewed is None else [span[:2] for span in recording.reviewed]
    rates = []
    for start, stop in spans.clip(spans.merge(marked), 0.0, recording.duration):
        if stop - start >= min(SHORTEST_WINDOW, recording.duration):  # a span around one detection says nothing
            counts, edges = np.histogram(onsets, max(1, round((stop - start) / DENSITY_WINDOW)), (start, stop))
            rates += (counts / np.diff(edges)).tolist()
    return rates


def _rate_quantiles(rates: Sequence[float]) -> list[float]:
    """Where most windows are empty, so are half of the scenes: a corpus of silence would teach little."""
    busy = [rate for rate in rates if rate]
    if len(rates) < FEWEST or not busy:
        return []
    return _quantiles(busy + [0.0] * min(len(busy), len(rates) - len(busy)))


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
        self.pitches: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        self.heard: dict[tuple[str, str, str], list[float]] = defaultdict(list)

    def hear(self, source: Source, samples: Samples) -> None:
        if source.role == "event":
            runs = active_runs(samples, self.rate) if source.band_shares else source.runs
            self.pauses += [(second[0] - first[1]) / self.rate for first, second in pairwise(runs)]
        if source.band_shares:
            semitones = 12 * np.log2(Mel.usual(self.rate, len(source.band_shares)).centres_hz)
            self.pitches[source.label][source.recording].append(float(semitones[np.argmax(source.band_shares)]))
        for measure in get_args(levels.Measure):
            self.heard[measure, source.recording, source.role].append(levels.level(samples, self.rate, measure))

    def _over_background(self, measure: str, recordings: Sequence[Recording]) -> list[float]:
        return [
            max(0.0, level - float(np.median(background)))
            for recording in recordings
            if (background := self.heard.get((measure, recording.name, "background")))
            for level in self.heard.get((measure, recording.name, "event"), [])
        ]

    def _pitch_shifts(self) -> dict[str, float]:
        """A third of the interquartile range of a class's pitch over recordings: little where pitch is the class."""
        shifts = {}
        for label, recordings in sorted(self.pitches.items()):
            if len(recordings) >= FEWEST:
                low, high = np.quantile([np.median(pitches) for pitches in recordings.values()], [0.25, 0.75])
                shifts[label] = round(float(np.clip((high - low) / 3, *PITCH_SEMITONES)), 2)
        return shifts

    def fit(self, recordings: Sequence[Recording]) -> dict[str, Any]:
        """Quantiles of densities, durations and levels; the gap; and pitch shifts. Empty without labelled events."""
        durations, between, event_rates, bout_rates = defaultdict(list), [], [], []
        for recording in recordings:
            for event in recording.events:
                if event.offset > event.onset:
                    durations[event.label].append(event.offset - event.onset)
            bout_onsets = []
            for label in set(recording.labels):
                merged = spans.merge(event[:2] for event in recording.events if event.label == label)
                between += [second[0] - first[1] for first, second in pairwise(merged)]
                bout_onsets += [onset for onset, _ in spans.merge(merged, BOUT_GAP)]
            event_rates += _rates(recording, [event.onset for event in recording.events])
            bout_rates += _rates(recording, bout_onsets)
        if not durations:
            return {}
        ratios = {measure: self._over_background(measure, recordings) for measure in get_args(levels.Measure)}
        return {
            "gap_seconds": fit_gap(self.pauses, between),
            "events_a_second": _rate_quantiles(event_rates),
            "bouts_a_second": _rate_quantiles(bout_rates),
            "duration": {label: _quantiles(v) for label, v in sorted(durations.items()) if len(v) >= FEWEST},
            "snr_db": {measure: _quantiles(values) for measure, values in ratios.items() if len(values) >= FEWEST},
            "pitch_semitones": self._pitch_shifts(),
        }
