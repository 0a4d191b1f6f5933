"""The corpus: real and generated events, mixed into scenes and pairs."""

import shutil
from pathlib import Path

from diffcrnn.augment.bank.store import Bank
from diffcrnn.augment.mixer.build import make_corpus
from diffcrnn.corpus.formats.reader import read_dataset
from diffcrnn.corpus.support.files import read_json, write_text
from diffcrnn.pipelines.params.schema import Params
from diffcrnn.pipelines.project.graph import BANK, CORPUS, GENERATED, GENERATOR_METRICS
from diffcrnn.pipelines.project.workers import runner

SHARE_OF_NOTHING_NEW = 0.1  # of the events, where the generator has heard only what the detector hears too


def run(params: Params, scratch: Path) -> None:
    bank = Bank.open(BANK)
    if not params.mix.count or not bank.with_role("event"):
        CORPUS.mkdir(parents=True)
        write_text(CORPUS / "README", "No corpus is mixed from this data under these settings.\n")
        return
    settings = params.mix
    if settings.generated_share is None and not read_json(GENERATOR_METRICS).get("knows_more", True):
        settings = settings.model_copy(update={"generated_share": SHARE_OF_NOTHING_NEW})
    generated = read_dataset(GENERATED).recordings if params.mix.generated_share != 0 else []
    make_corpus(
        bank,
        generated,
        scratch / "corpus",
        settings,
        seed=params.seed,
        scratch=scratch,
        run=runner(params.workers, params.ray_address),
        remote=bool(params.ray_address),
    )
    shutil.move(scratch / "corpus", CORPUS)
