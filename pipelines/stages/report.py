"""One page to look at and listen to."""

from pathlib import Path

from diffcrnn.corpus.support.files import write_text
from diffcrnn.corpus.support.progress import notice
from diffcrnn.pipelines.params.schema import Params
from diffcrnn.pipelines.project.graph import REPORT
from diffcrnn.pipelines.report.page import render


def run(params: Params, scratch: Path) -> None:
    write_text(REPORT, render())
    notice(f"Wrote {REPORT}")
