from pathlib import Path

import pytest
from builders import write_recordings, write_text

import diffcrnn

MODEL = Path(__file__).parents[1] / "stored/version2/detector"


def test_evaluate_reads_as_told_and_can_keep_to_the_detectors_classes(tmp_path):
    known = diffcrnn.Detector.load(MODEL).classes[0]
    rows = f"file,start,end,Art\n0.wav,1000,2000,{known}\n0.wav,3000,4000,yeti\n"
    write_text(write_recordings(tmp_path, 1) / "events.tsv", rows)
    settings = {"data.time_unit": "ms", "data.columns.label": "Art"}
    assert "yeti" in diffcrnn.evaluate(MODEL, tmp_path, settings=settings)["segment"]["classes"]
    assert "yeti" not in diffcrnn.evaluate(MODEL, tmp_path, known_classes=True, settings=settings)["segment"]["classes"]


def test_detections_are_no_reference(tmp_path):
    write_text(write_recordings(tmp_path, 1) / "events.tsv", "filename,onset,offset,label,confidence\n0.wav,,,,\n")
    with pytest.raises(diffcrnn.InputError, match="no test data"):
        diffcrnn.evaluate(MODEL, tmp_path)
