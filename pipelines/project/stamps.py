"""What each stage's result depends on that DVC cannot see: code, libraries, default settings and outside files."""

import json
from pathlib import Path
from typing import Any

from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import digest_folder
from diffcrnn.corpus.support.inputs_lock import locked
from diffcrnn.corpus.support.settings import NAMES_FOLDER, NAMES_MODEL
from diffcrnn.pipelines.params.file import PARAMS, keys_marked, lookup
from diffcrnn.pipelines.params.schema import Params
from diffcrnn.pipelines.project import graph, locations
from diffcrnn.pipelines.project.code_hashes import code_stamp
from diffcrnn.pipelines.project.graph import STAGES, Stage


def named_models(params: Params) -> dict[str, str]:
    """By setting, the folder or hub name of each model that the pipeline will load."""
    values = params.model_dump(mode="json")
    if not params.trains_generator:
        values["generator"] = dict.fromkeys(values["generator"])
    else:
        values["generator"]["text_encoder"] = params.generator.text_encoder_in_use
    return {key: name for key in keys_marked(NAMES_MODEL) if (name := lookup(values, key))}


def _model_version(key: str, name: str) -> str | None:
    """A hash of a folder, or the commit at which a hub model is pinned."""
    if any(Path(name).resolve().is_relative_to(out.resolve()) for out in graph.OUTPUTS):
        raise InputError(f"{PARAMS}: {key}: {name} is rewritten by the pipeline; copy it elsewhere first")
    if Path(name).is_dir():
        return digest_folder(Path(name))
    if key in keys_marked(NAMES_FOLDER):
        raise InputError(f"{PARAMS}: {key}: {name} is not a folder")
    return locked("models").get(name)


def stamp(stage: Stage, params: Params) -> dict[str, Any]:
    if stage is STAGES["snapshot"]:
        settings = params.data.model_dump(mode="json", exclude_defaults=True)
        return {"settings": settings, "data": locations.hashes(params.data), **code_stamp(stage.module)}
    values = params.model_dump(mode="json")
    content = {"settings": {key: lookup(values, key) for key in stage.params}, **code_stamp(stage.module)}
    if stage is STAGES["train_generator"]:
        content["wanted"] = params.trains_generator
    for key, name in named_models(params).items():
        if key in stage.params or key.partition(".")[0] in stage.params:
            content[key] = _model_version(key, name)
    return content


def to_text(content: dict[str, Any]) -> str:
    return json.dumps(content, indent=2, sort_keys=True) + "\n"
