"""`diffcrnn ablate`: arms of a study over several seeds, and their paired differences."""

from collections.abc import Mapping, Sequence
from itertools import starmap
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
from pydantic import Field, ValidationError
from scipy.special import stdtrit

from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.progress import notice
from diffcrnn.corpus.support.settings import Settings
from diffcrnn.detect.metrics.registry import METRICS, TAG_METRICS
from diffcrnn.pipelines.params.file import parse_yaml
from diffcrnn.pipelines.studies import trials
from diffcrnn.pipelines.studies.trials import Part, PipelineTrial, Trial, trial_params
from diffcrnn.pipelines.tables import markdown

STUDIES = "studies.yaml"
# The first of each decides a study's conclusions.
REGISTRIES = {"detect": METRICS, "tag": TAG_METRICS}
CAVEATS = {
    ("detect", "validation"): "Each run's thresholds were fitted on this validation data, so every arm's F1 and error "
    "rate are a little optimistic. PSDS uses no threshold.",
    ("tag", "validation"): "The validation clips were held out of the training part.",
    **dict.fromkeys(
        (("detect", "test"), ("tag", "test")), "A setting chosen from this table makes later test scores optimistic."
    ),
}
CONFIDENCE = 0.95


class Study(Settings):
    about: str = ""
    task: Literal["detect", "tag"] = "detect"
    settings: dict[str, Any] = Field({})  # of every arm
    arms: dict[str, dict[str, Any]] = Field(min_length=2)


def load_studies() -> dict[str, Study]:
    """Ours, and those in the project's studies.yaml."""
    studies: dict[str, Study] = {}
    for path in (Path(trials.__file__).with_name(STUDIES), Path(STUDIES)):
        written = (parse_yaml(path.read_text("utf-8-sig"), path) or {}) if path.is_file() else {}
        try:
            studies |= {str(name): Study.model_validate(study) for name, study in written.items()}
        except (ValidationError, AttributeError):
            raise InputError(f"{path}: each study needs `arms`: two or more names, each with its settings") from None
    return studies


def paired(values: Sequence[float], first: Sequence[float]) -> dict[str, Any]:
    """An arm's mean and spread, and its difference from the first arm, seed by seed, with Student's interval."""
    differences = np.subtract(values, first)
    margin = stdtrit(len(values) - 1, (1 + CONFIDENCE) / 2) * differences.std(ddof=1) / np.sqrt(len(values))
    return {
        "values": list(values),
        "mean": float(np.mean(values)),
        "sd": float(np.std(values, ddof=1)),
        "difference": float(differences.mean()),
        "margin": float(margin),
    }


def _sentence(arm: str, first: str, name: str, main: dict[str, Any]) -> str:
    change = f"{name} {100 * main['difference']:+.1f} points, give or take {100 * main['margin']:.1f}"
    if abs(main["difference"]) <= main["margin"]:
        return f"The difference between {arm} and {first} is within noise: {change}."
    return f"Compared with {first}, {arm} {'helped' if main['difference'] > 0 else 'hurt'}: {change}."


def _trial(study: Study, overrides: dict[str, Any], number: int, data: Path | str | None, on: Part) -> Trial:
    if study.task == "detect":
        return PipelineTrial(trial_params(overrides | {"seed": trial_params(overrides).seed + number}), on)
    if data is None:
        raise InputError("a study of the tagger needs --data: AudioSet's embeddings")
    from diffcrnn.pipelines.studies.tag_trials import TagTrial  # loads torch

    return TagTrial(Path(data), overrides, number, on)


def _result(name: str, study: Study, plan: list[dict[str, Trial]], on: Part) -> dict[str, Any]:
    runs: dict[str, list[dict[str, Any]]] = {arm: [] for arm in study.arms}
    for arms in plan:
        for arm, trial in arms.items():
            notice(f"Study {name}: {arm}, run {len(runs[arm]) + 1} of {len(plan)}")
            runs[arm].append(trial.metrics())
    first, *others = runs
    main, *_ = metrics = [metric for metric in REGISTRIES[study.task].values() if metric.in_studies]
    table: dict[str, dict[str, Any]] = {arm: {} for arm in runs}
    for metric in metrics:
        values = {arm: [metric.value_in(run) for run in runs[arm]] for arm in runs}
        if all(None not in of_arm for of_arm in values.values()):
            for arm in runs:
                table[arm][metric.name] = paired(values[arm], values[first])
    if main.name not in table[first]:
        raise InputError(f"study {name}: the {on} data has no labels from which to tell the {main.title}")
    return {
        "about": study.about,
        "seeds": len(plan),
        "steps": plan[0][first].steps,
        "scored_on": on,
        "caveat": CAVEATS[study.task, on],
        "arms": table,
        "conclusions": [_sentence(arm, first, main.title, table[arm][main.name]) for arm in others],
    }


def ablate(
    names: str | Sequence[str],
    *,
    seeds: int = 3,
    settings: Mapping[str, Any] | None = None,
    data: Path | str | None = None,
    on: Part = "validation",
) -> dict[str, Any]:
    """Run studies on the project in the current folder, or those of the tagger on `data`.

    `settings` holds for every arm, to set a smaller budget. Runs are scored `on` validation data, so that the test
    set stays out of the choices that a study invites.

    >>> study = diffcrnn.ablate("diffusion", settings={"train.steps": 500})["diffusion"]
    >>> list(study["arms"]), study["scored_on"]
    (['real audio alone', 'generated audio'], 'validation')
    """
    names, studies = [names] if isinstance(names, str) else names, load_studies()
    if unknown := [name for name in names if name not in studies]:
        raise InputError(f"no study is called {unknown[0]!r}; the studies are {', '.join(studies)}")
    if seeds < 2:
        raise InputError("a spread needs at least 2 seeds")
    if on not in get_args(Part):
        raise InputError(f"on: expected validation or test, not {on!r}")
    plans = {}
    for name in names:
        study = studies[name]
        shared = study.settings | dict(settings or {})
        plans[name] = [
            {arm: _trial(study, shared | changes, number, data, on) for arm, changes in study.arms.items()}
            for number in range(seeds)
        ]
        if len({trial.identity for trial in plans[name][0].values()}) == 1:
            raise InputError(f"study {name}: under these settings its arms are all the same; change the settings")
        if len({(trial.steps, trial.split) for trial in plans[name][0].values()}) > 1:
            raise InputError(f"study {name}: its arms must have the same train.steps and split")
    return {name: _result(name, studies[name], plan, on) for name, plan in plans.items()}


def _row(arm: str, by_metric: dict[str, Any]) -> list[str]:
    main = next(iter(by_metric.values()))
    means = (f"{figures['mean']:.3f} ({figures['sd']:.3f})" for figures in by_metric.values())
    return [arm, *means, f"{main['difference']:+.3f}"]


def describe(results: dict[str, Any]) -> str:
    parts = []
    for name, study in results.items():
        keys = list(next(iter(study["arms"].values())))
        parts += [
            f"{name}: mean (standard deviation) of {study['seeds']} seeds at {study['steps']} steps, "
            f"on the {study['scored_on']} data",
            markdown(("arm", *keys, f"paired difference in {keys[0]}"), starmap(_row, study["arms"].items())),
            "\n".join([*study["conclusions"], study["caveat"]]),
        ]
    return "\n\n".join(parts)
