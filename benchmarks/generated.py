"""What generated audio adds to a detector, in four comparisons at the default settings and sizes.

1. Three labelled clips a class, and the rest as data.captioned: against no generated audio, and the rest mixed in.
2. Three classes with a description and no clip, against the same classes with clips.
3. Clips from text alone, against the real events.
4. No data.captioned: against no generated audio, on ESC-10 and on birds.

The first three share one generator for each seed. Every finished stage and score is kept in WORK, so a run that was
stopped goes on where it was. Use a new WORK after a change to the code.
"""

import argparse
import contextlib
import csv
import shutil
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import diffcrnn
from diffcrnn.corpus.support.files import read_json, table_writer, write_json
from diffcrnn.pipelines.cli.options import settings_of
from diffcrnn.pipelines.commands.ablate import paired
from diffcrnn.pipelines.project import graph
from diffcrnn.pipelines.project.running import run_stage

LABELLED = 3  # clips a class, each of another recording. The last one is validation data in every arm.
# The generator's captions name these classes by their folders: "The sound of dog bark".
DESCRIPTIONS = {
    "baby_cry": ["An infant is crying"],
    "dog_bark": ["A hound is barking loudly"],
    "sea_waves": ["Surf breaks on an ocean shore"],
}
STAGES = ["prepare", *(name for name in graph.STAGES if name != "report")]
ARMS_OF = {
    1: ("few", "few, generated", "all"),
    2: ("few, generated", "described", "all"),
    3: ("few, generated", "text alone", "all"),
    4: ("all", "all, generated", "birds", "birds, generated"),
}

Row = dict[str, str]
Result = dict[str, Any]


def write_set(rows: Sequence[Row], clips: Path, folder: Path) -> None:
    for row in rows:
        (folder / row["filename"]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(clips / row["filename"], folder / row["filename"])
    with table_writer(folder / "metadata.csv", list(rows[0])) as add:
        add(list(row.values()) for row in rows)


def write_sets(clips: Path, folder: Path) -> list[str]:
    """Divide ESC-10's clips into the sets that the arms train on, and return the classes."""
    with (clips / "metadata.csv").open(encoding="utf-8", newline="") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: row["filename"])
    first_of_group: dict[str, dict[str, Row]] = defaultdict(dict)
    for row in rows:
        first_of_group[row["label"]].setdefault(row["group"], row)
    chosen = [list(groups.values())[:LABELLED] for groups in first_of_group.values()]
    validation = [of_class[-1] | {"split": "validation"} for of_class in chosen]
    training = [row for of_class in chosen for row in of_class[:-1]]
    held_out = {row["group"] for row in validation}
    rest = [row | {"split": "train"} for row in rows if row not in training and row["group"] not in held_out]
    few = [row | {"split": "train"} for row in training] + validation
    sets = {"few": few, "rest": rest, "all": few + rest, "seven": [r for r in few if r["label"] not in DESCRIPTIONS]}
    for name, of_set in sets.items():
        if not (folder / name / "metadata.csv").is_file():
            write_set(of_set, clips, folder / name)
    return sorted(first_of_group)


def arms(data: Path, sets: Path, classes: list[str], generator: Path) -> dict[str, dict[str, Any]]:
    """Each arm's arguments of `diffcrnn.init`. The one that trains `generator` comes before those that name it."""

    def esc10(train: str, settings: dict[str, Any]) -> dict[str, Any]:
        return {"train": sets / train, "test": data / "esc10/test", "settings": settings}

    none, named = {"mix.generated_share": 0}, {"generator.pretrained": str(generator)}
    birds = {"train": data / "birds/train", "test": data / "birds/test"}
    return {
        "few": esc10("few", none),
        "few, generated": esc10("few", {"data.captioned": str(sets / "rest")}),
        "all": esc10("all", none),
        "described": esc10("seven", named | {"data.classes": classes, "generator.descriptions": DESCRIPTIONS}),
        "text alone": esc10("all", named | {"mix.generated_share": 1, "train.trial_share": 0}),
        "all, generated": esc10("all", {}),
        "birds": birds | {"settings": none},
        "birds, generated": birds | {"settings": {}},
    }


