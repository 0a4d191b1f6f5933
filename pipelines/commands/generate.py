"""`diffcrnn generate`: text to audio."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from diffcrnn.augment.generator.interface import Request
from diffcrnn.augment.generator.job import to_file
from diffcrnn.augment.generator.opening import open_sampler
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import check_replaceable, replacing, table_writer
from diffcrnn.corpus.support.progress import progress
from diffcrnn.pipelines.params.file import validate, with_overrides

CAPTIONS = "captions.tsv"
LONGEST_NAME = 50  # characters of a prompt


def _file_name(number: int, prompt: str) -> str:
    words = "-".join(re.findall(r"\w+", prompt.lower()))
    return f"{number:04d}-{words[:LONGEST_NAME]}.wav"


def generate(
    model: Path | str,
    prompts: str | Sequence[str],
    out: Path | str,
    *,
    count: int = 1,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> list[Path]:
    """Write `count` clips for each prompt, and captions.tsv, into a folder. Returns the clips' paths.

    `model` is a generator's folder or hub name, and `settings` has keys of params.yaml. Files that are already there
    are replaced only with `overwrite`.

    >>> paths = diffcrnn.generate("data/models/generator", "The sound of low", "generated-sounds", count=2)
    >>> [path.name for path in paths]
    ['0000-the-sound-of-low.wav', '0001-the-sound-of-low.wav']
    """
    out, prompts = Path(out), [prompts] if isinstance(prompts, str) else list(prompts)
    params = validate(with_overrides({"seed": seed}, settings or {}))
    if count < 1 or not prompts or not all(prompt.strip() for prompt in prompts):
        raise InputError("give at least one prompt, none of them empty, and a count of at least 1")
    if out.is_file():
        raise InputError(f"{out}: this is a file; give the name of a folder")
    seeds = iter(np.random.default_rng(params.seed).integers(2**31, size=count * len(prompts)).tolist())
    requests = [Request(prompt, next(seeds)) for prompt in prompts for _ in range(count)]
    paths = [out / _file_name(number, request.prompt) for number, request in enumerate(requests)]
    for path in (out / CAPTIONS, *paths):
        check_replaceable(path, overwrite=overwrite, inputs=[Path(model)])
    sampler = open_sampler(str(model), params.generator.clip_seconds)
    sampler.expect(prompts)
    with table_writer(out / CAPTIONS, ("filename", "caption", "seed", "licence")) as add:
        for first in progress(range(0, len(requests), sampler.batch), "Generating"):
            batch = slice(first, first + sampler.batch)
            sounds = sampler(requests[batch], params.generate)
            for path, request, samples in zip(paths[batch], requests[batch], sounds, strict=True):
                if not np.isfinite(samples).all():
                    raise InputError(f"{model}: this generator returns NaN; train it again")
                with replacing(path) as draft:
                    draft.write_bytes(to_file(samples, sampler.rate))
                add([(path.name, request.prompt, request.seed, sampler.licence)])
    return paths
