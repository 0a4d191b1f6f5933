import av
import numpy as np
import pytest
import soxr
from builders import RATE, call, noise, tone, write
from conftest import SHARED, needs_shared

from diffcrnn.corpus import audio
from diffcrnn.corpus.dataset import Recording
from diffcrnn.corpus.duplicates import find_duplicates, fingerprints
from diffcrnn.corpus.formats.reader import read_dataset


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


def test_takes_of_one_synthetic_sound_in_other_noise_are_not_duplicates(tmp_path):
    harmonics = sum(tone(300 * n, amplitude=0.2 / n) for n in (1, 2, 3))
    for number, sound in enumerate((tone(1000), harmonics, sweep(500, 1500, 1.0, RATE))):
        takes = [
            write(tmp_path / f"{number}-{seed}.wav", sound * np.hanning(RATE) + noise(1, seed, amplitude=level))
            for seed, level in enumerate((0.003, 0.003, 0.02, 0.02))
        ]
        assert duplicates(takes[::2], takes[1::2]) == {}


def sweep(first_hz, last_hz, seconds, rate):
    return 0.3 * np.sin(2 * np.pi * np.cumsum(np.linspace(first_hz, last_hz, round(seconds * rate))) / rate)


@pytest.mark.parametrize(
    ("rate", "hz", "seconds", "floor"),
    [(44100, 8000, 0.3, 1e-3), (44100, 8000, 0.3, 0), (256000, 45000, 0.02, 1e-3)],
    ids=["bird", "whistle in silence", "bat"],
)
def test_louder_copies_of_high_calls_are_found_and_other_calls_are_not(tmp_path, rate, hz, seconds, floor):
    originals, copies = [], []
    for seed in range(6):
        rng, sound = np.random.default_rng(seed), noise(0.6, seed, rate, floor)
        chirp = sweep(*hz * rng.uniform(0.8, 1.3, 2), seconds, rate)
        start = rng.integers(rate // 5)
        sound[start : start + len(chirp)] += chirp * np.hanning(len(chirp))
        originals.append(write(tmp_path / f"{seed}.wav", sound, rate))
        copies.append(write(tmp_path / f"loud{seed}.wav", np.clip(sound * (2 + seed), -1, 1), rate))
    assert duplicates(copies, originals[1:]) == {f"loud{seed}.wav": f"{seed}.wav" for seed in range(1, 6)}


def test_silence_and_a_few_samples_are_no_copies_of_anything(tmp_path):
    odd = [np.zeros(RATE), np.zeros(3), noise(0.001), noise(0.05), np.full(RATE, 0.5)]
    first, second = (
        [write(tmp_path / f"{number}.{suffix}", sound * sign) for number, sound in enumerate(odd)]
        for suffix, sign in (("wav", 1), ("flac", np.float32(0)))
    )
    assert duplicates(first, second) == duplicates(second, first) == {}


def write_coded(path, sound, rate, codec):
    with av.open(str(path), "w") as media:
        stream = media.add_stream(codec, rate=rate, layout="mono")
        stream.cctx.bit_rate = 64000
        frame = av.AudioFrame.from_ndarray(sound[None], format="flt", layout="mono")
        frame.sample_rate = rate
        media.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def excerpt(sound, length):
    start = np.clip(abs(sound).argmax() - length // 3, 0, len(sound) - length)
    return sound[start : start + length]


GUISES = {
    "aac.m4a": lambda path, x: write_coded(path, x, 44100, "aac"),
    "opus.opus": lambda path, x: write_coded(path, soxr.resample(x, 44100, 48000), 48000, "libopus"),
    "second.wav": lambda path, x: write(path, excerpt(x, 44100), 44100),
    "half.wav": lambda path, x: write(path, excerpt(x, 22050), 44100),
    "clipped.wav": lambda path, x: write(path, np.clip(4 * x, -1, 1), 44100),
    "8-bit.wav": lambda path, x: write(path, np.rint(127 * x) / 128, 44100, subtype="PCM_U8"),
}


@needs_shared
def test_real_clips_are_found_in_each_guise(tmp_path):
    clips = list({r.group: r.file for r in read_dataset(SHARED / "esc10/clips").recordings}.values())[1::9][:20]
    sounds = {clip.name: audio.read(clip, 44100).clip(-1, 1) for clip in clips}
    originals = fingerprints([Recording(clip.name, "clip", clip) for clip in clips])
    for guise, make in GUISES.items():
        copies = [Recording(name, "clip", make(tmp_path / f"{name}.{guise}", x)) for name, x in sounds.items()]
        found = find_duplicates(fingerprints(copies), originals)
        assert len(found) >= 19, guise
        assert all(name == original for name, original in found.items())
