import pytest
from sets import errors, read_set, workbook

ROW = ",1,2,owl\n"
HEADER = "filename,onset,offset,label\n"


def table(*names):
    return HEADER + "".join(name + ROW for name in names)


def under_one_table(*names):
    return dict.fromkeys(names, 3) | {"events.csv": table(*names)}


def with_column(header, first, second):
    return {"a.wav": 3, "b.wav": 3, "t.csv": f"file,label,{header}\na.wav,owl,{first}\nb.wav,owl,{second}\n"}


AB = {"a.wav": 3, "b.wav": 3}
SHEET = [("file", "label")]
SETS = {
    "folders under one table": (under_one_table("audio/train/a.wav", "audio/Test/b.wav"), "train test"),
    "a deeper level": (under_one_table("north/train/a.wav", "north/val/b.wav"), "train validation"),
    "folders with other words": (under_one_table("train_audio/a.wav", "test_audio/b.wav"), "train test"),
    "within class folders": ({"owl/train/a.wav": 1, "owl/test/b.wav": 1}, "train test"),
    "dev beside train": ({"train/owl/a.wav": 1, "dev/owl/b.wav": 1}, "train validation"),
    "dev beside eval": ({"dev/owl/a.wav": 1, "eval/owl/b.wav": 1}, "train test"),
    "tables": (AB | {"train_labels.csv": table("a.wav"), "LabelsTest.csv": table("b.wav")}, "train test"),
    "one table of two": (AB | {"labels.csv": table("a.wav"), "test_labels.csv": table("b.wav")}, "- test"),
    "sheets": (AB | {"t.xlsx": workbook(train=[*SHEET, ("a.wav", "x")], test=[*SHEET, ("b.wav", "x")])}, "train test"),
    "a list of files": ({"owl/a.wav": 1, "owl/b c.wav": 1, "testing_list.txt": "owl/b c.wav\n"}, "- test"),
    "subset": (with_column("subset", "training", "evaluation"), "train test"),
    "any column": (with_column("Teil", "TRAIN", "dev"), "train validation"),
    "a fold of words": (with_column("fold", "train", "test"), "train test"),
    "a column that marks only test": (with_column("use", "", "test"), "- test"),
    "a vehicle in a column": (with_column("scene", "train", "bus"), "- -"),
    "a vehicle in a folder": (under_one_table("train/a.wav", "bus/b.wav"), "- -"),
    "one table called test": (AB | {"field_test.csv": table("a.wav", "b.wav")}, "- -"),
    "one folder called test": (under_one_table("test/a.wav", "test/b.wav"), "- -"),
}


@pytest.mark.parametrize("name", SETS)
def test_a_sets_own_split(tmp_path, name):
    files, expected = SETS[name]
    dataset = read_set(tmp_path, files)
    assert not errors(dataset)
    recordings = sorted(dataset.recordings, key=lambda recording: recording.file.name)
    assert " ".join(recording.split or "-" for recording in recordings) == expected
    assert not any(recording.fold or {"train", "test"} & set(recording.labels) for recording in recordings)


def test_two_splits_that_differ_stop_the_reading(tmp_path):
    assert "'one' or 'two'" in errors(read_set(tmp_path, with_column("one,two", "train,test", "test,train")))


def test_unlabelled_test_audio_is_no_class(tmp_path):
    recordings = read_set(tmp_path, {"train/owl/a.wav": 1, "test/b.wav": 1}).recordings
    assert [recording.tags for recording in recordings] == [("owl",)]
