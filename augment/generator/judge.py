"""Judging generated clips by the real ones: a filter, and figures for how real and how varied they are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import soxr
from numpy.typing import NDArray
from scipy.special import stdtrit

from diffcrnn.augment.activity import STEP, active_runs
from diffcrnn.augment.bank.store import Bank, Source
from diffcrnn.augment.generator.clips import events_by_class, window_start
from diffcrnn.augment.generator.spectrogram import to_log_mel
from diffcrnn.augment.levels import step_power
from diffcrnn.corpus import audio
from diffcrnn.corpus.mel import Mel
from diffcrnn.corpus.units import Samples, to_samples

Floats = NDArray[np.float64]
Verdict = Literal[
    "accepted", "not_finite", "silent", "noise", "near_copy", "wrong_duration", "wrong_envelope", "wrong_class"
]

BANDS = 24
WINDOWS_A_CLASS = 60
LEAST_SCALE = 0.02  # of a feature, so that one which real clips hardly vary in does not decide everything
SHRINKAGE = 0.3  # of the discriminant's covariance, towards the identity
COPY_DISTANCE = 0.02  # root mean square, in standard deviations of the real clips' features
CONFIDENCE = 0.995  # at each end of the range that real durations and envelopes are expected in
LEAST_SPREAD = 0.25  # of their natural logarithms, however alike the real clips are


@dataclass(frozen=True)
class Description:
    """What the filter hears in a clip, whatever its gain."""

    spectrum: Floats  # each band's mean, spread, peak and rate of change
    duration: float  # a logarithm, as the next one is
    crest: float  # the loudest 10 ms over the mean power: near 0 for a hum, and high for clicks

    @staticmethod
    def of(samples: Samples, rate: int) -> "Description":
        log_mel = to_log_mel(Mel.usual(rate, BANDS)(samples))
        change = np.abs(np.diff(log_mel, axis=1, prepend=log_mel[:, :1])).mean(axis=1)
        spectrum = np.concatenate([log_mel.mean(axis=1), log_mel.std(axis=1), log_mel.max(axis=1), change])
        power = step_power(samples, to_samples(STEP, rate)) + 1e-30
        return Description(spectrum.astype(np.float64), np.log(len(samples) / rate), np.log(power.max() / power.mean()))


def real_window(bank: Bank, source: Source, length: int, rate: int, rng: np.random.Generator) -> Samples:
    """At most `length` samples of a source, at a generator's rate."""
    read = min(source.length, length * bank.rate // rate)
    return soxr.resample(bank.read(source, window_start(source, read, rng), read), bank.rate, rate)[:length]


def trim(samples: Samples, rate: int) -> Samples | Verdict:
    """A clip cut to its measured activity, or what is wrong with it."""
    if not np.isfinite(samples).all():
        return "not_finite"
    runs = active_runs(samples, rate) if audio.peak(samples) > audio.SILENT_PEAK else []
    return samples[runs[0][0] : runs[-1][1]] if runs else "silent"


def describe_real(bank: Bank, length: int, rate: int) -> dict[str, list[Description]]:
    """By class, windows that are spread over all its sources, and trimmed as generated clips are."""

    def describe(window: bytes) -> Description:
        samples = np.frombuffer(window, np.float32)
        return Description.of(samples if isinstance(trimmed := trim(samples, rate), str) else trimmed, rate)

    rng, found = np.random.default_rng(0), {}
    for label, sources in events_by_class(bank).items():
        chosen = [sources[index] for index in np.resize(rng.permutation(len(sources)), WINDOWS_A_CLASS)]
        windows = [real_window(bank, source, length, rate, rng).tobytes() for source in chosen]
        # A source that is shorter than a window gives the same one each time.
        described = {window: describe(window) for window in set(windows)}
        found[label] = [described[window] for window in windows]
    return found


def expected_range(values: Sequence[float], sources: int) -> tuple[float, float]:
    """Where the next real value should lie: a prediction interval, which is the wider the fewer the sources are."""
    if sources < 2:
        return -np.inf, np.inf
    spread = max(float(np.std(values)), LEAST_SPREAD) * np.sqrt(1 + 1 / sources)
    mean, margin = float(np.mean(values)), stdtrit(sources - 1, CONFIDENCE) * spread
    return min(mean - margin, *values), max(mean + margin, *values)


class Judge:
    """It knows the real clips alone, so of a class without any it accepts every clip that has sound.

    `rate` is one that they and the generator both have.
    """

    def __init__(self, bank: Bank, length: int, rate: int) -> None:
        real, sources = describe_real(bank, length, rate), events_by_class(bank)
        self.rate, self.length, self.labels = rate, length, list(real)
        self.durations = {c: expected_range([d.duration for d in real[c]], len(sources[c])) for c in real}
        self.crests = {c: expected_range([d.crest for d in real[c]], len(sources[c])) for c in real}
        spectra = {label: np.array([window.spectrum for window in real[label]]) for label in real}
        self.scale = np.concatenate(list(spectra.values())).std(axis=0) + LEAST_SCALE
        self.real = {label: features / self.scale for label, features in spectra.items()}
        self.white = self.features(Description.of(np.random.default_rng(0).standard_normal(length, np.float32), rate))
        # A linear discriminant.
        means = np.array([features.mean(axis=0) for features in self.real.values()])
        within = np.cov(np.concatenate([features - features.mean(axis=0) for features in self.real.values()]).T)
        self.weights = np.linalg.solve((1 - SHRINKAGE) * within + SHRINKAGE * np.eye(len(within)), means.T)
        self.bias = -0.5 * np.einsum("cf,fc->c", means, self.weights)

    def features(self, clip: Description) -> Floats:
        return clip.spectrum / self.scale

    def one_event(self, samples: Samples, rate: int, label: str) -> Samples:
        """Of a clip that is too long for its class, such as a string of syllables, the loudest stretch of sound."""
        if label not in self.real or np.log(len(samples) / rate) <= self.durations[label][1]:
            return samples
        stretches = [samples[start:stop] for start, stop in active_runs(samples, rate)]
        return max(stretches, key=lambda stretch: float(stretch @ stretch), default=samples)

    def rank(self, clip: Description, label: str) -> int:
        """How many classes fit better than the one asked for."""
        fits = self.features(clip) @ self.weights + self.bias
        return int((fits > fits[self.labels.index(label)]).sum())

    def verdict(self, clip: Description, label: str, original: Description | None = None) -> Verdict:
        """Only a clip whose class is in the worse-fitting half is called wrong: hard examples are worth the most."""
        if label not in self.real:
            return "accepted"
        features = self.features(clip)
        known = self.real[label] if original is None else np.vstack([self.real[label], self.features(original)])
        nearest = np.sqrt(np.square(known - features).mean(axis=1).min())
        if np.sqrt(np.square(self.white - features).mean()) < nearest / 2:
            return "noise"
        if nearest < COPY_DISTANCE:
            return "near_copy"
        if not self.durations[label][0] <= clip.duration <= self.durations[label][1]:
            return "wrong_duration"
        if not self.crests[label][0] <= clip.crest <= self.crests[label][1]:
            return "wrong_envelope"
        return "wrong_class" if self.rank(clip, label) >= max(1, len(self.labels) / 2) else "accepted"

    def figures(
        self, label: str, generated: Sequence[Floats], held_out: Sequence[Description]
    ) -> dict[str, float | None]:
        """Diversity is their spread over that of real clips. The Fréchet distance takes features as independent."""
        made, diversity, distance = np.array(generated), None, None
        if len(made) > 1 and label in self.real:
            diversity = float(np.sqrt(made.var(axis=0).mean() / max(1e-6, self.real[label].var(axis=0).mean())))
        if len(made) > 1 and held_out:
            real = np.array([self.features(window) for window in held_out])
            means, spreads = made.mean(axis=0) - real.mean(axis=0), made.std(axis=0) - real.std(axis=0)
            distance = float(np.mean(means**2 + spreads**2))
        return {"diversity": diversity, "frechet_distance": distance}
