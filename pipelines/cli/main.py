"""The command line. Each command is thin, and imports what it needs only when it runs."""

import gc
import os
import sys

import typer

from diffcrnn.corpus.support.memory import reuse_freed_memory
from diffcrnn.pipelines.cli import corpora, data, detect, gate, generate, project, tag
from diffcrnn.pipelines.cli.failures import failures_as_messages

app = typer.Typer(
    help="Sound event detection from little labelled audio.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for group in (project, data, generate, corpora, detect, gate):
    app.add_typer(group.app)
app.add_typer(tag.app, name="tag")


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's products are small here, and its idle threads spin
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")  # torch's threads soon sleep, and do not starve a busy machine
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    gc.set_threshold(1_000_000)  # imports and large tables make many objects and next to no cycles
    reuse_freed_memory()
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        with failures_as_messages():
            app()
    finally:
        gc.freeze()  # or leaving takes half a second, to collect what torch has imported
