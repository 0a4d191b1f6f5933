"""Generated audio against none, against the same path less its denoiser, and against the same time in more steps."""

import argparse
import contextlib
import shutil
import tempfile
import time
from pathlib import Path
from typing import Any

import diffcrnn
from diffcrnn.corpus.support.files import read_json
from diffcrnn.pipelines.commands.ablate import paired
from diffcrnn.pipelines.commands.init import DEMO
from diffcrnn.pipelines.params.file import PARAMS, load_params, render_params
from diffcrnn.pipelines.project import graph
from diffcrnn.pipelines.project.running import run_stage
from diffcrnn.pipelines.studies.trials import trial_params

SETS = ("clips", "five", "recordings")
ARMS = ("none", "generated", "bypassed", "longer")
FEW = 5


def few_clips(source: Path, folder: Path) -> Path:
    """The first clip of five different Freesound recordings of each class."""
    for own in filter(Path.is_dir, source.iterdir()):
        by_source = {clip.name.split("-")[1]: clip for clip in sorted(own.iterdir(), reverse=True)}
        (folder / own.name).mkdir(parents=True)
        for clip in sorted(by_source.values())[:FEW]:
            shutil.copy(clip, folder / own.name)
    return folder


def run(stages: str, settings: dict[str, Any]) -> dict[str, float]:
    """Each stage's CPU-seconds. They run in this process, so that no arm pays for imports."""
    written, seconds = PARAMS.read_text("utf-8"), {}
    PARAMS.write_text(render_params(trial_params(settings)), "utf-8")
    for stage in stages.split():
        started = time.process_time()
        run_stage(stage)
        seconds[stage] = time.process_time() - started
    PARAMS.write_text(written, "utf-8")
    return seconds


def one_seed(seed: int, arms: list[str]) -> dict[str, float]:
    """`bypassed` and `longer` need `generated` before them: for its generator, and for the time that it took."""
    scores, spent, steps = {}, {}, load_params().train.steps
    for arm in sorted(arms, key=ARMS.index):
        settings: dict[str, Any] = {"seed": seed, "generate.denoise": arm != "bypassed"}
        if arm in ("none", "longer"):
            settings["mix.generated_share"] = 0
        if arm == "longer":
            generator = spent["generated"]["train_generator"] + spent["generated"]["generate"]
            settings["train.steps"] = round(steps * (1 + generator / spent["none"]["train"]))
        spent[arm] = run("train_generator " * (arm != "bypassed") + "generate mix train evaluate", settings)
        scores[arm] = read_json(graph.TEST_METRICS)["segment"]["f1"]
        cost = f"{settings.get('train.steps', steps)} steps, {sum(spent[arm].values()):.0f} CPU-seconds"
        print(f"seed {seed}, {arm}: {scores[arm]:.4f}; {cost}", flush=True)
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with ESC-10's clips, recordings and test")
    parser.add_argument("training", choices=SETS)
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=list(ARMS))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--full", action="store_true", help="the default settings, and not the demo's")
    options = parser.parse_args()
    data = options.data.resolve()
    with tempfile.TemporaryDirectory() as work, contextlib.chdir(work):
        train = few_clips(data / "clips", Path("five")) if options.training == "five" else data / options.training
        diffcrnn.init(".", train=train, test=data / "test", settings=({} if options.full else DEMO) | {"workers": 1})
        run("prepare snapshot ingest eval_sets bank", {})
        runs = [one_seed(seed, options.arms) for seed in options.seeds]
    first = next(iter(runs[0]))
    for arm in runs[0] if len(runs) > 1 else ():
        found = paired(*([scores[name] for scores in runs] for name in (arm, first)))
        change = f"{100 * found['difference']:+.1f} ± {100 * found['margin']:.1f} points against {first}"
        print(f"{options.training}, {arm}: segment F1 {found['mean']:.3f} ({found['sd']:.3f}), {change}")


if __name__ == "__main__":
    main()
