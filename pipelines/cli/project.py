"""Commands that make and run a project."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from diffcrnn.pipelines.cli.options import Assignments, Backgrounds, settings_of

app = typer.Typer()


@app.command()
def init(
    folder: Path,
    train: Annotated[list[str] | None, Option(help="A data set's path or public name. May be repeated.")] = None,
    test: Annotated[str | None, Option(help="The test set. Without one, it is split from the rest.")] = None,
    backgrounds: Backgrounds = None,
    assignments: Assignments = None,
) -> None:
    """Make a DVC project, ready for `dvc repro`. Without --train, it is the demo."""
    from diffcrnn.pipelines.commands.init import init

    init(folder, train=train or (), test=test, backgrounds=backgrounds, settings=settings_of(assignments))
    print(f"Made {folder}. Its settings are in params.yaml. Run `dvc repro` there.")


@app.command()
def stage(name: str) -> None:
    """Run one stage of the project in this folder. `dvc repro` calls this."""
    from diffcrnn.pipelines.project.running import run_stage

    run_stage(name)
