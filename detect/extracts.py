"""What `detect` can write besides events: tables of frame scores, and a clip of each detection."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from diffcrnn.corpus import audio
from diffcrnn.corpus.support.files import replacing, write_rows
from diffcrnn.corpus.units import Samples, Seconds
from diffcrnn.detect.decoding import Detection
from diffcrnn.detect.detector import FrameScores

CLIP_MARGIN: Seconds = 0.25  # to each side of a detection
CLIP_PEAK = 0.9
NAME_BYTES = 80  # of a class or a recording within a clip's name
ROWS_AT_ONCE = 4096


def write_score_table(path: Path, scores: FrameScores) -> None:
    """Onset, offset and a column for each class, as `score --scores` and sed_scores_eval read them."""
    edges, formats = scores.edges, ["%.6f", "%.6f", *["%.7g"] * len(scores.classes)]
    onsets, offsets = edges[:-1], edges[1:]
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        write_rows(file, [("onset", "offset", *scores.classes)])
        for first in range(0, len(onsets), ROWS_AT_ONCE):
            rows = slice(first, first + ROWS_AT_ONCE)
            np.savetxt(file, np.column_stack([onsets[rows], offsets[rows], scores.values[rows]]), formats, "\t")


def audible(samples: Samples, rate: int) -> bytes:
    """A WAV file near full scale, since field recordings are often too quiet to hear, or to keep in 16 bits."""
    return audio.encode(samples * (CLIP_PEAK / max(audio.peak(samples), audio.SILENT_PEAK)), rate)


def file_name_part(text: str) -> str:
    """The end of any text, as a piece of a file name that every system takes and none hides."""
    safe = re.sub(r"[^\w.-]", "-", text)
    return safe.encode()[-NAME_BYTES:].decode(errors="ignore").lstrip(".-")


def write_clips(folder: Path, name: str, file: Path, found: Sequence[Detection], taken: set[str]) -> None:
    """One WAV file for each detection, such as `dog_0.93_yard_12.40s.wav`. `taken` has the names given so far.

    There are no class folders: those would read as a data set, and nobody has confirmed these clips.
    """
    if not found:
        return
    rate, recording = audio.native_rate(file), file_name_part(Path(name).with_suffix("").as_posix())
    spans = [(max(0.0, detection.onset - CLIP_MARGIN), detection.offset + CLIP_MARGIN) for detection in found]
    for detection, samples in zip(found, audio.excerpts(file, rate, spans), strict=True):
        stem = f"{file_name_part(detection.label)}_{detection.confidence:.2f}_{recording}_{detection.onset:.2f}s"
        while stem.casefold() in taken:
            stem += "+"
        taken.add(stem.casefold())
        with replacing(folder / f"{stem}.wav") as draft:
            draft.write_bytes(audible(samples, rate))
