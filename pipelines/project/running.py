"""Running one stage for DVC."""

import os
import shutil
from importlib import import_module
from pathlib import Path

from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import digest_file, digest_folder, digest_json
from diffcrnn.corpus.support.progress import notice
from diffcrnn.pipelines.params.file import load_params
from diffcrnn.pipelines.params.schema import Params
from diffcrnn.pipelines.project import graph, locations, stamps
from diffcrnn.pipelines.project.graph import STAGES


def _prepare(params: Params) -> None:
    if (source := stamps.source_stamp(params)) is None:
        for name in locations.names(params.data):
            if name != locations.DEMO:
                locations.locate(name)  # downloads it, or says that it is missing
        source = stamps.source_stamp(params)
    elif not locations.all_here(params.data):
        notice(f"The original data is not on this machine; using its versioned copy in {graph.SOURCE}")
    assert source is not None
    graph.STAMPS.mkdir(parents=True, exist_ok=True)
    for stage in STAGES.values():
        content = source if stage.name == "snapshot" else stamps.stamp(stage, params)
        stage.stamp.write_bytes(stamps.to_text(content).encode())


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
