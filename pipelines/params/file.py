"""params.yaml in and out."""

import difflib
import json
from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo
from ruamel.yaml import YAML, YAMLError

from diffcrnn.corpus.support.errors import InputError, Problem, refuse
from diffcrnn.pipelines.params.schema import Params

PARAMS = Path("params.yaml")
Model = TypeVar("Model", bound=BaseModel)


def parse_yaml(text: str, where: object) -> Any:
    """YAML 1.2, as DVC reads it: 1e-5 is a number, and `off` is text."""
    try:
        return YAML(typ="safe").load(text)
    except YAMLError as error:
        raise InputError(f"{where}: not valid YAML ({' '.join(str(error).split())[:240]})") from None


def fields(model: type[BaseModel] = Params, prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Every key with its dotted name. A section comes before its keys."""
    for name, field in model.model_fields.items():
        yield prefix + name, field
        if isinstance(field.default, BaseModel):
            yield from fields(type(field.default), f"{prefix}{name}.")


def keys_marked(mark: str, model: type[BaseModel] = Params) -> list[str]:
    """The settings whose type carries a mark, such as NAMES_DATA."""
    return [key for key, field in fields(model) if mark in field.metadata]


def lookup(values: Mapping[str, Any], key: str) -> Any:
    for part in key.split("."):
        values = values[part]
    return values


def with_overrides(values: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """A copy with dotted keys set."""
    changed = deepcopy(dict(values))
    for key, value in overrides.items():
        *sections, name = key.split(".")
        place = changed
        for section in sections:
            if not isinstance(place.get(section), dict):
                place[section] = {}
            place = place[section]
        place[name] = value
    return changed


def with_paths(settings: Mapping[str, Any], paths: Mapping[str, Any]) -> dict[str, Any]:
    """Dotted settings with the paths that a command's arguments give. A set keeps the options that are set for it."""
    joined = dict(settings)
    for key, path in paths.items():
        options = [name for name in settings if name.startswith(f"{key}.")]
        if options and key == "data.train":
            raise InputError(
                f"{options[0]}: set data.{options[0].removeprefix('data.train.')}, which holds for every set"
            )
        joined[f"{key}.path" if options else key] = path
    return joined


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` options of the command line."""
    overrides = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment}: expected KEY=VALUE, such as mix.stretch=[1,1]")
        overrides[key.strip()] = parse_yaml(value, f"--set {key}")
    return overrides


def _problem(error: Mapping[str, Any], where: object, model: type[BaseModel]) -> Problem:
    key = ".".join(map(str, error["loc"]))
    if error["type"] != "extra_forbidden":
        return Problem(
            f"{where}: {key}", f"{error['msg'].removeprefix('Value error, ')} (got {error['input']!r})"[:400]
        )
    keys = [name for name, _ in fields(model)]
    close = [name for name in keys if name.endswith(f".{key}")] or difflib.get_close_matches(key, keys, 1)
    return Problem(f"{where}: {key}", "no such setting" + (f"; did you mean {close[0]}?" if close else ""))


def validate_as(model: type[Model], values: Mapping[str, Any], where: object = "settings") -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as failure:
        refuse(_problem(error, where, model) for error in failure.errors())
        raise


def validate(values: Mapping[str, Any], where: object = "settings") -> Params:
    return validate_as(Params, values, where)


def load_params(path: Path = PARAMS) -> Params:
    if not path.is_file():
        raise InputError(f"{path}: no such file; run this in a project, which `diffcrnn init` makes")
    values = parse_yaml(path.read_text("utf-8-sig", "replace"), path)
    if not isinstance(values, dict):
        raise InputError(f"{path}: expected keys and values, such as `seed: 0`")
    return validate(values, path)


def render_params(params: Params) -> str:
    """Every setting, each with its description as a comment."""
    values, lines = params.model_dump(mode="json"), []
    given = [entry.model_dump(exclude_defaults=True) for entry in params.data.train]
    values["data"]["train"] = [options if len(options) > 1 else options["path"] for options in given]
    for key, field in fields():
        *sections, name = key.split(".")
        start = "  " * len(sections) + name
        if isinstance(field.default, BaseModel):
            lines.append(f"{start}:" if sections else f"\n{start}:")
        else:
            setting = f"{start}: {json.dumps(lookup(values, key), ensure_ascii=False)}"
            lines.append(f"{setting:<38} # {(field.description or '').replace('`', '')}")
    return "\n".join(lines) + "\n"
