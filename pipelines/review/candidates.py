"""What there is to review: every detection, and the best of what scored under the thresholds."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from diffcrnn.corpus import audio, spans
from diffcrnn.corpus.support.chunks import Runner
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.units import Samples, Seconds
from diffcrnn.detect.batch import Arrays, Results
from diffcrnn.detect.decoding import Rule, detection_of
from diffcrnn.detect.detector import Detector
from diffcrnn.detect.models.normalisation import FLOOR_QUANTILE, RANGE

LOWEST_SCORE = 0.004
FEWEST_DOUBTFUL, DOUBTFUL_EVERY = 3, 60  # a class keeps so many in a recording, or one for every so many seconds
LONGEST: Seconds = 20  # of a longer detection, only the start is asked about
ROWS_AT_ONCE = 1 << 14
ROW = np.dtype(
    [("recording", "i4"), ("label", "i4"), ("onset", "f8"), ("offset", "f8"), ("confidence", "f8"), ("detected", "?")]
)


@dataclass(frozen=True)
class Source:
    """A recording under review."""

    name: str
    file: Path
    digest: str  # of its bytes: answers stay with it when it is renamed
    duration: Seconds
    group: str
    rows: slice  # of its candidates


@dataclass(frozen=True)
class Candidates:
    sources: list[Source]
    classes: list[str]
    thresholds: NDArray[np.float64]
    rows: NDArray[np.void]  # of type ROW; `recording` and `label` are places in the lists above
    embeddings: NDArray[np.float16]  # a row for each candidate
    centre: Samples  # their mean

    def similarity(self, embedding: NDArray[np.floating]) -> Samples:
        """Each candidate's cosine with an example, once what all sounds have in common is taken away."""

        def directions(rows: NDArray[np.floating]) -> Samples:
            centred = rows.astype(np.float32) - self.centre
            return centred / np.maximum(np.linalg.norm(centred, axis=-1, keepdims=True), 1e-9)

        parts = np.array_split(self.embeddings, 1 + len(self.rows) // ROWS_AT_ONCE)
        return np.concatenate([directions(part) @ directions(embedding) for part in parts])


def _doubtful(scores: Samples, threshold: float, count: int) -> list[tuple[int, int]]:
    """The highest peaks under the threshold. The level that sets their edges is halved until there are enough."""
    found: list[tuple[int, int]] = []
    ceiling = threshold
    while len(found) < count and (level := ceiling / 2) >= LOWEST_SCORE:
        if runs := spans.runs(scores >= level):
            peaks = np.maximum.reduceat(scores, [first for first, _ in runs])
            found += [runs[index] for index in np.argsort(-peaks, kind="stable") if peaks[index] < ceiling]
        ceiling = level
    return found[:count]


def _runs(scores: Samples, threshold: float, duration: Seconds) -> Iterator[tuple[int, int, bool]]:
    """The frames of one class's candidates, and whether each is a detection."""
    count = max(FEWEST_DOUBTFUL, int(duration / DOUBTFUL_EVERY))
    yield from ((first, last, True) for first, last in spans.runs(scores >= threshold))
    yield from ((first, last, False) for first, last in _doubtful(scores, threshold, count))


def _scan_file(detector: Detector, rules: dict[str, Rule], file: Path) -> Arrays:
    scores, frames = detector.scores_and_embeddings(file)
    rows, embeddings = [], []
    for column, (label, rule) in enumerate(rules.items()):
        of_class = scores.values[:, column]
        for first, last, detected in _runs(of_class, rule.threshold, scores.duration):
            found = detection_of(label, first, last, of_class[first:last], scores.frame_seconds, scores.duration)
            if found.offset > found.onset:
                offset = min(found.offset, found.onset + LONGEST)
                rows.append((0, column, found.onset, offset, found.confidence, detected))
                embeddings.append(frames[first:last].mean(axis=0))
    return {
        "rows": np.array(rows, ROW),
        "embeddings": np.array(embeddings, np.float16).reshape(len(rows), frames.shape[1]),
        "duration": np.array(scores.duration),
        "digest": np.array(audio.digest_audio(file)),
    }


def scan(
    detector: Detector,
    rules: dict[str, Rule],
    files: Mapping[str, Path],
    groups: Mapping[str, str],
    results: Results,
    run: Runner,
    failures: list[InputError],
) -> Candidates:
    """Of several copies of a recording, the first is taken."""
    sources: dict[str, Source] = {}
    rows, embeddings, count = [], [], 0
    for name, result in results.of(files, partial(_scan_file, detector, rules), run, "Scanning", failures):
        with np.load(result) as arrays:
            if (digest := str(arrays["digest"])) in sources:
                continue
            rows.append(arrays["rows"])
            rows[-1]["recording"] = len(sources)
            embeddings.append(arrays["embeddings"])
            place, count = slice(count, count + len(rows[-1])), count + len(rows[-1])
            file, duration = files[name].absolute(), float(arrays["duration"])
            sources[digest] = Source(name, file, digest, duration, groups.get(name, ""), place)
    stacked, thresholds = np.concatenate(embeddings), np.array([rule.threshold for rule in rules.values()])
    centre = stacked.sum(axis=0, dtype=np.float64) / max(1, count)
    return Candidates(
        list(sources.values()), list(rules), thresholds, np.concatenate(rows), stacked, centre.astype("f4")
    )


def example_embedding(detector: Detector, file: Path) -> Samples:
    """What the sound in a clip is like: the mean of its frames, each weighted by its height over the noise floor."""
    frames, config = detector.scores_and_embeddings(file)[1], detector.config
    power = config.mel(audio.read(file, config.sample_rate))
    floor = np.quantile(power, FLOOR_QUANTILE, axis=0) + RANGE * power.max() + 1e-30
    heights = np.add.reduceat((power / floor).mean(axis=1), np.arange(0, len(power), config.pooled))
    return np.average(frames, axis=0, weights=np.resize(heights, len(frames)) + 1e-9)
