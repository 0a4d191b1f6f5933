"""Whether an audio file's header tells the truth about its length.

libsndfile believes headers: it reads a cut-off file without complaint, and stops early in one that has grown.
"""

import io
import re
import struct
from enum import Enum, auto
from typing import BinaryIO

SLACK = 4096  # bytes of padding or junk after the audio, which hold none
SCANNED = 1 << 20
TAGS = (b"TAG", b"ID3", b"APETAGEX", b"LYRICS")
ID3V1 = 128  # the bytes of such a tag
WAV_TRAILERS = (b"LIST", b"id3 ", b"cue ", b"iXML", b"bext", b"guan", b"wamd", b"JUNK")
XING = re.compile(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}(.{4})", re.DOTALL)  # with the bytes of its stream
OGG_FIRST_PAGE = re.compile(rb"OggS\x00\x02(?:\x00{8}).{4}\x00{4}", re.DOTALL)
OGG_LARGEST_PAGE = 65307
OGG_HEADER = 27
OGG_END_OF_STREAM = 4


class Length(Enum):
    STATED = auto()
    UNSTATED = auto()  # there is more audio than the header says, or it says nothing: decode to the end of the file
    TRUNCATED = auto()
    UNREACHABLE = auto()  # there is more audio, and no decoder reads on to it


def _read(file: BinaryIO, start: int, count: int) -> bytes:
    file.seek(start)
    return file.read(count)


def _is_placeholder(size: int) -> bool:
    """Recorders that cannot seek write a size near 2 or 4 GB."""
    return any(abs(size - limit) <= 1 << 16 for limit in (1 << 31, 1 << 32, 0x7F000000))


def _holds_more(file: BinaryIO, start: int, size: int) -> bool:
    """Whether the bytes from `start` on are anything but a tag or zeros."""
    if _read(file, start, 8).startswith(TAGS):
        return False
    return any(_read(file, place, SCANNED).strip(b"\0") for place in range(start, size, SCANNED))


def _wav(file: BinaryIO, head: bytes, size: int) -> Length:
    start = 12
    while len(chunk := _read(file, start, 8)) == 8 and chunk[:4] != b"data":
        (length,) = struct.unpack("<I", chunk[4:])
        start += 8 + length + length % 2
    if len(chunk) < 8:
        return Length.STATED  # the decoder says what is wrong
    start += 8
    (whole,), (stated,) = struct.unpack("<I", head[4:8]), struct.unpack("<I", chunk[4:])
    if head[12:16] == b"ds64":
        whole, stated = struct.unpack("<QQ", head[20:36])
    elif _is_placeholder(stated) and start + stated > size:
        return Length.STATED
    if start + stated > size + 1:
        counts_its_header = stated <= size and stated in (size, size - 8)
        return Length.STATED if counts_its_header else Length.TRUNCATED
    end = start + stated
    for place in {end, end + stated % 2}:  # not every writer pads an odd chunk
        name, length = struct.unpack("<4sI", _read(file, place, 8).ljust(8, b"\0"))
        if name in (b"RIFF", b"RF64"):
            return Length.UNREACHABLE
        if name in WAV_TRAILERS or (re.fullmatch(rb"[ -~]{4}", name) and place + 8 + length <= size):
            return Length.STATED
    padded = size - end < (SLACK if stated and whole + 8 >= size else 8)
    return Length.STATED if padded or not _holds_more(file, end, size) else Length.UNSTATED


def _by_outer_size(file: BinaryIO, stated: int, size: int) -> Length:
    if size + 8 < stated:
        return Length.STATED if _is_placeholder(stated) else Length.TRUNCATED
    return Length.UNREACHABLE if size > stated + SLACK and _holds_more(file, stated, size) else Length.STATED


def _caf(file: BinaryIO, size: int) -> Length:
    start = 8
    while len(chunk := _read(file, start, 12)) == 12:
        name, length = struct.unpack(">4sq", chunk)
        if length < 0:
            return Length.UNSTATED
        start += 12 + length
        if name == b"data":
            break
    return Length.TRUNCATED if start > size else Length.STATED


def _ogg(file: BinaryIO, size: int) -> Length:
    tail = _read(file, max(0, size - OGG_LARGEST_PAGE - SLACK), OGG_LARGEST_PAGE + SLACK)
    page = tail[max(0, tail.rfind(b"OggS\0")) :]
    if len(page) < OGG_HEADER or not page[5] & OGG_END_OF_STREAM:
        return Length.TRUNCATED
    segments = page[OGG_HEADER - 1]
    if len(page) < OGG_HEADER + segments + sum(page[OGG_HEADER : OGG_HEADER + segments]):
        return Length.TRUNCATED
    chained = any(OGG_FIRST_PAGE.search(_read(file, place, SCANNED + OGG_HEADER)) for place in range(1, size, SCANNED))
    return Length.UNSTATED if chained else Length.STATED


def _mp3(file: BinaryIO, start: int, size: int) -> Length:
    """Only a Xing or Info frame states the length. Files that were joined keep that of the first."""
    if not (found := XING.search(_read(file, start, 64))):
        return Length.UNSTATED
    end = start + int.from_bytes(found[1])
    if end > size:
        return Length.TRUNCATED if end > size + start + ID3V1 else Length.UNSTATED  # some writers count the tags
    rest = _read(file, end, SCANNED)
    after_tag = rest[ID3V1 if rest.startswith(b"TAG") else 0 :].lstrip(b"\0")
    return Length.UNSTATED if after_tag.startswith((b"ID3", b"\xff")) or XING.search(rest) else Length.STATED


def _after_id3(head: bytes) -> int:
    if not head.startswith(b"ID3"):
        return 0
    return 10 + sum((byte & 0x7F) << shift for byte, shift in zip(head[6:10], (21, 14, 7, 0), strict=True))


def stated_length(file: BinaryIO) -> Length:
    size = file.seek(0, io.SEEK_END)
    head = _read(file, 0, 64).ljust(64, b"\0")
    if head[:4] in (b"RIFF", b"RF64") and head[8:12] == b"WAVE":
        return _wav(file, head, size)
    if head[:4] == b"RIFF":  # AVI, where more parts may follow the first
        length = _by_outer_size(file, 8 + int.from_bytes(head[4:8], "little"), size)
        return Length.STATED if length is Length.UNREACHABLE else length
    if head[:4] == b".snd":  # AU
        return _by_outer_size(file, int.from_bytes(head[4:8]) + int.from_bytes(head[8:12]), size)
    if head[:4] == b"riff":  # Wave64
        return _by_outer_size(file, int.from_bytes(head[16:24], "little"), size)
    if head[:4] == b"FORM":  # AIFF
        return _by_outer_size(file, 8 + int.from_bytes(head[4:8]), size)
    if head[:4] == b"caff":
        return _caf(file, size)
    if head[:4] == b"OggS":
        return _ogg(file, size)
    start = _after_id3(head)
    body = _read(file, start, 26).ljust(26, b"\0")
    if body[:4] == b"fLaC":
        samples = int.from_bytes(body[21:26]) % (1 << 36)
        return Length.STATED if samples else Length.UNSTATED
    return _mp3(file, start, size) if start or body[0] == 0xFF else Length.STATED
