"""Isolated events and backgrounds, from the training split alone."""

from pathlib import Path

from diffcrnn.augment.bank.cutting import build_bank
from diffcrnn.corpus import store
from diffcrnn.corpus.bandwidth import check_rate
from diffcrnn.corpus.dataset import only_tags
from diffcrnn.corpus.support.progress import notice
from diffcrnn.pipelines.params.schema import Params
from diffcrnn.pipelines.project.graph import BANK, SPLITS
from diffcrnn.pipelines.stages import sounds


def run(params: Params, scratch: Path) -> None:
    recordings = store.load(SPLITS / "train")
    check_rate(recordings, params.sample_rate)
    bank = build_bank(
        [] if only_tags(recordings) else recordings,
        BANK,
        params.sample_rate,
        backgrounds=sounds.load("backgrounds"),
        background_part=sounds.BACKGROUND_PARTS["train"],
        impulses=sounds.load("impulses"),
    )
    if not bank.with_role("event"):
        notice("No class is known to sound alone, so there will be no corpus; the detector learns from the recordings")
