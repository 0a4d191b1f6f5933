"""`diffcrnn check`: what is in a data set, and what is wrong with it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from diffcrnn.corpus.check import inspect_audio, summarise
from diffcrnn.corpus.formats.reader import read_dataset


def check(path: Path | str) -> dict[str, Any]:
    """Counts, errors and warnings. A folder's audio is decoded too; a lone label file is read for its labels."""
    return summarise(inspect_audio(read_dataset(Path(path), audio_required=False)))


def describe(summary: dict[str, Any]) -> Iterator[str]:
    captions = f", {summary['captions']} captions" if summary["captions"] else ""
    yield f"{summary['recordings']} recordings, {summary['events']} events, {len(summary['classes'])} classes{captions}"
    width = max(map(len, ["class", *summary["classes"]]))
    if summary["classes"]:
        yield f"\n{'class':<{width}}  {'events':>8}  {'seconds':>10}"
    for label, count in summary["classes"].items():
        yield f"{label:<{width}}  {count:>8}  {summary['class_seconds'][label]:>10.1f}"
