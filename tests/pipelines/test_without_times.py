"""Projects with tags alone, with no corpus, and with recordings that have no labels at all."""

import json
import shutil

import pytest
from builders import TINY, lines, write_call, write_recording, write_recordings, write_text

import diffcrnn
from diffcrnn.corpus import store
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.pipelines.project import graph, running


def run_stages(folder, monkeypatch, **options):
    diffcrnn.init(folder / "project", test=write_recordings(folder / "test", 2, seed=90), **options)
    monkeypatch.chdir(folder / "project")
    for stage in ("prepare", *graph.STAGES):
        running.run_stage(stage)
    return json.loads(graph.TEST_METRICS.read_text())


@pytest.fixture
def tagged(tmp_path):
    rows = [("filename", "event_labels")]
    for number in range(4):
        write_recording(tmp_path / f"set/{number}.wav", number)
        write_call(tmp_path / f"set/low{number}.wav", "low")
        rows += [(f"{number}.wav", "low,high"), (f"low{number}.wav", "low")]
    return write_text(tmp_path / "set/weak.tsv", lines(rows)).parent


def test_tags_alone_make_no_corpus_and_all_go_to_training(tmp_path, tagged, monkeypatch):
    metrics = run_stages(tmp_path, monkeypatch, train=tagged, settings=TINY | {"mix.generated_share": 0.5})
    assert list(metrics["segment"]["classes"]) == ["high", "low"]
    assert len(store.load(graph.SPLITS / "train")) == 8
    assert "There is no corpus" in graph.REPORT.read_text()


def test_an_aim_needs_times(tmp_path, tagged, monkeypatch):
    with pytest.raises(InputError, match="needs validation data with onsets"):
        run_stages(tmp_path, monkeypatch, train=tagged, settings=TINY | {"decode.precision": 0.9})


def test_unlabelled_recordings_join_training_unless_they_are_held_out(tmp_path, monkeypatch):
    write_recording(tmp_path / "raw/new.wav", 40)
    shutil.copy(write_recordings(tmp_path / "test", 2, seed=90) / "audio/1.wav", tmp_path / "raw/leak.wav")
    settings = TINY | {"mix.count": 0, "data.unlabelled": str(tmp_path / "raw")}
    run_stages(tmp_path, monkeypatch, train=write_recordings(tmp_path / "set"), settings=settings)
    unlabelled = [r.name for r in store.load(graph.SPLITS / "train") if r.kind == "unlabelled"]
    assert unlabelled == ["data.unlabelled/new.wav"]
    assert not (graph.CORPUS / "card.json").exists()
