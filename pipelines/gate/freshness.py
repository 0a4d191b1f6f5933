"""Whether a project's metrics come from its present settings, code and data. It needs no DVC cache."""

import hashlib
from pathlib import Path
from typing import Any

from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.inputs_lock import INPUTS_LOCK
from diffcrnn.pipelines.params.file import parse_yaml
from diffcrnn.pipelines.params.schema import Params
from diffcrnn.pipelines.project import dvc_file, stamps
from diffcrnn.pipelines.project.graph import ASSIGNMENTS, STAGES, TEST_METRICS

LOCK = Path("dvc.lock")


def _md5s(text: bytes) -> set[str]:
    """With either kind of line end, since git changes them on Windows."""
    with_lf = text.replace(b"\r\n", b"\n")
    return {hashlib.md5(form, usedforsecurity=False).hexdigest() for form in (with_lf, with_lf.replace(b"\n", b"\r\n"))}


def _stale(reason: str) -> InputError:
    return InputError(f"{TEST_METRICS} is out of date: {reason}; run `dvc repro`")


def _hashes(stage: Any, role: str) -> dict[Path, str]:
    return {Path(entry["path"]): entry.get("md5") for entry in stage.get(role, [])}


def _read_lock() -> tuple[dict[str, dict[Path, str]], dict[Path, str]]:
    """The hash of each dependency when each stage last ran, and of each output."""
    for file in (LOCK, INPUTS_LOCK):
        if not file.is_file():
            raise _stale(f"there is no {file} to say how it was made")
    try:
        stages = parse_yaml(LOCK.read_text("utf-8", "replace"), LOCK)["stages"]
        made = {path: md5 for stage in stages.values() for path, md5 in _hashes(stage, "outs").items()}
        return {name: _hashes(stage, "deps") for name, stage in stages.items()}, made
    except (AttributeError, KeyError, TypeError):
        raise _stale(f"{LOCK} is damaged") from None


def refuse_stale(params: Params) -> None:
    dvc_file.refuse_outdated()
    used, made = _read_lock()
    for name, stage in STAGES.items():
        if name == "report":
            continue
        if name not in used:
            raise _stale(f"the {name} stage has not run")
        if used[name].get(stage.stamp) not in _md5s(stamps.to_text(stamps.stamp(stage, params)).encode()):
            raise _stale(f"the settings, data, code or libraries of the {name} stage have changed")
        for path in stage.deps:
            if path not in used[name] or used[name][path] != made.get(path):
                raise _stale(f"{path.as_posix()} has changed since the {name} stage ran")
    for file in (ASSIGNMENTS, TEST_METRICS):
        if not file.is_file() or made.get(file) not in _md5s(file.read_bytes()):
            raise _stale(f"{file.as_posix()} is not the file that the last run wrote")
