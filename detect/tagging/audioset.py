"""AudioSet's VGGish embeddings: the official archive, packed or not, and Kong's HDF5 files."""

import io
import struct
import tarfile
import zlib
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from diffcrnn.corpus.formats.tables import read_columns
from diffcrnn.corpus.learning.spill import Frames, Spill
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import visible_files
from diffcrnn.corpus.support.progress import progress

FRAMES, WIDTH = 10, 128
CLASSES = 527
CLASS_FILE = "class_labels_indices.csv"
TRAINING, EVALUATION = ("bal_train", "unbal_train"), ("eval",)
ARCHIVES, TABLES, RECORDS = (".tar.gz", ".tgz", ".tar"), (".h5", ".hdf5"), (".tfrecord",)
BLOCK = 4096  # clips


class Block(NamedTuple):
    names: list[str]
    embeddings: NDArray[np.uint8]  # (clips, FRAMES, WIDTH)
    labels: list[list[int]]
    classes: int = CLASSES


@dataclass(frozen=True)
class Embeddings:
    """A whole set. Only its labels are in memory."""

    rows: Frames
    tags: csr_array  # (clips, classes)
    classes: list[str]

    def read(self, start: int, stop: int) -> NDArray[np.float32]:
        return self.rows.read(start, stop).reshape(-1, FRAMES, WIDTH).astype(np.float32)


def embedding_files(path: Path) -> list[Path]:
    """The files of embeddings at a path. Where a folder has them in several forms, one form is enough."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    files = visible_files(path) if path.is_dir() else [path]
    archives = [f for f in files if f == path or f.name.lower().startswith("features")]  # not a corpus's shards
    tables = [f for f in files if f == path or f.stem in TRAINING + EVALUATION]
    for suffixes, candidates in ((ARCHIVES, archives), (TABLES, tables), (RECORDS, files)):
        if found := [file for file in candidates if file.name.lower().endswith(suffixes)]:
            return found
    return []


def _records(data: bytes, where: object) -> Iterator[Block]:
    from google.protobuf.message import DecodeError
    from tfrecord.example_pb2 import SequenceExample

    names, frames, labels, stream = [], bytearray(), [], io.BytesIO(data)
    try:
        while header := stream.read(12):  # a length and its checksum
            (length,) = struct.unpack("<Q4x", header)
            example = SequenceExample.FromString(struct.unpack(f"{length}s4x", stream.read(length + 4))[0])
            context, embeddings = example.context.feature, example.feature_lists.feature_list["audio_embedding"].feature
            clip = b"".join([frame.bytes_list.value[0] for frame in embeddings])
            if not clip or len(clip) != WIDTH * len(embeddings):
                raise ValueError(f"a clip has no audio_embedding of {WIDTH} bytes a frame")
            frames += (clip * -(-FRAMES // len(embeddings)))[: FRAMES * WIDTH]  # a short clip repeats
            names.append(context["video_id"].bytes_list.value[0].decode())
            labels.append(list(context["labels"].int64_list.value))
    except (DecodeError, struct.error, IndexError, ValueError, OverflowError) as error:
        raise InputError(f"{where}: damaged, or not AudioSet's embeddings ({error}); download it again") from None
    if names:
        yield Block(names, np.frombuffer(frames, np.uint8).reshape(-1, FRAMES, WIDTH), labels)


def _archive(path: Path, parts: Sequence[str]) -> Iterator[Block]:
    """In one pass and without unpacking: its names differ only in case, and would collide on some disks."""
    try:
        with tarfile.open(path) as archive:
            for member in archive:
                name = PurePosixPath(member.name)
                wanted = name.parent.name in parts and name.suffix in RECORDS and not name.name.startswith("._")
                if wanted and member.isfile() and (file := archive.extractfile(member)):
                    yield from _records(file.read(), f"{path}:{name}")
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: damaged or cut off ({str(error).splitlines()[0]}); download it again") from None


def _table(path: Path) -> Iterator[Block]:
    import h5py

    try:
        with h5py.File(path) as file:
            x, y, names = file["x"], file["y"], file["video_id_list"]
            if x.shape[1:] != (FRAMES, WIDTH) or x.dtype != np.uint8 or y.ndim != 2 or len(y) != len(x):
                raise InputError(f"{path}: x must be (clips, {FRAMES}, {WIDTH}) of uint8, and y (clips, classes)")
            for start in range(0, len(x), BLOCK):
                clips = slice(start, start + BLOCK)
                labels = [np.flatnonzero(row).tolist() for row in y[clips]]
                yield Block(names.asstr()[clips].tolist(), x[clips], labels, y.shape[1])
    except (OSError, KeyError) as error:
        raise InputError(f"{path}: not a packed set with x, y and video_id_list ({error})") from None


def blocks(path: Path, parts: Sequence[str]) -> Iterator[Block]:
    """The clips of some parts of a set. A file or folder that is named itself is read, whichever part it is."""
    found = False
    for file in embedding_files(path):
        table = file.name.lower().endswith(TABLES)
        part = file.stem if table else file.parent.name
        named = file == path or (not table and file.parent == path)
        if file.name.lower().endswith(ARCHIVES):
            in_file = _archive(file, parts)
        elif named or part in parts:
            in_file = _table(file) if table else _records(file.read_bytes(), file)
        else:
            continue
        for block in in_file:
            found = True
            yield block
    if not found:
        raise InputError(f"{path}: holds no embeddings of the part {' or '.join(parts)}")


def _class_names(path: Path, count: int) -> list[str]:
    """From AudioSet's list, if it lies beside the data. Otherwise classes are known by their numbers."""
    lists = [folder / CLASS_FILE for folder in (path, path.parent) if (folder / CLASS_FILE).is_file()]
    if not lists:
        return list(map(str, range(count)))
    names = {index.removesuffix(".0"): name for index, name in read_columns(lists[0], ("index", "display_name"))}
    if missing := [number for number in range(count) if not names.get(str(number))]:
        raise InputError(f"{lists[0]}: has no display_name for index {missing[0]} of {count} classes; restore it")
    return [names[str(number)] for number in range(count)]


def read_embeddings(path: Path, parts: Sequence[str]) -> Embeddings:
    labels, ends, count = array("i"), array("i", [0]), 0

    def rows() -> Iterator[NDArray[np.uint8]]:
        nonlocal count
        with progress(None, "Reading embeddings") as bar:
            for block in blocks(path, parts):
                for clip_labels in block.labels:
                    labels.extend(clip_labels)
                    ends.append(len(labels))
                count = max(count, block.classes)
                bar.update(len(block.names))
                yield block.embeddings

    stored = Spill(FRAMES * WIDTH, np.uint8).add(rows())
    if not labels or min(labels) < 0 or max(labels) >= count:
        raise InputError(f"{path}: its clips need labels, numbered from 0 to {count - 1}")
    tags = csr_array((np.ones(len(labels), bool), labels, ends), (len(stored), count))
    return Embeddings(stored, tags, _class_names(path, count))
