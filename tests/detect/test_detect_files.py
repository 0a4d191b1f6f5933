"""`diffcrnn detect` on files: its outputs, what it leaves alone, workers and resuming."""

import os
import sys

import numpy as np
import pytest
import soundfile
import soxr
from builders import RATE, contents, noise, write, write_recordings, write_text
from trained import scene, trained_model
from typer.testing import CliRunner

import diffcrnn
from diffcrnn.corpus.formats.reader import read_dataset
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.detect.detector import Detector
from diffcrnn.detect.extracts import file_name_part
from diffcrnn.detect.outputs import LabelFormat
from diffcrnn.pipelines.cli import main
from diffcrnn.pipelines.commands.detect import detect_files


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return trained_model(tmp_path_factory.getbasetemp())


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_recordings(tmp_path / "set", 3, seed=50)


def detect(*arguments):
    return CliRunner().invoke(main.app, ["detect", *map(str, arguments)])


def rows(text):
    return [line.split("\t") for line in text.splitlines()[1:]]


def test_it_names_what_it_cannot_read_or_skips_and_goes_on(model, tmp_path):
    write(tmp_path / "in/sub/a b.flac", scene(3, (1, "low")))
    write(tmp_path / "in/quiet.wav", scene(3))
    write_text(tmp_path / "in/broken.wav", "no"), write_text(tmp_path / "in/odd.xyz", "no")
    done = detect(model, tmp_path / "in", "-o", tmp_path / "out.tsv")
    assert (done.exit_code, "broken.wav" in done.stderr, "odd.xyz" in done.stderr) == (2, True, True)
    quiet, loud = rows((tmp_path / "out.tsv").read_text())
    assert (quiet[:2], loud[0], loud[3]) == (["quiet.wav", ""], "sub/a b.flac", "low")
    assert 0.5 < float(loud[4]) <= 1


@pytest.mark.parametrize("form", LabelFormat)
def test_every_format_reads_back(model, tmp_path, form):
    write(tmp_path / "a.wav", scene(3, (1, "high")))
    write(tmp_path / "b.wav", scene(3))
    detect_files(model, [tmp_path], tmp_path / "events.tsv" if form == "tsv" else tmp_path, form)
    assert [(r.kind, r.labels) for r in read_dataset(tmp_path).recordings] == [("strong", ["high"]), ("strong", [])]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_latin_1_name(model, tmp_path):
    write(tmp_path / "in/a.wav", scene(3, (1, "high"))).rename(tmp_path / "in" / os.fsdecode(b"caf\xe9.wav"))
    assert not detect_files(model, tmp_path / "in", tmp_path / "in/events.tsv", clips=tmp_path / "clips")
    (recording,) = read_dataset(tmp_path / "in").recordings
    assert (recording.name, recording.labels, len(contents(tmp_path / "clips"))) == ("caf%E9.wav", ["high"], 1)


@pytest.mark.parametrize(
    ("options", "existing"),
    [
        ({"out": "found.tsv"}, "found.tsv"),
        ({"out": "tracks", "form": "audacity"}, "tracks/1.txt"),
        ({"scores": "scores"}, "scores/1.tsv"),
        ({"clips": "clips"}, "clips/mine.wav"),
    ],
)
def test_an_output_is_replaced_only_on_request_and_only_by_a_result(model, folder, tmp_path, options, existing):
    write_text(tmp_path / existing, "filename\tonset\toffset\tevent_label\tconfidence\ncorrected")
    write_text(tmp_path / "broken/1.wav", "no")
    before = contents(tmp_path)
    for audio, overwrite, message in (
        (folder, False, "--overwrite"),
        ([folder, "mistyped"], True, "no such file"),
        ("broken", True, "nothing was written"),
    ):
        with pytest.raises(InputError, match=message):
            detect_files(model, audio, overwrite=overwrite, **options)
        assert contents(tmp_path) == before
    detect_files(model, folder, overwrite=True, **options)
    assert (contents(tmp_path)[existing] == before[existing]) == ("clips" in options)


def test_an_empty_track_and_the_inputs_are_kept(model, folder, tmp_path):
    write_text(tmp_path / "tracks/0.txt", "")
    with pytest.raises(InputError, match="exists"):
        detect_files(model, folder, "tracks", "audacity")
    for out in (folder / "audio/1.wav", model / "config.json"):
        with pytest.raises(InputError, match="part of this command's input"):
            detect_files(model, folder, out, overwrite=True)


