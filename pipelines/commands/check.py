"""`diffcrnn check`: what is in a data set, and what is wrong with it."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from diffcrnn.corpus.check import inspect_audio, summarise
from diffcrnn.corpus.formats.account import describe_reading, refuse_idle_options
from diffcrnn.corpus.formats.options import read_options
from diffcrnn.corpus.formats.reader import read_dataset


def check(path: Path | str, *, settings: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Counts, errors, warnings and the reading. A folder's audio is decoded too; a lone label file's is not.

    `settings` takes the dotted keys of params.yaml that say how data is read.

    >>> sorted(diffcrnn.check("recordings")["classes"])
    ['high', 'low']
    >>> list(diffcrnn.check("recordings", settings={"data.unknown_labels": ["high"]})["classes"])
    ['low']
    """
    options = read_options(settings)
    dataset = read_dataset(Path(path), audio_required=False, options=options)
    if not any(problem.fatal for problem in dataset.problems):
        refuse_idle_options(options, [dataset.reading])
    return summarise(inspect_audio(dataset))


def describe(summary: dict[str, Any]) -> Iterator[str]:
    captions = f", {summary['captions']} captions" if summary["captions"] else ""
    yield f"{summary['recordings']} recordings, {summary['events']} events, {len(summary['classes'])} classes{captions}"
    if summary["seconds"]:
        yield f"{summary['seconds']:.1f} s of audio, of which {summary['reviewed_seconds']:.1f} s reviewed"
    yield from describe_reading(summary["reading"])
    columns = {"events": summary["classes"], "recordings": summary["class_recordings"]}
    columns["seconds"] = {label: f"{seconds:.1f}" for label, seconds in summary["class_seconds"].items()}
    columns |= {title: summary[title] for title in ("unconfirmed", "rejected") if summary[title]}
    labels = list(summary["classes"] | summary["rejected"])
    width = max(map(len, ["class", *labels]))
    if labels:
        yield f"\n{'class':<{width}}" + "".join(f"  {title:>11}" for title in columns)
    for label in labels:
        yield f"{label:<{width}}" + "".join(f"  {values.get(label, 0):>11}" for values in columns.values())
