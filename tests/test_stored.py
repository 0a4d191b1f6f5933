"""What earlier releases stored still opens, and gives what it gave then. The files under stored/ never change."""

import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
from builders import RATE, call, write_text_encoder

import diffcrnn
from corpus import card

FIRST = Path(__file__).parent / "stored/version1"
RESULTS = json.loads((FIRST / "results.json").read_text())


def test_a_version_1_corpus():
    assert diffcrnn.verify(FIRST / "corpus") == []
    assert diffcrnn.check(FIRST / "corpus")["events"] == 4
    assert len(card.read_stems(FIRST / "corpus")) == 6


def test_a_version_1_detector():
    scores = diffcrnn.Detector.load(FIRST / "detector").scores(call("low", 0), RATE)[0]
    assert scores == pytest.approx(np.array(RESULTS["detector_scores"]), abs=1e-3)


def test_a_version_1_generator(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_text_encoder("t5")
    (path,) = diffcrnn.generate(FIRST / "generator", "low", "out", settings={"generate.vocoder_iterations": 0})
    assert soundfile.read(path)[0][500:516] == pytest.approx(RESULTS["generator_samples"], abs=2e-3)
