"""Commands that read labelled data: to check it, or to score against it."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from diffcrnn.pipelines.cli.options import AsJson, Model, print_metrics, settings_of

app = typer.Typer()

Reading = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="How the labels are read, as in data.time_unit=ms; see docs/data.md."),
]


def _settings(assignments: list[str] | None) -> dict[str, Any] | None:
    return settings_of(assignments) if assignments else None  # parsing imports the whole schema


@app.command()
def check(path: Path, assignments: Reading = None, as_json: AsJson = False) -> None:
    """Say what is in a data set or a label file, how it was read, and what is wrong with it."""
    from diffcrnn.corpus.formats.account import counted
    from diffcrnn.pipelines.commands.check import check, describe

    summary = check(path, settings=_settings(assignments))
    print(json.dumps(summary, indent=2) if as_json else "\n".join(describe(summary)), flush=True)
    if not as_json:
        sys.stderr.writelines(f"warning: {line}\n" for line in counted(summary["warnings"]))
    sys.stderr.writelines(f"error: {line}\n" for line in summary["errors"])
    raise typer.Exit(2 if summary["errors"] else 0)


@app.command()
def score(
    reference: Path,
    estimate: Path,
    scores: Annotated[
        Path | None, Option(help="A folder with a table of frame scores for each recording, for PSDS.")
    ] = None,
    assignments: Reading = None,
    as_json: AsJson = False,
) -> None:
    """Score anyone's detections against a reference. Keys of --set begin with `estimate.` to apply to the estimate."""
    from diffcrnn.detect.metrics.files import score

    print_metrics(score(reference, estimate, scores, settings=_settings(assignments)), as_json)


@app.command()
def evaluate(
    model: Model,
    data: Path,
    by: Annotated[str | None, Option(help="Also score each value of this metadata column.")] = None,
    known_classes: Annotated[bool, Option("--known-classes", help="Score only the detector's classes.")] = False,
    assignments: Reading = None,
    as_json: AsJson = False,
) -> None:
    """Score a saved detector on a labelled set."""
    from diffcrnn.detect.evaluation import evaluate

    metrics = evaluate(model, data, by=by, known_classes=known_classes, settings=_settings(assignments))
    print_metrics(metrics, as_json)
