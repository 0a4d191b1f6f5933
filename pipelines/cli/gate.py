"""Commands that judge a project's results."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from diffcrnn.corpus.support.errors import InputError
from diffcrnn.pipelines.cli.options import AsJson, Assignments, print_metrics, settings_of

app = typer.Typer()


@app.command()
def gate(
    baseline: Annotated[str, Option(metavar="REV_OR_FILE", help="A git revision, or a metrics file.")] = "HEAD",
    metrics: Annotated[Path, Option(help="The metrics to judge.")] = Path("metrics/test.json"),
    rescore: Annotated[bool, Option("--rescore", help="Score the revision's model on today's test set.")] = False,
    calibrate: Annotated[
        bool, Option("--calibrate", help="Instead, measure this project's spread between seeds, into params.yaml.")
    ] = False,
    seeds: Annotated[int | None, Option(help="Runs for --calibrate.", show_default="5")] = None,
) -> None:
    """Compare metrics with a baseline. Exit 0: no regression. 1: a regression. 2: cannot tell."""
    from diffcrnn.pipelines.commands import gate as command

    if calibrate:
        from diffcrnn.pipelines.tables import markdown

        calibration = command.calibrate() if seeds is None else command.calibrate(seeds)
        print(markdown(("metric", "standard deviation between seeds"), calibration["spread"].items()))
        print("\nWrote gate.calibration in params.yaml. Commit it.")
        return
    if seeds is not None:
        raise InputError("--seeds goes with --calibrate")
    verdict = command.gate(baseline, metrics, rescore=rescore)
    print(verdict.markdown())
    raise typer.Exit(0 if verdict.passed else 1)


@app.command()
def ablate(
    studies: Annotated[list[str] | None, Argument(help="Names of studies. Without any, they are listed.")] = None,
    seeds: Annotated[int, Option(min=2, help="Runs of each arm.")] = 3,
    assignments: Assignments = None,
    data: Annotated[Path | None, Option(help="AudioSet's embeddings, for a study of the tagger.")] = None,
    on: Annotated[Literal["validation", "test"], Option(help="The data that runs are scored on.")] = "validation",
    as_json: AsJson = False,
) -> None:
    """Compare settings over several seeds, in this project. `diffusion` says whether generated audio helped."""
    from diffcrnn.pipelines.commands.ablate import ablate, describe, load_studies

    if not studies:
        print(*(f"{name:<14} {study.about}" for name, study in load_studies().items()), sep="\n")
        return
    results = ablate(studies, seeds=seeds, settings=settings_of(assignments), data=data, on=on)
    print(json.dumps(results, indent=2) if as_json else describe(results))


@app.command()
def cross_validate(assignments: Assignments = None, as_json: AsJson = False) -> None:
    """Run this project once for each of its data's folds, and pool the counts."""
    from diffcrnn.pipelines.commands.cross_validate import cross_validate

    print_metrics(cross_validate(settings=settings_of(assignments)), as_json)


@app.command()
def update() -> None:
    """After an upgrade: add what this project's dvc.yaml lacks, and pin the installed libraries for CI."""
    from diffcrnn.pipelines.commands.update import update

    print("\n".join(f"Wrote {path}" for path in update()) or "Nothing to change.")
