"""From banks to a corpus, for the `mix` stage and the `mix` command alike."""

from collections.abc import Sequence
from pathlib import Path

from diffcrnn.augment.bank.cutting import build_bank
from diffcrnn.augment.bank.store import Bank
from diffcrnn.augment.mixer.job import MixJob
from diffcrnn.augment.mixer.recipe import Recipe
from diffcrnn.augment.mixer.settings import MixSettings
from diffcrnn.augment.mixer.writer import write_corpus
from diffcrnn.corpus.check import inspect_audio
from diffcrnn.corpus.dataset import Dataset, Recording
from diffcrnn.corpus.support.chunks import Runner
from diffcrnn.corpus.support.errors import refuse


def make_corpus(
    bank: Bank,
    generated: list[Recording],
    folder: Path,
    settings: MixSettings,
    *,
    seed: int,
    scratch: Path,
    run: Runner,
    remote: bool = False,
    recipes: Sequence[Recipe] = (),
    overwrite: bool = False,
) -> None:
    """Workers that are `remote` have no access to this disk, and are sent the banks' samples."""
    banks = [bank]
    if generated:
        dataset = inspect_audio(Dataset(generated))
        refuse(dataset.problems)
        banks.append(build_bank(dataset.recordings, scratch / "generated", bank.rate, origin="generated"))
    if remote:
        banks = [part.in_memory() for part in banks]
    write_corpus(MixJob(banks, settings, seed, recipes), folder, run, overwrite=overwrite)
