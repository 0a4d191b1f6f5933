"""One run of a study of the tagger. Its result is kept, so a study that was stopped resumes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffcrnn.corpus.learning.spill import Frames
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import digest_file, digest_json, read_json, write_json
from diffcrnn.corpus.units import Samples
from diffcrnn.detect.tagging.audioset import (
    ARCHIVES,
    EVALUATION,
    TRAINING,
    Embeddings,
    embedding_files,
    read_embeddings,
)
from diffcrnn.detect.tagging.settings import TagSettings
from diffcrnn.detect.tagging.training import recipe, train_on_embeddings
from diffcrnn.pipelines.commands.tag import score_embeddings
from diffcrnn.pipelines.params.file import validate_as
from diffcrnn.pipelines.project.code_hashes import code_stamp
from diffcrnn.pipelines.studies.trials import HOME, Part

VALIDATION_SHARE = 0.1
MOST_VALIDATION_CLIPS = 20_000  # as many as AudioSet's eval part has


@lru_cache(1)
def _digest(files: tuple[tuple[Path, int], ...]) -> str:
    """Of files with their times of change."""
    return digest_json([digest_file(file) for file, _ in files])


@dataclass(frozen=True)
class _SomeRows(Frames):
    """Chosen rows of a file, which are not copied."""

    chosen: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.chosen)

    def read(self, start: int = 0, stop: int | None = None) -> Samples:
        return np.concatenate([Frames.read(self, row, row + 1) for row in self.chosen[start:stop].tolist()])


def hold_out(data: Embeddings) -> tuple[Embeddings, Embeddings]:
    """Clips to train on and clips to validate on, the same for every arm and seed. AudioSet has one clip a video."""

    def subset(clips: NDArray[np.int64]) -> Embeddings:
        return replace(data, rows=_SomeRows(**vars(data.rows), chosen=clips), tags=data.tags[clips])

    shuffled = np.random.default_rng(0).permutation(len(data.rows))
    held_out = min(MOST_VALIDATION_CLIPS, math.ceil(VALIDATION_SHARE * len(shuffled)))
    return subset(np.sort(shuffled[held_out:])), subset(np.sort(shuffled[:held_out]))


@lru_cache(1)
def _parts(data: Path, digest: str, on: Part) -> tuple[Embeddings, Embeddings]:
    training = read_embeddings(data, TRAINING)
    return (training, read_embeddings(data, EVALUATION)) if on == "test" else hold_out(training)


class TagTrial:
    split = ""

    def __init__(self, data: Path, overrides: Mapping[str, Any], seed: int, on: Part) -> None:
        self.on = on
        self.data, self.settings, self.seed = data, validate_as(TagSettings, overrides), seed
        self.files, self.identity = embedding_files(data), self.settings.model_dump_json()
        parts = {name for file in self.files for name in (file.stem, file.parent.name)}
        both = parts & set(TRAINING) and parts & set(EVALUATION) and len(self.files) > 1
        if not (both or any(file.name.lower().endswith(ARCHIVES) for file in self.files)):
            raise InputError(f"{data}: a study needs embeddings with both a training part and an eval part")
        if self.settings.preset == "default" and not self.settings.steps:
            raise InputError("steps: set it, so that every arm has the same")
        self.steps: int = recipe(self.settings, 0)["steps"]

    def metrics(self) -> dict[str, Any]:
        digest = _digest(tuple((file, file.stat().st_ctime_ns) for file in self.files))
        key = digest_json([digest, self.settings.model_dump(), self.seed, self.on, code_stamp(__name__)])
        result = HOME / f"{key}.json"
        if not result.is_file():
            training, held_out = _parts(self.data, digest, self.on)
            write_json(result, score_embeddings(train_on_embeddings(training, self.settings, self.seed), held_out))
        return read_json(result)
