import numpy as np
import pytest
import soxr
from builders import RATE, call, noise, tone, write
from conftest import SHARED, needs_shared
from hypothesis import given
from hypothesis import strategies as st

from diffcrnn.corpus import audio, splits
from diffcrnn.corpus.dataset import Recording
from diffcrnn.corpus.duplicates import find_duplicates, fingerprints
from diffcrnn.corpus.formats.reader import read_dataset

SHARES = {"validation": 0.15, "test": 0.2}


def recordings_of(counts):
    return [
        Recording(f"{c}/{n}/{take}", "clip", tags=(str(c),), group=f"{c}/{n}")
        for c, count in enumerate(counts)
        for n in range(count)
        for take in "ab"
    ]


@given(st.lists(st.integers(1, 12), min_size=1, max_size=5), st.integers(0, 99))
def test_every_class_is_on_each_side_where_possible(counts, seed):
    recordings = recordings_of(counts)
    sides = splits.assign(recordings, SHARES, seed=seed)
    for label, count in enumerate(counts):
        found = {sides[splits.source_of(r)] for r in recordings if r.tags == (str(label),)}
        assert found == set(["train", "test", "validation"][:count])


@given(st.integers(1, 10), st.integers(1, 20), st.integers(0, 99))
def test_new_recordings_never_move_old_ones(count, more, seed):
    before = splits.assign(recordings_of([count, 4]), SHARES, seed=seed)
    after = splits.assign(recordings_of([count + more, 4, 3]), SHARES, seed=seed, earlier=before)
    assert before.items() <= after.items()


def test_a_source_that_reaches_into_the_test_fold_goes_with_it():
    recordings = [
        Recording(str(n), "clip", tags=("a",), group=group, fold=fold)
        for n, (group, fold) in enumerate(["x1", "x2", "y1", "z1"])
    ]
    sides = splits.assign(recordings, SHARES, seed=0, test_fold=splits.choose_fold(recordings, None, False))
    assert sides["group x"] == "test"
    assert {sides["group y"], sides["group z"]} == {"train", "validation"}


def duplicates(candidates, held_out):
    return find_duplicates(
        *(fingerprints([Recording(p.name, "clip", p) for p in paths]) for paths in (candidates, held_out))
    )


def test_the_same_audio_is_found_in_any_guise(tmp_path):
    sound = np.concatenate([call(label, seed) for seed in range(4) for label in ("low", "high")]) + noise(
        6.4, 9, amplitude=0.02
    )
    copies = [
        write(tmp_path / "renamed.wav", sound),
        write(tmp_path / "quieter.flac", sound / 3),
        write(tmp_path / "lossy.mp3", sound),
        write(tmp_path / "resampled.wav", soxr.resample(sound, RATE, 44100), 44100),
        write(tmp_path / "excerpt.wav", sound[20011:60000]),
        write(tmp_path / "padded.wav", np.pad(sound, 7777)),
    ]
    others = [write(tmp_path / f"other{seed}.wav", call("low", seed + 50)) for seed in range(5)]
    assert duplicates(copies + others, [write(tmp_path / "test.wav", sound)]) == {
        path.name: "test.wav" for path in copies
    }


def test_scenes_that_share_only_a_background_are_not_duplicates(tmp_path):
    paths = []
    for seed, start in enumerate((RATE, 6 * RATE)):
        scene = noise(10, amplitude=0.02)
        scene[start : start + round(0.8 * RATE)] += call("low", seed)
        paths.append(write(tmp_path / f"{seed}.wav", scene))
    assert duplicates(paths[:1], paths[1:]) == {}


@needs_shared
@pytest.mark.parametrize("suffix", ["mp3", "wav"])
def test_real_clips_are_found_again_and_their_neighbours_are_not(tmp_path, suffix):
    clips = list({r.group: r.file for r in read_dataset(SHARED / "esc10/clips").recordings}.values())[::5]
    copies = [write(tmp_path / f"{clip.stem}.{suffix}", 0.5 * audio.read(clip, 22050), 22050) for clip in clips[::2]]
    assert duplicates(copies + clips[1::2], clips[::2]) == {copy.name: f"{copy.stem}.ogg" for copy in copies}


def test_beeps_with_one_rhythm_and_another_pitch_are_not_duplicates(tmp_path):
    first, second = (write(tmp_path / f"{hz}.wav", tone(hz) * (np.arange(RATE) % 4000 < 2000)) for hz in (440, 445))
    assert duplicates([first], [second]) == {}
