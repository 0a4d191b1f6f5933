"""The filter, and the small detector that says what generated clips are worth."""

import numpy as np
import pytest
from builders import RATE, call, noise, write, write_clips
from sklearn.metrics import average_precision_score

from diffcrnn.augment.bank.cutting import build_bank
from diffcrnn.augment.generator import small_detector
from diffcrnn.augment.generator.judge import Description, Judge, expected_range
from diffcrnn.corpus.check import read_checked

SYLLABLE = 0.1


def heard(samples):
    return Description.of(samples, RATE)


@pytest.fixture(scope="module")
def syllables(tmp_path_factory):
    """A judge of two-second clips, whose real events are all short."""
    folder = tmp_path_factory.mktemp("syllables")
    for label in ("low", "high"):
        for seed in range(8):
            write(folder / f"clips/{label}/{seed}.wav", call(label, seed, SYLLABLE + seed / 200))
    return Judge(build_bank(read_checked(folder / "clips"), folder / "bank", RATE), 2 * RATE, RATE)


def test_the_filters_verdicts(bank):
    judge, fresh = Judge(bank, 8192, RATE), call("low", 77, 0.5)
    assert judge.verdict(heard(fresh), "low") == "accepted"
    assert judge.verdict(heard(fresh), "high") == "wrong_class"
    assert judge.verdict(heard(noise(0.5)), "low") == "noise"
    assert judge.verdict(heard(fresh / 2), "low", heard(fresh)) == "near_copy"
    assert judge.verdict(heard(fresh * np.exp(-np.arange(8000) / 200, dtype=np.float32)), "low") == "wrong_envelope"
    assert judge.verdict(heard(noise(0.5)), "a class without clips") == "accepted"


def test_a_hum_at_the_right_pitch_is_no_syllable(syllables):
    hum = syllables.one_event(call("high", 77, 2.0), RATE, "high")
    assert syllables.verdict(heard(hum), "high") == "wrong_duration"
    assert syllables.verdict(heard(call("high", 77, SYLLABLE)), "high") == "accepted"


def test_a_string_of_syllables_is_cut_to_the_loudest(syllables):
    one, pause = call("high", 77, SYLLABLE), np.zeros(RATE // 2, np.float32)
    cut = syllables.one_event(np.concatenate([one / 2, pause, one, pause, one / 2]), RATE, "high")
    assert np.array_equal(cut, one)


def test_few_sources_allow_much_and_no_real_value_is_ruled_out():
    widths = [np.ptp(expected_range([0, 0.1], sources)) for sources in (1, 2, 5, 100)]
    assert widths == sorted(widths, reverse=True)
    assert widths[0] == np.inf
    assert widths[-1] == pytest.approx(2 * 2.626 * 0.25 * np.sqrt(1.01), abs=0.001)  # t at 99 degrees of freedom
    assert expected_range([0] * 99 + [9], 100)[1] == 9


def test_average_precision_equals_scikit_learns():
    rng = np.random.default_rng(0)
    scores, truth = rng.random(200), rng.random(200) < 0.3
    assert small_detector.average_precision(scores, truth) == pytest.approx(average_precision_score(truth, scores))


def test_the_small_detector_tells_good_clips_from_mislabelled_ones(bank, tmp_path):
    clips = write_clips(tmp_path / "clips", count=8)
    good = small_detector.compare(read_checked(clips), bank, bank, 0)
    for before, after in (("low", "was low"), ("high", "low"), ("was low", "high")):
        (clips / before).rename(clips / after)
    swapped = small_detector.compare(read_checked(clips), bank, bank, 0)
    assert good["real"] == swapped["real"] > 0.85
    assert good["ratio"] == pytest.approx(1, abs=0.1)
    assert swapped["ratio"] < 0.6
