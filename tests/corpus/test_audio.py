import av
import numpy as np
import pytest
from builders import RATE, noise, tone, write
from hypothesis import given
from hypothesis import strategies as st

from diffcrnn.corpus import audio, spans
from diffcrnn.corpus.channels import to_mono
from diffcrnn.corpus.mel import Mel
from diffcrnn.corpus.support.errors import InputError

CODECS = {"m4a": "aac", "aac": "aac", "mov": "aac", "mkv": "aac", "webm": "libopus", "mp3": "libmp3lame"}
CONTAINERS = {"rf64": {"format": "RF64"}, "opus": {"format": "OGG", "subtype": "OPUS"}}


def write_by_ffmpeg(path, samples, rate=RATE, **options):
    with av.open(str(path), "w", options=options) as media:
        stream = media.add_stream(CODECS[path.suffix[1:].lower()], rate=rate, layout="mono")
        if path.suffix == ".mp3":
            stream.cctx.options = {"abr": "1"}
        frame = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
        frame.sample_rate, frame.pts = rate, 0
        media.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def write_any(path, samples, rate=RATE):
    suffix = path.suffix[1:].lower()
    if suffix in CODECS and suffix != "mp3":
        return write_by_ffmpeg(path, samples, rate)
    return write(path, samples, rate, **CONTAINERS.get(suffix, {}))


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
        write_by_ffmpeg(tmp_path / name, samples, rate)
    else:
        write(tmp_path / name, np.tile(samples[:, None], channels), rate, **options)
    assert audio.read(tmp_path / name, RATE)[5000:11000] == pytest.approx(tone(440)[1000:7000], abs=0.05)


@pytest.mark.parametrize("suffix", "wav rf64 w64 aiff au caf flac ogg opus mp3 m4a AAC mov mkv webm".split())  # noqa: SIM905
def test_a_file_is_read_whole_and_refused_once_truncated(tmp_path, suffix):
    path = write_any(tmp_path / f"a.{suffix}", noise(6))
    assert audio.is_audio(path.name)
    assert audio.duration(path) == pytest.approx(6, abs=0.15)
    whole = path.read_bytes()
    for share in (0.5, 0.93):
        path.write_bytes(whole[: int(share * len(whole))])
        with pytest.raises(InputError, match=f"a.{suffix}.*truncated"):
            audio.read(path, RATE)


@pytest.mark.parametrize("stated", [0, 16000, 96044, 0xFFFFFFFF], ids=["unfinished", "stale", "itself", "streamed"])
def test_a_wav_whose_header_is_wrong_is_read_to_its_end(tmp_path, stated):
    path = write(tmp_path / "a.wav", noise(3))
    right, data = audio.read(path, RATE), bytearray(path.read_bytes())
    data[4:8], data[40:44] = (size.to_bytes(4, "little") for size in (min(stated + 36, 0xFFFFFFFF), stated))
    path.write_bytes(data)
    assert np.array_equal(audio.read(path, RATE), right)
    assert np.array_equal(next(audio.excerpts(path, RATE, [(2, 3)])), right[2 * RATE :])


@pytest.mark.parametrize("trailer", [b"guan\x05\0\0\0hello", b"TAG" + b"x" * 125, bytes(9000)], ids=range(3))
def test_what_follows_the_audio_of_a_wav_is_not_heard(tmp_path, trailer):
    path = write(tmp_path / "a.wav", noise(1))
    path.write_bytes(path.read_bytes() + trailer)
    assert audio.duration(path) == 1


@pytest.mark.parametrize(("suffix", "writer"), [("mp3", write), ("mp3", write_by_ffmpeg), ("ogg", write)])
def test_files_joined_end_to_end_are_read_whole(tmp_path, suffix, writer):
    path = tmp_path / f"a.{suffix}"
    path.write_bytes(b"".join([writer(path, noise(seconds), 44100).read_bytes() for seconds in (8, 4)]))
    assert audio.duration(path) == pytest.approx(12 * RATE / 44100, abs=0.15)


@pytest.mark.parametrize("header", "01")
@pytest.mark.parametrize("trailer", [bytes(3000), b"junk" * 300], ids=["zeros", "junk"])
def test_an_mp3_is_not_refused_for_what_follows_it(tmp_path, header, trailer):
    path = write_by_ffmpeg(tmp_path / "a.mp3", noise(2, rate=44100), 44100, write_xing=header)
    path.write_bytes(path.read_bytes() + trailer)
    assert audio.duration(path) == pytest.approx(2, abs=0.1)


