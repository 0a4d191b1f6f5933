"""Audio in and out. Everything read is mono float32, whatever the file holds."""

import io
import re
import wave
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import digest, digest_file
from diffcrnn.corpus.units import Samples, Seconds, to_samples

MP4_SUFFIXES = {".m4a", ".mp4", ".aac"}
SUFFIXES = {".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".caf", ".w64", *MP4_SUFFIXES}
SEEKABLE_SUFFIXES = {".wav", ".flac", ".aif", ".aiff", ".caf", ".w64"}  # exactly to the sample
BLOCK_FRAMES = 1 << 18
CACHED_FRAMES = 1 << 15  # as many as stay in the processor's cache between two passes
FULL_SCALE = 32767
SILENT_PEAK = 1e-6
COMPRESSION = {"flac": 0.0}  # its fastest level
STREAMED_SIZE = 0x7FFF0000  # recorders that cannot seek write a data size near 2 or 4 GB


@dataclass(frozen=True)
class Member:
    """An audio file inside a tar shard."""

    archive: Path
    name: str
    offset: int
    size: int

    def read_bytes(self) -> bytes:
        with self.archive.open("rb") as file:
            file.seek(self.offset)
            return file.read(self.size)

    @property
    def suffix(self) -> str:
        return Path(self.name).suffix

    def __str__(self) -> str:
        return f"{self.archive}:{self.name}"


AudioFile = Path | Member


def is_audio(name: str) -> bool:
    return name[name.rfind(".") :].lower() in SUFFIXES


def digest_audio(file: AudioFile) -> str:
    return digest_file(file) if isinstance(file, Path) else digest(file.read_bytes())


@contextmanager
def _opened(file: AudioFile) -> Iterator[soundfile.SoundFile]:
    if isinstance(file, Path) and not file.is_file():
        raise InputError(f"{file}: no such audio file")
    try:
        with soundfile.SoundFile(file if isinstance(file, Path) else io.BytesIO(file.read_bytes())) as sound:
            # libsndfile reads a cut-off WAV or AIFF without complaint, and says so only in its log.
            sizes = re.search(r"(?:data|SSND) : (\d+) \(should be (\d+)\)", sound.extra_info)
            if sizes and int(sizes[2]) + 1 < int(sizes[1]) < STREAMED_SIZE:
                raise InputError(f"{file}: truncated ({sizes[2]} of {sizes[1]} bytes of audio); copy it again")
            yield sound
    except soundfile.LibsndfileError as error:
        raise InputError(f"{file}: unreadable or truncated audio ({error.error_string}); replace the file") from None


def _mono(frames: Samples) -> Samples:
    channels = frames.shape[1]
    return frames[:, 0] if channels == 1 else frames @ np.full(channels, 1 / channels, np.float32)


def _decode_mp4(file: AudioFile) -> Iterator[tuple[Samples, int]]:
    import av

    try:
        # Given an open file and a fixed container, FFmpeg cannot be led to other files or to the network.
        with Path(str(file)).open("rb") as raw, av.open(raw, "r", "aac" if file.suffix == ".aac" else "mp4") as media:
            planar = av.AudioResampler("fltp", frame_size=1 << 16)
            for frame in media.decode(audio=0):
                for part in planar.resample(frame):
                    yield _mono(part.to_ndarray().astype(np.float32).T), part.sample_rate
            for part in planar.resample(None):
                yield _mono(part.to_ndarray().astype(np.float32).T), part.sample_rate
    except (av.FFmpegError, IndexError, OSError) as error:
        raise InputError(f"{file}: unreadable or truncated audio ({error}); replace the file") from None


def _decode(file: AudioFile, skipped: int) -> Iterator[tuple[Samples, int]]:
    if file.suffix.lower() in MP4_SUFFIXES:
        yield from _decode_mp4(file)
        return
    with _opened(file) as sound:
        count = sound.seek(min(skipped * sound.samplerate, sound.frames - 1)) if skipped else 0
        # NumPy turns 16-bit samples into floats several times as fast as libsndfile does.
        whole = sound.subtype == "PCM_16"
        while len(frames := sound.read(BLOCK_FRAMES, "int16" if whole else "float32", always_2d=True)):
            count += len(frames)
            yield _mono(np.multiply(frames, 2**-15, dtype=np.float32) if whole else frames), sound.samplerate
        # An MP3 without a length header only has an estimate of its length.
        if count < sound.frames * (0.9 if sound.format == "MP3" else 1):
            raise InputError(f"{file}: truncated (it ends after {count / sound.samplerate:.2f} s); copy it again")


def native_blocks(file: AudioFile, skipped: int = 0) -> Iterator[tuple[Samples, int]]:
    """Blocks of samples, each with the file's own rate. Empty, truncated and non-finite audio is refused.

    A seekable file may have whole seconds `skipped` at its start.
    """
    empty = True
    for block, rate in _decode(file, skipped):
        if not np.isfinite(block).all():
            raise InputError(f"{file}: holds NaN or infinite samples; export it again")
        empty = False
        yield block, rate
    if empty:
        raise InputError(f"{file}: holds no samples; remove or replace the file")


def resampled(native_ones: Iterable[tuple[Samples, int]], rate: int) -> Iterator[Samples]:
    stream = None
    for block, native in native_ones:
        if native == rate:
            yield block
        else:
            stream = stream or soxr.ResampleStream(native, rate, 1)
            yield stream.resample_chunk(block)
    if stream:
        yield stream.resample_chunk(np.zeros(0, np.float32), last=True)


def blocks(file: AudioFile, rate: int) -> Iterator[Samples]:
    """The file at `rate`, a few seconds at a time, so that its length does not matter."""
    return resampled(native_blocks(file), rate)


def read(file: AudioFile, rate: int) -> Samples:
    return np.concatenate(list(blocks(file, rate)))


def excerpts(file: AudioFile, rate: int, spans: list[tuple[Seconds, Seconds]]) -> Iterator[Samples]:
    """The samples of each span, in one pass over the file. The spans come in order of their starts."""
    # Whole seconds are whole samples at both rates, and the resampler has settled one second later.
    skipped = max(0, int(spans[0][0]) - 1) if spans and file.suffix.lower() in SEEKABLE_SUFFIXES else 0
    stream = resampled(native_blocks(file, skipped), rate)
    held, position = np.zeros(0, np.float32), skipped * rate
    for onset, offset in spans:
        start, stop = to_samples(onset, rate), to_samples(offset, rate)
        while position + len(held) < stop and (block := next(stream, None)) is not None:
            passed = min(len(held), start - position)
            held, position = np.concatenate([held[passed:], block]), position + passed
        yield held[start - position : stop - position]


def to_pcm(samples: Samples, known_peak: float | None = None) -> NDArray[np.int16]:
    """16-bit samples. libsndfile would clip or write NaN as -1 without a word, so both are refused here."""
    if not (peak(samples) if known_peak is None else known_peak) <= 1 + 1e-5:
        raise ValueError("samples to be written must be finite and within [-1, 1]")
    pcm = np.empty(len(samples), np.int16)
    for start in range(0, len(samples), CACHED_FRAMES):
        scaled = samples[start : start + CACHED_FRAMES] * FULL_SCALE
        pcm[start : start + CACHED_FRAMES] = np.rint(scaled, out=scaled)
    return pcm


def peak(samples: Samples) -> float:
    return max(float(samples.max(initial=0)), -float(samples.min(initial=0)))


def encode(samples: Samples, rate: int, container: str = "wav", known_peak: float | None = None) -> bytes:
    """The bytes of an audio file. For `wav` and `flac`, equal samples give equal bytes."""
    buffer, pcm = io.BytesIO(), to_pcm(samples, known_peak)
    if container == "wav":  # the same bytes as libsndfile's, without two copies of them
        with wave.open(buffer, "wb") as file:
            file.setparams((1, 2, rate, len(pcm), "NONE", ""))
            file.writeframes(pcm.data)
    else:
        soundfile.write(buffer, pcm, rate, format=container, compression_level=COMPRESSION.get(container))
    return buffer.getvalue()
