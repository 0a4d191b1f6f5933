"""`diffcrnn review`: hear and correct what a detector finds, into a data set."""

import os
import shutil
import sys
import webbrowser
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from diffcrnn.corpus.formats.labels import read_labels
from diffcrnn.corpus.formats.names import Names
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import digest_json
from diffcrnn.corpus.support.progress import notice
from diffcrnn.corpus.units import Seconds
from diffcrnn.detect.batch import Results
from diffcrnn.detect.decoding import Threshold, with_thresholds
from diffcrnn.detect.detector import Detector, Model
from diffcrnn.detect.inputs import Paths, as_paths, named_files
from diffcrnn.pipelines.commands.detect import runner_for
from diffcrnn.pipelines.review.candidates import example_embedding, scan
from diffcrnn.pipelines.review.choosing import Choice, choice_named
from diffcrnn.pipelines.review.folder import ReviewFolder
from diffcrnn.pipelines.review.server import ReviewServer
from diffcrnn.pipelines.review.session import Review

CONTEXT_FRAMES = 16  # of the detector's, which follow the length of its events
SHORTEST_CONTEXT: Seconds = 0.5  # unless the user gives one
LONGEST_CONTEXT: Seconds = 30


def _groups(paths: Sequence[Path], files: Mapping[str, Path]) -> dict[str, str]:
    """The groups in a folder's metadata.csv. Kept with the answers, they keep a held-out source out of training."""
    groups: dict[str, str] = {}
    for folder in (path for path in paths if (path / "metadata.csv").is_file()):
        inside = {file.relative_to(folder).as_posix(): n for n, file in files.items() if file.is_relative_to(folder)}
        names = Names(inside)
        for row in read_labels(folder / "metadata.csv").rows:
            groups |= {inside[found]: row.facts["group"] for found in names.find(row.file) if row.facts.get("group")}
    return groups


def review(
    model: Model,
    audio: Paths,
    out: Path | str,
    *,
    choose: str | None = None,
    like: Path | str | None = None,
    classes: Sequence[str] = (),
    threshold: Threshold = None,
    context: Seconds | None = None,
    seed: int = 0,
    workers: int | None = None,
    ray_address: str | None = None,
    overwrite: bool = False,
) -> Review:
    """Start or resume a review in the folder `out`, to be answered from Python. The options are the command's.

    >>> with diffcrnn.review("data/models/detector", "recordings", "heard", workers=1) as session:
    ...     for question in session.questions()[:1]:
    ...         session.answer(question.number, [question.candidate])  # confirms it
    """
    out, paths, detector = Path(out), as_paths(audio), Detector.load(model)
    files, rules = named_files(paths, [out]), with_thresholds(detector.rules, threshold)
    run, groups = runner_for(detector, workers, ray_address), _groups(paths, files)
    if unknown := [label for label in classes if label not in rules]:
        raise InputError(f"--class: the detector has no class {unknown[0]!r}; it has {', '.join(rules)}")
    if context is None:
        context = max(SHORTEST_CONTEXT, CONTEXT_FRAMES * detector.config.frame_seconds)
    if not 0 <= context <= LONGEST_CONTEXT:
        raise InputError(f"--context: must be from 0 to {LONGEST_CONTEXT} seconds")
    if seed < 0:
        raise InputError("the seed must not be negative")
    if like and choose not in (None, Choice.LIKE):
        raise InputError(f"--like chooses by likeness, so it cannot go with --choose {choose}")
    choice = choice_named(choose or (Choice.LIKE if like else Choice.TEACH), has_example=bool(like))
    example = example_embedding(detector, Path(like)) if like else None
    identity = digest_json([detector.digest(), [rule.threshold for rule in rules.values()]])[:16]
    with ExitStack() as on_failure:
        folder = ReviewFolder(out, overwrite=overwrite)
        on_failure.callback(folder.close)
        scans = folder.state / "scans" / identity
        for outdated in (path for path in scans.parent.glob("*") if path != scans):
            shutil.rmtree(outdated)
        session = Review(
            scan(detector, rules, files, groups, Results(scans, identity), run, failures=[]),
            folder,
            detector=identity,
            rate=round(2 * detector.config.mel.edges_hz[-1]),
            context=context,
            wanted=classes or detector.classes,
            seed=seed,
        )
        session.choose(choice, example)
        on_failure.pop_all()
    return session


def serve(session: Review, port: int, *, open_browser: bool) -> None:
    """Show the page until Ctrl-C."""
    has_screen = sys.platform != "linux" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    with ReviewServer(session, port) as server, suppress(KeyboardInterrupt):
        print(server.url, flush=True)
        notice("Open that address. Each answer is saved at once; stop with Ctrl-C.")
        if open_browser and has_screen:
            webbrowser.open(server.url)
        server.serve_forever()
    with server.lock:  # an answer may be on its way to the disk
        counts = ", ".join(f"{count} {verdict}" for verdict, count in session.counts().items())
        notice(f"\n{counts}. To learn from them, add {session.folder.path} to data.train.")
        for label, precision in session.precision().items():
            notice(f"Precision{label and ' of '}{label}: {precision}")