def test_thresholds_and_top(model, folder):
    every = rows(detect(model, folder, "--threshold", 0.01).stdout)
    assert rows(detect(model, folder).stdout) != every
    assert {row[3] for row in rows(detect(model, folder, "--threshold", "low=1").stdout)} == {"high"}
    best = rows(detect(model, folder, "--threshold", 0.01, "--top", 2).stdout)
    assert best == [row for row in every if row in best]
    for label in ("low", "high"):
        confidences = [sorted(row[4] for row in table if row[3] == label) for table in (best, every)]
        assert confidences[0] == confidences[1][-2:]
    for wrong in ("0", "nan", "1.5", "cat=0.5", "half"):
        assert isinstance(detect(model, folder, "--threshold", wrong).exception, InputError)


def test_score_tables_give_the_psds_that_evaluate_does(model, folder):
    write_text(folder / "events.tsv", (folder / "events.tsv").read_text() + "0.wav\t2.1\t2.5\tlow\n")
    detect_files(Detector.load(model), folder, "found.tsv", scores="scores")
    scored, evaluated = diffcrnn.score(folder / "events.tsv", "found.tsv", "scores"), diffcrnn.evaluate(model, folder)
    assert 0 < evaluated["psds1"] < 1
    assert [scored["psds1"], scored["psds2"]] == pytest.approx([evaluated["psds1"], evaluated["psds2"]], abs=1e-4)


def test_clips_hold_their_detections_and_are_neither_labels_nor_input(model, tmp_path):
    write(tmp_path / "a.wav", scene(8, (1, "low"), (6, "high")) / 100, subtype="FLOAT")
    for _ in range(2):
        detect_files(model, tmp_path, tmp_path / "found.tsv", clips=tmp_path / "clips", overwrite=True)
    clips = sorted((tmp_path / "clips").iterdir())
    assert [clip.name.split("_")[0] for clip in clips] == ["high", "low"]
    assert [[found.label for found in Detector.load(model).detect(clip)] for clip in clips] == [["high"], ["low"]]
    assert [soundfile.info(clip).duration for clip in clips] == pytest.approx([1.3, 1.3], abs=0.2)
    assert not read_dataset(tmp_path / "clips").recordings
    assert (file_name_part("../a/b: c"), len(file_name_part("é" * 500).encode())) == ("a-b--c", 80)


def test_workers_change_nothing(model, folder, tmp_path, monkeypatch):
    monkeypatch.setattr("diffcrnn.detect.batch.CHUNK_FILES", 1)
    for workers in (1, 2):
        detect_files(model, folder, f"{workers}/found.tsv", scores=f"{workers}/scores", workers=workers)
    assert contents(tmp_path / "1") == contents(tmp_path / "2")


def test_a_stopped_run_resumes_and_redoes_only_what_changed(model, folder, tmp_path, monkeypatch):
    scores, heard = Detector.scores, []

    def stopping(detector, file, **options):
        heard.append(file.name)
        if len(heard) == 3:
            with pytest.raises(InputError, match="another run"):
                detect_files(model, folder, "resumed/found.tsv")
            raise KeyboardInterrupt
        return scores(detector, file, **options)

    monkeypatch.setattr(Detector, "scores", stopping)
    with pytest.raises(KeyboardInterrupt):
        detect_files(model, folder, "resumed/found.tsv", scores="resumed/scores")
    write(folder / "audio/0.wav", scene(2, (1, "low")))
    detect_files(model, folder, "resumed/found.tsv", scores="resumed/scores")
    assert heard == ["0.wav", "1.wav", "2.wav", "0.wav", "2.wav"]
    detect_files(model, folder, "unbroken/found.tsv", scores="unbroken/scores")
    assert contents(tmp_path / "resumed") == contents(tmp_path / "unbroken")


def test_audio_unlike_the_training_data_is_named(model, folder):
    assert "unlike" not in detect(model, folder).stderr
    pulses = noise(5) * (np.arange(5 * RATE) % 4000 < 800)
    write(folder / "audio/strange.wav", soxr.resample(soxr.resample(pulses, RATE, 2000), 2000, RATE))
    assert (
        "1 of 4 files are unlike the audio that the detector was trained on, such as strange.wav"
        in detect(model, folder).stderr
    )
