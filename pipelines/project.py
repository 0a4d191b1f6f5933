"""`diffcrnn init`: a DVC project, ready for `dvc repro`."""

import logging
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from corpus.errors import InputError
from detect.settings import QUICK_TRAINING, QUICK_WIDTH
from pipelines import graph, locations
from pipelines.params import Params
from pipelines.params_file import PARAMS, render_params, validate, with_overrides
from pipelines.sources import load_sources

PROJECT = {"mix.stems": "trimmed"}  # the detector sums stems afresh, which a corpus for other uses has no need of
DEMO = {
    "sample_rate": 16000,
    "split.scenes": 100,
    "generator.clip_seconds": 2.0,
    "generator.width": 96,
    "generator.layers": 3,
    "generator.vae_width": 96,
    "generator.vae_steps": 250,
    "generator.steps": 400,
    "generate.clips_per_class": 16,
    "mix.count": 200,
    "detector.width_factor": QUICK_WIDTH,
    "train.steps": 400,
    **{f"train.{key}": value for key, value in QUICK_TRAINING.items()},
}
WORKFLOW = Path(".github/workflows/gate.yml")
IGNORED = ("/.cache/", "/data/", "/dvc_plots/", "/report.html")


def default_params(overrides: Mapping[str, Any]) -> Params:
    """A new project's settings. The demo's are sized to run in a few minutes."""
    return validate(with_overrides({}, {**PROJECT, **({} if "data.train" in overrides else DEMO), **overrides}))


def _run(folder: Path, *command: str) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise InputError(f"{folder}: `{' '.join(command)}` failed: {done.stderr.strip()}")


def _start_dvc(folder: Path) -> None:
    from dvc.repo import Repo

    logging.getLogger("dvc").setLevel(logging.WARNING)
    inside = (
        subprocess.run(["git", "rev-parse", "--git-dir"], cwd=folder, capture_output=True, check=False).returncode == 0
    )
    ignored = (
        subprocess.run(
            ["git", "check-ignore", "-q", "dvc.yaml"], cwd=folder, capture_output=True, check=False
        ).returncode
        == 0
    )
    if not inside or ignored:
        _run(folder, "git", "init", "-q", "-b", "main")
    repo = (
        Repo(str(folder))
        if (folder / ".dvc").is_dir()
        else Repo.init(str(folder), subdir=not (folder / ".git").exists())
    )
    with repo, repo.config.edit() as config:
        config["core"] |= {"analytics": "false", "check_update": "false"}


def init(
    folder: Path | str,
    *,
    train: Path | str | Sequence[Path | str] = (),
    test: Path | str | None = None,
    backgrounds: Path | str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> None:
    """Check the data, then make a project for it. Without `train`, the project is the demo.

    `settings` takes the dotted keys of params.yaml.
    """
    folder, sets = Path(folder), [train] if isinstance(train, str | Path) else list(train)
    if taken := [
        path for path in (PARAMS, Path("dvc.yaml"), Path("dvc.lock"), *graph.OUTPUTS) if (folder / path).exists()
    ]:
        raise InputError(f"{folder / taken[0]}: exists, and the project would replace it; give another folder")
    if not shutil.which("git"):
        raise InputError("git is not installed, and DVC needs it to compare metrics between revisions")

    def params_from(place: Path) -> Params:
        given = {"data.train": [locations.as_setting(name, place) for name in sets]}
        others = {
            f"data.{key}": locations.as_setting(name, place)
            for key, name in (("test", test), ("backgrounds", backgrounds))
            if name
        }
        return default_params({**(settings or {}), **(given if sets else {}), **others})

    params = params_from(folder)
    locations.refuse_overlap(params.data, folder)
    with tempfile.TemporaryDirectory() as scratch:
        load_sources(params_from(Path.cwd()).data, Path(scratch))
    folder.mkdir(parents=True, exist_ok=True)
    _start_dvc(folder)
    with (folder / ".gitignore").open("a", encoding="utf-8") as file:
        file.write("\n" * bool(file.tell()) + "".join(f"{line}\n" for line in IGNORED))
    (folder / PARAMS).write_text(render_params(params), "utf-8")
    if not (folder / WORKFLOW).exists():
        (folder / WORKFLOW).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(Path(__file__).with_name("workflow.yml"), folder / WORKFLOW)
    (folder / "dvc.yaml").write_text(graph.render_dvc_yaml(), "utf-8")