def run_arm(project: Path, arguments: dict[str, Any]) -> Result:
    """The stages run in this process, so that no arm pays for imports. Of a finished arm, little is kept."""
    result, progress = project / "result.json", project / "seconds.json"
    if not result.is_file():
        if not progress.is_file():
            shutil.rmtree(project, ignore_errors=True)
            diffcrnn.init(project, **arguments)
            write_json(progress, {})
        seconds = read_json(progress)
        with contextlib.chdir(project):
            for stage in (stage for stage in STAGES if stage not in seconds):
                started = time.process_time()
                run_stage(stage)
                seconds[stage] = time.process_time() - started
                write_json(progress, seconds)
            scores, generator = read_json(graph.TEST_METRICS)["segment"], read_json(graph.GENERATOR_METRICS)
        write_json(result, {"segment": scores, "generator": generator, "seconds": seconds})
        for folder in (graph.CORPUS, graph.EVAL, graph.SOURCE, graph.SPLITS, graph.BANK):
            shutil.rmtree(project / folder)
    return read_json(result)


def report(comparison: int, results: dict[str, list[Result]]) -> None:
    def f1(arm: str) -> list[float]:
        return [result["segment"]["f1"] for result in results[arm]]

    def f1_of_described(arm: str) -> float:
        return float(np.mean([r["segment"]["classes"][label]["f1"] for r in results[arm] for label in DESCRIPTIONS]))

    def gain(arm: str, baseline: str) -> float:
        before, after = np.mean(f1(baseline)), np.mean(f1(arm))
        margin = f" ± {100 * paired(f1(arm), f1(baseline))['margin']:.1f}" if len(results[arm]) > 1 else ""
        print(f"{comparison}. {baseline} {before:.3f}; {arm} {after:.3f}: {100 * (after - before):+.1f}{margin} points")
        return float(after - before)

    if comparison == 1:
        print(f"1. Generated audio adds {gain('few, generated', 'few') / gain('all', 'few'):.0%} of what the clips add")
    elif comparison == 2:
        for arm in ("few, generated", "all"):
            alone, with_clips = f1_of_described("described"), f1_of_described(arm)
            print(f"2. Described classes {alone:.3f}; in {arm} {with_clips:.3f}: {alone / with_clips:.0%}")
    elif comparison == 3:
        gain("text alone", "all")
        print(f"3. Text alone reaches {np.mean(f1('text alone')) / np.mean(f1('all')):.0%} of the real events")
    else:
        gain("all, generated", "all")
        gain("birds, generated", "birds")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder with esc10/clips, esc10/test, birds/train and birds/test")
    parser.add_argument("work", type=Path)
    parser.add_argument("--comparisons", type=int, nargs="+", choices=ARMS_OF, default=list(ARMS_OF))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--set", action="append", metavar="KEY=VALUE", help="a setting for every arm")
    options = parser.parse_args()
    data, work = options.data.resolve(), options.work.resolve()
    classes = write_sets(data / "esc10/clips", work / "sets")
    wanted = {arm for comparison in options.comparisons for arm in ARMS_OF[comparison]}
    results = defaultdict(list)
    for seed in options.seeds:
        common = {"seed": seed, "workers": 1, **settings_of(options.set)}
        home = work / f"seed-{seed}"
        for arm, arguments in arms(data, work / "sets", classes, home / "few-generated" / graph.GENERATOR).items():
            if arm in wanted:
                project = home / "-".join(arm.replace(",", "").split())
                result = run_arm(project, arguments | {"settings": common | arguments["settings"]})
                results[arm].append(result)
                cost = sum(result["seconds"].values())
                print(f"seed {seed}, {arm}: segment F1 {result['segment']['f1']:.4f}, {cost:.0f} CPU-s", flush=True)
    for comparison in options.comparisons:
        report(comparison, results)


if __name__ == "__main__":
    main()
