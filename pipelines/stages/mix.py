"""The corpus: real and generated events, mixed into scenes and pairs."""

import shutil
from pathlib import Path

from augment.bank import Bank
from corpus.reader import read_dataset
from pipelines.corpora import make_corpus
from pipelines.graph import BANK, CORPUS, GENERATED
from pipelines.params import Params


def run(params: Params, scratch: Path) -> None:
    bank = Bank.open(BANK)
    if not params.mix.count or not bank.with_role("event"):
        CORPUS.mkdir(parents=True)
        (CORPUS / "README").write_text("No corpus is mixed from this data under these settings.\n", "utf-8")
        return
    generated = read_dataset(GENERATED).recordings if params.mix.generated_share else []
    make_corpus(bank, generated, scratch / "corpus", params, scratch)
    shutil.move(scratch / "corpus", CORPUS)
