"""One page to look at and listen to."""

from pathlib import Path

from corpus.files import replacing
from corpus.progress import notice
from pipelines.graph import REPORT
from pipelines.params import Params
from pipelines.report.page import render


def run(params: Params, scratch: Path) -> None:
    with replacing(REPORT) as draft:
        draft.write_text(render(), "utf-8")
    notice(f"Wrote {REPORT}")
