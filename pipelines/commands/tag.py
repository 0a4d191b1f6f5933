"""`diffcrnn tag`: training, scoring and using a tagger, on embeddings or on audio."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from diffcrnn.corpus.audio import is_audio
from diffcrnn.corpus.dataset import class_counts
from diffcrnn.corpus.learning.fit import is_main_process
from diffcrnn.corpus.learning.weights import CONFIG, WEIGHTS
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import check_replaceable, read_json, visible_files, write_rows
from diffcrnn.corpus.support.progress import notice, progress
from diffcrnn.corpus.units import Samples
from diffcrnn.detect.destinations import table_output
from diffcrnn.detect.inputs import NothingRead, Paths, as_paths, named_files
from diffcrnn.detect.metrics.ranking import ranking_metrics
from diffcrnn.detect.tagging import audioset
from diffcrnn.detect.tagging.audioset import EVALUATION, TRAINING, Embeddings, embedding_files, read_embeddings
from diffcrnn.detect.tagging.clips import read_tagged, train_on_audio
from diffcrnn.detect.tagging.settings import TagSettings
from diffcrnn.detect.tagging.tagger import KIND, AudioTagger, EmbeddingTagger, Tagger
from diffcrnn.detect.tagging.training import train_on_embeddings
from diffcrnn.pipelines.params.file import validate_as


class Tag(NamedTuple):
    filename: str
    label: str
    confidence: float


def _claim(out: Path, overwrite: bool) -> None:
    """Nothing but an earlier tagger may be replaced. A folder that cannot be made is found out before training."""
    files = {file.name for file in visible_files(out)}
    earlier = files == {CONFIG, WEIGHTS} and read_json(out / CONFIG).get("kind") == KIND
    if out.is_file() or (files and not earlier):
        raise InputError(f"{out}: exists, and is not a tagger; give a new folder")
    check_replaceable(out / WEIGHTS, overwrite=overwrite)
    out.mkdir(parents=True, exist_ok=True)


def train_tagger(
    data: Path | str,
    out: Path | str,
    *,
    part: str | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> None:
    """Train on tagged audio, or on AudioSet's embeddings: both of their training parts, unless one is named.

    >>> diffcrnn.train_tagger("clips", "tagger", settings={"steps": 2, "batch_size": 2}, overwrite=True)
    """
    data, out, options = Path(data), Path(out), validate_as(TagSettings, settings or {})
    if seed < 0:
        raise InputError("the seed must not be negative")
    embedded = embedding_files(data)
    _claim(out, overwrite)
    tagger: Tagger
    if embedded:
        tagger = train_on_embeddings(read_embeddings(data, [part] if part else TRAINING), options, seed)
    else:
        tagger = train_on_audio(read_tagged(data, for_training=True), options, seed)
    if is_main_process():
        tagger.save(out)


def score_embeddings(tagger: EmbeddingTagger, data: Embeddings) -> dict[str, Any]:
    if len(data.classes) != len(tagger.classes):
        raise InputError(f"the data has {len(data.classes)} classes, and the tagger {len(tagger.classes)}")
    starts = progress(range(0, len(data.rows), audioset.BLOCK), "Tagging")
    scores = np.concatenate([tagger.scores(data.read(start, start + audioset.BLOCK)) for start in starts])
    return ranking_metrics(data.tags.toarray(), scores, tagger.classes)


def _load_for(model: Path | str, paths: Sequence[Path]) -> Tagger:
    tagger = Tagger.load(model)
    for path in paths:
        if bool(embedding_files(path)) != isinstance(tagger, EmbeddingTagger):
            raise InputError(f"{path}: {model} was trained on {tagger.description()['input']}, and this is not")
    return tagger


def evaluate_tagger(model: Path | str, data: Path | str, *, part: str | None = None) -> dict[str, Any]:
    """`map`, `auc` and `d_prime`, and the same under `classes`. Of AudioSet, the eval part unless another is named.

    >>> diffcrnn.train_tagger("clips", "tagger", settings={"steps": 2, "batch_size": 2}, overwrite=True)
    >>> list(diffcrnn.evaluate_tagger("tagger", "held-out")["classes"])
    ['high', 'low']
    """
    tagger = _load_for(model, [Path(data)])
    if isinstance(tagger, EmbeddingTagger):
        return score_embeddings(tagger, read_embeddings(Path(data), [part] if part else EVALUATION))
    assert isinstance(tagger, AudioTagger)
    recordings = read_tagged(Path(data), for_training=False)
    if unknown := [label for label in class_counts(recordings) if label not in tagger.classes]:
        notice(f"The tagger does not know these classes, so it scores them 0 in every clip: {', '.join(unknown)}")
    classes, scores = tagger.classes + unknown, [tagger.scores(r.file) for r in progress(recordings, "Tagging")]
    tags = np.array([np.isin(classes, recording.labels) for recording in recordings])
    return ranking_metrics(tags, np.pad(scores, ((0, 0), (0, len(unknown)))), classes)


def _audio_files(path: Path) -> list[Path]:
    return [file for file in visible_files(path) if is_audio(file.name)] if path.is_dir() else [path]


def _scored(
    tagger: Tagger, paths: list[Path], part: str | None, failures: list[InputError] | None
) -> Iterator[tuple[str, Samples]]:
    if isinstance(tagger, EmbeddingTagger):
        for block in (block for path in paths for block in audioset.blocks(path, [part] if part else EVALUATION)):
            yield from zip(block.names, tagger.scores(block.embeddings), strict=True)
        return
    assert isinstance(tagger, AudioTagger)
    for name, file in progress(named_files(paths).items(), "Tagging"):
        try:
            yield name, tagger.scores(file)
        except InputError as error:
            if failures is None:
                raise
            notice(f"error: {error}")
            failures.append(error)


def predict_tags(
    model: Path | str,
    data: Paths,
    *,
    top: int = 5,
    part: str | None = None,
    failures: list[InputError] | None = None,
) -> Iterator[Tag]:
    """Each clip's `top` likeliest tags. Given a list for its `failures`, it goes on past unreadable audio.

    >>> diffcrnn.train_tagger("clips", "tagger", settings={"steps": 2, "batch_size": 2}, overwrite=True)
    >>> [tag.filename for tag in diffcrnn.predict_tags("tagger", "kitchen.wav", top=1)]
    ['kitchen.wav']
    """
    if top < 1:
        raise InputError(f"top: must be at least 1, not {top}")
    paths = as_paths(data)
    tagger = _load_for(model, paths)
    return (
        Tag(name, tagger.classes[index], round(float(scores[index]), 4))
        for name, scores in _scored(tagger, paths, part, failures)
        for index in np.argsort(-scores, kind="stable")[:top]
    )


def write_tags(
    model: Path, data: list[Path], out: Path | None, *, top: int, part: str | None, overwrite: bool
) -> list[InputError]:
    """Returns the errors of audio that could not be read. If none could, that is an error, and nothing is written."""
    failures: list[InputError] = []
    tags = predict_tags(model, data, top=top, part=part, failures=failures)
    if out:
        given = [file for path in data for file in embedding_files(path) or _audio_files(path)]
        check_replaceable(out, overwrite=overwrite, inputs=[model / CONFIG, model / WEIGHTS, *given])
    if (first := next(tags, None)) is None:
        raise NothingRead
    with table_output(out, Tag._fields) as table:
        write_rows(table, chain([first], tags))
    return failures
