"""Scenes made from recordings: events without their backgrounds, in their bouts and at their levels."""

import numpy as np
import pytest
import scipy.signal
import soundfile
from builders import HEADER, RATE, lines, noise, tone, write, write_text

import diffcrnn
from diffcrnn.augment.bank.cutting import build_bank
from diffcrnn.augment.bank.noise import synthetic_backgrounds
from diffcrnn.augment.mixer.resolve import resolve
from diffcrnn.augment.mixer.settings import MixSettings
from diffcrnn.corpus.dataset import Recording
from diffcrnn.corpus.support.files import read_json_lines

ONSETS = (1.0, 1.3, 1.6, 1.9)


def band_db(samples, low, high):
    hz, power = scipy.signal.welch(samples, RATE, nperseg=256)
    return 10 * np.log10(power[(hz > low) & (hz < high)].mean())


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Six recordings with a run of four whistles in hiss, and twelve of rumble with no event."""
    folder, rows = tmp_path_factory.mktemp("recorded"), []
    for number in range(18):
        samples = noise(4, number, amplitude=0.02)
        if number < 6:
            for onset in ONSETS:
                samples[round(onset * RATE) :][:1600] += tone(3000, 0.1, amplitude=0.05)
            rows += [(f"{number}.wav", onset, round(onset + 0.1, 1), "whistle") for onset in ONSETS]
        else:
            samples = scipy.signal.lfilter([1], [1, -0.98], samples) / 2
            rows.append((f"{number}.wav", "", "", ""))
        write(folder / f"set/audio/{number}.wav", samples)
    write_text(folder / "set/events.tsv", HEADER + lines(rows))
    settings = {
        "sample_rate": RATE,
        "mix.stems": "trimmed",
        "mix.pair_share": 0,
        "mix.scene_seconds": 4,
        "mix.stretch": 1,
    }
    card = diffcrnn.mix(folder / "set", folder / "corpus", count=30, workers=1, settings=settings)
    items = list(read_json_lines(folder / "corpus/recipes.jsonl"))
    return card, [(item, [soundfile.read(folder / "corpus/stems" / s[0])[0] for s in item["stems"]]) for item in items]


def test_events_come_in_their_runs_although_most_recordings_have_none(corpus):
    runs = [np.diff([event[0] for event in item["events"]]) for item, _ in corpus[1] if item["events"]]
    assert 8 <= len(runs) <= 22
    assert all(run == pytest.approx([0.3] * 3, abs=1e-3) for run in runs)


def test_an_event_leaves_its_background_behind_and_stands_as_far_over_the_new_one(corpus):
    recorded = band_db(noise(0.1, amplitude=0.02) + tone(3000, 0.1, amplitude=0.05), 2700, 3300)
    hiss = band_db(noise(4, amplitude=0.02), 2700, 3300)
    for *events, background in (stems for _, stems in corpus[1] if len(stems) > 1):
        assert band_db(events[0], 2700, 3300) - band_db(events[0], 5000, 7000) > recorded - hiss + 8
        assert band_db(events[0], 2700, 3300) - band_db(background, 2700, 3300) == pytest.approx(recorded - hiss, abs=7)


def test_a_class_of_one_pitch_is_hardly_shifted(corpus):
    assert corpus[0]["settings"]["classes"]["whistle"]["pitch_semitones"] == [-0.5, 0.5]


def test_quiet_stretches_of_unlabelled_recordings_are_backgrounds(tmp_path):
    samples = noise(20, amplitude=0.01)
    samples[6 * RATE : 7 * RATE] += tone(500)
    samples[10 * RATE : 15 * RATE] += tone(500, 5)
    recording = Recording("raw", "unlabelled", write(tmp_path / "a.wav", samples), 20)
    backgrounds = build_bank([recording], tmp_path / "bank", RATE).with_role("background")
    assert set() < {source.onset for source in backgrounds if source.origin == "real"} <= {0, 15}
    assert any("voices" in source.recording for source in backgrounds)


def test_the_generated_share_follows_how_little_real_audio_a_class_has():
    recordings = {"none": 0, "few": 4, "many": 396}
    resolved = resolve(MixSettings(), {}, recordings).classes
    assert [resolved[label].generated_share for label in recordings] == [1, 0.5, 0.01]
    assert resolve(MixSettings(generated_share=0.2), {}, recordings).classes == {}


def test_ambience_leaves_out_what_sounds_like_a_class():
    names = " ".join(name for name, _ in synthetic_backgrounds(4000, 0, ["Male_speech", "doorbell"], varied=True))
    assert ("voices" in names, "clatter" in names) == (False, True)
