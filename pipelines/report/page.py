"""Gathering what the page shows. Every list has a limit, so the page stays small for any corpus."""

import csv
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, StrictUndefined

from diffcrnn.augment.bank.store import Bank
from diffcrnn.corpus import audio, card, store
from diffcrnn.corpus.dataset import Event, Recording
from diffcrnn.corpus.formats.reader import read_dataset
from diffcrnn.corpus.splits import SIDES
from diffcrnn.corpus.support.files import read_json
from diffcrnn.corpus.units import Samples, to_samples
from diffcrnn.pipelines.project import graph
from diffcrnn.pipelines.report import advice, media
from diffcrnn.pipelines.report.errors import EXCERPT_SECONDS, Excerpt, analyse
from diffcrnn.pipelines.tables import number

CLASSES_SHOWN = 20  # the weakest, where there are more
CLIPS_A_CLASS = 2
CLIP_SECONDS = 2.5
WORST_SHOWN = 8
EVENTS_A_LANE = 100
ADVICE_SHOWN = 3
SCENES_SHOWN = 3  # of the real recordings, and as many of the corpus
SCENE_SECONDS = 5


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, skipinitialspace=True))


def _line(name: str, rows: list[dict[str, str]], x: str, y: str) -> media.Line:
    return name, [float(row[x]) for row in rows if row[y]], [float(row[y]) for row in rows if row[y]]


def _clip(samples: Samples, rate: int, title: str) -> dict[str, str]:
    length = to_samples(CLIP_SECONDS, rate)
    spectrogram = media.spectrogram(np.pad(samples[:length], (0, max(0, length - len(samples)))), rate)
    return {"title": title, "spectrogram": spectrogram, "sound": media.sound(samples[:length], rate)}


