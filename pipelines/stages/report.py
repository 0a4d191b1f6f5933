"""One page to look at and listen to."""

from pathlib import Path

from diffcrnn.corpus.support.files import replacing
from diffcrnn.corpus.support.progress import notice
from diffcrnn.pipelines.params.schema import Params
from diffcrnn.pipelines.project.graph import REPORT
from diffcrnn.pipelines.report.page import render


def run(params: Params, scratch: Path) -> None:
    with replacing(REPORT) as draft:
        draft.write_text(render(), "utf-8")
    notice(f"Wrote {REPORT}")
