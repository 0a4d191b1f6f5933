"""The same work on many audio files: spread over workers, and kept file by file so that it resumes after a kill."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffcrnn.corpus.support.chunks import Runner
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import digest_json, replacing
from diffcrnn.corpus.support.progress import notice, progress
from diffcrnn.detect.inputs import NothingRead

CHUNK_BYTES, CHUNK_FILES = 16_000_000, 32  # a worker is handed about a second of work at a time
ERROR = "error"  # the one array of a file that could not be read

Arrays = Mapping[str, NDArray[Any]]
Task = tuple[Path, str]  # an audio file, and the key of its result


def _chunks(tasks: Iterable[Task]) -> list[list[Task]]:
    chunks: list[list[Task]] = []
    size = 0
    for task in tasks:
        if not chunks or size >= CHUNK_BYTES or len(chunks[-1]) == CHUNK_FILES:
            chunks.append([])
            size = 0
        chunks[-1].append(task)
        size += task[0].stat().st_size if task[0].exists() else 0
    return chunks


@dataclass(frozen=True)
class _Job:
    work: Callable[[Path], Arrays]
    chunks: Sequence[Sequence[Task]]

    def __call__(self, chunk: int) -> Iterator[tuple[str, Arrays]]:
        for file, key in self.chunks[chunk]:
            try:
                yield key, self.work(file)
            except InputError as error:
                yield key, {ERROR: np.array(str(error))}


@dataclass(frozen=True)
class Results:
    """A folder with the arrays that were made of each audio file."""

    folder: Path
    identity: object  # of the model and the options: all that decides a result, besides the file

    def _key(self, file: Path) -> str:
        state = (file.stat().st_size, file.stat().st_mtime_ns) if file.exists() else None
        return digest_json([version("diffcrnn"), self.identity, file, state])

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.npz"

    def _store(self, chunk: int, items: Iterable[tuple[str, Arrays]]) -> int:
        count = 0
        for key, arrays in items:
            with replacing(self._path(key)) as draft, draft.open("wb") as file:
                np.savez(file, allow_pickle=False, **arrays)
            count += 1
        return count

    def _is_done(self, key: str) -> bool:
        """A file that could not be read is tried again: its disk may be back."""
        if self._path(key).is_file():
            with np.load(self._path(key)) as arrays:
                if ERROR not in arrays:
                    return True
            self._path(key).unlink()
        return False

    def of(
        self,
        files: Mapping[str, Path],
        work: Callable[[Path], Arrays],
        run: Runner,
        title: str,
        failures: list[InputError],
    ) -> Iterator[tuple[str, Path]]:
        """Each name with the `.npz` file of its result, in order and as soon as it is there.

        A file that cannot be read is named, and added to `failures`. It is an error if none can.
        """
        tasks = {name: (file.absolute(), self._key(file.absolute())) for name, file in files.items()}
        todo = [task for task in dict.fromkeys(tasks.values()) if not self._is_done(task[1])]
        job, any_read = _Job(work, _chunks(todo)), False
        finished = run(job, range(len(job.chunks)), self._store)
        with progress(None, title, len(tasks), len(tasks) - len(todo)) as bar:
            for name, (_, key) in tasks.items():
                while not self._path(key).is_file():
                    bar.update(next(finished))
                with np.load(self._path(key)) as arrays:
                    error = InputError(str(arrays[ERROR])) if ERROR in arrays else None
                if error:
                    notice(f"error: {error}")
                    failures.append(error)
                else:
                    any_read = True
                    yield name, self._path(key)
            bar.update(sum(finished))
        if not any_read:
            raise NothingRead
