"""What earlier releases stored still opens, and gives what it gave then. The files under stored/ never change."""

import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
from builders import RATE, call, write, write_text_encoder

import diffcrnn
from diffcrnn.corpus import card
from diffcrnn.detect.tagging.tagger import Tagger

STORED = Path(__file__).parent / "stored"
FIRST = STORED / "version1"


def results(version):
    return json.loads((STORED / version / "results.json").read_text())


def test_a_version_1_corpus():
    assert diffcrnn.verify(str(FIRST / "corpus")) == []
    assert diffcrnn.check(FIRST / "corpus")["events"] == 4
    assert len(card.read_stems(FIRST / "corpus")) == 6


@pytest.mark.parametrize("version", ["version1", "version2", "version3"])
def test_a_detector(version):
    scores = diffcrnn.Detector.load(STORED / version / "detector").scores(call("low", 0), RATE)[0]
    assert scores == pytest.approx(np.array(results(version)["detector_scores"]), abs=1e-3)


@pytest.mark.parametrize("version", ["version1", "version2"])
def test_a_generator(version, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_text_encoder("t5")
    settings = {"generate.vocoder_iterations": 0}
    (path,) = diffcrnn.generate(STORED / version / "generator", "low", "out", settings=settings)
    assert soundfile.read(path)[0][500:516] == pytest.approx(results(version)["generator_samples"], abs=2e-3)


def test_version_1_taggers(tmp_path):
    scores = Tagger.load(FIRST / "embedding_tagger").scores(np.arange(1280).reshape(1, 10, 128) % 256)
    assert scores[0] == pytest.approx([0.51737, 0.49545], abs=1e-4)
    scores = Tagger.load(FIRST / "audio_tagger").scores(write(tmp_path / "a.wav", call("low", 0)))
    assert scores == pytest.approx([0.10857, 0.04270], abs=1e-4)


def test_a_version_2_detector_with_an_encoder():
    scores = diffcrnn.Detector.load(STORED / "version2/detector_with_encoder").scores(call("low", 0), RATE)[0]
    expected = json.loads((STORED / "version2/detector_with_encoder_scores.json").read_text())
    assert scores == pytest.approx(np.array(expected), abs=1e-3)
