import json

import numpy as np
import pytest
from builders import HEADER, call, lines, noise, run, write, write_call, write_clips, write_recordings, write_text

import diffcrnn
from diffcrnn.corpus.dataset import Event
from diffcrnn.corpus.formats.reader import read_dataset
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.pipelines.params.data import DataSettings
from diffcrnn.pipelines.project.sources import load_sources


def test_class_folders_with_groups_and_hidden_files(clips):
    write_text(clips / "low/._0.wav", "resource fork")
    write_text(clips / "metadata.csv", "filename,label,group\nlow/0.wav,low,g\nlow/1.wav,low,g\n")
    dataset = read_dataset(clips)
    assert (len(dataset.recordings), dataset.problems) == (10, [])
    assert [r.name for r in dataset.recordings if r.group == "g"] == ["low/0.wav", "low/1.wav"]


def test_a_class_may_be_called_train(tmp_path):
    recordings = read_dataset(write_clips(tmp_path, 1, ("train", "test"))).recordings
    assert [(r.tags, r.split) for r in recordings] == [(("test",), ""), (("train",), "")]


def test_class_folders_within_splits(tmp_path):
    for split in ("train", "test"):
        write_clips(tmp_path / split, 1, ("low",))
    assert [(r.tags, r.split) for r in read_dataset(tmp_path).recordings] == [(("low",), "test"), (("low",), "train")]


def test_tracks_find_their_recordings(tmp_path):
    for name in ("a", "a_2", "b c", "d", "unlabelled"):
        write(tmp_path / f"{name}.wav", noise(1))
    write_text(tmp_path / "a_labels.txt", "0\t1\tone\n")
    write_text(tmp_path / "a_2.txt", "0\t1\ttwo\n")
    write_text(
        tmp_path / "b c.Table.1.selections.txt", "Selection\tBegin Time (s)\tEnd Time (s)\tSpecies\n1\t0\t1\tthree\n"
    )
    write_text(tmp_path / "d.txt", "")
    dataset = read_dataset(tmp_path)
    assert {r.name: r.labels for r in dataset.recordings} == {
        "a.wav": ["one"],
        "a_2.wav": ["two"],
        "b c.wav": ["three"],
        "d.wav": [],
    }
    assert "unlabelled.wav" in str(dataset.problems[0])


def test_a_missing_file_is_not_replaced_by_its_namesake(clips):
    write_text(clips / "metadata.csv", "filename,label\nlow/0.wav,low\n")
    (clips / "low/0.wav").unlink()
    assert "no audio file is called 'low/0.wav'" in diffcrnn.check(clips)["errors"][0]


def test_check_reports_every_problem_by_file_and_row(tmp_path):
    write(tmp_path / "audio/ok.wav", noise(2))
    write(tmp_path / "audio/silent.wav", np.zeros(8000))
    write_text(tmp_path / "audio/broken.wav", "not audio")
    rows = [("ok.wav", 0, 1, "dog"), ("ok.wav", 1, 9, "dog"), ("gone.wav", 0, 1, "dog")]
    write_text(
        tmp_path / "events.tsv", HEADER + lines([*rows, ("silent.wav", 0, 0.2, "cat"), ("broken.wav", 0, 1, "dog")])
    )
    done = run("diffcrnn", "check", tmp_path, code=2)
    for part in (
        "row 3: offset 9 is past the end",
        "row 4: no audio file",
        "silent.wav: silent",
        "broken.wav: unreadable",
    ):
        assert part in done.stderr
    assert "class 'cat': too rare" in done.stderr
    assert json.loads(run("diffcrnn", "check", tmp_path, "--json", code=2).stdout)["classes"] == {"cat": 1, "dog": 3}


def test_an_empty_class_is_refused_before_anything_is_made(clips, tmp_path):
    (clips / "owl").mkdir()
    assert "owl: this class has no audio" in run("diffcrnn", "init", tmp_path / "p", "--train", clips, code=2).stderr
    assert not (tmp_path / "p").exists()


