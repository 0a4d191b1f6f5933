"""`diffcrnn detect`: events in files and folders, or in live audio."""

import heapq
import math
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TextIO

import numpy as np

from diffcrnn.corpus.support.chunks import Runner
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import check_replaceable, replacing, visible_files, write_rows
from diffcrnn.corpus.support.progress import notice, progress
from diffcrnn.detect import extracts, outputs
from diffcrnn.detect.batch import Arrays, Results
from diffcrnn.detect.decoding import Detection, Rule, Threshold, detections, with_thresholds
from diffcrnn.detect.detector import Detector, Model
from diffcrnn.detect.inputs import NothingRead, Paths, named_files, sidecar_paths
from diffcrnn.detect.outputs import LabelFormat
from diffcrnn.detect.piped import BLOCK, piped_audio
from diffcrnn.pipelines.project.workers import runner

LIVE_NAME = "stdin"  # in the filename column
MIXING_DELAY = 0.5  # seconds that several channels wait, to see whether they cancel

Found = Iterable[tuple[str, list[Detection]]]  # each recording's name and detections


@contextmanager
def table_output(path: Path | None, columns: Sequence[str]) -> Iterator[TextIO]:
    """A table with its header, on standard output or in a file. After a failure, the file is as it was."""
    with ExitStack() as stack:
        table = sys.stdout
        if path:
            table = stack.enter_context(stack.enter_context(replacing(path)).open("w", encoding="utf-8", newline=""))
        write_rows(table, [columns])
        yield table


def runner_for(detector: Detector, workers: int | None, ray_address: str | None) -> Runner:
    """A detector on a GPU stays in this process."""
    if workers is not None and workers < 1:
        raise InputError(f"workers: must be at least 1, not {workers}")
    return runner(workers, ray_address) if detector.device.type == "cpu" else runner(1, None)


def _detect(detector: Detector, rules: dict[str, Rule], keep_scores: bool, file: Path) -> Arrays:
    scores, columns = detector.scores(file, smoothed=True), {label: index for index, label in enumerate(rules)}
    found = detections(scores.values, rules, scores.frame_seconds, scores.duration)
    arrays = {"events": np.array([(d.onset, d.offset, columns[d.label], d.confidence) for d in found])}
    return arrays | ({"scores": scores.values, "duration": np.array(scores.duration)} if keep_scores else {})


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


def _check_folders(folders: Iterable[Path], detector: Detector) -> None:
    for folder in folders:
        if folder.is_file():
            raise InputError(f"{folder}: this is a file; give the name of a folder")
        if any(folder.resolve().is_relative_to(file.resolve()) for file in detector.files):
            raise InputError(f"{folder}: is part of the detector; give another folder")


@contextmanager
def _progress_folder(beside: Path | None) -> Iterator[Path]:
    """Where finished files are kept until the outputs are written. A run that is stopped leaves it for the next."""
    if beside is None:
        with tempfile.TemporaryDirectory() as scratch:
            yield Path(scratch)
        return
    folder = beside / ".progress" if beside.is_dir() else beside.with_name(f".{beside.name}.progress")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield folder
    except NothingRead:
        shutil.rmtree(folder)
        raise
    shutil.rmtree(folder)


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
    form, (out, scores, clips) = LabelFormat(form), (Path(path) if path else None for path in (out, scores, clips))
    if form is not LabelFormat.TSV and out is None:
        raise InputError(f"--format {form} writes one file for each recording; name a folder with -o")
    table, track_folder = (out, None) if form is LabelFormat.TSV else (None, out)
    folders = [folder for folder in (track_folder, scores, clips) if folder]
    files, detector = named_files(audio, folders), Detector.load(model)
    rules, run = with_thresholds(detector.rules, threshold), runner_for(detector, workers, ray_address)

    tracks = sidecar_paths(files, track_folder, outputs.TRACK_SUFFIXES[form]) if track_folder else {}
    score_tables = sidecar_paths(files, scores, ".tsv") if scores else {}
    _check_folders(folders, detector)
    if table:
        check_replaceable(table, overwrite=overwrite, inputs=[*detector.files, *files.values()])
    for path in [*tracks.values(), *score_tables.values(), *(visible_files(clips) if clips else [])]:
        check_replaceable(path, overwrite=overwrite)
        if path.exists() and not overwrite:  # an empty track is a label too: it says that nothing sounds
            raise InputError(f"{path}: exists; give another folder, or --overwrite to replace it")

    failures: list[InputError] = []
    results: dict[str, Path] = {}
    kept: dict[str, list[Detection]] = {}  # where more than the table is made of them
    with _progress_folder(out or scores or clips) as folder:
        store = Results(folder, [detector.digest(), [rule.threshold for rule in rules.values()], bool(scores)])

        def each_file() -> Found:
            for name, result in store.of(
                files, partial(_detect, detector, rules, bool(scores)), run, "Detecting", failures
            ):
                results[name] = result
                yield name, _stored_detections(result, detector.classes)

        found = _most_confident(each_file(), top) if top else each_file()
        if tracks or scores or clips:  # no output appears before every file is done, or it would bar the resuming run
            found = (kept := dict(found)).items()
        if scores:
            for name, result in progress(results.items(), "Writing scores"):
                with np.load(result) as arrays:
                    stored = detector.frame_scores(arrays["scores"], float(arrays["duration"]))
                extracts.write_score_table(score_tables[name], stored)
        if clips:
            taken: set[str] = set()
            for name, in_file in progress(kept.items(), "Writing clips"):
                extracts.write_clips(clips, name, files[name], in_file, taken)
        if tracks:
            for name, in_file in found:
                with replacing(tracks[name]) as draft, draft.open("w", encoding="utf-8", newline="") as track:
                    outputs.write_track(track, form, in_file, detector.config.sample_rate / 2)
        else:
            with table_output(table, outputs.TABLE_COLUMNS) as file:
                for name, in_file in found:
                    outputs.write_table_rows(file, name, in_file)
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
