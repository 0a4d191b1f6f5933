"""The stages, what each reads and writes, and the dvc.yaml that says so."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

CACHE = Path(".cache")  # checkpoints and other things that are safe to delete
STAMPS = Path("data/stamps")
SOURCE = Path("data/source")
SPLITS = Path("data/splits")
HEARD = SPLITS / "heard"  # a record of all the audio that models may learn from
ASSIGNMENTS = Path("splits.json")
EVAL = Path("data/eval")
BANK = Path("data/bank")
GENERATOR = Path("data/models/generator")
GENERATED = Path("data/generated")
CORPUS = Path("data/corpus")
VALIDATION_CORPUS = Path("data/validation_corpus")
DETECTOR = Path("data/models/detector")
EVALUATION = Path("data/evaluation")
TEST_METRICS = Path("metrics/test.json")
GENERATOR_METRICS = Path("metrics/generator.json")
TRAINING_METRICS = Path("metrics/training.json")
LOSS_PLOT = Path("metrics/loss.csv")
CLASS_PLOT = Path("metrics/classes.csv")
CURVE_PLOT = Path("metrics/precision_recall.csv")
REPORT = Path("report.html")


@dataclass(frozen=True)
class Stage:
    name: str
    params: tuple[str, ...] = ()
    deps: tuple[Path, ...] = ()
    outs: tuple[Path, ...] = ()
    in_git: tuple[Path, ...] = ()
    resumable: bool = False  # whether it keeps its scratch folder after a kill

    @property
    def module(self) -> str:
        """Where its `run(params, scratch)` is."""
        return f"diffcrnn.pipelines.stages.{self.name}"

    @property
    def stamp(self) -> Path:
        return STAMPS / f"{self.name}.json"


def _keys(section: str, names: str) -> tuple[str, ...]:
    return tuple(f"{section}.{name}" for name in names.split())


_STAGES = (
    Stage(
        "snapshot",
        ("data",),
        outs=tuple(SOURCE / part for part in ("train", "test", "sounds", "generated", "captioned", "sets")),
    ),
    Stage(
        "ingest",
        _keys("split", "seed validation_share test_share fold"),
        (SOURCE / "train", SOURCE / "test", SOURCE / "sounds", SOURCE / "generated", SOURCE / "captioned"),
        tuple(SPLITS / part for part in ("train", "validation", "test", "sounds", "generated", "captioned", "heard")),
        (ASSIGNMENTS,),
    ),
    Stage(
        "eval_sets",
        ("sample_rate", *_keys("split", "seed scenes scene_seconds events duration snr_db gap_seconds")),
        (SPLITS / "validation", SPLITS / "test", SPLITS / "sounds"),
        (EVAL / "validation", EVAL / "test"),
    ),
    Stage("bank", ("sample_rate",), (SPLITS / "train", SPLITS / "sounds"), (BANK,)),
    Stage(
        "train_generator",
        ("seed", "generator", "data.classes"),
        (BANK, SPLITS / "validation", SPLITS / "captioned", SPLITS / "train"),
        (GENERATOR,),
        resumable=True,
    ),
    Stage(
        "generate",
        ("seed", "generate", "generator.templates", "generator.descriptions", "generator.pretrained", "data.classes"),
        (BANK, GENERATOR, SPLITS / "validation", SPLITS / "generated", SPLITS / "captioned"),
        (GENERATED,),
        (GENERATOR_METRICS,),
        resumable=True,
    ),
    Stage("mix", ("seed", "mix"), (BANK, GENERATED, GENERATOR_METRICS), (CORPUS,), resumable=True),
    Stage("mix_validation", (), (CORPUS, SPLITS / "validation"), (VALIDATION_CORPUS,)),
    Stage(
        "train",
        ("seed", "sample_rate", "detector", "train", "decode"),
        (CORPUS, VALIDATION_CORPUS, SPLITS / "train", EVAL / "validation", HEARD, GENERATOR),
        (DETECTOR,),
        (LOSS_PLOT, TRAINING_METRICS),
        resumable=True,
    ),
    Stage("evaluate", (), (DETECTOR, EVAL / "test"), (EVALUATION,), (TEST_METRICS, CLASS_PLOT, CURVE_PLOT)),
    Stage(
        "report",
        (),
        (
            TEST_METRICS,
            GENERATOR_METRICS,
            TRAINING_METRICS,
            LOSS_PLOT,
            CURVE_PLOT,
            EVALUATION,
            EVAL / "test",
            CORPUS,
            GENERATED,
            BANK,
            SPLITS / "train",
            SPLITS / "validation",
            SPLITS / "test",
        ),
        (REPORT,),
    ),
)
STAGES = {stage.name: stage for stage in _STAGES}
OUTPUTS = [STAMPS, *(path for stage in _STAGES for path in stage.outs + stage.in_git)]

_PLOTS = {
    LOSS_PLOT: {"x": "step", "y": "loss", "title": "Training loss"},
    CLASS_PLOT: {"template": "bar_horizontal", "x": "segment_f1", "y": "class", "title": "Segment F1 by class"},
    CURVE_PLOT: {"template": "scatter", "x": "recall", "y": "precision", "title": "Segment precision and recall"},
}
_HEADER = """\
# Written by `diffcrnn init`. Settings are in params.yaml.
# DVC cannot see installed code or data outside the project. So `prepare` always runs, for a moment: it checks
# params.yaml and writes a stamp for each stage, which changes only when that stage has to run again.
"""


def render_dvc_yaml() -> str:
    stages: dict[str, Any] = {
        "prepare": {
            "cmd": "diffcrnn stage prepare",
            "always_changed": True,
            "outs": [{STAMPS.as_posix(): {"cache": False}}],
        }
    }
    for stage in STAGES.values():
        kept = [
            {p.as_posix(): {"cache": False} | ({"persist": True} if p == ASSIGNMENTS else {})} for p in stage.in_git
        ]
        entry = {
            "cmd": f"diffcrnn stage {stage.name}",
            "deps": [path.as_posix() for path in (stage.stamp, *stage.deps)],
            "params": list(stage.params),
            "outs": [*(path.as_posix() for path in stage.outs), *kept],
        }
        stages[stage.name] = {key: value for key, value in entry.items() if value}
    metrics = [TEST_METRICS.as_posix(), GENERATOR_METRICS.as_posix()]
    text = io.StringIO()
    YAML().dump({"stages": stages, "metrics": metrics, "plots": [{p.as_posix(): v} for p, v in _PLOTS.items()]}, text)
    return _HEADER + text.getvalue()
