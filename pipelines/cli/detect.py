"""Commands that use a trained detector."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from diffcrnn.pipelines.cli.options import Model

app = typer.Typer()


@app.command()
def detect(
    model: Model,
    audio: Annotated[list[Path], Argument(help="Files or folders.")],
    out: Annotated[Path | None, Option("-o", "--out", help="The table; for tracks, a folder.")] = None,
    form: Annotated[Literal["tsv", "audacity", "raven"], Option("--format")] = "tsv",
) -> None:
    """Find events in audio. Unreadable files are named and skipped, and the exit status is then 2."""
    from diffcrnn.detect.outputs import LabelFormat
    from diffcrnn.pipelines.commands.detect import detect_files

    raise typer.Exit(2 if detect_files(model, audio, out, LabelFormat(form)) else 0)


@app.command()
def export(
    model: Model, out: Annotated[Path, Option("-o", "--out", help="The ONNX file.")] = Path("detector.onnx")
) -> None:
    """Write a detector as ONNX that takes a waveform."""
    from diffcrnn.detect.export import export

    export(model, out)
    print(f"Wrote {out}")