def test_too_many_classes_are_refused(tmp_path):
    path = write_text(tmp_path / "a.tsv", HEADER + lines(("a.wav", 0, 1, f"c{n}") for n in range(2001)))
    assert "the limit is 2000" in diffcrnn.check(path)["errors"][0]


def load(tmp_path, **data):
    return load_sources(DataSettings(**data), tmp_path / "scratch")


def test_sets_combine_through_renames_and_a_subset(tmp_path, clips):
    write_clips(clips, 1, ("middle",))
    other = {"path": str(write_recordings(tmp_path / "r", 1)), "rename": {"high": "top"}, "reviewed_classes": ["low"]}
    train = load(tmp_path, train=[str(clips), other], rename={"high": "top"}, classes=["low", "top"]).train
    assert {label for r in train for label in r.labels} == {"low", "top"}
    assert len(train) == 11
    assert train[-1].within_reviewed([Event(0, 1, "low"), Event(0, 1, "top")]) == [Event(0, 1, "low")]


@pytest.mark.parametrize(
    ("data", "message"), [({"classes": ["lo"]}, "no 'lo'"), ({"rename": {"lo": "x"}}, "class 'lo'")]
)
def test_misspelt_classes_in_settings_are_refused(tmp_path, clips, data, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, train=str(clips), **data)


def test_missing_audio_stops_the_run_unless_excused(tmp_path):
    folder = write_recordings(tmp_path / "r", 3)
    (folder / "audio/1.wav").unlink()
    with pytest.raises(InputError, match=r"1\.wav"):
        load(tmp_path, train=str(folder))
    assert [r.name for r in load(tmp_path, train=str(folder), skip_missing=True).train] == ["0.wav", "2.wav"]


def test_reviewed_spans_are_read(tmp_path):
    folder = write_recordings(tmp_path, 2)
    write_text(folder / "reviewed.tsv", HEADER + "0.wav\t0\t2\t\n0.wav\t2\t4\tlow\n")
    first, second = read_dataset(folder).recordings
    assert (first.reviewed_spans("low"), first.reviewed_spans("high"), second.reviewed_spans("low")) == (
        [(0, 4)],
        [(0, 2)],
        [],
    )


def test_captions_become_tags_of_the_chosen_classes(tmp_path):
    for name in "abc":
        write_call(tmp_path / f"set/{name}.wav", "low")
    write_text(
        tmp_path / "set/captions.csv", "file,caption\na.wav,Two dogs bark\nb.wav,A dogged man\nc.wav,Dog and cat\n"
    )
    assert [r.tags for r in load(tmp_path, train=str(tmp_path / "set"), classes=["dog", "cat"]).train] == [
        ("dog",),
        (),
        ("dog", "cat"),
    ]
    with pytest.raises(InputError, match=r"data\.classes"):
        load(tmp_path, train=str(tmp_path / "set"))


def test_a_project_inside_the_data_is_not_read_as_data(clips):
    diffcrnn.init(clips / "project", train=clips)
    write(clips / "project/data/corpus/audio/0.wav", call("low", 0))
    summary = diffcrnn.check(clips)
    assert (summary["recordings"], summary["errors"]) == (10, [])


def test_a_table_that_cannot_be_read_is_not_passed_over_for_folder_names(clips):
    write_text(clips / "labels.csv", "Datei;Von;Bis;Art;Ort;Wer;Wann;Wie\nlow/0.wav;0;1;Hund;a;b;c;d\n")
    assert "labels.csv: no label columns" in diffcrnn.check(clips)["errors"][0]


def test_two_tracks_for_one_recording_are_not_merged(tmp_path):
    write(tmp_path / "dog.wav", noise(1))
    for name in ("dog.txt", "dog_loud.txt"):
        write_text(tmp_path / name, "0\t1\tdog\n")
    assert "already has the labels" in diffcrnn.check(tmp_path)["errors"][0]
