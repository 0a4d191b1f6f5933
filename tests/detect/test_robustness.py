"""Other recorders, rooms and places: the input's normalisation, the augmentation, and the standard conditions."""

import numpy as np
import pytest
import torch
from builders import RATE, call, noise, tone, write
from hypothesis import given
from hypothesis import strategies as st

from diffcrnn.corpus.ambience import LAYERS, ambience
from diffcrnn.corpus.dataset import Event, Recording
from diffcrnn.detect.conditions import CONDITIONS
from diffcrnn.detect.familiarity import Familiarity
from diffcrnn.detect.models.config import configure
from diffcrnn.detect.models.normalisation import normalise
from diffcrnn.detect.settings import DetectorSettings
from diffcrnn.detect.training.augmentation import Augmenter, Window
from diffcrnn.detect.training.class_bands import frequency_range, measure_class_bands

CONFIG = configure(DetectorSettings(), {"low": 1.0, "high": 1.0}, RATE)


def channels(samples):
    return normalise(torch.from_numpy(CONFIG.mel(samples))[None], "quantile", 2)[0]


@given(st.floats(0, 2), st.floats(0.03, 2))
def test_a_dropout_leaves_the_rest_of_a_window_as_it_was(onset, seconds):
    samples = noise(6.4, amplitude=0.01)
    samples[-2 * RATE : -RATE] += call("low", 0, 1)
    broken = samples.copy()
    broken[round(onset * RATE) : round((onset + seconds) * RATE)] = 0
    assert (channels(broken) - channels(samples))[:, 210:].abs().mean() < 0.03


def test_missing_high_bands_leave_the_low_ones_nearly_as_they_were():
    samples = noise(3.2)
    narrow = CONDITIONS["8 kHz"](samples, RATE, None)
    assert (channels(narrow) - channels(samples))[..., :40].abs().mean() < 0.4


@given(st.integers(0, 2**32), st.sampled_from([0.0, 1e-12, 1.0, 1e9]))
def test_degraded_windows_stay_finite_and_never_gain_a_label(seed, level):
    rng, targets = np.random.default_rng(seed), np.zeros((192, 2), np.float32)
    targets[50:90, 0] = 1
    window = Window(level * rng.random((192, 64), np.float32), targets.copy(), np.ones_like(targets))
    Augmenter(CONFIG, enabled=True, degradation=4).degrade(window, rng)
    assert window.features.dtype == np.float32
    assert np.isfinite(window.features).all()
    assert window.features.min() >= 0
    assert np.array_equal(window.targets, targets)
    assert window.known[targets == 0].all()
    assert not level or window.features[(window.known * targets).any(axis=1)].any(axis=1).all()


@given(st.integers(0, 2**32), st.integers(1, 50))
def test_a_reshaped_event_keeps_its_energy_and_a_pitch_that_is_not_free(seed, frames):
    rng, power = np.random.default_rng(seed), np.zeros((frames, 64), np.float32)
    power[:, 40] = 0.1 + rng.random(frames)
    fixed, free = (Augmenter(CONFIG, enabled=True, degradation=1).reshape(power, freedom, rng) for freedom in (0, 1))
    assert fixed[:, 40].sum() == pytest.approx(power.sum(), rel=1e-4)
    assert free.sum() == pytest.approx(power.sum(), rel=1e-4)


@pytest.mark.parametrize(("label", "hums"), [("dog", True), ("engine_idling", False)])
def test_hum_is_added_unless_a_class_sounds_like_it(label, hums, monkeypatch):
    augmenter, calls = Augmenter(configure(DetectorSettings(), {label: 1.0}, RATE), enabled=True, degradation=10), []
    monkeypatch.setattr(augmenter.degradation, "hum", lambda power, rng: calls.append(1) or power)
    known = np.ones((192, 1), np.float32)
    augmenter.degrade(Window(np.ones((192, 64), np.float32), 0 * known, known), np.random.default_rng(0))
    assert bool(calls) == hums


def test_an_imitated_dropout_clicks_as_loudly_as_a_real_one():
    samples, gain = tone(200, 2).astype(np.float32), np.ones(100, np.float32)
    gain[39], gain[40:50] = 0.5, 0
    degradation, rng = Augmenter(CONFIG, enabled=True, degradation=1).degradation, np.random.default_rng(0)
    clicks = np.array([degradation.with_gaps(CONFIG.mel(samples), gain, rng)[39, 20:] for _ in range(50)])
    samples[round(39.5 * CONFIG.hop) + 10 : 50 * CONFIG.hop] = 0
    assert (clicks.min(axis=0) < CONFIG.mel(samples)[39, 20:]).all()
    assert (clicks.max(axis=0) > CONFIG.mel(samples)[39, 20:]).all()


@pytest.mark.parametrize("name", CONDITIONS)
def test_a_condition_changes_the_sound_and_keeps_its_times(name):
    samples = np.pad(call("low", 0, rate=32000), 16000) + noise(1.8, rate=32000, amplitude=0.01)
    changed = CONDITIONS[name](samples, 32000, np.random.default_rng(0))
    assert np.array_equal(changed, samples) == (name == "clean")
    assert np.argmax(
        np.convolve(changed**2, np.ones(160), "same") > 0.1 * np.convolve(changed**2, np.ones(160)).max()
    ) == pytest.approx(16000, abs=400)


@pytest.mark.parametrize("rate", [4000, 44100])
@pytest.mark.parametrize("layer", LAYERS)
def test_ambience_at_any_rate(layer, rate):
    first, again, other = (ambience([layer], 3 * rate, rate, np.random.default_rng(seed)) for seed in (0, 0, 1))
    assert (first.shape, first.dtype, first.std()) == ((3 * rate,), np.float32, pytest.approx(1, abs=1e-3))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_front_end_covers_the_bands_in_which_classes_stand_out(tmp_path):
    samples = noise(6, amplitude=0.02) + np.pad(tone(600), (RATE, 4 * RATE)) + np.pad(tone(1500), (4 * RATE, RATE))
    events = (Event(1, 2, "low"), Event(4, 5, "high"), Event(2.5, 3.5, "unheard"))
    bands = measure_class_bands([Recording("a", "strong", write(tmp_path / "a.wav", samples), events=events)], RATE)
    assert bands == {"low": pytest.approx([600, 600], abs=200), "high": pytest.approx([1500, 1500], abs=250)}
    assert frequency_range(bands, ["low", "high"], RATE) == pytest.approx({"low_hz": 330, "high_hz": 2350}, rel=0.2)
    assert frequency_range(bands, ["low", "unheard"], RATE) == {}


def test_audio_of_another_kind_is_unfamiliar(tmp_path):
    def windows(seeds):
        return np.stack(
            [CONFIG.mel(noise(1.6, seed, amplitude=0.01) + np.pad(call("low", seed), 6400)) for seed in seeds]
        )

    Familiarity.fit([windows(range(200))], CONFIG).save(tmp_path)
    familiarity = Familiarity.load(tmp_path)
    assert familiarity.unfamiliar(windows(range(200, 240)), CONFIG).mean() < 0.2
    assert familiarity.unfamiliar(
        CONFIG.mel(ambience(["insects"], 25600, RATE, np.random.default_rng(0)))[None], CONFIG
    )
