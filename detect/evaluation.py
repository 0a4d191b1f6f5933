"""A saved detector against a labelled set."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from diffcrnn.corpus.audio import digest_audio
from diffcrnn.corpus.check import read_test_set
from diffcrnn.corpus.dataset import MIXED, Event, Recording, class_counts
from diffcrnn.corpus.formats.options import read_options
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import digest_json
from diffcrnn.corpus.support.progress import notice, progress
from diffcrnn.detect.decoding import Detection, detections, smooth
from diffcrnn.detect.detector import Detector, Model
from diffcrnn.detect.metrics.psds import Scores, psds
from diffcrnn.detect.metrics.summary import event_metrics
from diffcrnn.detect.metrics.sweep import Sweep
from diffcrnn.detect.robustness import under_conditions


@dataclass(frozen=True)
class Outcome:
    """What a detector made of one recording."""

    recording: Recording
    scores: Scores  # smoothed, and not thresholded
    found: list[Detection]

    @property
    def reference(self) -> list[Event]:
        return self.recording.within_reviewed(self.recording.events)

    @property
    def estimate(self) -> list[Event]:
        return self.recording.within_reviewed(detection.event for detection in self.found)


def run_detector(detector: Detector, recordings: Sequence[Recording]) -> list[Outcome]:
    outcomes, frame = [], detector.config.frame_seconds
    for recording in progress(recordings, "Detecting"):
        scores, duration = detector.scores(recording.file)
        smoothed = smooth(scores, detector.rules)
        found = detections(smoothed, detector.rules, frame, duration)
        outcomes.append(Outcome(recording, Scores.of(smoothed, frame, recording, detector.classes), found))
    return outcomes


def measure(
    outcomes: Sequence[Outcome], classes: Sequence[str], conditions: dict[str, Any] | None = None
) -> dict[str, Any]:
    """Every metric. A false alarm is a detection that overlaps no reference event of its class."""
    reference, estimate = [o.reference for o in outcomes], [o.estimate for o in outcomes]
    seconds = [float(np.diff(o.scores.edges)[(o.scores.values > -np.inf).any(axis=1)].sum()) for o in outcomes]
    metrics = event_metrics(reference, estimate, seconds=seconds)
    counts = metrics.pop("counts")  # the longest part goes last
    return {
        **metrics,
        **psds(reference, [outcome.scores for outcome in outcomes], classes),
        **({"conditions": conditions} if conditions else {}),
        "recordings": len(outcomes),
        "mixed_recordings": sum(MIXED in outcome.recording.meta for outcome in outcomes),
        "test_set": identify([outcome.recording for outcome in outcomes]),
        "counts": counts,
    }


def precision_recall(outcomes: Sequence[Outcome], classes: Sequence[str]) -> Iterator[tuple[str, float, float, float]]:
    """Class, threshold, segment precision and recall."""
    thresholds = [step / 20 for step in range(1, 20)]
    hits, expected, found = Sweep([o.scores for o in outcomes], [o.reference for o in outcomes], classes).by_class(
        thresholds
    )
    for column, label in enumerate(classes):
        for row, threshold in enumerate(thresholds):
            if expected[row, column] and found[row, column]:
                precision, recall = (round(float(hits[row, column] / n[row, column]), 4) for n in (found, expected))
                yield label, threshold, precision, recall


def identify(recordings: Sequence[Recording]) -> str:
    """A name for a test set's labels and recorded audio. Scores are comparable only where it is the same.

    Mixed scenes are known by their labels alone, since their last bits differ between processors.
    """
    sounds = ("" if MIXED in r.meta else digest_audio(r.file) for r in recordings)
    return digest_json([[r.name, r.events, r.reviewed, sound] for r, sound in zip(recordings, sounds, strict=True)])


def _column(recording: Recording, name: str) -> str:
    standard = {"group": recording.group, "fold": recording.fold, "split": recording.split}
    return {key.casefold(): value for key, value in (standard | recording.meta).items()}.get(name.casefold(), "")


def evaluate(
    model: Model,
    data: Path | str,
    *,
    by: str | None = None,
    known_classes: bool = False,
    settings: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Score a saved detector on a set with onsets and offsets, and under `by` for each value of a metadata column.

    With `known_classes`, events of classes that the detector lacks are left out. `settings` say how the set is read.

    >>> metrics = diffcrnn.evaluate("data/models/detector", "labelled", by="site")
    >>> metrics["recordings"], list(metrics["by"])
    (2, ['a', 'b'])
    """
    detector = Detector.load(model)
    recordings = [r for r in read_test_set(Path(data), read_options(settings)) if r.kind == "strong"]
    if known_classes:
        recordings = [replace(r, events=tuple(e for e in r.events if e.label in detector.classes)) for r in recordings]
    if not recordings:
        raise InputError(f"{data}: no recording has onsets and offsets; `diffcrnn mix` makes such a set from clips")
    if by and not any(_column(recording, by) for recording in recordings):
        columns = sorted({name for recording in recordings for name in recording.meta})
        raise InputError(f"{data}: no metadata column {by!r}; it has {', '.join(columns) or 'none'}")
    if unknown := [label for label in class_counts(recordings) if label not in detector.classes]:
        what = f"The detector does not know these classes, so their events count as missed: {', '.join(unknown)}"
        notice(f"{what}; --known-classes leaves them out")
    outcomes = run_detector(detector, recordings)
    metrics = measure(outcomes, detector.classes, under_conditions(detector, recordings))
    if by:
        parts = defaultdict(list)
        for outcome in outcomes:
            parts[_column(outcome.recording, by)].append(outcome)
        metrics["by"] = {value: measure(part, detector.classes) for value, part in sorted(parts.items())}
    return metrics
