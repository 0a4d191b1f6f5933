"""Text-audio pairs for every class: generated here, or brought from elsewhere."""

import shutil
from pathlib import Path

from augment.bank import Bank
from augment.cutting import build_bank
from corpus import store
from corpus.files import write_json
from corpus.workers import run_here
from pipelines.graph import BANK, GENERATED, GENERATOR, GENERATOR_METRICS, SPLITS
from pipelines.params import Params
from pipelines.workers import runner


def run(params: Params, scratch: Path) -> None:
    if not (GENERATOR / "config.json").is_file():
        brought = store.load(SPLITS / "generated")
        store.save(brought, GENERATED, link=True)
        write_json(GENERATOR_METRICS, {"clips": len(brought)})
        return
    import torch  # loaded only if it is needed

    from augment.generator.job import GenerateJob, write_pairs
    from augment.generator.model import Generator

    generator, bank, run = Generator.load(GENERATOR), Bank.open(BANK), runner(params.workers, params.ray_address)
    if params.ray_address:
        bank = bank.in_memory()
    elif torch.cuda.is_available():
        generator, run = generator.cuda(), run_here
    held_out = build_bank(store.load(SPLITS / "validation"), scratch / "held-out", bank.rate)
    figures = write_pairs(GenerateJob(generator, bank, params.generate, params.seed), scratch / "pairs", run, held_out)
    shutil.move(scratch / "pairs", GENERATED)
    write_json(GENERATOR_METRICS, figures)
