"""Text-audio pairs for every class: generated here, or brought from elsewhere."""

import shutil
from pathlib import Path

from diffcrnn.augment.bank.store import Bank
from diffcrnn.augment.captions import Wording
from diffcrnn.corpus import store
from diffcrnn.corpus.formats.reader import read_dataset
from diffcrnn.corpus.support.chunks import run_here
from diffcrnn.corpus.support.files import write_json
from diffcrnn.pipelines.params.schema import Params
from diffcrnn.pipelines.project.graph import BANK, GENERATED, GENERATOR, GENERATOR_METRICS, SPLITS
from diffcrnn.pipelines.project.workers import runner
from diffcrnn.pipelines.stages import sounds


def _generate(params: Params, pairs: Path) -> None:
    from diffcrnn.augment.generator import job as jobs  # torch is loaded only if it is needed
    from diffcrnn.augment.generator import small_detector
    from diffcrnn.augment.generator.opening import open_sampler

    sampler, bank, settings = open_sampler(str(GENERATOR)), Bank.open(BANK), params.generator
    knows_more = bool(settings.pretrained or settings.start_from or store.load(SPLITS / "captioned"))
    job = jobs.GenerateJob(
        sampler,
        bank.in_memory() if params.ray_address else bank,
        Wording(settings.templates, settings.descriptions),
        params.generate,
        params.seed,
        knows_more=knows_more,
    )
    run = runner(params.workers, params.ray_address) if sampler.light else run_here
    with sounds.held_out_bank(bank.rate) as held_out:
        figures = jobs.write_pairs(job, pairs, run, held_out)
        kept = any(of_class["accepted"] for of_class in figures["classes"].values())
        worth = small_detector.compare(read_dataset(pairs).recordings, bank, held_out, params.seed) if kept else None
    shutil.move(pairs, GENERATED)
    write_json(GENERATOR_METRICS, {"knows_more": knows_more, "small_detector": worth, **figures})


def run(params: Params, scratch: Path) -> None:
    if (GENERATOR / "config.json").is_file():
        _generate(params, scratch / "pairs")
    else:
        brought = store.load(SPLITS / "generated")
        store.save(brought, GENERATED, link=True)
        write_json(GENERATOR_METRICS, {"clips": len(brought)})
