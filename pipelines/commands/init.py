"""`diffcrnn init`: a DVC project, ready for `dvc repro`."""

import logging
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from diffcrnn.corpus import bandwidth
from diffcrnn.corpus.dataset import Recording, class_counts
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import write_text
from diffcrnn.corpus.support.progress import notice
from diffcrnn.detect.settings import QUICK_TRAINING, QUICK_WIDTH
from diffcrnn.pipelines.params.file import PARAMS, render_params, validate, with_overrides, with_paths
from diffcrnn.pipelines.params.schema import Params
from diffcrnn.pipelines.project import graph, locations
from diffcrnn.pipelines.project.ci import write_ci
from diffcrnn.pipelines.project.git_files import write_git_files
from diffcrnn.pipelines.project.sources import load_sources

PROJECT = {"mix.stems": "trimmed"}  # the detector sums stems afresh, which a corpus for other uses has no need of
DEMO = {
    "sample_rate": 16000,
    "split.scenes": 100,
    "generator.clip_seconds": 2.0,
    "generator.width": 96,
    "generator.layers": 3,
    "generator.vae_width": 96,
    "generate.clips_per_class": 16,
    "mix.count": 200,
    "detector.width_factor": QUICK_WIDTH,
    "train.steps": 400,
    **{f"train.{key}": value for key, value in QUICK_TRAINING.items()},
}
# Clips come from no one place, so their scenes are varied. Scenes from recordings imitate those instead.
FROM_CLIPS = {"mix.reverb.share": 0.1, "mix.recorder_share": 0.15}
STEPS_A_CLASS_OF_CLIPS, STEPS_A_CLIP = 600, 2
STEPS_A_RECORDED_CLASS, STEPS_AN_HOUR = 300, 1000
FEWEST_STEPS, MOST_STEPS = 1200, 10_000
LOWEST_RATE = 4000  # that params.yaml accepts
MOST_ITEMS = 5000  # that a new project is given: with their stems, about 10 GB


def default_params(overrides: Mapping[str, Any]) -> Params:
    """A new project's settings. The demo's are sized to run in a few minutes."""
    return validate(with_overrides({}, {**PROJECT, **({} if "data.train" in overrides else DEMO), **overrides}))


def _sizes_for(recordings: Sequence[Recording]) -> dict[str, int]:
    """An item holds about five events, so with one for each clip, next to no clip is left out of the corpus."""
    clips = sum(recording.kind == "clip" for recording in recordings)
    return {"mix.count": min(clips, MOST_ITEMS)} if clips > Params().mix.count else {}


def _steps_for(recordings: Sequence[Recording]) -> dict[str, int]:
    """Recordings with times offer fewer different scenes than clips do, and a few classes are soon learnt by heart."""
    classes = len(class_counts(recordings))
    if any(recording.kind != "strong" for recording in recordings if recording.labels):
        steps = max(Params().train.steps, STEPS_A_CLASS_OF_CLIPS * classes, STEPS_A_CLIP * len(recordings))
    else:
        hours = sum(recording.duration for recording in recordings if recording.kind == "strong") / 3600
        steps = max(FEWEST_STEPS, STEPS_A_RECORDED_CLASS * classes, round(STEPS_AN_HOUR * hours))
    return {"train.steps": min(round(steps, -2), MOST_STEPS)}


def _rate_for(recordings: Sequence[Recording], chosen: int | None) -> int:
    """The rate that the user has `chosen`, unless it removes the labelled sound, or else one that suits the data."""
    extents, usual = bandwidth.extents(recordings), Params().sample_rate
    rate = chosen or min(max(bandwidth.choose_rate(extents, usual), LOWEST_RATE), bandwidth.RATES[-1])
    bandwidth.refuse_rate(extents, rate)
    if not chosen and rate != usual:
        reason = "the labelled sound needs it" if rate > usual else "the files hold no more"
        notice(f"sample_rate is {rate} Hz, since {reason}")
    return rate


def _git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True, check=False)


def _start_dvc(folder: Path) -> None:
    from dvc.repo import Repo

    logging.getLogger("dvc").setLevel(logging.WARNING)
    tracked = _git(folder, "check-ignore", "-q", "dvc.yaml").returncode == 1  # 0: ignored; 128: no repository
    if not tracked and (made := _git(folder, "init", "-q", "-b", "main")).returncode:
        raise InputError(f"{folder}: `git init` failed: {made.stderr.strip()}")
    subdir = not (folder / ".git").exists()
    repo = Repo(str(folder)) if (folder / ".dvc").is_dir() else Repo.init(str(folder), subdir=subdir)
    with repo, repo.config.edit() as config:
        config["core"] |= {"analytics": "false", "check_update": "false"}
    _git(folder, "add", ".dvc/config")  # DVC has staged it as it was, with analytics on


def init(
    folder: Path | str,
    *,
    train: Path | str | Sequence[Path | str] = (),
    test: Path | str | None = None,
    backgrounds: Path | str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> None:
    """Check the data, then make a project for it. Without `train`, the project is the demo.

    `settings` takes the dotted keys of params.yaml. Unless it is among them, `sample_rate` is chosen to suit the data.

    >>> diffcrnn.init("new-project", train="clips", settings={"mix.count": 500})
    >>> from pathlib import Path
    >>> Path("new-project/params.yaml").is_file()
    True
    """
    folder, sets = Path(folder), [train] if isinstance(train, str | Path) else list(train)
    if taken := [
        path for path in (PARAMS, Path("dvc.yaml"), Path("dvc.lock"), *graph.OUTPUTS) if (folder / path).exists()
    ]:
        raise InputError(f"{folder / taken[0]}: exists, and the project would replace it; give another folder")
    if not shutil.which("git"):
        raise InputError("git is not installed, and DVC needs it to compare metrics between revisions")

    def params_from(place: Path, fitted: Mapping[str, Any]) -> Params:
        given = {"data.train": [locations.as_setting(name, place) for name in sets]}
        others = {
            f"data.{key}": locations.as_setting(name, place)
            for key, name in (("test", test), ("backgrounds", backgrounds))
            if name
        }
        return default_params({**fitted, **with_paths(settings or {}, (given if sets else {}) | others)})

    locations.refuse_overlap(params_from(folder, {}).data, folder)
    with tempfile.TemporaryDirectory() as scratch:
        here = params_from(Path.cwd(), {})
        sources = load_sources(here.data, Path(scratch), here.described_classes)
        chosen = here.sample_rate if "sample_rate" in here.model_fields_set else None
        fitted = {
            "sample_rate": _rate_for(sources.train, chosen),
            **_sizes_for(sources.train),
            **({} if any(recording.kind == "strong" for recording in sources.train) or not sets else FROM_CLIPS),
            **_steps_for(sources.train),
        }
    params = params_from(folder, fitted)
    folder.mkdir(parents=True, exist_ok=True)
    _start_dvc(folder)
    write_git_files(folder)
    write_text(folder / PARAMS, render_params(params))
    write_ci(folder)
    write_text(folder / "dvc.yaml", graph.render_dvc_yaml())
