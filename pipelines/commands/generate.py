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
from diffcrnn.corpus.support.files import table_writer, visible_files
from diffcrnn.corpus.support.progress import progress
from diffcrnn.pipelines.params.file import validate, with_overrides


def generate(
    model: Path | str,
    prompts: str | Sequence[str],
    out: Path | str,
    *,
    count: int = 1,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
) -> list[Path]:
    """Write `count` clips for each prompt, and captions.tsv, into a new or empty folder. Returns the clips' paths."""
    out, prompts = Path(out), [prompts] if isinstance(prompts, str) else list(prompts)
    params = validate(with_overrides({"seed": seed}, settings or {}))
    if count < 1 or not prompts or not all(prompt.strip() for prompt in prompts):
        raise InputError("give at least one prompt, none of them empty, and a count of at least 1")
    if out.is_file() or visible_files(out):
        raise InputError(f"{out}: is not empty; give a new folder")
    sampler = open_sampler(str(model))
    sampler.expect(prompts)
    paths: list[Path] = []
    seeds = iter(np.random.default_rng(seed).integers(2**31, size=count * len(prompts)).tolist())
    requests = [Request(prompt, next(seeds)) for prompt in prompts for _ in range(count)]
    with table_writer(out / "captions.tsv", ("filename", "caption", "seed", "licence")) as add:
        for first in progress(range(0, len(requests), sampler.batch), "Generating"):
            batch = requests[first : first + sampler.batch]
            for request, samples in zip(batch, sampler(batch, params.generate), strict=True):
                if not np.isfinite(samples).all():
                    raise InputError(f"{model}: this generator returns NaN; train it again")
                words = "-".join(re.findall(r"\w+", request.prompt.lower()))[:50]
                paths.append(out / f"{len(paths):04d}-{words}.wav")
                paths[-1].write_bytes(to_file(samples, sampler.rate))
                add([(paths[-1].name, request.prompt, request.seed, sampler.licence)])
    return paths
