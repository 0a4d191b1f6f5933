"""Using a trained detector: from Python, from the command line and as ONNX."""

import json
import pickle
import shutil
import tracemalloc
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
import soxr
from builders import RATE, call, contents, lines, noise, run, write, write_recordings, write_text
from hypothesis import given
from hypothesis import strategies as st
from trained import assert_finds, scene, trained_model

import diffcrnn
from diffcrnn.corpus import audio
from diffcrnn.corpus.dataset import Event, Recording
from diffcrnn.corpus.mel import Mel
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.detect.decoding import Rule, detections, smooth
from diffcrnn.detect.outputs import LabelFormat
from diffcrnn.detect.settings import DecodeSettings
from diffcrnn.detect.training.thresholds import fit_rules
from diffcrnn.detect.windows import frame_scores
from diffcrnn.pipelines.commands.detect import detect_files


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return trained_model(tmp_path_factory.getbasetemp())


@pytest.fixture(scope="module")
def detector(model):
    return diffcrnn.Detector.load(model)


@pytest.mark.parametrize("rate", [8000, 44100, 48000])
def test_times_do_not_depend_on_the_files_rate(detector, tmp_path, rate):
    path = write(tmp_path / "a.wav", soxr.resample(scene(6, (1, "low"), (3.5, "high")), RATE, rate), rate)
    assert_finds(detector.detect(path), (1, "low"), (3.5, "high"))


@pytest.mark.parametrize("rate", [44100, 48000])
def test_the_mel_at_a_files_own_rate_is_that_of_its_resampled_audio(rate):
    mel, samples = Mel(32000, 1280, 640, 64), noise(1, rate=rate)
    assert mel.at(rate)(samples)[1:-1] == pytest.approx(mel(soxr.resample(samples, rate, 32000))[1:-1], rel=0.03)


@pytest.mark.parametrize("gain", [1e-4, 30])
def test_gain_changes_nothing(detector, gain):
    samples = scene(6, (1, "low"))
    assert detector.scores(samples * gain, RATE)[0] == pytest.approx(detector.scores(samples, RATE)[0], abs=1e-3)


@pytest.mark.parametrize("onset", [4.0, 4.4, 4.8, 8.9])
def test_an_event_across_a_windows_edge_is_one_event(detector, onset):
    assert_finds(detector.detect(scene(10.01, (onset, "high")), RATE), (onset, "high"))


def test_very_short_and_silent_audio(detector):
    assert all(detection.offset <= 0.05 for detection in detector.detect(call("low", 0, 0.05), RATE))
    assert detector.detect(np.zeros(3 * RATE), RATE) == []


def test_memory_is_flat_in_the_length_of_the_audio(detector, tmp_path):
    def peak(minutes):
        path = write(tmp_path / "a.wav", np.tile(scene(60, (30, "low")), minutes))
        tracemalloc.start()
        assert_finds(detector.detect(path), *((30 + 60 * minute, "low") for minute in range(minutes)))
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    assert peak(20) < 1.3 * peak(5)  # both fill a batch of windows


@given(st.integers(1, 700), st.integers(1, 9), st.sampled_from([32, 64, 200]))
def test_windows_cover_every_frame_once_and_in_order(frames, pieces, window):
    features = np.arange(frames, dtype=np.float32)[:, None]
    found = frame_scores(np.array_split(features, pieces), lambda batch: batch[:, ::4], window, 4)
    assert found[:, 0].tolist() == list(range(0, frames, 4))


def test_scores_have_times_and_still_unpack_as_a_pair(detector):
    scores = detector.scores(scene(3.01, (1, "low")), RATE)
    values, duration = scores
    assert (duration, scores[1], scores.edges[-1], scores.classes) == (3.01, 3.01, 3.01, ["high", "low"])
    sounding = scores.times[values[:, 1] > 0.5]
    assert (sounding[0], sounding[-1] + scores.frame_seconds) == pytest.approx((1, 1.8), abs=0.13)
    assert pickle.loads(pickle.dumps(scores)).edges.tolist() == scores.edges.tolist()


