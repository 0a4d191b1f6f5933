"""One item of a corpus as it is stored: its files, and its line in recipes.jsonl."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from diffcrnn.augment import captions
from diffcrnn.augment.bank.store import Source
from diffcrnn.augment.mixer.recipe import Recipe
from diffcrnn.augment.mixer.render import Renderer, Stem
from diffcrnn.augment.mixer.settings import MixSettings
from diffcrnn.corpus import audio
from diffcrnn.corpus.dataset import Event
from diffcrnn.corpus.support.files import digest


@dataclass(frozen=True)
class Item:
    key: str
    entry: dict[str, Any]
    files: dict[str, bytes]  # by path below the corpus


def _trace(source: Source) -> dict[str, Any]:
    trace = {"origin": source.origin, "recording": source.recording, "recording_onset": round(source.onset, 6)}
    if source.origin == "generated":
        trace |= {"prompt": source.captions[0] if source.captions else "", "seed": source.seed}
    return trace


def _jams(events: list[Event], duration: float, caption: str) -> bytes:
    data = [{"time": e.onset, "duration": e.offset - e.onset, "value": e.label, "confidence": 1.0} for e in events]
    annotation = {
        "namespace": "tag_open",
        "time": 0,
        "duration": duration,
        "data": data,
        "annotation_metadata": {"annotation_tools": "diffcrnn", "data_source": "mixed"},
        "sandbox": {"caption": caption},
    }
    document = {"file_metadata": {"duration": duration, "jams_version": "0.3.4"}, "annotations": [annotation]}
    return json.dumps(document | {"sandbox": {}}, ensure_ascii=False).encode()


def _caption(recipe: Recipe, stems: list[Stem], events: list[Event]) -> str:
    if recipe.kind == "scene":
        return captions.scene_caption(events)
    return captions.join(*((*s.source.captions, captions.class_caption(s.source.label))[0] for s in stems))


def make_item(recipe: Recipe, renderer: Renderer, settings: MixSettings) -> Item:
    rate, suffix, key = renderer.rate, settings.audio_format, f"{recipe.index:06d}"
    sound = renderer.render(recipe, keep_background=settings.stems != "none")
    events = [Event(s.start / rate, (s.start + len(s.samples)) / rate, s.source.label) for s in sound.events]
    caption = _caption(recipe, sound.events, events)
    files = {f"audio/{key}.{suffix}": audio.encode(sound.mix, rate, suffix, sound.peak)}
    stems = []
    if settings.stems != "none":
        for number, stem in enumerate(sound.events + ([sound.background] if sound.background else [])):
            name, start, samples = f"{key}.stem{number}.{suffix}", stem.start, stem.samples
            onset, offset = start / rate, (start + len(samples)) / rate
            if settings.stems == "full":
                start, samples = 0, np.pad(samples, (start, recipe.length - start - len(samples)))
            files[f"stems/{name}"] = audio.encode(samples, rate, suffix)
            stems.append([name, start, round(onset, 6), round(offset, 6), stem.source.label, stem.source.origin])
    if settings.jams:
        files[f"jams/{key}.jams"] = _jams(events, recipe.length / rate, caption)
    entry = {
        "filename": f"{key}.{suffix}",
        "caption": caption,
        "events": [[round(e.onset, 6), round(e.offset, 6), e.label] for e in events],
        "sources": [_trace(stem.source) for stem in sound.events],
        "gain": sound.gain,
        "recipe": recipe.to_json(),
        "stems": stems,
        "checksums": {path: digest(data) for path, data in files.items()},
    }
    return Item(key, entry, files)
