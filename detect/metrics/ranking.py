"""How well scores rank clips: average precision, the area under the ROC curve, and d-prime."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri


def _d_prime(auc: float | None) -> float | None:
    return float(np.sqrt(2) * ndtri(auc)) if auc is not None and 0 < auc < 1 else None


def _of_class(present: NDArray[np.bool_], scores: NDArray[np.floating]) -> dict[str, Any]:
    """Equal scores count as one threshold, as in scikit-learn."""
    hits, others = np.sort(scores[present]), np.sort(scores[~present])
    below, not_above = (np.searchsorted(others, hits, side) for side in ("left", "right"))
    found = len(hits) - np.searchsorted(hits, hits)
    precision = float(np.mean(found / (found + len(others) - below))) if len(hits) else None
    auc = float(np.mean(below + not_above) / 2 / len(others)) if len(hits) and len(others) else None
    return {"ap": precision, "auc": auc, "d_prime": _d_prime(auc), "support": len(hits)}


def ranking_metrics(tags: NDArray[np.bool_], scores: NDArray[np.floating], classes: Sequence[str]) -> dict[str, Any]:
    """From two (clips, classes) arrays. Means leave out the classes for which a figure is undefined."""
    by_class = {label: _of_class(*columns) for label, *columns in zip(classes, tags.T, scores.T, strict=True)}

    def mean(key: str) -> float | None:
        values = [figures[key] for figures in by_class.values() if figures[key] is not None]
        return float(np.mean(values)) if values else None

    auc = mean("auc")
    return {"map": mean("ap"), "auc": auc, "d_prime": _d_prime(auc), "clips": len(tags), "classes": by_class}
