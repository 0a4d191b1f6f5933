import pytest
import stand_ins
from builders import HEADER, write_recordings, write_text

from diffcrnn.corpus.dataset import Event
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.pipelines.params.data import DataSettings
from diffcrnn.pipelines.params.file import parse_yaml, render_params, validate
from diffcrnn.pipelines.project.sources import load_sources

DETECTIONS = HEADER.replace("\n", "\tconfidence\n")


def load(tmp_path, **data):
    return load_sources(DataSettings(**data), tmp_path / "scratch")


@pytest.fixture
def found(tmp_path):
    """One row is confirmed and one rejected. The second recording was not touched, and the third has no detections."""
    rows = (
        "0.wav\t0\t1\tlow\t\n0.wav\t2\t3\tguess\t0.9\n0.wav\t3\t4\t!high\t0.8\n1.wav\t0\t1\tlow\t0.7\n2.wav\t\t\t\t\n"
    )
    write_text(write_recordings(tmp_path / "found", 3) / "events.tsv", DETECTIONS + rows)
    return tmp_path / "found"


def test_only_what_a_person_judged_reaches_training(tmp_path, found):
    (recording,) = load(tmp_path, train=str(found), rename={"low": "deep"}).train
    assert (recording.events, recording.train_only) == ((Event(0, 1, "deep"),), True)
    assert recording.reviewed == (Event(0, 1, "deep"), Event(3, 4, "high"))


def test_detections_are_no_test_set_and_untouched_ones_no_training_set(tmp_path, found, clips):
    with pytest.raises(InputError, match="no test data"):
        load(tmp_path, train=str(clips), test=str(found))
    write_text(found / "events.tsv", DETECTIONS + "1.wav\t0\t1\tlow\t0.7\n2.wav\t\t\t\t\n")
    with pytest.raises(InputError, match=r"a model wrote all its labels.*reviewed\.tsv"):
        load(tmp_path, train=str(found))
    assert len(load(tmp_path, train={"path": str(found), "confirmed": True}).train) == 2


def test_each_set_is_read_by_its_own_options_and_the_reading_is_shown(tmp_path, capsys):
    for name, row in (("a", "0.wav,1000,2000,low,x"), ("b", "0.wav,1,2,y,low")):
        write_text(write_recordings(tmp_path / name, 1) / "events.tsv", f"file,start,end,Art,Species\n{row}\n")
    test = {"path": str(tmp_path / "b"), "time_unit": "s", "columns": {"label": "Species"}}
    data = {"train": str(tmp_path / "a"), "test": test, "time_unit": "ms", "columns": {"label": "Art"}}
    sources = load(tmp_path, **data)
    assert sources.train[0].events == sources.test[0].events == (Event(1, 2, "low"),)
    assert "label=Art; extra: Species" in capsys.readouterr().err
    params = validate({"data": data})
    assert validate(parse_yaml(render_params(params), "params.yaml")).data.paths() == [data["train"], test["path"]]
    assert validate(parse_yaml(render_params(params), "params.yaml")).model_dump() == params.model_dump()
    with pytest.raises(InputError, match="no label file has a column 'Site'"):
        load(tmp_path, **data | {"columns": {"label": "Art", "group": "Site"}})


def test_classes_that_were_not_chosen_stay_as_distractors(tmp_path):
    (recording,) = load(tmp_path, train=str(write_recordings(tmp_path / "r", 1)), classes=["low"]).train
    assert (recording.labels, [event.label for event in recording.distractors]) == (["low"], ["high"])


def test_urbansound8k_and_urban_sed_share_no_source_across_the_split(tmp_path):
    clips, scenes = str(tmp_path / "clips"), str(tmp_path / "scenes")
    stand_ins.urbansound8k(tmp_path / "clips")
    stand_ins.urban_sed(tmp_path / "scenes")

    def folds(recordings):
        return {int(r.file.parent.name.removeprefix("fold")) for r in recordings if r.kind == "clip"}

    assert folds(load(tmp_path, train=clips).train) == set(range(1, 11))
    both = load(tmp_path, train=[scenes, clips], captioned=clips)
    assert folds(both.train) == folds(both.captioned) == folds(load(tmp_path, train=clips, test=scenes).train)
    assert (folds(both.train), {recording.fold for recording in both.train}) == (set(range(1, 7)), {""})
    assert folds(load(tmp_path, train=scenes, test=clips).test) == {9, 10}
