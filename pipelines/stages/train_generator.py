"""Train the generator on the bank and on data.captioned, or name one, unless no generated audio is wanted."""

import tempfile
from pathlib import Path

from diffcrnn.augment.bank.store import Bank
from diffcrnn.augment.captions import Wording
from diffcrnn.augment.generator.captioned import captioned_bank
from diffcrnn.corpus import heard, store
from diffcrnn.corpus.dataset import Recording
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import write_text
from diffcrnn.corpus.support.progress import notice
from diffcrnn.pipelines.params.schema import Params
from diffcrnn.pipelines.project import named_generator
from diffcrnn.pipelines.project.graph import BANK, GENERATOR, SPLITS
from diffcrnn.pipelines.stages import sounds


def _check_classes(params: Params, bank: Bank, captioned: list[Recording]) -> None:
    settings, with_clips = params.generator, {source.label for source in bank.with_role("event")}
    Wording(settings.templates, settings.descriptions).check(with_clips.union(params.data.classes or ()))
    without_clips = sorted(settings.descriptions.keys() - with_clips)
    if without_clips and not (captioned or named_generator.named(params)):
        raise InputError(
            f"generator.descriptions.{without_clips[0]}: this class has no clips, and a generator that learns only "
            "from your other classes cannot make it; give data.captioned or generator.pretrained"
        )


def _inherited_records(params: Params) -> list[Path]:
    if not (model := named_generator.named(params)):
        return []
    if not (folder := named_generator.folder_of_record(model)):
        notice(f"{model.name} has no record of what it has heard, so it cannot be checked against your held-out audio")
    return [folder] if folder else []


def _name(name: str, params: Params) -> None:
    from diffcrnn.augment.generator.opening import name_pretrained  # torch is loaded only if it is needed

    if params.data.captioned:
        raise InputError(
            "data.captioned: nothing would learn from it, since generator.pretrained is used as it is; "
            "name that generator in generator.start_from instead, or remove data.captioned"
        )
    name_pretrained(name, params.generator.clip_seconds, GENERATOR)
    if inherited := _inherited_records(params):
        heard.record(GENERATOR, inherit=inherited)


def _train(params: Params, bank: Bank, captioned: list[Recording], scratch: Path) -> None:
    from diffcrnn.augment.generator.training import train_generator
    from diffcrnn.corpus.learning.fit import is_main_process

    with sounds.held_out_bank(bank.rate) as held_out, tempfile.TemporaryDirectory(dir=scratch) as folder:
        further = captioned_bank(captioned, Path(folder), bank.rate) if captioned else None
        generator = train_generator(
            bank, params.generator, seed=params.seed, checkpoints=scratch, captioned=further, held_out=held_out
        )
    if is_main_process():
        generator.save(GENERATOR)
        used = {source.recording for source in bank.sources if source.role in ("event", "captioned")}
        training = [recording for recording in store.load(SPLITS / "train") if recording.name in used]
        heard.record(GENERATOR, training + captioned, inherit=_inherited_records(params))


def run(params: Params, scratch: Path) -> None:
    GENERATOR.mkdir(parents=True, exist_ok=True)
    bank, captioned = Bank.open(BANK), store.load(SPLITS / "captioned")
    if not bank.with_role("event") and set(params.described_classes).intersection(params.data.classes or ()):
        raise InputError(
            "generator.descriptions: no scenes can be mixed, since no class has clips or events with times; "
            "add some for at least one class"
        )
    if not params.trains_generator or not bank.with_role("event"):
        write_text(GENERATOR / "README", "No generator is trained on this data under these settings.\n")
        return
    _check_classes(params, bank, captioned)
    if params.generator.pretrained:
        _name(params.generator.pretrained, params)
    else:
        _train(params, bank, captioned, scratch)
