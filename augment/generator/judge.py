"""Judging generated clips by the real ones: a filter, and figures for how real and how varied they are."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import soxr
from numpy.typing import NDArray

from diffcrnn.augment.activity import active_runs
from diffcrnn.augment.bank.store import Bank, Source
from diffcrnn.augment.generator.clips import window_start
from diffcrnn.augment.generator.spectrogram import to_log_mel
from diffcrnn.corpus import audio
from diffcrnn.corpus.mel import Mel
from diffcrnn.corpus.units import Samples

Floats = NDArray[np.float64]
Verdict = Literal["accepted", "not_finite", "silent", "noise", "wrong_class", "near_copy"]

WINDOWS_A_CLASS = 60
SHRINKAGE = 0.3
COPY_DISTANCE = 0.02  # root mean square, in standard deviations of the real clips' features


def describe(samples: Samples, rate: int) -> Floats:
    """Each band's mean, spread and rate of change, whatever the gain."""
    log_mel = to_log_mel(Mel.usual(rate, 24)(samples))
    change = np.abs(np.diff(log_mel, axis=1, prepend=log_mel[:, :1])).mean(axis=1)
    return np.concatenate([log_mel.mean(axis=1), log_mel.std(axis=1), log_mel.max(axis=1), change]).astype(np.float64)


def real_window(bank: Bank, source: Source, length: int, rate: int, rng: np.random.Generator) -> Samples:
    """At most `length` samples of a source, at a generator's rate."""
    own = min(source.length, length * bank.rate // rate)
    return soxr.resample(bank.read(source, window_start(source, own, rng), own), bank.rate, rate)[:length]


def real_features(bank: Bank, length: int, rate: int) -> dict[str, Floats]:
    """By class, the features of windows that are spread over all its sources."""
    rng, events, found = np.random.default_rng(0), bank.with_role("event"), {}
    for label in sorted({source.label for source in events}):
        own = [source for source in events if source.label == label]
        chosen = [own[index] for index in np.resize(rng.permutation(len(own)), WINDOWS_A_CLASS)]
        windows = [real_window(bank, source, length, rate, rng).tobytes() for source in chosen]
        # A source that is shorter than a window gives the same one each time.
        described = {window: describe(np.frombuffer(window, np.float32), rate) for window in set(windows)}
        found[label] = np.array([described[window] for window in windows])
    return found


def trim(samples: Samples, rate: int) -> Samples | Verdict:
    """A clip cut to its measured activity, or what is wrong with it."""
    if not np.isfinite(samples).all():
        return "not_finite"
    runs = active_runs(samples, rate) if audio.peak(samples) > audio.SILENT_PEAK else []
    return samples[runs[0][0] : runs[-1][1]] if runs else "silent"


class Judge:
    """A linear discriminant, trained on real clips alone. `rate` is one that they and the generator both have."""

    def __init__(self, bank: Bank, length: int, rate: int) -> None:
        real = real_features(bank, length, rate)
        self.rate, self.length, self.labels = rate, length, list(real)
        self.scale = np.concatenate(list(real.values())).std(axis=0) + 0.02
        self.real = {label: features / self.scale for label, features in real.items()}
        means = np.array([features.mean(axis=0) for features in self.real.values()])
        within = np.cov(np.concatenate([f - mean for f, mean in zip(self.real.values(), means, strict=True)]).T)
        self.weights = np.linalg.solve((1 - SHRINKAGE) * within + SHRINKAGE * np.eye(len(within)), means.T)
        self.bias = -0.5 * np.einsum("cf,fc->c", means, self.weights)
        self.white = self.features(np.random.default_rng(0).standard_normal(length, np.float32))

    def features(self, samples: Samples) -> Floats:
        return describe(samples, self.rate) / self.scale

    def rank(self, features: Floats, label: str) -> int:
        """How many classes fit better than the one asked for."""
        fits = features @ self.weights + self.bias
        return int((fits > fits[self.labels.index(label)]).sum())

    def verdict(self, features: Floats, label: str, original: Floats | None = None) -> Verdict:
        """Only a clip whose class is in the worse-fitting half is called wrong: hard examples are worth the most."""
        known = self.real[label] if original is None else np.vstack([self.real[label], original])
        nearest = np.sqrt(np.square(known - features).mean(axis=1).min())
        if np.sqrt(np.square(self.white - features).mean()) < nearest / 2:
            return "noise"
        if nearest < COPY_DISTANCE:
            return "near_copy"
        return "wrong_class" if self.rank(features, label) >= max(1, len(self.labels) / 2) else "accepted"

    def figures(self, label: str, generated: Sequence[Floats], held_out: Floats | None) -> dict[str, float | None]:
        """Diversity is their spread over that of real clips. The Fréchet distance takes features as independent."""
        if len(generated) < 2:
            return {"diversity": None, "frechet_distance": None}
        own, distance = np.array(generated), None
        if held_out is not None:
            other = held_out / self.scale
            distance = float(
                np.mean((own.mean(axis=0) - other.mean(axis=0)) ** 2 + (own.std(axis=0) - other.std(axis=0)) ** 2)
            )
        spread = np.sqrt(own.var(axis=0).mean() / max(1e-6, self.real[label].var(axis=0).mean()))
        return {"diversity": float(spread), "frechet_distance": distance}
