"""An audio file's channels, in blocks, by libsndfile or FFmpeg. A file is decoded whole, or refused."""

import io
from collections.abc import Iterator
from itertools import chain
from typing import Any, BinaryIO

import numpy as np
import soundfile

from diffcrnn.corpus.containers import TAGS, Length, stated_length
from diffcrnn.corpus.units import Samples, Seconds

BLOCK_FRAMES = 1 << 18
# Containers that hold their own audio. FFmpeg also knows playlists, which would lead it to other files or hosts.
DEMUXERS = "aac,ac3,aiff,amr,ape,asf,au,avi,caf,flac,matroska,mov,mp3,mpegts,ogg,w64,wav,wv"
STATE_THEIR_DURATION = ("mov", "matroska", "avi", "flac", "wv")
END_SLACK: Seconds = 0.25  # codecs pad or trim the end
AAC_FRAME = 1024
KEEP_THE_REST = "copy it again, or keep what is there with `ffmpeg -i FILE new.flac`"

Block = tuple[Samples, int]  # (samples, channels), and their rate


class Undecodable(Exception):
    """What is wrong with a file, and the remedy."""


class _ReadOnward(soundfile.SoundFile):
    """soundfile seeks after each read of a seekable file, and that costs an MP3 its bit reservoir."""

    def seekable(self) -> bool:
        return False


def _by_libsndfile(sound: soundfile.SoundFile, skipped: int) -> Iterator[Block]:
    count = sound.seek(min(skipped * sound.samplerate, sound.frames - 1)) if skipped else 0
    # NumPy turns 16-bit samples into floats several times as fast as libsndfile does.
    as_integers = sound.subtype == "PCM_16"
    while wanted := min(BLOCK_FRAMES, sound.frames - count):
        frames = sound.read(wanted, "int16" if as_integers else "float32", always_2d=True)
        if not len(frames):
            raise Undecodable(f"truncated or damaged (it ends after {count / sound.samplerate:.2f} s); {KEEP_THE_REST}")
        count += len(frames)
        yield np.multiply(frames, 2**-15, dtype=np.float32) if as_integers else frames, sound.samplerate


def _stated_end(media: Any, stream: Any) -> Seconds:
    """When the container says that the audio ends, or 0. A video's own length may be greater."""
    if media.format.name.split(",")[0] not in STATE_THEIR_DURATION:
        return 0.0
    if stream.duration:
        return float(((stream.start_time or 0) + stream.duration) * stream.time_base)
    if clock := stream.metadata.get("DURATION"):
        return sum(float(part) * 60**place for place, part in enumerate(reversed(clock.split(":"))))
    return (media.duration or 0) / 1e6 if len(media.streams) == 1 else 0.0


def _frames(media: Any, stream: Any) -> Iterator[Any]:
    import av

    last = junk = None
    for packet in media.demux(stream):
        if packet.pts is not None:
            last = packet
        try:
            frames = packet.decode()
        except av.InvalidDataError as error:
            if media.format.name != "mp3":
                raise
            # MP3s that were joined have tags between them. Anything else is harmless only after the last frame.
            junk = junk if bytes(packet).lstrip(b"\0").startswith(TAGS) else error
            continue
        if junk and frames:
            raise junk
        yield from frames
    end = 0.0 if last is None else float((last.pts + (last.duration or 0)) * stream.time_base)
    if end < _stated_end(media, stream) - END_SLACK:
        raise Undecodable(f"truncated (it ends after {end:.2f} s); {KEEP_THE_REST}")


def _can_seek(media: Any, stream: Any) -> bool:
    """Whether timestamps count samples, as they do for AAC in MP4 unless the recorder dropped frames."""
    if (
        not media.format.name.startswith("mov")
        or stream.cctx.profile != "LC"
        or stream.time_base * stream.cctx.rate != 1
    ):
        return False
    return bool(abs(stream.frames * AAC_FRAME - (stream.duration or 0)) <= 4 * AAC_FRAME)


def _seek(media: Any, stream: Any, wanted: int) -> tuple[Iterator[Any], int]:
    """Frames from a little before the sample `wanted`, and the number of their first sample."""
    first = next(media.decode(stream))
    first_end = first.pts + first.samples  # the first frame may have lost the encoder's delay
    media.seek(first.pts + wanted, stream=stream)
    frames = _frames(media, stream)
    landed = next(frames)
    return chain([landed], frames), first.samples + AAC_FRAME * round((landed.pts - first_end) / AAC_FRAME)


def _by_ffmpeg(file: BinaryIO, skipped: int, length: Length) -> Iterator[Block]:
    import av

    options = {"format_whitelist": DEMUXERS, "protocol_whitelist": "none"}
    file.seek(0)
    if length is Length.UNSTATED and file.read(12).endswith(b"WAVE"):  # other demuxers have no such option
        options["ignore_length"] = "1"
    file.seek(0)
    try:
        with av.open(file, "r", container_options=options) as media:
            if not media.streams.audio:
                raise Undecodable("has no sound track; move it elsewhere")
            stream = media.streams.audio[0]
            frames, position = _frames(media, stream), 0
            if skipped and _can_seek(media, stream):
                frames, position = _seek(media, stream, skipped * stream.cctx.rate)
            planar = av.AudioResampler("fltp", frame_size=BLOCK_FRAMES // 4)
            for frame in chain(frames, [None]):
                for part in planar.resample(frame):
                    samples = part.to_ndarray().T
                    if len(kept := samples[max(0, skipped * part.sample_rate - position) :]):
                        yield np.ascontiguousarray(kept, np.float32), part.sample_rate
                    position += part.samples
    except (av.FFmpegError, OSError, StopIteration) as error:
        reason = getattr(error, "strerror", None) or "it ends early"
        raise Undecodable(f"unreadable or truncated audio ({reason}); copy or export it again") from None
    except ValueError:
        raise Undecodable("its rate or channels change midway; convert it with `ffmpeg -i FILE new.flac`") from None


def decode(file: BinaryIO, skipped: int = 0) -> Iterator[Block]:
    """The audio from `skipped` whole seconds on. The file's content decides how it is read, not its name."""
    length = stated_length(file)
    if length is Length.TRUNCATED:
        raise Undecodable(f"truncated (it ends before its header or last page says); {KEEP_THE_REST}")
    if length is Length.UNREACHABLE:
        raise Undecodable("holds more audio than its header states; export it again, or split the files joined in it")
    if length is Length.STATED:
        file.seek(0)
        try:
            sound = _ReadOnward(file if isinstance(file, io.BytesIO) else file.fileno(), closefd=False)
        except soundfile.LibsndfileError:
            pass  # not one of its formats
        else:
            with sound:
                try:
                    yield from _by_libsndfile(sound, skipped)
                except soundfile.LibsndfileError as error:
                    raise Undecodable(f"truncated or damaged ({error.error_string}); {KEEP_THE_REST}") from None
            return
    yield from _by_ffmpeg(file, skipped, length)
