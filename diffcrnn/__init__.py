"""Sound event detection from little labelled audio.

import diffcrnn
detector = diffcrnn.Detector.load("data/models/detector")
events = detector.detect("kitchen.wav")
"""

import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from corpus.errors import InputError
    from corpus.verify import verify
    from detect.detector import Detector
    from detect.evaluation import evaluate
    from detect.export import export
    from detect.metrics.files import score
    from pipelines.ablation import ablate
    from pipelines.checking import check
    from pipelines.folds import cross_validate
    from pipelines.gate import gate
    from pipelines.generating import generate
    from pipelines.mixing import mix
    from pipelines.project import init
    from pipelines.tagging import evaluate_tagger, predict_tags, train_tagger

_HOMES = {
    "Detector": "detect.detector",
    "InputError": "corpus.errors",
    "ablate": "pipelines.ablation",
    "check": "pipelines.checking",
    "cross_validate": "pipelines.folds",
    "evaluate": "detect.evaluation",
    "evaluate_tagger": "pipelines.tagging",
    "export": "detect.export",
    "gate": "pipelines.gate",
    "generate": "pipelines.generating",
    "init": "pipelines.project",
    "mix": "pipelines.mixing",
    "predict_tags": "pipelines.tagging",
    "score": "detect.metrics.files",
    "train_tagger": "pipelines.tagging",
    "verify": "corpus.verify",
}
__all__ = [
    "Detector",
    "InputError",
    "ablate",
    "check",
    "cross_validate",
    "evaluate",
    "evaluate_tagger",
    "export",
    "gate",
    "generate",
    "init",
    "mix",
    "predict_tags",
    "score",
    "train_tagger",
    "verify",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'diffcrnn' has no attribute {name!r}")
    # Our packages are looked for beside this one first, so that a user's detect.py or corpus/ cannot stand in for them.
    sys.path.insert(0, beside := str(Path(__file__).parent.parent))
    try:
        for package in ("augment", "corpus", "detect", "pipelines"):
            import_module(package)
    finally:
        sys.path.remove(beside)
    return getattr(import_module(_HOMES[name]), name)
