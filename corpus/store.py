"""Recordings saved by the pipeline: audio/ as it came, a manifest that loses nothing, and events.tsv for others."""

import os
import shutil
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

from diffcrnn.corpus.dataset import EVENT_COLUMNS, Box, Event, Recording, event_rows
from diffcrnn.corpus.support.files import json_line, read_json_lines, table_writer, write_text

MANIFEST = "recordings.jsonl"


def describe(recording: Recording) -> dict[str, Any]:
    """What the manifest holds of a recording: nothing that depends on where it is stored."""
    return {f.name: getattr(recording, f.name) for f in fields(recording) if f.name not in ("audio", "rows")}


def save(recordings: Iterable[Recording], folder: Path, *, link: bool = False) -> None:
    """Copy recordings into a folder. Only the pipeline's own files may be linked instead, never the user's."""
    recordings = sorted(recordings, key=lambda recording: recording.name)
    for recording in recordings:
        source, target = recording.file, folder / "audio" / recording.name
        target.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(source, Path):
            target.write_bytes(source.read_bytes())
        elif link and source.stat().st_dev == target.parent.stat().st_dev:
            os.link(source, target)
        else:
            shutil.copyfile(source, target)
    with table_writer(folder / "events.tsv", EVENT_COLUMNS) as add:
        add(row for r in recordings if r.kind == "strong" for row in event_rows(r.name, r.events))
    write_text(folder / MANIFEST, "".join(json_line(describe(recording)) for recording in recordings))


def load(folder: Path) -> list[Recording]:
    recordings = []
    for entry in read_json_lines(folder / MANIFEST):
        for key in ("events", "reviewed", "rejected", "distractors", "unconfirmed"):
            if entry.get(key) is not None:
                entry[key] = tuple(Event(*event) for event in entry[key])
        entry["boxes"] = tuple(Box(*box) for box in entry.get("boxes", ()))
        entry["tags"], entry["captions"] = tuple(entry["tags"]), tuple(entry["captions"])
        recordings.append(Recording(audio=folder / "audio" / entry["name"], **entry))
    return recordings
