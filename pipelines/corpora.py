"""From banks to a corpus, for the `mix` stage and the `mix` command alike."""

from collections.abc import Sequence
from pathlib import Path

from augment.bank import Bank
from augment.cutting import build_bank
from augment.mixer.job import MixJob
from augment.mixer.recipe import Recipe
from augment.mixer.writer import write_corpus
from corpus.check import inspect_audio
from corpus.dataset import Dataset, Recording
from corpus.errors import refuse
from pipelines.params import Params
from pipelines.workers import runner


def make_corpus(
    bank: Bank,
    generated: list[Recording],
    folder: Path,
    params: Params,
    scratch: Path,
    *,
    recipes: Sequence[Recipe] = (),
    overwrite: bool = False,
) -> None:
    banks = [bank]
    if generated:
        dataset = inspect_audio(Dataset(generated))
        refuse(dataset.problems)
        banks.append(build_bank(dataset.recordings, scratch / "generated", bank.rate, origin="generated"))
    if params.ray_address:
        banks = [own.in_memory() for own in banks]
    job = MixJob(banks, params.mix, params.seed, recipes)
    write_corpus(job, folder, runner(params.workers, params.ray_address), overwrite=overwrite)