def test_export_takes_a_loaded_detector_and_spares_what_is_there(model, tmp_path):
    copy = shutil.copytree(model, tmp_path / "copy")
    detector, before = diffcrnn.Detector.load(copy), contents(copy)
    for name in before:
        with pytest.raises(InputError, match="part of this command's input"):
            diffcrnn.export(detector, copy / name, overwrite=True)
    with pytest.raises(InputError, match="--overwrite"):
        diffcrnn.export(detector, write_text(tmp_path / "notes.txt", "mine"))
    assert (contents(copy), (tmp_path / "notes.txt").read_text()) == (before, "mine")
    diffcrnn.export(detector, tmp_path / "notes.txt", overwrite=True)
    assert onnxruntime.InferenceSession(tmp_path / "notes.txt").get_inputs()[0].name == "waveform"


def test_evaluate_breaks_down_by_metadata_and_agrees_with_score(model, tmp_path):
    folder = write_recordings(tmp_path / "set", 4, seed=50)
    write_text(folder / "metadata.csv", "filename,Site\n" + lines(((f"{n}.wav", "ab"[n // 3]) for n in range(4)), ","))
    metrics = json.loads(run("diffcrnn", "evaluate", model, folder, "--by", "site", "--json").stdout)
    assert {site: part["recordings"] for site, part in metrics["by"].items()} == {"a": 3, "b": 1}
    assert (metrics["event"]["f1"], metrics["false_alarms_an_hour"], metrics["psds1"]) == (1, 0, 1)
    detect_files(model, [folder], tmp_path / "found.tsv", LabelFormat.TSV)
    assert diffcrnn.score(folder / "events.tsv", tmp_path / "found.tsv")["segment"] == metrics["segment"]


@pytest.mark.parametrize("rules", [(Rule("median", 2), Rule("median", 0)), (Rule("boxes", 3, 3.0), Rule("median", 1))])
def test_onnx_gives_the_same_events(model, tmp_path, rules):
    detector = diffcrnn.Detector.load(model)
    detector.rules = dict(zip(detector.classes, rules, strict=True))
    detector.save(tmp_path / "model")
    diffcrnn.export(tmp_path / "model", tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    classes = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
    for samples in (
        call("low", 0, 0.05),
        scene(3, (2.2, "low")),
        scene(21.37, (4.5, "low"), (4.7, "high"), (20, "low")),
    ):
        (events,) = session.run(["events"], {"waveform": samples})
        found = sorted(
            (round(onset, 5), round(offset, 5), classes[int(c)], round(p, 2)) for onset, offset, c, p in events
        )
        assert found == [(*d[:3], pytest.approx(d.confidence, abs=0.01)) for d in detector.detect(samples, RATE)]
    assert len(found) == 3


def test_damaged_and_newer_models_are_refused(model, tmp_path):
    copy = shutil.copytree(model, tmp_path / "copy")
    (copy / "model.safetensors").write_bytes(b"cut off")
    with pytest.raises(InputError, match="damaged"):
        diffcrnn.Detector.load(copy)
    write_text(copy / "config.json", json.dumps({"kind": "detector", "format_version": 99}))
    with pytest.raises(InputError, match="format version 99"):
        diffcrnn.Detector.load(copy)
    with pytest.raises(InputError, match="no such audio file"):
        audio.read(tmp_path / "absent.wav", RATE)


def test_boxes_keep_their_edges_at_any_threshold():
    scores = np.array([0, 0, 0, 0.1, 0.7, 0.9, 0.6, 0.9, 0.8, 0.1, 0, 0, 0, 0], np.float32)[:, None]
    for threshold in (0.05, 0.7):
        rules = {"a": Rule("boxes", 2, 3.0, threshold)}
        assert [found[:2] for found in detections(smooth(scores, rules), rules, 1, 14)] == [(4, 9)]


@pytest.mark.parametrize(
    ("aim", "expected"),
    [
        ({}, 5),
        ({"precision": 1}, 2),
        ({"precision": 0.5}, 6),
        ({"false_alarms_an_hour": 0}, 2),
        ({"false_alarms_an_hour": 400}, 5),
    ],
)
def test_thresholds_follow_their_aim(aim, expected):
    # Detections of one second, surest first; the third and the last are wrong.
    scores = np.zeros((12, 1), np.float32)
    scores[::2, 0] = [0.9, 0.8, 0.7, 0.6, 0.5, 0.3]
    recording = replace(Recording("a", "strong", duration=12), events=tuple(Event(t, t + 1, "a") for t in (0, 2, 6, 8)))
    rules = fit_rules([scores], [recording], {"a": 1.0}, 1.0, DecodeSettings(method="median", **aim))
    assert len(detections(scores, rules, 1, 12)) == expected
