"""What Hugging Face `datasets` needs to load a corpus: labels of uniform types, and a README that finds them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from diffcrnn.corpus.support.files import json_line, replacing, write_text

METADATA = "metadata.jsonl"
README = "README.md"
_README = """\
---
configs:
- config_name: default
  data_files:
  - split: train
    path: {paths}
{features}---
Soundscapes with exact event labels, mixed by diffcrnn. `events.tsv` has the labels, and `card.json` the settings, the
sources and their licences.
"""
# Left to itself, `datasets` would take the types from the first few items of a shard, which may have no events.
_SHARD_FEATURES = """\
dataset_info:
  features:
  - {{name: {audio_format}, dtype: audio}}
{jams}  - name: json
    struct:
    - {{name: filename, dtype: string}}
    - {{name: caption, dtype: string}}
    - name: events
      list:
      - {{name: onset, dtype: float64}}
      - {{name: offset, dtype: float64}}
      - {{name: event_label, dtype: string}}
  - {{name: __key__, dtype: string}}
  - {{name: __url__, dtype: string}}
"""


def labels_of(entry: dict[str, Any]) -> dict[str, Any]:
    """From an item's line in recipes.jsonl."""
    events = [{"onset": onset, "offset": offset, "event_label": label} for onset, offset, label in entry["events"]]
    return {"filename": entry["filename"], "caption": entry["caption"], "events": events}


@contextmanager
def described(folder: Path, description: dict[str, Any]) -> Iterator[Callable[[dict[str, Any]], object]]:
    """Writes the README, and gives a function to call with each item's line. Shards hold their own labels."""
    settings = description["settings"]
    if settings["storage"] == "shards":
        jams = "  - {name: jams, dtype: binary}\n" if settings["jams"] else ""
        features = _SHARD_FEATURES.format(audio_format=settings["audio_format"], jams=jams)
        write_text(folder / README, _README.format(paths="shards/*.tar", features=features))
        yield lambda entry: None
        return
    write_text(folder / README, _README.format(paths=f"[audio/*, {METADATA}]", features=""))
    with replacing(folder / METADATA) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        yield lambda entry: file.write(json_line({"file_name": f"audio/{entry['filename']}", **labels_of(entry)}))
