"""Sound event detection from little labelled audio.

import diffcrnn
detector = diffcrnn.Detector.load("data/models/detector")
events = detector.detect("kitchen.wav")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from diffcrnn.corpus.loading import Corpus as Corpus
    from diffcrnn.corpus.support.errors import InputError as InputError
    from diffcrnn.corpus.verify import verify as verify
    from diffcrnn.detect.detector import Detector as Detector
    from diffcrnn.detect.evaluation import evaluate as evaluate
    from diffcrnn.detect.export import export as export
    from diffcrnn.detect.metrics.files import score as score
    from diffcrnn.pipelines.commands.ablate import ablate as ablate
    from diffcrnn.pipelines.commands.check import check as check
    from diffcrnn.pipelines.commands.compare import compare as compare
    from diffcrnn.pipelines.commands.cross_validate import cross_validate as cross_validate
    from diffcrnn.pipelines.commands.detect import detect_files as detect_files
    from diffcrnn.pipelines.commands.gate import calibrate as calibrate
    from diffcrnn.pipelines.commands.gate import gate as gate
    from diffcrnn.pipelines.commands.generate import generate as generate
    from diffcrnn.pipelines.commands.init import init as init
    from diffcrnn.pipelines.commands.mix import mix as mix
    from diffcrnn.pipelines.commands.review import review as review
    from diffcrnn.pipelines.commands.tag import evaluate_tagger as evaluate_tagger
    from diffcrnn.pipelines.commands.tag import predict_tags as predict_tags
    from diffcrnn.pipelines.commands.tag import train_tagger as train_tagger

_HOMES = {
    "Corpus": "corpus.loading",
    "Detector": "detect.detector",
    "InputError": "corpus.support.errors",
    "ablate": "pipelines.commands.ablate",
    "calibrate": "pipelines.commands.gate",
    "check": "pipelines.commands.check",
    "compare": "pipelines.commands.compare",
    "cross_validate": "pipelines.commands.cross_validate",
    "detect_files": "pipelines.commands.detect",
    "evaluate": "detect.evaluation",
    "evaluate_tagger": "pipelines.commands.tag",
    "export": "detect.export",
    "gate": "pipelines.commands.gate",
    "generate": "pipelines.commands.generate",
    "init": "pipelines.commands.init",
    "mix": "pipelines.commands.mix",
    "predict_tags": "pipelines.commands.tag",
    "review": "pipelines.commands.review",
    "score": "detect.metrics.files",
    "train_tagger": "pipelines.commands.tag",
    "verify": "corpus.verify",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'diffcrnn' has no attribute {name!r}")
    return getattr(import_module(f"diffcrnn.{_HOMES[name]}"), name)
