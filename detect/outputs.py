"""Detections as label files. Each can be corrected by a person and read back as training data."""

from collections.abc import Mapping
from enum import StrEnum
from typing import TextIO

from diffcrnn.corpus.formats import audacity, plain, raven
from diffcrnn.corpus.formats.rows import Band
from diffcrnn.detect.decoding import Detection


class LabelFormat(StrEnum):
    TSV = "tsv"
    AUDACITY = "audacity"
    RAVEN = "raven"


TABLE_COLUMNS = plain.DETECTION_COLUMNS
TRACK_SUFFIXES = {LabelFormat.AUDACITY: audacity.SUFFIX, LabelFormat.RAVEN: raven.SUFFIX}
write_table_rows = plain.write


def write_track(
    file: TextIO, form: LabelFormat, found: list[Detection], top_hz: float, bands: Mapping[str, Band] | None = None
) -> None:
    """In Raven, a class without a band reaches from 0 Hz to `top_hz`."""
    if form is LabelFormat.AUDACITY:
        audacity.write(file, found)
    else:
        raven.write(file, found, bands or {}, (0, top_hz))
