"""The files that make a folder a corpus, beyond audio and events.tsv."""

import tarfile
from pathlib import Path
from typing import Any

from corpus.audio import AudioFile, Member, is_audio
from corpus.errors import InputError
from corpus.files import read_versioned, visible_files

FORMAT_VERSION = 1
KIND = "corpus"
CARD = "card.json"
RECIPES = "recipes.jsonl"
UNFINISHED = ".unfinished"  # a folder that exists only while a corpus is being written
STEM_COLUMNS = ("filename", "stem", "start", "onset", "offset", "event_label", "origin")


def is_corpus(folder: Path) -> bool:
    return (folder / UNFINISHED).exists() or ((folder / CARD).is_file() and (folder / RECIPES).is_file())


def read_card(folder: Path) -> dict[str, Any]:
    if (folder / UNFINISHED).exists():
        raise InputError(f"{folder}: this corpus is unfinished; run the same `diffcrnn mix` again to finish it")
    return read_versioned(folder / CARD, KIND, FORMAT_VERSION)


def corpus_audio(folder: Path) -> dict[str, AudioFile]:
    """Every item and stem of a corpus by file name, whether it is stored as files or as shards."""
    found: dict[str, AudioFile] = {
        path.name: path for part in ("audio", "stems") for path in visible_files(folder / part) if is_audio(path.name)
    }
    for shard in visible_files(folder / "shards"):
        try:
            with tarfile.open(shard, "r:") as archive:
                found |= {m.name: Member(shard, m.name, m.offset_data, m.size) for m in archive if is_audio(m.name)}
        except tarfile.TarError as error:
            raise InputError(f"{shard}: unreadable shard ({error}); make the corpus again") from None
    return found
