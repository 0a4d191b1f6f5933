import av
import numpy as np
import pytest
from builders import RATE, noise, tone, write
from hypothesis import given
from hypothesis import strategies as st

from diffcrnn.corpus import audio, spans
from diffcrnn.corpus.mel import Mel
from diffcrnn.corpus.support.errors import InputError


def write_m4a(path, samples, rate):
    with av.open(str(path), "w") as media:
        stream = media.add_stream("aac", rate=rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
        frame.sample_rate, frame.pts = rate, 0
        for packet in [*stream.encode(frame), *stream.encode(None)]:
            media.mux(packet)
    return path


@pytest.mark.parametrize(
    ("name", "rate", "channels", "options"),
    [
        ("a.wav", 8000, 1, {"subtype": "PCM_U8"}),
        ("a.WAV", 96000, 6, {"subtype": "PCM_24"}),
        ("a.flac", 44100, 2, {}),
        ("a.ogg", 22050, 1, {}),
        ("a.mp3", 48000, 2, {}),
        ("a.m4a", 44100, 1, {}),
    ],
)
def test_every_format_gives_the_same_sound_at_the_same_time(tmp_path, name, rate, channels, options):
    samples = np.pad(tone(440, 0.5, rate), rate // 4)
    if name.endswith("m4a"):
        write_m4a(tmp_path / name, samples, rate)
    else:
        write(tmp_path / name, np.tile(samples[:, None], channels), rate, **options)
    assert audio.read(tmp_path / name, RATE)[5000:11000] == pytest.approx(tone(440)[1000:7000], abs=0.05)


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.mp3", "a.aiff", "a.m4a"])
def test_truncated_files_are_refused_by_name(tmp_path, name):
    path = (write_m4a if name.endswith("m4a") else write)(tmp_path / name, noise(3), RATE)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=f"{name}.*truncated"):
        audio.read(path, RATE)


@pytest.mark.parametrize(("samples", "message"), [(np.zeros(0), "no samples"), (np.array([0, np.nan, 0]), "NaN")])
def test_empty_and_non_finite_audio_is_refused(tmp_path, samples, message):
    with pytest.raises(InputError, match=f"a.wav.*{message}"):
        audio.read(write(tmp_path / "a.wav", samples, subtype="FLOAT"), RATE)


@pytest.mark.parametrize("value", [1.01, np.nan])
def test_nothing_is_clipped_in_silence(value):
    with pytest.raises(ValueError, match="finite"):
        audio.encode(np.array([0, value], np.float32), RATE)


def test_excerpts_span_blocks_and_may_overlap(tmp_path):
    path = write(tmp_path / "a.wav", noise(60))
    whole, wanted = audio.read(path, RATE), [(0, 1), (0.5, 20), (16, 17), (50, 70)]
    for (onset, offset), found in zip(wanted, audio.excerpts(path, RATE, wanted), strict=True):
        assert np.array_equal(found, whole[int(onset * RATE) : offset * RATE])


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg"])
@pytest.mark.parametrize("rate", [RATE, 11025])
def test_a_late_excerpt_is_the_same_whether_or_not_the_file_can_seek(tmp_path, suffix, rate):
    path = write(tmp_path / f"a.{suffix}", noise(12))
    whole = audio.read(path, rate)
    for onset, offset in [(2, 3), (9, 20), (30, 31)]:
        (found,) = audio.excerpts(path, rate, [(onset, offset)])
        np.testing.assert_allclose(found, whole[onset * rate : offset * rate], atol=1e-5)


@given(st.integers(1, 900), st.integers(1, 12))
def test_the_mel_transform_does_not_depend_on_how_audio_is_cut(length, pieces):
    mel, samples = Mel(RATE, 128, 40, 16), noise(length / RATE)
    streamed = np.concatenate(list(mel.stream(np.array_split(samples, pieces))))
    assert len(streamed) == -(-length // 40)
    assert streamed == pytest.approx(mel(samples), rel=1e-4)


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 8))), st.integers(0, 20), st.integers(1, 20))
def test_spans_and_their_gaps_tile_a_range(pairs, start, length):
    merged = spans.merge((first, first + size) for first, size in pairs)
    covered = {n for first, size in pairs for n in range(first, first + size)}
    inside, free = (
        [n for s in part(merged, start, start + length) for n in range(*s)] for part in (spans.clip, spans.gaps)
    )
    assert inside == [n for n in range(start, start + length) if n in covered]
    assert sorted(inside + free) == list(range(start, start + length))
