"""The command line. Each command is thin, and imports what it needs only when it runs."""

import gc
import json
import os
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from pipelines import tag_cli
from pipelines.cli_failures import failures_as_messages
from pipelines.cli_options import AsJson, Assignments, settings_of

app = typer.Typer(
    help="Sound event detection from little labelled audio.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

app.add_typer(tag_cli.app, name="tag")

Backgrounds = Annotated[Path | None, Option(help="A folder of background audio.")]
Model = Annotated[Path, Argument(help="A detector's folder, such as data/models/detector.")]


def _print_metrics(metrics: dict[str, Any], as_json: bool) -> None:
    from pipelines.tables import metrics_text

    print(json.dumps(metrics, indent=2) if as_json else metrics_text(metrics))


@app.command()
def init(
    folder: Path,
    train: Annotated[list[str] | None, Option(help="A data set's path or public name. May be repeated.")] = None,
    test: Annotated[str | None, Option(help="The test set. Without one, it is split from the rest.")] = None,
    backgrounds: Backgrounds = None,
    assignments: Assignments = None,
) -> None:
    """Make a DVC project, ready for `dvc repro`. Without --train, it is the demo."""
    from pipelines.project import init

    init(folder, train=train or (), test=test, backgrounds=backgrounds, settings=settings_of(assignments))
    print(f"Made {folder}. Its settings are in params.yaml. Run `dvc repro` there.")


@app.command()
def check(path: Path, as_json: AsJson = False) -> None:
    """Say what is in a data set or a label file, and what is wrong with it."""
    from pipelines.checking import check, describe

    summary = check(path)
    print(json.dumps(summary, indent=2) if as_json else "\n".join(describe(summary)))
    for kind in ("error",) if as_json else ("warning", "error"):
        sys.stderr.writelines(f"{kind}: {line}\n" for line in summary[f"{kind}s"])
    raise typer.Exit(2 if summary["errors"] else 0)


@app.command()
def generate(
    model: Annotated[str, Argument(help="A folder such as data/models/generator, or a pretrained model's name.")],
    prompts: list[str],
    out: Annotated[Path, Option("-o", "--out", help="A new folder.")],
    count: Annotated[int, Option(help="Clips for each prompt.")] = 1,
    seed: int = 0,
    assignments: Assignments = None,
) -> None:
    """Turn text into audio."""
    from pipelines.generating import generate

    print(*generate(model, prompts, out, count=count, seed=seed, settings=settings_of(assignments)), sep="\n")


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
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a different corpus in OUT.")] = False,
) -> None:
    """Make a corpus from a data set, without DVC."""
    from pipelines.mixing import mix

    options: dict[str, Any] = {"count": count, "seed": seed, "workers": workers, "settings": settings_of(assignments)}
    card = mix(
        source, out, backgrounds=backgrounds, generated=generated, recipes=recipes, overwrite=overwrite, **options
    )
    print(f"{out}: {card['items']} items, {sum(card['classes'].values())} events, {len(card['classes'])} classes")


@app.command()
def verify(corpus: Path) -> None:
    """Check a corpus against its card. Exit 1 if they differ."""
    from corpus.verify import verify

    problems = verify(corpus)
    print("\n".join(map(str, problems)) or f"{corpus}: matches its card")
    raise typer.Exit(bool(problems))


@app.command()
def detect(
    model: Model,
    audio: Annotated[list[Path], Argument(help="Files or folders.")],
    out: Annotated[Path | None, Option("-o", "--out", help="The table; for tracks, a folder.")] = None,
    form: Annotated[Literal["tsv", "audacity", "raven"], Option("--format")] = "tsv",
) -> None:
    """Find events in audio. Unreadable files are named and skipped, and the exit status is then 2."""
    from detect.outputs import LabelFormat
    from pipelines.detecting import detect_files

    raise typer.Exit(2 if detect_files(model, audio, out, LabelFormat(form)) else 0)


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
    from detect.metrics.files import score

    _print_metrics(score(reference, estimate, scores), as_json)


@app.command()
def evaluate(
    model: Model,
    data: Path,
    by: Annotated[str | None, Option(help="Also score each value of this metadata column.")] = None,
    as_json: AsJson = False,
) -> None:
    """Score a saved detector on a labelled set."""
    from detect.evaluation import evaluate

    _print_metrics(evaluate(model, data, by=by), as_json)


@app.command()
def export(
    model: Model, out: Annotated[Path, Option("-o", "--out", help="The ONNX file.")] = Path("detector.onnx")
) -> None:
    """Write a detector as ONNX that takes a waveform."""
    from detect.export import export

    export(model, out)
    print(f"Wrote {out}")


@app.command()
def gate(
    baseline: Annotated[str, Option(metavar="REV_OR_FILE", help="A git revision, or a metrics file.")] = "HEAD",
    metrics: Annotated[Path, Option(help="The metrics to judge.")] = Path("metrics/test.json"),
    rescore: Annotated[bool, Option("--rescore", help="Score the revision's model on today's test set.")] = False,
) -> None:
    """Compare metrics with a baseline. Exit 0: no regression. 1: a regression. 2: cannot tell."""
    from pipelines.gate import gate

    verdict = gate(baseline, metrics, rescore=rescore)
    print(verdict.markdown())
    raise typer.Exit(0 if verdict.passed else 1)


@app.command()
def ablate(
    studies: Annotated[list[str] | None, Argument(help="Names of studies. Without any, they are listed.")] = None,
    seeds: Annotated[int, Option(min=2, help="Runs of each arm.")] = 3,
    assignments: Assignments = None,
    data: Annotated[Path | None, Option(help="AudioSet's embeddings, for a study of the tagger.")] = None,
    as_json: AsJson = False,
) -> None:
    """Compare settings over several seeds, in this project. `diffusion` says whether generated audio helped."""
    from pipelines.ablation import ablate, describe, load_studies

    if not studies:
        print(*(f"{name:<14} {study.about}" for name, study in load_studies().items()), sep="\n")
        return
    results = ablate(studies, seeds=seeds, settings=settings_of(assignments), data=data)
    print(json.dumps(results, indent=2) if as_json else describe(results))


@app.command()
def cross_validate(assignments: Assignments = None, as_json: AsJson = False) -> None:
    """Run this project once for each of its data's folds, and pool the counts."""
    from pipelines.folds import cross_validate

    _print_metrics(cross_validate(settings=settings_of(assignments)), as_json)


@app.command()
def stage(name: str) -> None:
    """Run one stage of the project in this folder. `dvc repro` calls this."""
    from pipelines.running import run_stage

    run_stage(name)


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's products are small here, and its idle threads spin
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    gc.set_threshold(1_000_000)  # imports and large tables make many objects and next to no cycles
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        with failures_as_messages():
            app()
    finally:
        gc.freeze()  # or leaving takes half a second, to collect what torch has imported
