"""One run of a study of the tagger. Its result is kept, so a study that was stopped resumes."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import digest_file, digest_json, read_json, write_json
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
from diffcrnn.pipelines.project.stamps import code_stamp
from diffcrnn.pipelines.studies.trials import HOME


@lru_cache(1)
def _digest(files: tuple[tuple[Path, int], ...]) -> str:
    """Of files with their times of change."""
    return digest_json([digest_file(file) for file, _ in files])


@lru_cache(1)
def _parts(data: Path, digest: str) -> tuple[Embeddings, Embeddings]:
    return read_embeddings(data, TRAINING), read_embeddings(data, EVALUATION)


class TagTrial:
    split = ""

    def __init__(self, data: Path, overrides: Mapping[str, Any], seed: int) -> None:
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
        result = HOME / f"{digest_json([digest, self.settings.model_dump(), self.seed, code_stamp(__name__)])}.json"
        if not result.is_file():
            training, held_out = _parts(self.data, digest)
            write_json(result, score_embeddings(train_on_embeddings(training, self.settings, self.seed), held_out))
        return read_json(result)
