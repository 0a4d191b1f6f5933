"""Commands that make and inspect corpora."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from diffcrnn.pipelines.cli.options import AsJson, Assignments, Backgrounds, settings_of

app = typer.Typer()


@app.command()
def mix(
    source: Annotated[str, Argument(help="A data set's path or public name, or a project's data/bank.")],
    out: Path,
    count: Annotated[int | None, Option(help="Items to make.")] = None,
    backgrounds: Backgrounds = None,
    generated: Annotated[Path | None, Option(help="Labelled, generated clips to mix in.")] = None,
    seed: int | None = None,
    workers: Annotated[int | None, Option(help="Processes. All cores by default.")] = None,
    assignments: Assignments = None,
    recipes: Annotated[Path | None, Option(help="Render the items of this recipes.jsonl again.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a different or edited corpus in OUT.")] = False,
) -> None:
    """Make a corpus from a data set, without DVC."""
    from diffcrnn.pipelines.commands.mix import mix

    options: dict[str, Any] = {"count": count, "seed": seed, "workers": workers, "settings": settings_of(assignments)}
    card = mix(
        source, out, backgrounds=backgrounds, generated=generated, recipes=recipes, overwrite=overwrite, **options
    )
    print(f"{out}: {card['items']} items, {sum(card['classes'].values())} events, {len(card['classes'])} classes")


@app.command()
def verify(corpus: Path) -> None:
    """Check a corpus against its card. Exit 1 if they differ."""
    from diffcrnn.corpus.verify import verify

    problems = verify(corpus)
    print("\n".join(map(str, problems)) or f"{corpus}: matches its card")
    raise typer.Exit(bool(problems))


@app.command()
def compare(
    before: Annotated[str, Argument(metavar="A", help="A corpus's folder, or a git revision of this project.")],
    after: Annotated[str, Argument(metavar="B", help="Another, or `workspace`.")] = "workspace",
    as_json: AsJson = False,
) -> None:
    """Say what differs between two corpora or two revisions: settings, sources, classes and metrics."""
    from diffcrnn.pipelines.commands.compare import compare
    from diffcrnn.pipelines.commands.compare_text import as_markdown

    differences = compare(before, after)
    print(json.dumps(differences, indent=2, ensure_ascii=False) if as_json else as_markdown(differences))


@app.command()
def lhotse(
    corpus: Path,
    out: Annotated[Path, Argument(help="A folder for cuts.jsonl.gz, and for the audio of a corpus in shards.")],
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an earlier export.")] = False,
) -> None:
    """Export a corpus as a Lhotse cut set."""
    from diffcrnn.corpus.lhotse import export_cuts

    print(export_cuts(corpus, out, overwrite=overwrite))
