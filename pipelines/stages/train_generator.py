"""Train the mel VAE and the denoiser on the bank, unless no generated audio is wanted."""

from pathlib import Path

from augment.bank import Bank
from pipelines.graph import BANK, GENERATOR
from pipelines.params import Params


def run(params: Params, scratch: Path) -> None:
    GENERATOR.mkdir(parents=True, exist_ok=True)
    if not params.trains_generator:
        (GENERATOR / "README").write_text("No generator is trained under these settings.\n", "utf-8")
        return
    from augment.generator.training import train_generator  # torch is loaded only if it is needed
    from corpus.fit import is_main_process

    generator = train_generator(Bank.open(BANK), params.generator, seed=params.seed, checkpoints=scratch)
    if is_main_process():
        generator.save(GENERATOR)
