"""Label Studio's exports of audio regions or choices: JSON, JSON-MIN and CSV. Its predictions are not read."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from diffcrnn.corpus.audio import is_audio
from diffcrnn.corpus.formats.columns import setting
from diffcrnn.corpus.formats.names import base_name
from diffcrnn.corpus.formats.options import ReadOptions
from diffcrnn.corpus.formats.rows import LabelFile, NotLabels, Row, checked_event, unnamed_events
from diffcrnn.corpus.formats.tables import Table, clean
from diffcrnn.corpus.support.errors import InputError, Problem
from diffcrnn.corpus.support.files import read_json

HEADERS = frozenset({"annotationid", "id"})
BOOKKEEPING = {"id", "annotation_id", "annotator", "created_at", "updated_at", "lead_time"}
EXPORT = re.compile(rb'"(annotations|annotation_id)"')
UPLOADED = re.compile(r"upload/\d+/[0-9a-f]{8}-(.+)")  # the server puts a hash before the name
SNIFFED_BYTES = 1 << 16


@dataclass(frozen=True)
class _Annotation:
    """One person's work on one recording."""

    where: str
    fields: Mapping[str, Any]  # the task's data, and the results of each control by its name


def _path(url: Any) -> str:
    text = url if isinstance(url, str) else ""
    return clean(unquote(text.partition("?d=")[2] or re.sub(r"^\w+://[^/]*/|\?.*", "", text))).strip()


def _has(value: Any, key: str) -> bool:
    return isinstance(value, list) and any(isinstance(result, dict) and key in result for result in value)


def _control(source: str, annotations: list[_Annotation], options: ReadOptions) -> str | None:
    """The name of the control that holds the labels: one of regions, or else one of choices."""
    wanted = options.columns.get("label") or options.columns.get("tags")
    if any(wanted in annotation.fields for annotation in annotations):
        return wanted
    for key in ("labels", "choices"):
        names = sorted({name for a in annotations for name, value in a.fields.items() if _has(value, key)})
        if len(names) > 1:
            what = f"the labels could be in {names[0]!r} or {names[1]!r}"
            raise InputError(f"{source}: {what}; say which with {setting('columns.label', names[0])}")
        if names:
            return names[0]
    return "label" if any("label" in annotation.fields for annotation in annotations) else None


def _rows(annotation: _Annotation, control: str, audio: str, timed: bool) -> Iterator[Row]:
    file = _path(annotation.fields.get(audio))
    if not file:
        raise ValueError(f"{audio!r} names no audio file")
    uploaded = UPLOADED.search(file)

    def row(**said: Any) -> Row:
        alias = uploaded[1] if uploaded else base_name(file)
        return Row(annotation.where, file, alias=alias, annotation=annotation.where, **said)

    results = annotation.fields.get(control) or []
    if not timed:
        choices = [results] if isinstance(results, str) else [name for result in results for name in result["choices"]]
        if choices:
            yield row(tags=tuple(clean(str(name)).strip() for name in choices))
        return
    yield row()
    for region in results:
        for label in region.get("labels") or region.get("choices") or [""]:
            yield row(event=checked_event(float(region["start"]), float(region["end"]), clean(str(label)).strip()))


def _labels(path: Path, source: str, annotations: list[_Annotation], options: ReadOptions) -> LabelFile:
    names = list(dict.fromkeys(name for annotation in annotations for name in annotation.fields))
    of_audio = [name for name in names if any(is_audio(_path(a.fields.get(name))) for a in annotations)]
    if not of_audio:
        raise NotLabels(f"{source}: no annotated task names an audio file")
    audio = next(name for name in (options.columns.get("filename"), "audio", of_audio[0]) if name in of_audio)
    if not (control := _control(source, annotations, options)):
        others = ", ".join(name for name in names if name not in BOOKKEEPING and name != audio) or "none"
        raise InputError(
            f"{source}: has no labelled regions; name the field with the class in data.columns.label (it has {others})"
        )
    timed = any(_has(annotation.fields.get(control), "start") for annotation in annotations)
    labels = LabelFile(path, "Label Studio", "strong" if timed else "clip", [], per_recording=False)
    labels.columns = {"filename": audio, "label": control}
    labels.extra = [name for name in names if name not in (audio, control)]
    for annotation in annotations:
        try:
            labels.rows += _rows(annotation, control, audio, timed)
        except (KeyError, TypeError, AttributeError):
            labels.problems.append(Problem(annotation.where, f"{control!r} is not a list of regions or choices"))
        except ValueError as error:
            labels.problems.append(Problem(annotation.where, str(error)))
    labels.problems += unnamed_events(labels.rows)
    return labels


def _flat(where: str, fields: Mapping[str, Any]) -> _Annotation:
    """JSON-MIN and CSV write several choices as one object, where JSON has a list of them."""
    return _Annotation(where, {name: [value] if isinstance(value, dict) else value for name, value in fields.items()})


def _of_task(where: str, task: Mapping[str, Any]) -> Iterator[_Annotation]:
    if "annotations" not in task:
        if task.get("annotation_id"):
            yield _flat(where, task)
        return
    for number, annotation in enumerate(task["annotations"], 1):
        if not annotation.get("was_cancelled"):
            results: dict[str, list[Any]] = {}
            for result in annotation["result"]:
                if "value" in result:  # a relation between regions has none
                    results.setdefault(clean(str(result["from_name"])), []).append(result["value"])
            yield _Annotation(f"{where}, annotation {number}", {**task["data"], **results})


def read_document(path: Path, options: ReadOptions) -> LabelFile:
    with path.open("rb") as file:
        if not EXPORT.search(file.read(SNIFFED_BYTES)):
            raise NotLabels(f"{path}: not an export of Label Studio, the one JSON format that is read")
    tasks = read_json(path)
    try:
        numbered = enumerate(tasks if isinstance(tasks, list) else [tasks], 1)
        annotations = [found for number, task in numbered for found in _of_task(f"{path}, task {number}", task)]
    except (KeyError, TypeError, AttributeError) as error:
        raise NotLabels(f"{path}: not an export of Label Studio ({error!r})") from None
    return _labels(path, str(path), annotations, options)


def _parsed(cell: str) -> Any:
    try:
        return json.loads(cell) if cell.startswith(("[", "{")) else cell
    except ValueError:
        return cell


def read(table: Table, options: ReadOptions) -> LabelFile | None:
    exported = set(table.names) >= HEADERS and not {"onset", "start", "starttime"} & set(table.names)
    if not exported and not any(cell.startswith('[{"') for _, cells in table.lines[:20] for cell in cells):
        return None
    annotations = []
    for number, cells in table.lines:
        by_name = dict(zip(table.names, cells, strict=False))
        if by_name.get("annotationid") or not exported:  # a task that nobody has opened has none
            fields = dict(zip(table.header, map(_parsed, cells), strict=False))
            annotations.append(_flat(f"{table.source}, row {number}", fields))
    if not exported and not any(_has(value, "start") for a in annotations for value in a.fields.values()):
        return None
    labels = _labels(table.path, table.source, annotations, options)
    labels.sheet = table.sheet
    return labels
