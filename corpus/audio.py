"""Audio in and out. Everything read is mono float32, whatever the file holds."""

import io
import wave
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from diffcrnn.corpus import decoders
from diffcrnn.corpus.channels import to_mono
from diffcrnn.corpus.decoders import Block, Undecodable, decode
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import digest, digest_file
from diffcrnn.corpus.units import Samples, Seconds, to_samples

SUFFIXES = {
    *(".wav", ".wave", ".bwf", ".rf64", ".w64", ".flac", ".aif", ".aiff", ".aifc", ".caf", ".au", ".wv", ".ape"),
    *(".ogg", ".oga", ".opus", ".mp3", ".m4a", ".aac", ".wma", ".amr", ".ac3", ".mka"),
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".3gp", ".mts"),  # the sound track of a video
}
BLOCK_FRAMES = decoders.BLOCK_FRAMES
CACHED_FRAMES = 1 << 15  # as many as stay in the processor's cache between two passes
FULL_SCALE = 32767
SILENT_PEAK = 1e-6
COMPRESSION = {"flac": 0.0}  # its fastest level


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


def channel_blocks(file: AudioFile, skipped: int = 0) -> Iterator[Block]:
    """Blocks of (samples, channels), each with the file's own rate, from `skipped` whole seconds on.

    Empty, truncated and non-finite audio is refused.
    """
    if isinstance(file, Path) and not file.is_file():
        raise InputError(f"{file}: no such audio file")
    empty = not skipped
    try:
        with file.open("rb", buffering=0) if isinstance(file, Path) else io.BytesIO(file.read_bytes()) as opened:
            for block, rate in decode(opened, skipped):
                if not np.isfinite(block).all():
                    raise InputError(f"{file}: holds NaN or infinite samples; export it again")
                empty = False
                yield block, rate
    except Undecodable as error:
        raise InputError(f"{file}: {error}") from None
    except OSError as error:
        raise InputError(f"{file}: cannot be read ({error.strerror})") from None
    if empty:
        raise InputError(f"{file}: holds no samples; replace the file, or move it elsewhere")


def native_blocks(file: AudioFile, skipped: int = 0) -> Iterator[tuple[Samples, int]]:
    """Mono blocks, each with the file's own rate."""
    return to_mono(channel_blocks(file, skipped))


def native_rate(file: AudioFile) -> int:
    return next(channel_blocks(file))[1]


def duration(file: AudioFile) -> Seconds:
    """Found by decoding, since headers can be wrong."""
    return sum(len(block) / rate for block, rate in channel_blocks(file))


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
    # Whole seconds are whole samples at both rates, and the decoder and the resampler have settled one second later.
    skipped = max(0, int(spans[0][0]) - 1) if spans else 0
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
