"""`diffcrnn detect`: events in files and folders, or in live audio."""

import heapq
import math
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np

from diffcrnn.corpus.support.chunks import Runner
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import check_replaceable, write_rows
from diffcrnn.corpus.support.progress import notice, progress
from diffcrnn.detect import extracts, outputs
from diffcrnn.detect.batch import Arrays, Results
from diffcrnn.detect.decoding import Detection, Rule, Threshold, detections, with_thresholds
from diffcrnn.detect.destinations import Destinations, Found
from diffcrnn.detect.detector import Detector, Model
from diffcrnn.detect.inputs import Paths, named_files
from diffcrnn.detect.outputs import LabelFormat
from diffcrnn.detect.piped import BLOCK, piped_audio
from diffcrnn.pipelines.project.workers import runner

LIVE_NAME = "stdin"  # in the filename column
UNFAMILIAR_SHARE = 0.5  # of a recording, above which it is named
MIXING_DELAY = 0.5  # seconds that several channels wait, to see whether they cancel


def runner_for(detector: Detector, workers: int | None, ray_address: str | None) -> Runner:
    """A detector on a GPU stays in this process."""
    if workers is not None and workers < 1:
        raise InputError(f"workers: must be at least 1, not {workers}")
    return runner(workers, ray_address) if detector.device.type == "cpu" else runner(1, None)


def _detect(detector: Detector, rules: dict[str, Rule], keep_scores: bool, file: Path) -> Arrays:
    scores, columns = detector.scores(file, smoothed=True), {label: index for index, label in enumerate(rules)}
    found = detections(scores.values, rules, scores.frame_seconds, scores.duration)
    arrays = {"events": np.array([(d.onset, d.offset, columns[d.label], d.confidence) for d in found])}
    arrays |= {"duration": np.array(scores.duration), "unfamiliar": np.array(scores.unfamiliar)}
    return arrays | ({"scores": scores.values} if keep_scores else {})


def _noting_unfamiliar(results: Iterable[tuple[str, Path]], names: list[str]) -> Iterator[tuple[str, Path]]:
    """Passes the results on, and adds to `names` the recordings that are unlike the training audio."""
    for name, result in results:
        with np.load(result) as arrays:
            if arrays["unfamiliar"] > UNFAMILIAR_SHARE:
                names.append(name)
        yield name, result


def _stored_detections(result: Path, classes: list[str]) -> list[Detection]:
    with np.load(result) as arrays:
        rows = arrays["events"].tolist()
    return [Detection(onset, offset, classes[int(column)], confidence) for onset, offset, column, confidence in rows]


def _most_confident(found: Found, top: int) -> Found:
    """Each class's `top` detections over all recordings. Of equals, the earlier is kept."""
    best: dict[str, list[tuple[float, int, str, Detection]]] = defaultdict(list)
    in_order = ((name, detection) for name, in_file in found for detection in in_file)
    for place, (name, detection) in enumerate(in_order):
        heap = best[detection.label]
        (heapq.heappush if len(heap) < top else heapq.heappushpop)(
            heap, (detection.confidence, -place, name, detection)
        )
    kept = defaultdict(list)
    for _, _, name, detection in sorted((entry for heap in best.values() for entry in heap), key=lambda e: -e[1]):
        kept[name].append(detection)
    return kept.items()


def _write(
    results: Iterable[tuple[str, Path]],
    files: dict[str, Path],
    where: Destinations,
    detector: Detector,
    top: int | None,
) -> None:
    """`results` has each recording's name and stored arrays."""
    if where.folders:  # nothing appears in them before every file is done, or it would bar the run that resumes
        results = list(results)

    def found() -> Found:
        every = ((name, _stored_detections(result, detector.classes)) for name, result in results)
        return _most_confident(every, top) if top else every

    if tables := where.score_tables(files):
        for name, result in progress(results, "Writing scores"):
            with np.load(result) as arrays:
                extracts.write_score_table(
                    tables[name], detector.frame_scores(arrays["scores"], float(arrays["duration"]))
                )
    if where.clips:
        taken: set[str] = set()
        for name, in_file in progress(found(), "Writing clips"):
            extracts.write_clips(where.clips, name, files[name], in_file, taken)
    where.write_events(files, found(), detector.config)


def detect_files(
    model: Model,
    audio: Paths,
    out: Path | str | None = None,
    form: LabelFormat | str = LabelFormat.TSV,
    *,
    threshold: Threshold = None,
    top: int | None = None,
    scores: Path | str | None = None,
    clips: Path | str | None = None,
    workers: int | None = None,
    ray_address: str | None = None,
    overwrite: bool = False,
) -> list[InputError]:
    """`diffcrnn detect`: write one table, or a folder with a track for each file. A run that was stopped resumes.

    Returns the errors of files that could not be read. If none could, that is an error, and nothing is written.

    >>> diffcrnn.detect_files("data/models/detector", "recordings", "best.tsv", threshold=0.2, top=3, workers=1)
    []
    """
    if form not in tuple(LabelFormat):
        raise InputError(f"format: must be one of {', '.join(LabelFormat)}, not {form!r}")
    if top is not None and top < 1:
        raise InputError(f"top: must be at least 1, not {top}")
    where = Destinations(LabelFormat(form), *(Path(path) if path else None for path in (out, scores, clips)))
    files, detector = named_files(audio, where.folders), Detector.load(model)
    rules, run = with_thresholds(detector.rules, threshold), runner_for(detector, workers, ray_address)
    where.check(files, detector.files, overwrite=overwrite)
    failures: list[InputError] = []
    unfamiliar: list[str] = []
    with where.progress_folder() as folder:
        store = Results(folder, [detector.digest(), [rule.threshold for rule in rules.values()], bool(scores)])
        work = partial(_detect, detector, rules, bool(scores))
        results = store.of(files, work, run, "Detecting", failures)
        _write(_noting_unfamiliar(results, unfamiliar), files, where, detector, top)
    if unfamiliar:
        notice(
            f"{len(unfamiliar)} of {len(files)} files are unlike the audio that the detector was trained on, such as "
            f"{unfamiliar[0]}; check their detections with `diffcrnn review`, and train on the answers"
        )
    return failures


def detect_live(
    model: Model, descriptor: int, out: Path | None, *, raw_rate: int | None, threshold: Threshold, overwrite: bool
) -> None:
    """Write each event in piped audio as soon as it has ended."""
    detector = Detector.load(model)
    if out:
        check_replaceable(out, overwrite=overwrite, inputs=detector.files)
    with_thresholds(detector.rules, threshold)  # a mistake in it must not wait for audio
    blocks, rate, channels = piped_audio(descriptor, raw_rate)
    delay = detector.delay + BLOCK + (MIXING_DELAY if channels > 1 else 0)
    notice(f"Listening at {rate} Hz. Each event is written at most {math.ceil(10 * delay) / 10} s after it ends.")
    with ExitStack() as stack:
        table = sys.stdout
        if out:
            out.parent.mkdir(parents=True, exist_ok=True)
            table = stack.enter_context(out.open("w", encoding="utf-8", newline=""))
        write_rows(table, [outputs.TABLE_COLUMNS])
        table.flush()
        for detection in detector.stream(blocks, rate, threshold=threshold):
            outputs.write_table_rows(table, LIVE_NAME, [detection])
            table.flush()
