"""Whether a project's dvc.yaml has all that this release's stages read and write, and adding what it lacks.

The user may change commands, and add stages, dependencies and outputs.
"""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import write_text
from diffcrnn.pipelines.params.file import fields, parse_yaml
from diffcrnn.pipelines.project import graph

DVC_YAML = Path("dvc.yaml")
ROLES = {"deps": "dependency", "outs": "output"}  # a stage's settings reach DVC through its stamp
FOLDERS_OF_PARTS = (graph.SOURCE, graph.SPLITS, graph.EVAL)  # nothing in them is the user's


def _path(entry: Any) -> str:
    """An output with options is a mapping of its path to them."""
    return str(next(iter(entry)) if isinstance(entry, dict) else entry)


def _our_stages() -> dict[str, Any]:
    return parse_yaml(graph.render_dvc_yaml(), DVC_YAML)["stages"]


def _text() -> str:
    if not DVC_YAML.is_file():
        raise InputError(f"{DVC_YAML}: no such file; run this in a project, which `diffcrnn init` makes")
    text = DVC_YAML.read_text("utf-8-sig", "replace")
    content = parse_yaml(text, DVC_YAML)
    stages = content.get("stages") if isinstance(content, dict) else None
    if not isinstance(stages, dict) or not all(isinstance(stage, dict) for stage in stages.values()):
        raise InputError(f"{DVC_YAML}: expected `stages`, each with its `cmd`; restore it from git")
    return text


def _lacking(ours: dict[str, Any], written: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for role in ROLES:
        paths = set(map(_path, written.get(role) or []))
        yield from ((role, entry) for entry in ours.get(role, []) if _path(entry) not in paths)


def refuse_outdated() -> None:
    """A stage that lacks a dependency would not run again when that changes."""
    stages = parse_yaml(_text(), DVC_YAML)["stages"]
    for name, ours in _our_stages().items():
        for role, entry in _lacking(ours, stages.get(name, {})):
            raise InputError(
                f"{DVC_YAML}: the {name} stage lacks the {ROLES[role]} {_path(entry)}; "
                "run `diffcrnn update`, which adds what is missing and keeps your changes"
            )


def _drop_obsolete(written: dict[str, Any]) -> None:
    """Outputs and settings that an earlier release had, and on which DVC would now fail."""
    settings = {key for key, _ in fields()}
    for role in (*ROLES, "params"):
        for entry in list(written.get(role) or []):
            path = Path(_path(entry))
            gone_file = path.parent in FOLDERS_OF_PARTS and path not in graph.OUTPUTS
            gone_setting = role == "params" and isinstance(entry, str) and entry not in settings
            if gone_file or gone_setting:
                written[role].remove(entry)


def update() -> bool:
    """Whether anything had to change."""
    before, yaml = _text(), YAML()
    yaml.preserve_quotes = True
    content = yaml.load(before)
    for name, ours in _our_stages().items():
        written = content["stages"].setdefault(name, {key: value for key, value in ours.items() if key != "params"})
        _drop_obsolete(written)
        for role, entry in list(_lacking(ours, written)):
            written[role] = written.get(role) or []
            written[role].append(entry)
    after = io.StringIO()
    yaml.dump(content, after)
    if changed := parse_yaml(after.getvalue(), DVC_YAML) != parse_yaml(before, DVC_YAML):
        write_text(DVC_YAML, after.getvalue())
    return changed
