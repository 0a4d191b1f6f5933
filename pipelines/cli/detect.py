"""Commands that use a trained detector."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from diffcrnn.corpus.support.errors import InputError
from diffcrnn.pipelines.cli.options import Model

app = typer.Typer()

Overwrite = Annotated[bool, Option("--overwrite", help="Replace an output that exists.")]
Workers = Annotated[int | None, Option(min=1, help="Processes; by default, one for each core.")]
RayAddress = Annotated[str | None, Option(help="A Ray cluster whose nodes see the audio at the same paths.")]
Thresholds = Annotated[
    list[str] | None,
    Option("--threshold", metavar="[CLASS=]NUMBER", help="In place of the fitted one: for every class, or for one."),
]


def threshold_of(given: list[str] | None) -> float | dict[str, float] | None:
    by_class = {}
    for text in given or []:
        label, _, number = text.rpartition("=")
        try:
            by_class[label] = float(number)
        except ValueError:
            raise InputError(f"--threshold {text}: expected a number, or CLASS=NUMBER") from None
    if "" in by_class and len(by_class) > 1:
        raise InputError("--threshold: give one number for every class, or CLASS=NUMBER for some, but not both")
    return by_class.get("", by_class or None)


@app.command()
def detect(
    model: Model,
    audio: Annotated[list[Path], Argument(help="Files or folders, or - for live audio on standard input.")],
    out: Annotated[Path | None, Option("-o", "--out", help="The table; for tracks, a folder.")] = None,
    form: Annotated[Literal["tsv", "audacity", "raven"], Option("--format")] = "tsv",
    thresholds: Thresholds = None,
    top: Annotated[int | None, Option(min=1, help="Keep each class's most confident detections, so many.")] = None,
    scores: Annotated[Path | None, Option(help="A folder for each recording's table of frame scores.")] = None,
    clips: Annotated[Path | None, Option(help="A folder for a WAV file of each detection.")] = None,
    workers: Workers = None,
    ray_address: RayAddress = None,
    rate: Annotated[int | None, Option(min=1, max=10**7, help="Live audio is raw 16-bit mono at this rate.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Find events in audio. Unreadable files are named and skipped, and the exit status is then 2."""
    threshold, live = threshold_of(thresholds), Path("-") in audio
    if live and (len(audio) > 1 or form != "tsv" or top or scores or clips or workers or ray_address):
        raise InputError("live audio (-) takes no files, and no options but -o, --threshold, --rate and --overwrite")
    if rate and not live:
        raise InputError("--rate is for raw live audio (-); a file has its own")

    from diffcrnn.pipelines.commands.detect import detect_files, detect_live

    if live:
        return detect_live(model, sys.stdin.fileno(), out, raw_rate=rate, threshold=threshold, overwrite=overwrite)
    failures = detect_files(
        model,
        audio,
        out,
        form,
        threshold=threshold,
        top=top,
        scores=scores,
        clips=clips,
        workers=workers,
        ray_address=ray_address,
        overwrite=overwrite,
    )
    raise typer.Exit(2 if failures else 0)


@app.command()
def export(
    model: Model,
    out: Annotated[Path, Option("-o", "--out", help="The ONNX file.")] = Path("detector.onnx"),
    overwrite: Overwrite = False,
) -> None:
    """Write a detector as ONNX that takes a waveform."""
    from diffcrnn.detect.export import export

    export(model, out, overwrite=overwrite)
    print(f"Wrote {out}")


@app.command()
def review(
    model: Model,
    audio: Annotated[list[Path], Argument(help="Files or folders.")],
    out: Annotated[Path, Option("-o", "--out", help="The data set that the answers make. A review in it resumes.")],
    choose: Annotated[
        Literal["teach", "uncertain", "confident", "random"] | None,
        Option(help="Which candidates come first; by default, those that will teach most. `random` gives precision."),
    ] = None,
    like: Annotated[Path | None, Option(help="A clip. Candidates that sound like it come first.")] = None,
    classes: Annotated[list[str] | None, Option("--class", help="Ask only about this class. May be repeated.")] = None,
    thresholds: Thresholds = None,
    context: Annotated[float | None, Option(help="Seconds to show to each side of a candidate.")] = None,
    seed: Annotated[int, Option(help="Of the random sample.")] = 0,
    workers: Workers = None,
    ray_address: RayAddress = None,
    port: Annotated[int, Option(min=0, max=65535, help="By default, any that is free.")] = 0,
    browser: Annotated[bool, Option(help="Open the page.")] = True,
    overwrite: Annotated[bool, Option("--overwrite", help="Drop edits that were made to the set's tables.")] = False,
) -> None:
    """Hear and correct detections on a local page, and keep the answers as a data set."""
    from diffcrnn.pipelines.commands.review import review, serve

    with review(
        model,
        audio,
        out,
        choose=choose,
        like=like,
        classes=classes or (),
        threshold=threshold_of(thresholds),
        context=context,
        seed=seed,
        workers=workers,
        ray_address=ray_address,
        overwrite=overwrite,
    ) as session:
        serve(session, port, open_browser=browser)
