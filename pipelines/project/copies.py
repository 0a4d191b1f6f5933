"""A versioned copy of each of the user's data sets as it was read, before any renaming or choice of classes.

Where a set is not on this machine its copy stands in, so a clone that has only `dvc pull` can change `data.*`.
A copy is filed under the set's hash in inputs.lock, so it never stands in for another version of the set.
"""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from diffcrnn.corpus import store
from diffcrnn.corpus.audio import AudioFile
from diffcrnn.corpus.dataset import Recording
from diffcrnn.corpus.download import PUBLIC
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import digest
from diffcrnn.corpus.support.inputs_lock import INPUTS_LOCK, locked
from diffcrnn.pipelines.params.data import DataSettings
from diffcrnn.pipelines.project import graph, locations

VERSIONED = graph.SOURCE / "sets"
SET_ASIDE = graph.CACHE / "sets"  # DVC deletes VERSIONED before the stage that needs it runs
SHORT = 12  # characters of a hash in a folder's name


def _link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


def link_folder(source: Path, target: Path) -> None:
    """The target appears only once it is whole."""
    draft = target.with_name(f".{target.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    shutil.copytree(source, draft, copy_function=_link_or_copy)
    draft.rename(target)


def set_aside(name: str) -> Path:
    """The copy of a set that is not on this machine, in a place where it outlasts the `snapshot` stage."""
    if name not in locked("data"):
        hint = f", or run `dvc repro` where it is and commit {INPUTS_LOCK}" if Path("dvc.lock").is_file() else ""
        raise InputError(f"{name}: no such file or folder; correct the path{hint}")
    versioned, aside = (home / locked("data")[name][:SHORT] for home in (VERSIONED, SET_ASIDE))
    if not aside.is_dir():
        if not versioned.is_dir():
            raise InputError(f"{name}: no such file or folder; restore it, or `dvc pull` its versioned copy")
        link_folder(versioned, aside)
    return aside


@dataclass
class Copies:
    """Reads sets, and remembers what each held."""

    data: DataSettings
    _stored: dict[AudioFile, AudioFile] = field(default_factory=dict)  # each original's copy
    _as_read: dict[tuple[str, str], list[Recording]] = field(default_factory=dict)

    def read(self, name: str, how: str, reader: Callable[[Path], list[Recording]]) -> list[Recording]:
        """`how` says everything but the place that decides what `reader` finds."""
        if name in PUBLIC:  # anyone can download it
            return reader(locations.locate(name))
        reading = digest(how.encode())[:SHORT]
        if locations.is_here(name):
            recordings = reader(locations.locate(name))
        elif (copy := set_aside(name) / reading).is_dir():
            recordings = store.load(copy)
        else:
            raise InputError(f"{name}: its versioned copy was read in another way; this change needs the original")
        self._as_read[name, reading] = recordings
        return recordings

    def save(self) -> None:
        VERSIONED.mkdir(parents=True, exist_ok=True)
        hashes = locations.hashes(self.data)
        for (name, reading), recordings in self._as_read.items():
            folder = VERSIONED / hashes[name][:SHORT] / reading
            store.save(recordings, folder)
            self._stored |= {recording.file: folder / "audio" / recording.name for recording in recordings}

    def save_part(self, recordings: list[Recording], folder: Path) -> None:
        """After `save`: store recordings as links to the copies, so that the disk holds their audio once."""
        all_copied = all(recording.file in self._stored for recording in recordings)
        store.save([replace(r, audio=self._stored.get(r.file, r.file)) for r in recordings], folder, link=all_copied)
