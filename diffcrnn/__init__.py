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
    from corpus.errors import InputError as InputError
    from corpus.verify import verify as verify
    from detect.detector import Detector as Detector
    from detect.evaluation import evaluate as evaluate
    from detect.export import export as export
    from detect.metrics.files import score as score
    from pipelines.ablation import ablate as ablate
    from pipelines.checking import check as check
    from pipelines.folds import cross_validate as cross_validate
    from pipelines.gate import gate as gate
    from pipelines.generating import generate as generate
    from pipelines.mixing import mix as mix
    from pipelines.project import init as init
    from pipelines.tagging import evaluate_tagger as evaluate_tagger
    from pipelines.tagging import predict_tags as predict_tags
    from pipelines.tagging import train_tagger as train_tagger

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
__all__ = list(_HOMES)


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
