"""Levels, activity and the effects on one sound."""

import numpy as np
import pyloudnorm
import pytest
from builders import RATE, call, noise, tone
from hypothesis import given
from hypothesis import strategies as st

from diffcrnn.augment import levels
from diffcrnn.augment.activity import active_runs
from diffcrnn.augment.bank.profile import fit_gap
from diffcrnn.augment.mixer import effects


@pytest.mark.parametrize(("hz", "expected"), [(50, 19.86), (100, 30.81), (1000, 49.93), (4000, 50.89)])
def test_pressure_matches_the_published_measure(hz, expected):
    samples = tone(hz, 10)
    effects.fade(samples, RATE)  # the published measure never sees the click at a tone's edge
    offset = 10 * np.log10(0.375 * 2048**2 / 2)  # it sums an unnormalised FFT of 2048 Hann-windowed samples
    assert levels.level(samples, RATE, "pressure") + offset == pytest.approx(expected, abs=0.25)


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_lufs_matches_pyloudnorm(rate):
    samples = np.concatenate([call("low", 0, 2, rate), noise(1, 0, rate, 0.001), call("high", 1, 1, rate)])
    assert levels.level(samples, rate, "lufs") == pytest.approx(
        pyloudnorm.Meter(rate).integrated_loudness(samples), abs=0.2
    )


def test_a_short_sound_has_the_loudness_of_a_long_one():
    assert levels.level(tone(1000, 0.1), RATE, "lufs") == pytest.approx(
        levels.level(tone(1000, 3), RATE, "lufs"), abs=0.1
    )


@pytest.mark.parametrize("measure", ["pressure", "lufs"])
def test_clicks_and_faint_hums_have_a_finite_level(measure):
    assert all(
        -140 < levels.level(s, RATE, measure) < 0 for s in (noise(0.05), noise(0.001), tone(40, 1, amplitude=1.8e-4))
    )


@given(st.floats(-40, 60), st.floats(-40, 60))
def test_pressure_mixing_evens_levels_and_keeps_energy(first, second):
    weights = np.array(levels.pair_weights(levels.pressure_share(first, second)))
    heard = 20 * np.log10(weights) + [first, second]
    assert heard[0] == pytest.approx(heard[1], abs=1e-6)
    assert np.square(weights).sum() == pytest.approx(1)


def test_activity_follows_bursts_over_a_noise_floor():
    samples = noise(5, amplitude=0.005)
    samples[RATE : 2 * RATE] += tone(500)
    samples[3 * RATE : 4 * RATE] += tone(500, amplitude=0.1)
    assert active_runs(samples, RATE) == [(RATE, 2 * RATE), (3 * RATE, 4 * RATE)]
    assert active_runs(noise(2), RATE) == [(0, 2 * RATE)]
    assert active_runs(np.zeros(999, np.float32), RATE) == active_runs(np.full(999, 0.3, np.float32), RATE) == []


def pitch_of(samples, rate):
    power = np.abs(np.fft.rfft(samples * np.hanning(len(samples)), 1 << 18)) ** 2
    return power.argmax() * rate / (1 << 18)


@given(st.sampled_from([110, 440, 3000]), st.floats(-12, 12), st.floats(0.5, 2), st.sampled_from([16000, 44100]))
def test_pitch_and_stretch_are_independent(hz, semitones, stretch, rate):
    length = round(rate * stretch)
    changed = effects.shift_and_stretch(tone(hz, 1, rate), rate, semitones, length)
    assert len(changed) == length
    assert 1200 * np.log2(pitch_of(changed, rate) / hz) == pytest.approx(100 * semitones, abs=10)
    assert np.sqrt(levels.step_power(changed, rate // 25)[:-1]).min() > 0.3  # no holes, to the very end


@pytest.mark.parametrize("stretch", [0.8, 1.2, 2])
def test_stretching_moves_an_onset_to_within_a_frame(stretch):
    samples = np.concatenate([noise(0.6, amplitude=0.001), tone(700, 0.4)])
    changed = effects.shift_and_stretch(samples, RATE, 2, round(RATE * stretch))
    assert np.argmax(np.abs(changed) > 0.25) / RATE == pytest.approx(0.6 * stretch, abs=0.02 * max(1, stretch))


@given(st.integers(1, 3000), st.floats(0.25, 4), st.floats(-24, 24))
def test_any_sound_stretches_to_the_exact_length(size, stretch, semitones):
    length = max(1, round(size * stretch))
    changed = effects.shift_and_stretch(noise(size / RATE), RATE, semitones, length)
    assert len(changed) == length
    assert np.isfinite(changed).all()


def test_equalising_boosts_by_the_curve():
    assert effects.equalise(tone(100), RATE, (6, 0, 0))[4000:-4000].max() == pytest.approx(1, abs=0.02)


def test_the_gap_separates_pauses_within_events_from_those_between():
    assert 0.3 <= fit_gap([0.1, 0.2, 0.3], [0.5, 0.9, 4]) < 0.5
    assert 1.5 <= fit_gap([0.4, 1.5], [2.5, 4]) < 2.5
    assert fit_gap([], []) == 1
