"""Text-audio pairs for every class: generated here, or brought from elsewhere."""

import shutil
from pathlib import Path

from diffcrnn.augment.bank.store import Bank
from diffcrnn.augment.captions import Wording
from diffcrnn.corpus import store
from diffcrnn.corpus.support.chunks import run_here
from diffcrnn.corpus.support.files import write_json
from diffcrnn.pipelines.params.schema import Params
from diffcrnn.pipelines.project.graph import BANK, GENERATED, GENERATOR, GENERATOR_METRICS, SPLITS
from diffcrnn.pipelines.project.workers import runner
from diffcrnn.pipelines.stages import sounds


def run(params: Params, scratch: Path) -> None:
    if not (GENERATOR / "config.json").is_file():
        brought = store.load(SPLITS / "generated")
        store.save(brought, GENERATED, link=True)
        write_json(GENERATOR_METRICS, {"clips": len(brought)})
        return
    from diffcrnn.augment.generator.job import (
        GenerateJob,
        write_pairs,  # torch is loaded only if it is needed
    )
    from diffcrnn.augment.generator.opening import open_sampler

    sampler, bank = open_sampler(str(GENERATOR)), Bank.open(BANK)
    run = runner(params.workers, params.ray_address) if sampler.light else run_here
    wording = Wording(params.generator.templates, params.generator.descriptions)
    job = GenerateJob(sampler, bank.in_memory() if params.ray_address else bank, wording, params.generate, params.seed)
    with sounds.held_out_bank(bank.rate) as held_out:
        figures = write_pairs(job, scratch / "pairs", run, held_out)
    shutil.move(scratch / "pairs", GENERATED)
    write_json(GENERATOR_METRICS, figures)
