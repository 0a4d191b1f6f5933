"""The gate's false alarms over reruns of the demo, and whether it catches planted faults."""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Callable
from typing import Any

import diffcrnn
from diffcrnn.corpus import card
from diffcrnn.corpus.dataset import EVENT_COLUMNS, Event, event_rows
from diffcrnn.corpus.support.files import json_line, read_json, read_json_lines, table_writer
from diffcrnn.pipelines.commands.init import default_params
from diffcrnn.pipelines.gate.compare import compare
from diffcrnn.pipelines.gate.settings import GateSettings
from diffcrnn.pipelines.params.file import PARAMS, render_params
from diffcrnn.pipelines.project import graph

Change = Callable[[Event], Event | None]
SWAPPED = {"alarm": "knock", "knock": "alarm"}
LABEL_FAULTS: dict[str, Change] = {
    "labels shifted by 0.5 s": lambda e: Event(min(e.onset + 0.5, 9.98), min(e.offset + 0.5, 10), e.label),
    "two classes swapped": lambda e: e._replace(label=SWAPPED.get(e.label, e.label)),
    "one class dropped": lambda e: None if e.label == "dishes" else e,
}
SETTING_FAULTS: dict[str, dict[str, Any]] = {
    "events 20 dB too quiet": {"mix.snr_db": [-14, 10]},
    "a tenth of the training steps": {"train.steps": default_params({}).train.steps // 10},
}


def run(*command: str) -> None:
    subprocess.run(command, check=True, capture_output=True)


def reproduce(settings: dict[str, Any], stage: str = "evaluate") -> Any:
    PARAMS.write_text(render_params(default_params(settings)), "utf-8")
    run("dvc", "repro", stage)
    return read_json(graph.TEST_METRICS)


def relabel(change: Change) -> None:
    """Rewrite the labels of the corpus's items and of its stems."""
    entries = list(read_json_lines(graph.CORPUS / card.RECIPES))
    with table_writer(graph.CORPUS / "events.tsv", EVENT_COLUMNS) as add:
        for entry in entries:
            add(event_rows(entry["filename"], filter(None, (change(Event(*event)) for event in entry["events"]))))
            labels = [change(Event(*stem[2:5])) if stem[4] else stem[2:5] for stem in entry["stems"]]
            entry["stems"] = [[*s[:2], *own, s[5]] for s, own in zip(entry["stems"], labels, strict=True) if own]
    (graph.CORPUS / card.RECIPES).write_text("".join(map(json_line, entries)), "utf-8")


def judge(title: str, baseline: Any, current: Any) -> None:
    verdict = compare(baseline, current, GateSettings())
    worst = min(verdict.comparisons, key=lambda comparison: comparison.gain / comparison.tolerance)
    print(
        f"{title}: {'passed' if verdict.passed else 'FAILED'}; segment F1 {current['segment']['f1']:.3f}; "
        f"{worst.name} used {-worst.gain / worst.tolerance:.2f} of its tolerance of {worst.tolerance:.3f}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="*", default=list(range(10, 20)))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        os.chdir(work)
        diffcrnn.init(".")
        baseline = reproduce({})
        for title, settings in SETTING_FAULTS.items():
            judge(title, baseline, reproduce(settings))
        for title, change in LABEL_FAULTS.items():
            reproduce({"mix.stems": "full"}, "mix")  # so that a label can lie beside its stem's sound
            relabel(change)
            for stage in ("train", "evaluate"):
                run("diffcrnn", "stage", stage)
            judge(title, baseline, read_json(graph.TEST_METRICS))
        for seed in options.seeds:
            judge(f"seed {seed}", baseline, reproduce({"seed": seed}))


if __name__ == "__main__":
    main()
