"""`diffcrnn mix`: a corpus from a data set, without DVC."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from diffcrnn.augment.bank.cutting import build_bank
from diffcrnn.augment.bank.store import INDEX, Bank
from diffcrnn.augment.mixer.build import make_corpus
from diffcrnn.augment.mixer.recipe import Recipe
from diffcrnn.augment.mixer.writer import earlier_run
from diffcrnn.corpus import card
from diffcrnn.corpus.bandwidth import check_rate
from diffcrnn.corpus.dataset import Recording
from diffcrnn.corpus.formats.reader import read_dataset
from diffcrnn.corpus.splits import choose_fold, training_part
from diffcrnn.corpus.support.errors import InputError, refuse
from diffcrnn.corpus.support.files import data_root, read_json_lines
from diffcrnn.corpus.support.locking import take_lock
from diffcrnn.corpus.support.progress import notice
from diffcrnn.pipelines.params.data import ReadSettings
from diffcrnn.pipelines.params.file import validate, with_overrides, with_paths
from diffcrnn.pipelines.params.schema import Params
from diffcrnn.pipelines.project.locations import as_setting, locate
from diffcrnn.pipelines.project.sources import load_sources
from diffcrnn.pipelines.project.workers import runner

LOCK = ".diffcrnn-mix.lock"


def _read_recipes(path: Path) -> list[Recipe]:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        recipes = [Recipe.from_json(entry["recipe"]) for entry in read_json_lines(path)]
    except (KeyError, TypeError) as error:
        raise InputError(f"{path}: not a corpus's {card.RECIPES} ({error!r})") from None
    if not recipes or len({recipe.index for recipe in recipes}) < len(recipes):
        raise InputError(f"{path}: give at least one recipe, and each its own index")
    return recipes


@contextmanager
def _alone_in(out: Path) -> Iterator[None]:
    """Keeps other runs out of the folder. The system frees the lock of a run that is killed."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out}: this is a file; give a new or empty folder")
    existed = out.exists()
    out.mkdir(parents=True, exist_ok=True)
    lock = take_lock(out / LOCK, out)
    try:
        yield
    finally:
        with suppress(PermissionError):  # Windows removes it on release instead
            (out / LOCK).unlink(missing_ok=True)
        lock.release()
        if not existed and not any(out.iterdir()):
            out.rmdir()


@contextmanager
def _scratch_in(out: Path) -> Iterator[Path]:
    """A place for the bank, which can be large, on the same disk. The next run clears what a killed one left."""
    earlier_run(out)  # refuses a folder that holds anything but a corpus
    (scratch := out / ".scratch").mkdir(exist_ok=True)
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch)


def _from_bank(folder: Path, params: Params) -> tuple[Bank, list[Recording]]:
    """The bank and the generated clips. A bank is cut already, so settings that would cut it otherwise are refused."""
    bank, defaults = Bank.open(folder), Params()
    fixed = [f"data.{key}" for key, value in params.data if value != getattr(defaults.data, key)]
    generated = params.data.entry("generated")
    honoured = ["train", "generated", *(ReadSettings.model_fields if generated else ())]
    fixed = [key for key in fixed if key.removeprefix("data.") not in honoured]
    if params.split.fold is not None:
        fixed.append("split.fold")
    if "sample_rate" in params.model_fields_set and params.sample_rate != bank.rate:
        fixed.append("sample_rate")
    if fixed:
        raise InputError(
            f"{fixed[0]}: {folder} is a bank, whose sounds are already chosen and cut at {bank.rate} Hz; "
            "leave this out, or mix from a data set, such as the project's data/splits/train"
        )
    if not generated:
        return bank, []
    clips = read_dataset(locate(generated.path), options=params.data.options_for(generated))
    refuse(clips.problems)
    return bank, clips.recordings


def _from_data_set(params: Params, scratch: Path) -> tuple[Bank, list[Recording]]:
    sources = load_sources(params.data, scratch / "demo")
    used = training_part(sources.train, choose_fold(sources.train, params.split.fold, has_test_set=True))
    if len(used) < len(sources.train):
        notice(f"Left out: {len(sources.train) - len(used)} recordings that are set aside for validation or test")
    check_rate(used, params.sample_rate)
    bank = build_bank(
        used, scratch / "bank", params.sample_rate, backgrounds=sources.backgrounds, impulses=sources.impulses
    )
    return bank, sources.generated


def mix(
    source: Path | str,
    out: Path | str,
    *,
    count: int | None = None,
    backgrounds: Path | str | None = None,
    generated: Path | str | None = None,
    seed: int | None = None,
    workers: int | None = None,
    settings: Mapping[str, Any] | None = None,
    recipes: Path | str | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Mix a corpus from a data set or from a project's data/bank, and return its card.

    `settings` takes the dotted keys of params.yaml. With `recipes`, a corpus's recipes.jsonl or some of its lines,
    those items are rendered again and nothing is drawn.

    >>> card = diffcrnn.mix("clips", "small-corpus", count=3, workers=1, settings={"mix.scene_seconds": 2})
    >>> card["items"]
    3
    """
    name, out, start = as_setting(source, Path.cwd()), Path(out), {}
    source = Path(name)
    given = _read_recipes(Path(recipes)) if recipes else []
    if recipes and card.is_corpus(Path(recipes).parent):
        made = card.read_card(Path(recipes).parent)
        start = {"seed": made["seed"], "sample_rate": made["sample_rate"], "mix": made["settings"]}
    named: dict[str, Any] = {"mix.count": count, "seed": seed, "workers": workers, "data.train": name}
    named |= {"data.backgrounds": backgrounds and str(backgrounds), "data.generated": generated and str(generated)}
    params = validate(
        with_overrides(start, with_paths(settings or {}, {k: v for k, v in named.items() if v is not None}))
    )
    if not params.mix.count:
        raise InputError("mix.count: give a count of at least 1")
    if not params.data.generated and (settings or {}).get("mix.generated_share"):
        raise InputError("mix.generated_share: there is no generated audio to mix; give --generated")
    if not params.data.generated:
        params = params.model_copy(update={"mix": params.mix.model_copy(update={"generated_share": 0.0})})
    if source.exists() and out.resolve().is_relative_to(data_root(source).resolve()):
        raise InputError(f"{out}: lies inside the data set, where it would be read as data; give another folder")
    with _alone_in(out), _scratch_in(out) as scratch:
        bank, clips = _from_bank(source, params) if (source / INDEX).is_file() else _from_data_set(params, scratch)
        make_corpus(
            bank,
            clips,
            out,
            params.mix,
            seed=params.seed,
            scratch=scratch,
            run=runner(params.workers, params.ray_address),
            remote=bool(params.ray_address),
            recipes=given,
            overwrite=overwrite,
        )
        return card.read_card(out)
