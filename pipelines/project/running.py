"""Running one stage for DVC."""

import os
import shutil
from importlib import import_module
from pathlib import Path

from diffcrnn.corpus.learning.pretrained import pinned_commit
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import digest_file, digest_folder, digest_json, write_text
from diffcrnn.corpus.support.inputs_lock import lock
from diffcrnn.corpus.support.progress import notice
from diffcrnn.corpus.support.settings import NAMES_FOLDER
from diffcrnn.pipelines.params.file import keys_marked, load_params
from diffcrnn.pipelines.params.schema import Params
from diffcrnn.pipelines.project import copies, dvc_file, graph, locations, named_generator, stamps
from diffcrnn.pipelines.project.graph import STAGES


def _pin_hub_models(params: Params) -> None:
    for key, name in stamps.named_models(params).items():
        if key not in keys_marked(NAMES_FOLDER):
            pinned_commit(name)


def _lock_inputs(params: Params) -> None:
    """Bring inputs.lock up to date, and see that each absent set has its copy."""
    needed = [copies.set_aside(name) for name in locations.absent(params.data)]
    for unused in set(copies.SET_ASIDE.glob("*")) - set(needed):
        shutil.rmtree(unused)
    lock("data", locations.hashes(params.data))
    _pin_hub_models(params)


def _prepare(params: Params) -> None:
    dvc_file.refuse_outdated()
    _lock_inputs(params)
    for name in locations.absent(params.data):
        notice(f"{name} is not on this machine; using its versioned copy")
    for stage in STAGES.values():
        write_text(stage.stamp, stamps.to_text(stamps.stamp(stage, params)))


def _try_mix_settings(params: Params) -> None:
    """Some mistakes in them show only beside the bank, and must not wait until a generator has been trained."""
    from diffcrnn.augment.bank.store import Bank
    from diffcrnn.augment.mixer.job import MixJob
    from diffcrnn.augment.mixer.writer import check_disk

    if params.mix.count and (bank := Bank.open(graph.BANK)).with_role("event"):
        check_disk(MixJob([bank], params.mix, params.seed), graph.CORPUS, params.mix.count)


def run_stage(name: str) -> None:
    """A stage gets a scratch folder. A resumable one finds it as it left it, if nothing it depends on has changed."""
    params = load_params()
    locations.refuse_overlap(params.data, Path())
    if name == "prepare":
        return _prepare(params)
    if name not in STAGES:
        raise InputError(f"no stage is called {name!r}; the stages are {', '.join(STAGES)}")
    stage, home, key = STAGES[name], graph.CACHE / "stages" / name, "scratch"
    if missing := [path for path in stage.deps if not path.exists()]:
        raise InputError(f"{missing[0]}: missing; run `dvc repro` or `dvc pull` first")
    if name in ("eval_sets", "train_generator", "evaluate"):  # between them, they see each new split and generator
        named_generator.refuse_if_heard(params)
    if name in ("train_generator", "generate"):
        _try_mix_settings(params)
    if stage.resumable:
        inputs = [digest_folder(path) if path.is_dir() else digest_file(path) for path in stage.deps]
        key = digest_json([stamps.stamp(stage, params), inputs, os.environ.get("WORLD_SIZE")])
    leads = os.environ.get("RANK", "0") == "0"  # under `accelerate launch`, one process of several
    stale = [path for path in home.glob("*") if path.name != key or not stage.resumable]
    if leads:
        for folder in [*stale, *filter(Path.is_dir, stage.outs)]:  # DVC clears outputs, and a person may not
            shutil.rmtree(folder)
    (home / key).mkdir(parents=True, exist_ok=True)
    import_module(stage.module).run(params, home / key)
    if leads:
        shutil.rmtree(home)
