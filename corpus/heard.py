"""The record of the audio behind a model, which keeps the model from being scored on what it has learnt from.

A record holds a digest of each file's bytes. It gives away neither names nor audio, so it can travel with the model.
"""

from collections.abc import Iterable
from pathlib import Path

from diffcrnn.corpus.audio import digest_audio
from diffcrnn.corpus.dataset import Recording
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import read_versioned, write_json

RECORD = "heard.json"
KIND = "record of heard audio"
FORMAT_VERSION = 1
DIGEST_CHARACTERS = 16  # 64 bits: between two sets of a million files, a chance match is one in 18 million


def content_of(recording: Recording) -> str:
    """What a recording is known by, whatever it is called."""
    return digest_audio(recording.file)[:DIGEST_CHARACTERS]


def _read(folder: Path) -> set[str] | None:
    if not (folder / RECORD).is_file():
        return None
    digests = read_versioned(folder / RECORD, KIND, FORMAT_VERSION).get("digests")
    if not isinstance(digests, list) or not all(isinstance(digest, str) for digest in digests):
        raise InputError(f"{folder / RECORD}: has no list of digests; copy the model again")
    return set(digests)


def record(folder: Path, recordings: Iterable[Recording] = (), *, inherit: Iterable[Path] = ()) -> None:
    """Write into a model's folder that it has heard `recordings`, and all that the folders in `inherit` have heard.

    A model inherits from one that it starts from, and from a generator whose output it learns from. A folder without
    a record adds nothing.
    """
    digests = {content_of(recording) for recording in recordings}
    for ancestor in inherit:
        digests |= _read(ancestor) or set()
    write_json(folder / RECORD, {"kind": KIND, "format_version": FORMAT_VERSION, "digests": sorted(digests)})


def overlap(folder: Path, recordings: Iterable[Recording]) -> list[str] | None:
    """The names of the recordings that the model has heard, under whatever name. None if it has no record."""
    if (digests := _read(folder)) is None:
        return None
    return [recording.name for recording in recordings if content_of(recording) in digests]
