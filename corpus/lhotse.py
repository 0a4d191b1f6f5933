"""A corpus as a Lhotse cut set. The manifest is plain JSON, so writing it needs no Lhotse."""

import gzip
from pathlib import Path
from typing import Any

from diffcrnn.corpus import card
from diffcrnn.corpus.dataset import Recording
from diffcrnn.corpus.items import read_items
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import check_replaceable, json_line, replacing
from diffcrnn.corpus.units import to_samples

CUTS = "cuts.jsonl.gz"


def _cut(item: Recording, file: Path, rate: int) -> dict[str, Any]:
    key, length = Path(item.name).stem, to_samples(item.duration, rate)
    recording = {
        "id": key,
        "sources": [{"type": "file", "channels": [0], "source": str(file.resolve())}],
        "sampling_rate": rate,
        "num_samples": length,
        "duration": item.duration,
        "channel_ids": [0],
    }
    supervisions = [
        {
            "id": f"{key}-{number}",
            "recording_id": key,
            "start": event.onset,
            "duration": round(event.offset - event.onset, 6),
            "channel": 0,
            "custom": {"audio_event": event.label},
        }
        for number, event in enumerate(item.events)
    ]
    whole = {"id": key, "start": 0, "duration": item.duration, "channel": 0, "type": "MonoCut"}
    return whole | {"recording": recording, "supervisions": supervisions, "custom": {"caption": item.captions[0]}}


def export_cuts(corpus: Path, out: Path, *, overwrite: bool = False) -> Path:
    """Write `out`/cuts.jsonl.gz. It names the corpus's own audio files; audio in shards is unpacked beside it."""
    items, rate = read_items(corpus), card.read_card(corpus)["sample_rate"]
    if out.resolve().is_relative_to(corpus.resolve()):
        raise InputError(f"{out}: lies inside the corpus; give another folder")
    unpacked = {item.name: out / "audio" / item.name for item in items if not isinstance(item.file, Path)}
    for path in (out / CUTS, *unpacked.values()):
        check_replaceable(path, overwrite=overwrite)
    with replacing(out / CUTS) as draft, gzip.open(draft, "wb") as manifest:
        for item in items:
            file = item.file if isinstance(item.file, Path) else unpacked[item.name]
            if item.name in unpacked:
                with replacing(file) as audio_draft:
                    audio_draft.write_bytes(item.file.read_bytes())
            manifest.write(json_line(_cut(item, file, rate)).encode())
    return out / CUTS
