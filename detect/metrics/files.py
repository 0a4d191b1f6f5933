"""Scoring anyone's output, from files."""

import csv
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from diffcrnn.corpus.check import warn
from diffcrnn.corpus.dataset import Event, Recording, class_counts
from diffcrnn.corpus.formats.account import refuse_idle_options
from diffcrnn.corpus.formats.names import Names
from diffcrnn.corpus.formats.options import read_options
from diffcrnn.corpus.formats.reader import read_dataset
from diffcrnn.corpus.support.errors import InputError, Problem, refuse
from diffcrnn.corpus.support.files import visible_files
from diffcrnn.corpus.support.progress import notice
from diffcrnn.detect.metrics.psds import Scores, psds
from diffcrnn.detect.metrics.summary import event_metrics


def _read(path: Path, settings: Mapping[str, Any], section: str) -> list[Recording]:
    """A model's detections are taken as written, since these are what is compared."""
    options = replace(read_options(settings, section), confirmed=True)
    dataset = read_dataset(path, audio_required=False, options=options)
    refuse(dataset.problems)
    refuse_idle_options(options, [dataset.reading], section)
    warn(dataset.problems)
    if untimed := [recording for recording in dataset.recordings if recording.kind != "strong"]:
        raise InputError(f"{path}: {untimed[0].name} has no onsets and offsets, so it cannot be scored")
    by_model = any(about["by_model"] for about in dataset.reading.label_files.values())
    if by_model and section == "data" and not read_options(settings).confirmed:
        notice(f"{path}: a model wrote this reference, so the scores measure agreement with it, not accuracy")
    return dataset.recordings


def _find(names: Names, name: str, where: Path, problems: list[Problem]) -> str | None:
    found = names.find(name)
    if len(found) == 1:
        return found[0]
    what = f"could be {found[0]} or {found[1]}" if found else "is not in the reference; list it there, even if empty"
    problems.append(Problem(str(where), f"{name} {what}"))
    return None


def _read_scores(path: Path) -> tuple[list[str], Scores]:
    """A table of onset, offset and one column for each class, as DCASE's systems write them."""
    try:
        header, *rows = filter(any, csv.reader(path.read_text("utf-8-sig").splitlines(), delimiter="\t"))
        table = np.array(rows, float).reshape(len(rows), len(header))
        if header[:2] != ["onset", "offset"] or not np.isfinite(table).all() or not len(table):
            raise ValueError("the header or a value is wrong")
        if not np.allclose(table[1:, 0], table[:-1, 1]):
            raise ValueError("a row does not begin where the last ended")
    except ValueError as error:
        raise InputError(f"{path}: expected tab-separated onset, offset and a score for each class ({error})") from None
    return header[2:], Scores(table[:, 2:], np.append(table[:, 0], table[-1, 1]))


def _psds_of_folder(folder: Path, references: list[Recording], names: Names) -> dict[str, float | None]:
    problems: list[Problem] = []
    files = [path for path in visible_files(folder) if path.suffix == ".tsv"]
    tables = {_find(names, p.relative_to(folder).with_suffix("").as_posix(), folder, problems): p for p in files}
    refuse(problems + [Problem(str(folder), f"no scores for {r.name}") for r in references if r.name not in tables])
    read = [_read_scores(tables[recording.name]) for recording in references]
    if any(classes != read[0][0] for classes, _ in read):
        raise InputError(f"{folder}: the tables do not all have the same columns")
    scores = [table.within_reviewed(r, read[0][0]) for r, (_, table) in zip(references, read, strict=True)]
    return psds([r.within_reviewed(r.events) for r in references], scores, read[0][0])


def score(
    reference: Path | str,
    estimate: Path | str,
    scores: Path | str | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Segment and event metrics of an estimate. With a folder of frame `scores`, PSDS1 and PSDS2 too.

    `settings` say how the files are read: `data.time_unit` and the like the reference, `estimate.time_unit` the other.

    >>> diffcrnn.score("reference.tsv", "reference.tsv")["segment"]["f1"]
    1.0
    """
    of_estimate = {key: value for key, value in (settings or {}).items() if key.startswith("estimate.")}
    of_reference = {key: value for key, value in (settings or {}).items() if key not in of_estimate}
    references, estimates = _read(Path(reference), of_reference, "data"), _read(Path(estimate), of_estimate, "estimate")
    if not references:
        raise InputError(f"{reference}: lists no recordings")
    names = Names(recording.name for recording in references)
    problems: list[Problem] = []
    found: dict[str | None, tuple[Event, ...]] = {}
    # A lone label track is named after its own file, which need not be its recording's name.
    lone = len(references) == len(estimates) == 1 and any(
        Path(path).name.startswith(side[0].name) for path, side in ((reference, references), (estimate, estimates))
    )
    for recording in estimates:
        name = references[0].name if lone else _find(names, recording.name, Path(estimate), problems)
        if name and name in found:
            problems.append(Problem(str(estimate), f"{recording.name} is the second name for {name} in the reference"))
        found[name] = recording.events
    spellings = {label.casefold(): label for label in class_counts(references)}
    for label in class_counts(estimates).keys() - class_counts(references).keys():
        if label.casefold() in spellings:
            problems.append(
                Problem(str(estimate), f"class {label!r} is {spellings[label.casefold()]!r} in the reference")
            )
    refuse(problems)
    if silent := [recording.name for recording in references if recording.name not in found]:
        notice(
            f"{len(silent)} recordings are not in the estimate and count as having no detections, such as {silent[0]}"
        )
    metrics = event_metrics(
        [r.within_reviewed(r.events) for r in references],
        [r.within_reviewed(found.get(r.name, [])) for r in references],
    )
    return metrics | (_psds_of_folder(Path(scores), references, names) if scores else {})
