"""A project's sample rate keeps the labelled sound."""

import numpy as np
import pytest
from builders import HEADER, lines, noise, tone, write, write_text
from conftest import SHARED, needs_shared

import diffcrnn
from diffcrnn.corpus import bandwidth
from diffcrnn.corpus.formats.reader import read_dataset
from diffcrnn.pipelines.params.file import load_params


def write_calls(folder, hz, rate, layout):
    """Calls of 10 ms under gusts of wind that are far louder, or else steady whistles."""
    rows = []
    for seed in range(3):
        wind = np.cumsum(noise(1, seed, rate)) * (1.2 + tone(2.3 + seed, 1, rate, 1))
        sound = 0.5 * wind / abs(wind).max() + noise(1, seed + 9, rate, 0.002)
        call = tone(hz * (1 + seed / 50), 0.01, rate, 0.05)
        for start in range(4 * rate // 10, 6 * rate // 10, rate // 20):
            sound[start : start + len(call)] += call * np.hanning(len(call))
        sound = tone(hz + 100 * seed, 1, rate) + noise(1, seed, rate, 0.002) if layout == "steady" else sound
        write(folder / ("audio" if layout == "times" else "call") / f"{seed}.wav", sound, rate)
        rows.append((f"{seed}.wav", 0.4, 0.6, "call"))
    if layout == "times":
        write_text(folder / "events.tsv", HEADER + lines(rows))
    return folder


@pytest.mark.parametrize("layout", ["times", "clips", "steady"])
@pytest.mark.parametrize(
    ("hz", "rate", "chosen"),
    [
        (3000, 48000, 32000),
        (2000, 8000, 8000),
        (19000, 48000, 44100),
        (100000, 256000, 256000),
        (110000, 250000, 250000),
    ],
)
def test_the_rate_keeps_the_sound_and_is_never_above_the_files(tmp_path, hz, rate, chosen, layout):
    extents = bandwidth.extents(read_dataset(write_calls(tmp_path, hz, rate, layout)).recordings)
    assert bandwidth.choose_rate(extents, 32000) == chosen
    bandwidth.refuse_rate(extents, chosen)
    with pytest.raises(diffcrnn.InputError, match="removes the sound of 'call'"):
        bandwidth.refuse_rate(extents, round(1.5 * hz))


def test_init_and_mix_keep_bats(tmp_path):
    bats = write_calls(tmp_path / "bats", 40000, 256000, "times")
    diffcrnn.init(tmp_path / "project", train=bats)
    assert load_params(tmp_path / "project/params.yaml").sample_rate == 96000
    with pytest.raises(diffcrnn.InputError, match="set sample_rate to 96000"):
        diffcrnn.init(tmp_path / "other", train=bats, settings={"sample_rate": 48000})
    with pytest.raises(diffcrnn.InputError, match="set sample_rate to 96000"):
        diffcrnn.mix(bats, tmp_path / "other", count=1)
    assert not (tmp_path / "other").exists()


@needs_shared
@pytest.mark.parametrize(("name", "rate"), [("esc10/clips", 32000), ("birds/train", 32000), ("lungs/train", 8000)])
def test_ordinary_sets_keep_an_ordinary_rate(name, rate):
    extents = bandwidth.extents(read_dataset(SHARED / name).recordings[::6])
    assert bandwidth.choose_rate(extents, 32000) == rate
    bandwidth.refuse_rate(extents, min(rate, 16000))
