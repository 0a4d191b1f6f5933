"""`diffcrnn ablate`: arms of a study over several seeds, and their paired differences."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, ValidationError
from scipy.special import stdtrit

from corpus.errors import InputError
from corpus.progress import notice
from corpus.settings import Settings
from pipelines.params_file import lookup, parse_yaml
from pipelines.tables import markdown
from pipelines.trials import run_trial, trial_params

STUDIES = "studies.yaml"
METRICS = ("segment.f1", "segment.error_rate", "event.f1", "psds1", "psds2")
CONFIDENCE = 0.95


class Study(Settings):
    about: str = ""
    arms: dict[str, dict[str, Any]] = Field(min_length=2)


def load_studies() -> dict[str, Study]:
    """Ours, and those in the project's studies.yaml."""
    studies: dict[str, Study] = {}
    for path in (Path(__file__).with_name(STUDIES), Path(STUDIES)):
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


def _sentence(arm: str, first: str, f1: dict[str, Any]) -> str:
    change = f"segment F1 {100 * f1['difference']:+.1f} points, give or take {100 * f1['margin']:.1f}"
    if abs(f1["difference"]) <= f1["margin"]:
        return f"The difference between {arm} and {first} is within noise: {change}."
    return f"Compared with {first}, {arm} {'helped' if f1['difference'] > 0 else 'hurt'}: {change}."


def ablate(names: str | Sequence[str], *, seeds: int = 3, settings: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Run studies on the project in the current folder. `settings` holds for every arm, to set a smaller budget."""
    names, studies, shared = [names] if isinstance(names, str) else names, load_studies(), dict(settings or {})
    if unknown := [name for name in names if name not in studies]:
        raise InputError(f"no study is called {unknown[0]!r}; the studies are {', '.join(studies)}")
    if seeds < 2:
        raise InputError("a spread needs at least 2 seeds")
    first_seed = trial_params(shared).seed
    plans = {
        name: [
            {arm: trial_params(shared | own | {"seed": first_seed + n}) for arm, own in studies[name].arms.items()}
            for n in range(seeds)
        ]
        for name in names
    }
    for name, (arms, *_) in plans.items():
        if len({(params.train.steps, params.split.model_dump_json()) for params in arms.values()}) > 1:
            raise InputError(f"study {name}: its arms must have the same train.steps and split")
    results = {}
    for name, plan in plans.items():
        runs: dict[str, list[dict[str, Any]]] = {arm: [] for arm in plan[0]}
        for arms in plan:
            for arm, params in arms.items():
                notice(f"Study {name}: {arm}, seed {params.seed}")
                runs[arm].append(run_trial(params)["metrics"])
        first, *others = runs
        table = {
            arm: {key: paired(*([lookup(m, key) for m in runs[a]] for a in (arm, first))) for key in METRICS}
            for arm in runs
        }
        results[name] = {
            "about": studies[name].about,
            "seeds": seeds,
            "steps": plan[0][first].train.steps,
            "arms": table,
            "conclusions": [_sentence(arm, first, table[arm]["segment.f1"]) for arm in others],
        }
    return results


def describe(results: dict[str, Any]) -> str:
    parts = []
    for name, study in results.items():
        rows = (
            (
                arm,
                *(f"{own[key]['mean']:.3f} ({own[key]['sd']:.3f})" for key in METRICS),
                f"{own[METRICS[0]]['difference']:+.3f}",
            )
            for arm, own in study["arms"].items()
        )
        parts.append(f"{name}: mean (standard deviation) of {study['seeds']} seeds at {study['steps']} steps")
        parts += [markdown(("arm", *METRICS, "paired F1 difference"), rows), "\n".join(study["conclusions"])]
    return "\n\n".join(parts)