def _clips(labels: list[str]) -> Iterator[dict[str, Any]]:
    bank, generated = Bank.open(graph.BANK), read_dataset(graph.GENERATED).recordings
    for label in labels:
        sources = [source for source in bank.with_role("event") if source.label == label]
        real = sources[:: max(1, len(sources) // CLIPS_A_CLASS)][:CLIPS_A_CLASS]
        of_class = [recording for recording in generated if recording.tags == (label,)]
        # One made from noise alone and one variation, where there are both.
        made = list({bool(r.meta.get("varies")): r for r in reversed(of_class)}.values())
        titles = ["Variation of a real clip" if r.meta.get("varies") else "Generated" for r in made]
        sounds = [next(audio.excerpts(r.file, bank.rate, [(0, CLIP_SECONDS)])) for r in made]
        clips = [_clip(bank.read(source), bank.rate, "Real") for source in real]
        yield {"label": label, "clips": clips + [_clip(s, bank.rate, t) for s, t in zip(sounds, titles, strict=True)]}


def _excerpt(excerpt: Excerpt) -> dict[str, Any]:
    start, rate = excerpt.start, media.PLAYBACK_RATE
    length = max(0.05, min(EXCERPT_SECONDS, excerpt.recording.duration - start))
    (samples,) = audio.excerpts(excerpt.recording.file, rate, [(start, start + length)])
    samples = np.pad(samples, (0, max(0, to_samples(length, rate) - len(samples))))
    lanes: dict[str, list[tuple[str, float, float]]] = defaultdict(list)
    sides: dict[str, Any] = {"reference": excerpt.recording.events, "detected": excerpt.found}
    for side, events in sides.items():
        for onset, offset, label in events:
            left, right = max(0, (onset - start) / length), min(1, (offset - start) / length)
            if right > left and len(lanes[label]) < EVENTS_A_LANE:
                lanes[label].append((side, round(100 * left, 2), round(100 * (right - left), 2)))
    return {
        "title": f"{excerpt.recording.name}, {start} to {start + length:.0f} s",
        "errors": excerpt.errors,
        "spectrogram": media.spectrogram(samples, rate),
        "sound": media.sound(samples, rate),
        "lanes": sorted(lanes.items())[:CLASSES_SHOWN],
    }


def _scenes(recordings: list[Recording], kind: str, rate: int) -> Iterator[dict[str, str]]:
    """The first seconds with an event, of recordings that are spread over a set."""
    busy = [recording for recording in recordings if recording.events]
    for recording in busy[:: max(1, len(busy) // SCENES_SHOWN)][:SCENES_SHOWN]:
        start = max(0, math.floor(min(min(recording.events).onset - 1, recording.duration - SCENE_SECONDS)))
        (samples,) = audio.excerpts(recording.file, rate, [(start, start + SCENE_SECONDS)])
        shown = [event for event in recording.events if event.onset < start + SCENE_SECONDS][:EVENTS_A_LANE]
        yield {
            "title": f"{kind}: {recording.name}, from {start} s ({', '.join(sorted({e.label for e in shown}))})",
            "spectrogram": media.spectrogram_with_axes(
                samples, rate, [(e.onset - start, e.offset - start) for e in shown]
            ),
            "sound": media.sound(samples, rate),
        }


def _real_beside_corpus(real: list[Recording], rate: int) -> list[dict[str, str]]:
    """In turns, so that each column of the page is of one kind."""
    items = read_dataset(graph.CORPUS).recordings if card.is_corpus(graph.CORPUS) else []
    pairs = zip_longest(_scenes(real, "Recorded", rate), _scenes(items, "Corpus", rate))
    return [scene for pair in pairs for scene in pair if scene]


def _interval(bounds: dict[str, float | None], form: str = ".3f") -> str:
    """Where every resampling gives the same value, as for a class that is never found, it tells nothing."""
    low, high = (number(bounds[end], form) for end in ("low", "high"))
    return "" if low == high else f"{low} to {high}"


def render() -> str:
    """The page of the project in the current folder."""
    metrics = read_json(graph.TEST_METRICS)
    by_class = metrics["segment"]["classes"]
    labels = sorted(sorted(by_class, key=lambda label: by_class[label]["f1"] or 0)[:CLASSES_SHOWN])
    found: dict[str, list[Event]] = {
        r.name: list(r.events) for r in read_dataset(graph.EVALUATION / "events.tsv", audio_required=False).recordings
    }
    confusion, worst = analyse([(r, found.get(r.name, [])) for r in store.load(graph.EVAL / "test")], WORST_SHOWN)
    points, losses = _rows(graph.CURVE_PLOT), _rows(graph.LOSS_PLOT)
    curves = [_line(label, [p for p in points if p["class"] == label], "recall", "precision") for label in labels]
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"number": number, "interval": _interval}
    sides = {side: store.load(graph.SPLITS / side) for side in SIDES}
    counts = {side: Counter(label for r in part for label in set(r.labels)) for side, part in sides.items()}
    validation = _line("", losses, "step", "validation_loss")
    return environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8")).render(
        metrics=metrics,
        labels=labels,
        confusion=confusion,
        curves=media.chart(curves, "Recall", "Precision", unit_square=True),
        loss=media.chart([_line("", losses, "step", "loss")], "Step", "Training loss"),
        corpus=card.read_card(graph.CORPUS) if card.is_corpus(graph.CORPUS) else None,
        validation=media.chart([validation], "Step", "Validation loss") if len(validation[1]) > 1 else None,
        recordings=counts,
        every_class=sorted({*by_class, *counts["train"]}),
        scenes=_real_beside_corpus(sides["train"], Bank.open(graph.BANK).rate),
        worth=list(advice.worth(read_json(graph.TRAINING_METRICS)["validation_loss"])),
        advice=list(advice.what_would_help(metrics, counts["train"], validation[2]))[:ADVICE_SHOWN],
        generator=read_json(graph.GENERATOR_METRICS),
        clips=list(_clips(labels)),
        worst=[_excerpt(excerpt) for excerpt in worst],
    )