def test_tags_in_another_encoding_do_not_stop_a_file_from_being_read(tmp_path):
    path = write_by_ffmpeg(tmp_path / "a.m4a", tone(440))
    clean = audio.read(path, RATE)
    path.write_bytes(path.read_bytes().replace(b"SoundHandler", "SoundHändler".encode("latin-1")))
    assert np.array_equal(audio.read(path, RATE), clean)


def test_joined_wavs_are_refused(tmp_path):
    path = write(tmp_path / "a.wav", noise(1))
    path.write_bytes(2 * path.read_bytes())
    with pytest.raises(InputError, match="more audio than its header"):
        audio.read(path, RATE)


def test_an_mp3_of_varying_bit_rate_needs_no_header(tmp_path):
    samples = np.concatenate([noise(1, rate=44100), np.zeros(9 * 44100, np.float32)])
    path = write_by_ffmpeg(tmp_path / "a.mp3", samples, 44100, write_xing="0")
    assert audio.duration(path) == pytest.approx(10, abs=0.1)


def test_content_decides_the_decoder_and_playlists_are_not_followed(tmp_path):
    write_by_ffmpeg(tmp_path / "a.m4a", noise(1)).rename(tmp_path / "a.wav")
    assert audio.duration(tmp_path / "a.wav") == pytest.approx(1, abs=0.1)
    (tmp_path / "b.mp4").write_text("ffconcat version 1.0\nfile a.wav\n")
    with pytest.raises(InputError, match="unreadable"):
        audio.duration(tmp_path / "b.mp4")


def read_channels(tmp_path, *channels):
    return audio.read(write(tmp_path / "a.wav", np.stack(channels, axis=1), subtype="FLOAT"), RATE)


@pytest.mark.parametrize("seconds", [0.01, 0.3, 20.1])
def test_channels_in_opposite_phase_do_not_cancel(tmp_path, seconds):
    assert np.array_equal(read_channels(tmp_path, noise(seconds), -noise(seconds)), noise(seconds))


def test_a_low_tone_in_opposite_phase_is_heard_over_hiss(tmp_path):
    mono = read_channels(tmp_path, tone(100) + noise(1, 0, amplitude=0.02), noise(1, 1, amplitude=0.02) - tone(100))
    assert np.abs(mono - tone(100)).max() < 0.1


def test_ordinary_channels_are_averaged(tmp_path):
    rumble = [np.cumsum(noise(20, seed)) / 300 for seed in (1, 2)]
    for channels in (rumble, (noise(2), noise(2, 1)), (noise(2), noise(2)), (noise(2), *[0 * noise(2)] * 5)):
        np.testing.assert_allclose(read_channels(tmp_path, *channels), np.mean(channels, axis=0), atol=1e-6)


def test_one_channel_takes_over_without_a_click_and_in_time(tmp_path):
    hum, burst = tone(50, 6, amplitude=0.01), np.pad(tone(3000) * np.hanning(RATE).astype(np.float32), (33000, 47000))
    mono = read_channels(tmp_path, hum + burst, -burst)
    assert np.abs(mono - burst)[33000:49000].max() < 0.011
    assert np.abs(np.diff(mono - burst)).max() < 1.2 * np.abs(np.diff(hum)).max()
    np.testing.assert_allclose(mono[:RATE], hum[:RATE] / 2, atol=1e-7)


@given(st.integers(1, 40), st.integers(1, 700))
def test_mixing_channels_does_not_depend_on_the_blocks(pieces, length):
    left = noise(length, rate=1)
    frames = np.stack([left, np.where(np.arange(length) // 130 % 2, left, -left)], axis=1)
    whole, pieced = (
        np.concatenate([block for block, _ in to_mono((part, 100) for part in np.array_split(frames, count))])
        for count in (1, pieces)
    )
    np.testing.assert_allclose(pieced, whole, atol=1e-6)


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


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg", "mp3", "opus", "m4a", "webm"])
def test_a_late_excerpt_has_the_samples_of_a_whole_read(tmp_path, suffix):
    sweep = 0.3 * np.sin(0.1 * np.arange(20 * RATE) ** 1.1).astype(np.float32)
    path = write_any(tmp_path / f"a.{suffix}", sweep)
    # AAC makes up noise from a running random state, and Opus's predictors only converge.
    tolerance = {"m4a": 2e-3, "opus": 2e-3}.get(suffix, 1e-5)
    for rate in (RATE, 11025):
        whole = audio.read(path, rate)
        for onset, offset in [(2, 3), (9, 10), (16, 25), (30, 31)]:
            (found,) = audio.excerpts(path, rate, [(onset, offset)])
            np.testing.assert_allclose(found, whole[onset * rate : offset * rate], atol=tolerance)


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
