"""The gate's false alarms over fresh seeds of the demo, and whether it catches planted faults.

Each run's metrics are kept in FOLDER, so the same command resumes. Start it twice to use two cores: the processes
share out the runs, and the last to finish prints the result.
"""

import argparse
import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from diffcrnn.corpus import card
from diffcrnn.corpus.dataset import EVENT_COLUMNS, Event, event_rows
from diffcrnn.corpus.support.files import (
    digest_json,
    json_line,
    read_json,
    read_json_lines,
    table_writer,
    write_json,
    write_text,
)
from diffcrnn.pipelines.commands.init import default_params
from diffcrnn.pipelines.gate.calibration import calibration_from
from diffcrnn.pipelines.gate.compare import compare
from diffcrnn.pipelines.gate.settings import GateSettings
from diffcrnn.pipelines.params.file import PARAMS, parse_assignments, render_params
from diffcrnn.pipelines.project import graph, stamps
from diffcrnn.pipelines.project.running import run_stage
from diffcrnn.pipelines.tables import markdown

Change = Callable[[Event], Event | None]
SWAPPED = {"alarm": "knock", "knock": "alarm"}
LABEL_FAULTS: dict[str, Change] = {
    "labels shifted by 0.5 s": lambda e: Event(min(e.onset + 0.5, 9.98), min(e.offset + 0.5, 10), e.label),
    "two classes swapped": lambda e: e._replace(label=SWAPPED.get(e.label, e.label)),
    "one class dropped": lambda e: None if e.label == "dishes" else e,
}
STAGES = [stage for name, stage in graph.STAGES.items() if name != "report"]
FIRST_FRESH_SEED = 100


@dataclass(frozen=True)
class Run:
    title: str
    settings: dict[str, Any] = field(default_factory=dict)
    change: Change | None = None


def relabel(change: Change) -> None:
    """Rewrite the labels of the corpus's items and of its stems."""
    entries = list(read_json_lines(graph.CORPUS / card.RECIPES))
    with table_writer(graph.CORPUS / "events.tsv", EVENT_COLUMNS) as add:
        for entry in entries:
            add(event_rows(entry["filename"], filter(None, (change(Event(*event)) for event in entry["events"]))))
            labels = [change(Event(*stem[2:5])) if stem[4] else stem[2:5] for stem in entry["stems"]]
            entry["stems"] = [[*s[:2], *new, *s[5:]] for s, new in zip(entry["stems"], labels, strict=True) if new]
    write_text(graph.CORPUS / card.RECIPES, "".join(map(json_line, entries)))


def stage_keys(run: Run, shared: dict[str, Any]) -> dict[str, str]:
    """For each stage, a hash of its stamp and of those of the stages that it depends on."""
    params, keys, made_by = default_params(shared | run.settings), {}, {}
    for stage in STAGES:
        planted = run.title if run.change and stage.name == "mix" else None
        keys[stage.name] = digest_json([stamps.stamp(stage, params), [made_by[dep] for dep in stage.deps], planted])
        made_by |= dict.fromkeys(stage.outs + stage.in_git, keys[stage.name])
    return keys


def reproduce(run: Run, shared: dict[str, Any]) -> Any:
    """In the current folder and this process, without the stages that the last run there left as they should be."""
    write_text(PARAMS, render_params(default_params(shared | run.settings)))
    write_text(Path("dvc.yaml"), graph.render_dvc_yaml())
    run_stage("prepare")
    for name, key in stage_keys(run, shared).items():
        done = Path("done", name)
        if not done.is_file() or done.read_text() != key:
            done.unlink(missing_ok=True)
            run_stage(name)
            if run.change and name == "mix":
                relabel(run.change)
            write_text(done, key)
    return read_json(graph.TEST_METRICS)


@contextmanager
def claim(path: Path) -> Iterator[bool]:
    """Whether no other process has it. A process that is killed lets go."""
    with path.open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            yield False
        else:
            yield True


@contextmanager
def free_project(folder: Path) -> Iterator[None]:
    """Work in a project folder that no other process is using."""
    for number in count():
        with claim(folder / f"project {number}.claim") as mine:
            if mine:
                (folder / f"project {number}").mkdir(exist_ok=True)
                with chdir(folder / f"project {number}"):
                    yield
                return


def judged(title: str, baseline: Any, current: Any, gates: list[GateSettings]) -> list[str]:
    row = [title, f"{current['segment']['f1']:.3f}", f"{current['false_alarms_an_hour']:.0f}"]
    for settings in gates:
        verdict = compare(baseline, current, settings)
        worst = min(verdict.comparisons, key=lambda comparison: comparison.gain / max(comparison.tolerance, 1e-9))
        used = -worst.gain / max(worst.tolerance, 1e-9)
        row.append(f"{'passed' if verdict.passed else 'FAILED'}, {used:.2f} of the tolerance of {worst.name}")
    return row


def report(calibrating: list[Any], others: dict[str, Any]) -> None:
    baseline, calibration = calibrating[0], calibration_from(calibrating)
    gates = [GateSettings(), GateSettings(calibration=calibration)]
    header = ("run", "segment F1", "false alarms an hour", "uncalibrated", f"calibrated on {len(calibrating)} seeds")
    print(markdown(header, (judged(title, baseline, metrics, gates) for title, metrics in others.items())))
    for settings in gates:
        print(f"\n{compare(baseline, baseline, settings).markdown()}")
    print(f"\ngate.calibration: {calibration.model_dump_json()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=graph.CACHE / "gate-benchmark")
    parser.add_argument("--calibration-seeds", type=int, default=5)
    parser.add_argument("--fresh-seeds", type=int, default=10)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="For every run.")
    options = parser.parse_args()
    folder, shared = options.folder.resolve(), {"workers": 1} | parse_assignments(options.set)
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)

    calibrating = [Run(f"seed {seed}", {"seed": seed}) for seed in range(options.calibration_seeds)]
    faults = [
        Run("a tenth of the training steps", {"train.steps": default_params(shared).train.steps // 10}),
        Run("events 20 dB too quiet", {"mix.snr_db": [-14, 10]}),
        # Full stems, so that a label can lie beside its stem's sound.
        *(Run(title, {"mix.stems": "full"}, change) for title, change in LABEL_FAULTS.items()),
    ]
    fresh = [Run(f"seed {FIRST_FRESH_SEED + n}", {"seed": FIRST_FRESH_SEED + n}) for n in range(options.fresh_seeds)]
    results = {
        run.title: folder / f"{stage_keys(run, shared)['evaluate']}.json" for run in calibrating + faults + fresh
    }

    # The faults have the baseline's generator, so one process takes them all, straight after it.
    with free_project(folder):
        for group in [[calibrating[0], *faults], *([run] for run in calibrating[1:] + fresh)]:
            with claim(folder / f"{group[0].title}.claim") as mine:
                for run in group:
                    if mine and not results[run.title].is_file():
                        write_json(results[run.title], reproduce(run, shared))
    if all(result.is_file() for result in results.values()):
        metrics = {title: read_json(result) for title, result in results.items()}
        report([metrics[run.title] for run in calibrating], {run.title: metrics[run.title] for run in faults + fresh})


if __name__ == "__main__":
    main()
