"""The corpus: real and generated events, mixed into scenes and pairs."""

import shutil
from pathlib import Path

from diffcrnn.augment.bank.store import Bank
from diffcrnn.augment.mixer.build import make_corpus
from diffcrnn.corpus.formats.reader import read_dataset
from diffcrnn.corpus.support.files import write_text
from diffcrnn.pipelines.params.schema import Params
from diffcrnn.pipelines.project.graph import BANK, CORPUS, GENERATED
from diffcrnn.pipelines.project.workers import runner


def run(params: Params, scratch: Path) -> None:
    bank = Bank.open(BANK)
    if not params.mix.count or not bank.with_role("event"):
        CORPUS.mkdir(parents=True)
        write_text(CORPUS / "README", "No corpus is mixed from this data under these settings.\n")
        return
    generated = read_dataset(GENERATED).recordings if params.mix.generated_share else []
    make_corpus(
        bank,
        generated,
        scratch / "corpus",
        params.mix,
        seed=params.seed,
        scratch=scratch,
        run=runner(params.workers, params.ray_address),
        remote=bool(params.ray_address),
    )
    shutil.move(scratch / "corpus", CORPUS)
