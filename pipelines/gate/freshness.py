"""Whether a project's metrics come from its present settings, code and data. It needs dvc.lock, and no DVC cache."""

import hashlib
from pathlib import Path

from diffcrnn.corpus.support.errors import InputError
from diffcrnn.pipelines.params.file import PARAMS, parse_yaml
from diffcrnn.pipelines.params.schema import Params
from diffcrnn.pipelines.project import stamps
from diffcrnn.pipelines.project.graph import STAGES, TEST_METRICS

LOCK = Path("dvc.lock")


def _md5(data: bytes) -> str:
    return hashlib.md5(data.replace(b"\r\n", b"\n"), usedforsecurity=False).hexdigest()


def _stale(reason: str) -> InputError:
    return InputError(f"{TEST_METRICS} is out of date: {reason}; run `dvc repro`")


def refuse_stale(params: Params) -> None:
    if not LOCK.is_file():
        raise _stale(f"there is no {LOCK} to say how it was made")
    locked = (parse_yaml(LOCK.read_text("utf-8"), LOCK) or {}).get("stages", {})
    made = {out["path"]: out["md5"] for stage in locked.values() for out in stage.get("outs", [])}
    for name, stage in STAGES.items():
        if name == "report":
            continue
        if name not in locked:
            raise _stale(f"the {name} stage has not run")
        used = {dep["path"]: dep["md5"] for dep in locked[name]["deps"]}
        stamp = stamps.source_stamp(params) if name == "snapshot" else stamps.stamp(stage, params)
        if stamp is None:  # the data is not on this machine, so only its settings can be compared
            written = parse_yaml(PARAMS.read_text("utf-8-sig"), PARAMS).get("data")
            if written != locked[name]["params"][str(PARAMS)]["data"]:
                raise _stale("the data settings have changed")
        elif used.get(stage.stamp.as_posix()) != _md5(stamps.to_text(stamp).encode()):
            raise _stale(f"the settings, data, code or libraries of the {name} stage have changed")
        if changed := [
            path for path in map(Path.as_posix, stage.deps) if path in used and used[path] != made.get(path)
        ]:
            raise _stale(f"{changed[0]} has changed since the {name} stage ran")
    if made.get(TEST_METRICS.as_posix()) != _md5(TEST_METRICS.read_bytes()):
        raise _stale("it is not the file that the last run wrote")
