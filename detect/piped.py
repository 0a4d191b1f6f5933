"""Audio that arrives through a pipe, read a moment at a time."""

import os
import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import soundfile

from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.units import Samples, Seconds

BLOCK: Seconds = 0.05
PLACEHOLDER_SIZE = 0x7FFF0000  # just under 2 GB
REMEDY = "send WAV, or 16-bit mono samples with --rate"


def _raw(descriptor: int, rate: int, channels: int, subtype: str) -> soundfile.SoundFile:
    return soundfile.SoundFile(descriptor, "r", rate, channels, subtype, "LITTLE", "RAW", closefd=False)


def _open(descriptor: int, raw_rate: int | None) -> soundfile.SoundFile:
    if raw_rate:
        return _raw(descriptor, raw_rate, 1, "PCM_16")
    sound = soundfile.SoundFile(descriptor, closefd=False)
    # A recorder cannot know how long it will run, so its header says 0, 2 or 4 GB. What follows is read without end.
    size = re.search(r"(?m)^data : (\d+)", sound.extra_info)
    endless = size and not 0 < int(size[1]) < PLACEHOLDER_SIZE and not sound.seekable()
    if endless and soundfile.check_format("RAW", sound.subtype):
        with sound:
            return _raw(descriptor, sound.samplerate, sound.channels, sound.subtype)
    return sound


class PipedAudio(NamedTuple):
    blocks: Iterator[Samples]  # (samples, channels)
    rate: int
    channels: int


def piped_audio(descriptor: int, raw_rate: int | None) -> PipedAudio:
    """Returns once the first block has come. With `raw_rate`, the bytes are 16-bit little-endian mono."""
    if os.isatty(descriptor):
        raise InputError("standard input is the terminal; pipe a recorder into this command")
    try:
        sound = _open(descriptor, raw_rate)
    except soundfile.LibsndfileError as error:
        raise InputError(f"standard input: unreadable audio ({error.error_string}); {REMEDY}") from None

    def blocks() -> Iterator[Samples]:
        try:
            with sound:
                while len(block := sound.read(max(1, int(BLOCK * sound.samplerate)), "float32", always_2d=True)):
                    yield block
        except soundfile.LibsndfileError as error:
            raise InputError(f"standard input: the audio broke off ({error.error_string}); {REMEDY}") from None

    arriving = blocks()
    if (first := next(arriving, None)) is None:
        raise InputError(f"standard input: holds no samples; {REMEDY}")
    return PipedAudio(chain([first], arriving), sound.samplerate, sound.channels)
