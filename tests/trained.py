"""A small detector that has really learnt the two calls of builders.py, trained once for all the tests that use it."""

import shutil
from functools import cache

import pytest
from builders import RATE, call, noise, write_clips, write_recordings

import diffcrnn
from diffcrnn.detect.settings import DecodeSettings, DetectorSettings, TrainSettings
from diffcrnn.detect.training.trainer import train_detector

CALL_SECONDS = 0.8


@cache
def trained_model(base):
    """`base` is the temporary folder of the whole test run."""
    folder = base / "trained"
    settings = {"sample_rate": RATE, "mix.scene_seconds": 4, "mix.stems": "trimmed", "mix.storage": "shards"}
    diffcrnn.mix(write_clips(folder / "clips"), folder / "corpus", count=40, workers=1, settings=settings)
    shape, train = DetectorSettings(window_frames=96), TrainSettings(steps=150, batch_size=8)
    validation = write_recordings(folder / "validation")
    options = {"detector": shape, "train": train, "decode": DecodeSettings(), "rate": RATE, "seed": 0}
    train_detector(folder / "corpus", validation, **options)[0].save(folder / "saved")
    return shutil.move(folder / "saved", base / "trained-and-moved")


def scene(seconds, *events, seed=0):
    """Noise, with a call at each (onset, label)."""
    samples = noise(seconds, seed, amplitude=0.005)
    for onset, label in events:
        samples[round(onset * RATE) :][: round(CALL_SECONDS * RATE)] += call(label, 99)
    return samples


def assert_finds(found, *events):
    assert [detection.label for detection in found] == [label for _, label in events]
    expected = [time for onset, _ in events for time in (onset, onset + CALL_SECONDS)]
    assert [time for detection in found for time in detection[:2]] == pytest.approx(expected, abs=0.13)
