"""Commands that read labelled data: to check it, or to score against it."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from diffcrnn.pipelines.cli.options import AsJson, Model, print_metrics

app = typer.Typer()


@app.command()
def check(path: Path, as_json: AsJson = False) -> None:
    """Say what is in a data set or a label file, and what is wrong with it."""
    from diffcrnn.pipelines.commands.check import check, describe

    summary = check(path)
    print(json.dumps(summary, indent=2) if as_json else "\n".join(describe(summary)))
    for kind in ("error",) if as_json else ("warning", "error"):
        sys.stderr.writelines(f"{kind}: {line}\n" for line in summary[f"{kind}s"])
    raise typer.Exit(2 if summary["errors"] else 0)


@app.command()
def score(
    reference: Path,
    estimate: Path,
    scores: Annotated[
        Path | None, Option(help="A folder with a table of frame scores for each recording, for PSDS.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score anyone's detections against a reference."""
    from diffcrnn.detect.metrics.files import score

    print_metrics(score(reference, estimate, scores), as_json)


@app.command()
def evaluate(
    model: Model,
    data: Path,
    by: Annotated[str | None, Option(help="Also score each value of this metadata column.")] = None,
    as_json: AsJson = False,
) -> None:
    """Score a saved detector on a labelled set."""
    from diffcrnn.detect.evaluation import evaluate

    print_metrics(evaluate(model, data, by=by), as_json)
