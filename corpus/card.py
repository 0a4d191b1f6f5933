"""The files that make a folder a corpus, beyond audio and events.tsv."""

import tarfile
from pathlib import Path
from typing import Any, NamedTuple

from diffcrnn.corpus.audio import AudioFile, Member
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import read_json_lines, read_versioned, visible_files
from diffcrnn.corpus.units import Seconds

FORMAT_VERSION = 3
KIND = "corpus"
CARD = "card.json"
RECIPES = "recipes.jsonl"
FOLDERS = ("audio", "stems", "jams", "shards")
UNFINISHED = ".unfinished"  # a folder that exists only while a corpus is being written
STEM_COLUMNS = ("filename", "stem", "start", "onset", "offset", "event_label", "origin")


def is_corpus(folder: Path) -> bool:
    return (folder / UNFINISHED).exists() or ((folder / CARD).is_file() and (folder / RECIPES).is_file())


def read_card(folder: Path) -> dict[str, Any]:
    if (folder / UNFINISHED).exists():
        raise InputError(f"{folder}: this corpus is unfinished; run the same `diffcrnn mix` again to finish it")
    return read_versioned(folder / CARD, KIND, FORMAT_VERSION)


def corpus_files(folder: Path) -> dict[str, AudioFile]:
    """Every item, stem and JAMS file of a corpus by file name, whether it is stored as files or as shards."""
    paths = [path for part in FOLDERS for path in visible_files(folder / part)]
    found: dict[str, AudioFile] = {path.name: path for path in paths if path.suffix != ".tar"}
    for shard in (path for path in paths if path.suffix == ".tar"):
        try:
            with tarfile.open(shard, "r:") as archive:
                members = {Path(member.name).name: member for member in archive if not member.name.endswith(".json")}
            found |= {name: Member(shard, name, member.offset_data, member.size) for name, member in members.items()}
        except tarfile.TarError as error:
            raise InputError(f"{shard}: unreadable shard ({error}); make the corpus again") from None
    return found


class StemRow(NamedTuple):
    name: str
    start: Seconds  # of the stem's file, in its item
    onset: Seconds
    offset: Seconds
    label: str  # empty for the background
    origin: str


def items_with_generated_audio(folder: Path) -> set[str]:
    entries = read_json_lines(folder / RECIPES) if is_corpus(folder) else ()
    return {entry["filename"] for entry in entries if any(s["origin"] == "generated" for s in entry["sources"])}


def read_stems(folder: Path) -> list[StemRow]:
    """The stems of a corpus. A plain folder of audio and events.tsv has none."""
    if not is_corpus(folder):
        return []
    rate = read_card(folder)["sample_rate"]
    return [
        StemRow(name, start / rate, onset, offset, label, origin)
        for entry in read_json_lines(folder / RECIPES)
        for name, start, onset, offset, label, origin in entry["stems"]
    ]
