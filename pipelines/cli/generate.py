"""The command that turns text into audio."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from diffcrnn.pipelines.cli.options import Assignments, settings_of

app = typer.Typer()


@app.command()
def generate(
    model: Annotated[str, Argument(help="A folder such as data/models/generator, or a generator's hub name.")],
    prompts: list[str],
    out: Annotated[Path, Option("-o", "--out", help="A folder for the clips and captions.tsv.")],
    count: Annotated[int, Option(help="Clips for each prompt.")] = 1,
    seed: int = 0,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace files that are already there.")] = False,
    assignments: Assignments = None,
) -> None:
    """Turn text into audio."""
    from diffcrnn.pipelines.commands.generate import generate

    settings = settings_of(assignments)
    print(*generate(model, prompts, out, count=count, seed=seed, settings=settings, overwrite=overwrite), sep="\n")
