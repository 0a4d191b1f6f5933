"""Train the mel VAE and the denoiser on the bank, or name a pretrained model, unless no generated audio is wanted."""

from pathlib import Path

from diffcrnn.augment.bank.store import Bank
from diffcrnn.augment.captions import Wording
from diffcrnn.corpus.support.files import write_text
from diffcrnn.pipelines.params.schema import Params
from diffcrnn.pipelines.project.graph import BANK, GENERATOR
from diffcrnn.pipelines.stages import sounds


def run(params: Params, scratch: Path) -> None:
    GENERATOR.mkdir(parents=True, exist_ok=True)
    bank, settings = Bank.open(BANK), params.generator
    if not params.trains_generator or not bank.with_role("event"):
        write_text(GENERATOR / "README", "No generator is trained on this data under these settings.\n")
        return
    Wording(settings.templates, settings.descriptions).check(bank)
    from diffcrnn.augment.generator.opening import name_pretrained  # torch is loaded only if it is needed
    from diffcrnn.augment.generator.training import train_generator
    from diffcrnn.corpus.learning.fit import is_main_process

    if settings.pretrained:
        return name_pretrained(settings.pretrained, settings.clip_seconds, GENERATOR)
    with sounds.held_out_bank(bank.rate) as held_out:
        generator = train_generator(bank, settings, seed=params.seed, checkpoints=scratch, held_out=held_out)
    if is_main_process():
        generator.save(GENERATOR)
