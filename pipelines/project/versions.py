"""A corpus, or a project at one revision, reduced to the figures that `diffcrnn compare` sets side by side."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from diffcrnn.corpus import card
from diffcrnn.corpus.formats.reader import read_dataset
from diffcrnn.corpus.support.errors import InputError, refuse
from diffcrnn.corpus.support.files import digest_json, read_json_lines
from diffcrnn.detect.metrics.registry import METRICS
from diffcrnn.pipelines.gate import baselines
from diffcrnn.pipelines.params.file import PARAMS, fields, parse_yaml
from diffcrnn.pipelines.project import graph

WORKSPACE = "workspace"
CORPUS_TABLES = (card.CARD, card.RECIPES, "events.tsv")


class Source(NamedTuple):
    use: str  # its side of the split, or its roles in a corpus
    content: str = ""  # digests, where they are known


@dataclass(frozen=True)
class Version:
    name: str
    is_project: bool = False
    settings: dict[str, Any] = field(default_factory=dict)  # by dotted key
    sources: dict[str, Source] = field(default_factory=dict)
    corpus: dict[str, Any] = field(default_factory=dict)  # its totals; empty where there is none
    classes: dict[str, dict[str, Any]] = field(default_factory=dict)
    metrics: dict[str, float | None] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def _dotted(values: dict[str, Any], sections: set[str], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, dict) and f"{prefix}{key}" in sections:
            yield from _dotted(value, sections, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _settings(values: dict[str, Any]) -> dict[str, Any]:
    """As they were written: an old revision need not pass today's schema."""
    return dict(_dotted(values, {key.rpartition(".")[0] for key, _ in fields()}))


def _class_figures(durations: list[float], levels: list[float]) -> dict[str, Any]:
    return {
        "events": len(durations),
        "seconds": round(sum(durations), 1),
        "median_seconds": round(median(durations), 2),
        "median_snr_db": round(median(levels), 1) if levels else None,
    }


def _read_corpus(folder: Path) -> Version:
    """From its tables alone."""
    described, labels = card.read_card(folder), read_dataset(folder / "events.tsv", audio_required=False)
    refuse(labels.problems)
    durations, levels, uses = defaultdict(list), defaultdict(list), defaultdict(list)
    for event in (event for item in labels.recordings for event in item.events):
        durations[event.label].append(event.offset - event.onset)
    samples, audio_digest = 0, ""
    for entry in read_json_lines(folder / card.RECIPES):
        samples += entry["recipe"]["length"]
        audio_digest = digest_json([audio_digest, entry["checksums"][f"audio/{entry['filename']}"]])
        for placement in entry["recipe"]["events"] if entry["recipe"]["background"] else ():
            levels[placement["label"]].append(placement["snr_db"])
    for source in described["sources"]:
        uses[source["recording"]].append(f"{source['origin']} {source['role']}")
    totals = {
        "items": described["items"],
        "seconds": round(samples / described["sample_rate"], 1),
        "events": sum(map(len, durations.values())),
        "generated events": described["origins"].get("generated", 0),
        "licences": described["licences"],
        "audio": audio_digest[:8],
    }
    settings = {"seed": described["seed"], "sample_rate": described["sample_rate"], "mix": described["settings"]}
    return Version(
        str(folder),
        settings=_settings(settings),
        sources={name: Source(", ".join(sorted(roles))) for name, roles in uses.items()},
        corpus=totals,
        classes={label: _class_figures(durations[label], levels[label]) for label in sorted(durations)},
    )


def _read_project(name: str, read: Callable[[Path], bytes | None], corpus: Version) -> Version:
    def parsed(path: Path) -> dict[str, Any]:
        text = (read(path) or b"{}").decode("utf-8-sig", "replace")
        try:
            content = parse_yaml(text, f"{path} at {name}") if path == PARAMS else json.loads(text)
        except ValueError as error:
            raise InputError(f"{path} at {name}: not valid JSON ({error})") from None
        if not isinstance(content, dict):
            raise InputError(f"{path} at {name}: expected keys and values")
        return content

    if read(PARAMS) is None:
        raise InputError(f"{name}: has no {PARAMS}; run this in a project, or give two corpus folders")
    assignments, metrics = parsed(graph.ASSIGNMENTS), parsed(graph.TEST_METRICS)
    contents, absent = assignments.get("contents", {}), set(assignments.get("absent", ()))
    sides = {source: side for source, side in assignments.get("sources", {}).items() if source not in absent}
    return replace(
        corpus,
        name=name,
        is_project=True,
        settings=_settings(parsed(PARAMS)),
        sources={source: Source(side, contents.get(source, "")) for source, side in sides.items()},
        metrics={key: metric.value_in(metrics) for key, metric in METRICS.items()},
    )


def _corpus_at(revision: str) -> Version:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            for name in CORPUS_TABLES:
                baselines.fetch(revision, graph.CORPUS / name, Path(scratch, name))
        except InputError:
            return Version(revision, notes=[f"{revision} has no corpus in DVC's cache or remote."])
        return _read_corpus(Path(scratch))


def read_version(name: Path | str) -> Version:
    """A corpus's folder, a git revision, or the project as it is now."""
    if card.is_corpus(Path(name)):
        return _read_corpus(Path(name))
    if name == WORKSPACE:
        missing = Version(WORKSPACE, notes=[f"The workspace has no corpus in {graph.CORPUS.as_posix()}."])
        corpus = _read_corpus(graph.CORPUS) if card.is_corpus(graph.CORPUS) else missing
        return _read_project(WORKSPACE, lambda path: path.read_bytes() if path.is_file() else None, corpus)
    if (commit := baselines.resolve(str(name))) is None:
        raise InputError(f"{name}: neither a corpus nor a git revision; in CI, fetch the history")
    return _read_project(str(name), lambda path: baselines.file_at(commit, path), _corpus_at(str(name)))
