"""The `tag` commands."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from diffcrnn.pipelines.cli.detect import Overwrite
from diffcrnn.pipelines.cli.options import AsJson, Assignments, settings_of

app = typer.Typer(help="Tag whole clips: your own audio, or AudioSet's embeddings.", no_args_is_help=True)

Data = Annotated[Path, Argument(help="Tagged audio, AudioSet's features.tar.gz, or packed HDF5.")]
Model = Annotated[Path, Argument(help="A tagger's folder.")]
Part = Annotated[str | None, Option(help="Of AudioSet: bal_train, unbal_train or eval.")]


@app.command()
def train(
    data: Data,
    out: Annotated[Path, Option("-o", "--out", help="The tagger's folder.")],
    part: Part = None,
    seed: int = 0,
    assignments: Assignments = None,
    overwrite: Overwrite = False,
) -> None:
    """Train a tagger. Of AudioSet, it uses both training parts."""
    from diffcrnn.pipelines.commands.tag import train_tagger

    train_tagger(data, out, part=part, seed=seed, settings=settings_of(assignments), overwrite=overwrite)
    print(f"Wrote {out}")


@app.command()
def evaluate(model: Model, data: Data, part: Part = None, as_json: AsJson = False) -> None:
    """Give a tagger's mAP, AUC and d-prime. Of AudioSet, it uses the eval part."""
    from diffcrnn.pipelines.commands.tag import evaluate_tagger
    from diffcrnn.pipelines.tables import tag_metrics_text

    metrics = evaluate_tagger(model, data, part=part)
    print(json.dumps(metrics, indent=2) if as_json else tag_metrics_text(metrics))


@app.command()
def predict(
    model: Model,
    data: Annotated[list[Path], Argument(help="Audio files or folders, or embeddings.")],
    out: Annotated[Path | None, Option("-o", "--out", help="The table.")] = None,
    top: Annotated[int, Option(min=1, help="Tags for each clip.")] = 5,
    part: Part = None,
    overwrite: Overwrite = False,
) -> None:
    """List each clip's likeliest tags. Unreadable audio is named and skipped, and the exit status is then 2."""
    from diffcrnn.pipelines.commands.tag import write_tags

    raise typer.Exit(2 if write_tags(model, data, out, top=top, part=part, overwrite=overwrite) else 0)
