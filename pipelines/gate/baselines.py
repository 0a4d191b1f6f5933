"""A git revision as a baseline: its metrics, or its detector scored on today's test set."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from diffcrnn.corpus.support.errors import InputError
from diffcrnn.pipelines.project.graph import DETECTOR, EVAL, SPLITS, TEST_METRICS

NEW_BASELINE = "commit these metrics as the baseline"


def _git(*arguments: str) -> bytes | None:
    done = subprocess.run(["git", *arguments], capture_output=True, check=False)
    return None if done.returncode else done.stdout


def resolve(revision: str) -> str | None:
    """The commit that a name stands for. In a clone that never checked out `main`, that is `origin/main`."""
    remotes = sorted((_git("remote") or b"").decode().split(), key=lambda remote: remote != "origin")
    for name in (revision, *(f"refs/remotes/{remote}/{revision}" for remote in remotes)):
        if commit := _git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}"):
            return commit.decode().strip()
    return None


def file_at(commit: str, path: Path) -> bytes | None:
    """A file of the project in the current folder, wherever that lies in its repository."""
    return _git("cat-file", "blob", f"{commit}:./{path.as_posix()}")


def metrics_at(revision: str) -> Any:
    commit = resolve(revision)
    if (content := commit and file_at(commit, TEST_METRICS)) is None:
        raise InputError(
            f"no baseline: {revision} is neither a file nor a git revision that has {TEST_METRICS}; "
            "commit a run's metrics first, and in CI fetch the history"
        )
    try:
        return json.loads(content)
    except ValueError as error:
        raise InputError(f"{TEST_METRICS} at {revision}: not valid JSON ({error})") from None


def fetch(revision: str, path: Path, target: Path) -> None:
    """A file or folder that a stage wrote at a revision, from DVC's cache, or else its remote."""
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    try:
        with Repo() as repo, repo.switch(resolve(revision)):
            repo.dvcfs.get(f"/{path.as_posix()}", str(target), recursive=True)
    except (DvcException, OSError) as error:
        raise InputError(
            f"cannot fetch {path.as_posix()} of {revision} ({error}); was it pushed with `dvc push`?"
        ) from None


def refuse_if_heard(detector: Path, revision: str) -> None:
    """A baseline that was trained or tuned on today's test audio would look better than any honest run."""
    from diffcrnn.corpus import heard, store

    names = heard.overlap(detector, store.load(SPLITS / "test"))
    if names is None:
        raise InputError(
            f"the detector of {revision} has no record of the audio that it learnt from, so it may have heard "
            f"today's test set; {NEW_BASELINE}"
        )
    if names:
        raise InputError(
            f"the detector of {revision} has heard {len(names)} of today's test recordings, such as {names[0]}, so "
            f"it cannot be scored on them; change the split on its own, and {NEW_BASELINE}"
        )


def rescored(revision: str) -> dict[str, Any]:
    if missing := [folder for folder in (SPLITS / "test", EVAL / "test") if not folder.is_dir()]:
        raise InputError(f"{missing[0]}: missing; run `dvc repro` or `dvc pull` first")
    with tempfile.TemporaryDirectory() as scratch:
        detector = Path(scratch, "detector")
        fetch(revision, DETECTOR, detector)
        refuse_if_heard(detector, revision)
        from diffcrnn.detect.evaluation import evaluate  # loads torch

        return evaluate(detector, EVAL / "test")
