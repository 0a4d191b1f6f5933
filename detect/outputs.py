"""Detections as label files. Each can be corrected by a person and read back as training data."""

from enum import StrEnum
from typing import TextIO

from diffcrnn.corpus.dataset import EVENT_COLUMNS, event_rows
from diffcrnn.corpus.support.files import write_rows
from diffcrnn.detect.decoding import Detection

TABLE_COLUMNS = (*EVENT_COLUMNS, "confidence")
RAVEN_COLUMNS = ("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)")


class LabelFormat(StrEnum):
    TSV = "tsv"
    AUDACITY = "audacity"
    RAVEN = "raven"


TRACK_SUFFIXES = {LabelFormat.AUDACITY: ".txt", LabelFormat.RAVEN: ".Table.1.selections.txt"}


def write_table_rows(file: TextIO, name: str, found: list[Detection]) -> None:
    confidences = [f"{detection.confidence:.3f}" for detection in found] or [""]
    rows = event_rows(name, (detection.event for detection in found))
    write_rows(file, ((*row, confidence) for row, confidence in zip(rows, confidences, strict=True)))


def write_track(file: TextIO, form: LabelFormat, found: list[Detection], top_hz: float) -> None:
    if form is LabelFormat.AUDACITY:  # it has no column for a confidence
        write_rows(file, ((f"{d.onset:.6f}", f"{d.offset:.6f}", f"{d.label} (p={d.confidence:.2f})") for d in found))
        return
    write_rows(file, [(*RAVEN_COLUMNS, "Annotation", "Confidence")])
    write_rows(
        file,
        ((n, "Spectrogram 1", 1, *d[:2], 0, top_hz, d.label, f"{d.confidence:.3f}") for n, d in enumerate(found, 1)),
    )
