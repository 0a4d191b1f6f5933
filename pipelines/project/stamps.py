"""What each stage's result depends on that DVC cannot see: code, libraries, default settings and outside files."""

import json
import re
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import digest, digest_folder, digest_json
from diffcrnn.pipelines.params.file import lookup
from diffcrnn.pipelines.params.schema import Params
from diffcrnn.pipelines.project import graph, locations
from diffcrnn.pipelines.project.graph import STAGES, Stage

PACKAGES = ("augment", "corpus", "detect", "pipelines")
IMPORT = re.compile(r"^\s*(?:from ([\w.]+) import (\([^)]*\)|.*)|import ([\w.]+))", re.MULTILINE)
# The schema imports every stage's settings. A stamp holds the values of its own instead.
NOT_FOLLOWED = {f"diffcrnn.pipelines.{name}" for name in ("params.schema", "params.file", "project.workers")}
LIBRARIES = {
    "av",
    "diffusers",
    "matplotlib",
    "numpy",
    "pyloudnorm",
    "scipy",
    "soundfile",
    "soxr",
    "torch",
    "transformers",
}


def _source_file(name: str) -> Path | None:
    """Where one of our modules is, found without importing it."""
    top, *parts = name.split(".")
    if top != "diffcrnn" or not parts or parts[0] not in PACKAGES:
        return None
    place = Path(import_module(f"diffcrnn.{parts[0]}").__path__[0], *parts[1:])
    return next((path for path in (place / "__init__.py", place.with_suffix(".py")) if path.is_file()), None)


@cache
def _module(name: str) -> tuple[str, set[str]] | None:
    """The hash of one of our modules with its templates, and the names that it imports."""
    if not (path := _source_file(name)):
        return None
    text, imported = path.read_text("utf-8"), set()
    for package, names, plain in IMPORT.findall(text):
        imported |= {package or plain, *(f"{package}.{word}" for word in re.findall(r"\w+", names))}
    template = path.with_suffix(".html")
    return digest((text + (template.read_text("utf-8") if template.is_file() else "")).encode()), imported


@cache
def _release(library: str) -> str:
    return ".".join(version(library).split(".")[:2])


def code_stamp(module: str) -> dict[str, Any]:
    """Covers a module, all of our code that it imports, and the feature release of each numerical library."""
    hashes, seen, todo = {}, set(NOT_FOLLOWED), [module]
    while todo:
        if (name := todo.pop()) not in seen:
            seen.add(name)
            if found := _module(name):
                hashes[name] = found[0]
                todo += found[1]
    used = sorted(LIBRARIES & {name.partition(".")[0] for name in seen})
    return {"code": digest_json(hashes), "libraries": {library: _release(library) for library in used}}


def _model_files(key: str, name: str | None, *, must_exist: bool) -> str | None:
    if name and must_exist and not Path(name).is_dir():
        raise InputError(f"params.yaml: {key}: {name} is not a folder")
    if name and any(Path(name).resolve().is_relative_to(out.resolve()) for out in graph.OUTPUTS):
        raise InputError(f"params.yaml: {key}: {name} is rewritten by the pipeline; copy it elsewhere first")
    return digest_folder(Path(name)) if name and Path(name).is_dir() else None


def source_stamp(params: Params) -> dict[str, Any] | None:
    """The stamp of the user's data. Where the data is not on this machine, that of its versioned copy, if any."""
    settings = params.data.model_dump(mode="json", exclude_defaults=True)
    if locations.all_here(params.data):
        return {
            "settings": settings,
            "files": locations.contents(params.data),
            **code_stamp(STAGES["snapshot"].module),
        }
    kept = graph.SOURCE / "stamp.json"
    stamp = json.loads(kept.read_text("utf-8")) if kept.is_file() else None
    return stamp if stamp and stamp["settings"] == settings else None


def stamp(stage: Stage, params: Params) -> dict[str, Any]:
    """For every stage but `snapshot`."""
    values = params.model_dump(mode="json")
    own = {
        "settings": {key: lookup(values, key) for key in stage.params},
        **code_stamp(stage.module),
    }
    models: dict[str, bool] = {}
    if stage is STAGES["train_generator"]:
        own["wanted"] = params.trains_generator
        named = ("pretrained",) if params.generator.pretrained else ("start_from", "text_encoder")
        models = {f"generator.{key}": False for key in named if params.trains_generator}
    elif stage is STAGES["generate"] and params.trains_generator and params.generator.pretrained:
        models = {"generator.pretrained": False}
    elif stage is STAGES["train"]:
        models = {"train.start_from": True, "detector.encoder": False}
    return own | {key: _model_files(key, lookup(values, key), must_exist=needed) for key, needed in models.items()}


def to_text(content: dict[str, Any]) -> str:
    return json.dumps(content, indent=2, sort_keys=True) + "\n"
