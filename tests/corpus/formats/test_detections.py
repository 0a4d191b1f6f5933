"""What a model wrote is no label until a person confirms it."""

import io
import time

import pytest
from builders import HEADER, lines
from sets import TWO, errors, labels, read_set, write_set

import diffcrnn
from diffcrnn.corpus.check import read_test_set
from diffcrnn.corpus.dataset import FOREVER, Event
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.detect import outputs
from diffcrnn.detect.decoding import Detection
from diffcrnn.detect.outputs import LabelFormat

FOUND = {"a": [Detection(1, 2, "owl", 0.91), Detection(3, 4, "owl", 0.62), Detection(5, 6, "wren", 0.73)], "b": []}
MARKS = {"tsv": "0.910", "raven": "0.910", "audacity": " (p=0.91)"}
EVERYTHING = [Event(0, 10, "owl"), Event(0, 10, "wren")]


def written(form, bands=None):
    files = {}
    for stem, found in FOUND.items():
        file = io.StringIO()
        if form == "tsv":
            outputs.write_table_rows(file, f"{stem}.wav", found)
            files["events.tsv"] = files.get("events.tsv", lines([outputs.TABLE_COLUMNS])) + file.getvalue()
        else:
            outputs.write_track(file, form, found, 2000, bands)
            files[stem + outputs.TRACK_SUFFIXES[form]] = file.getvalue()
    return files


def edited(form):
    """The first detection is confirmed and the third rejected."""
    return {name: text.replace(MARKS[form], "").replace("wren", "!wren") for name, text in written(form).items()}


@pytest.mark.parametrize("form", LabelFormat)
class TestEveryFormat:
    def test_untouched_detections_are_not_reviewed(self, tmp_path, form):
        first, second = read_set(tmp_path, TWO | written(form)).recordings
        assert first.events == first.unconfirmed == tuple(detection.event for detection in FOUND["a"])
        assert [(r.within_reviewed(EVERYTHING), r.train_only) for r in (first, second)] == [([], True)] * 2
        with pytest.raises(InputError, match="no test data"):
            read_test_set(tmp_path)

    def test_only_the_rows_that_were_judged_are_reviewed(self, tmp_path, form):
        first, _ = read_set(tmp_path, TWO | edited(form)).recordings
        assert (first.unconfirmed, first.rejected) == ((Event(3, 4, "owl"),), (Event(5, 6, "wren"),))
        assert (first.within_reviewed(EVERYTHING), first.train_only) == (
            [Event(1, 2, "owl"), Event(5, 6, "wren")],
            True,
        )

    def test_confirming_every_row_says_nothing_of_the_time_between(self, tmp_path, form):
        files = written(form)
        for mark in ("0.910", "0.620", "0.730", " (p=0.91)", " (p=0.62)", " (p=0.73)"):
            files = {name: text.replace(mark, "") for name, text in files.items()}
        first, _ = read_set(tmp_path, TWO | files).recordings
        assert (first.unconfirmed, first.within_reviewed(EVERYTHING)) == ((), list(first.events))

    def test_a_listed_recording_is_a_persons(self, tmp_path, form):
        first, second = read_set(tmp_path, TWO | edited(form) | {"reviewed.tsv": "a.wav\n"}).recordings
        assert (first.unconfirmed, first.reviewed_spans("bat"), first.train_only) == ((), [(0, FOREVER)], False)
        assert (second.reviewed, second.train_only) == ((), True)
        assert [recording.name for recording in read_test_set(tmp_path)] == ["a.wav"]

    def test_so_is_a_confirmed_set(self, tmp_path, form):
        dataset = read_set(tmp_path, TWO | edited(form), confirmed=True)
        assert [(r.reviewed, r.unconfirmed, r.train_only) for r in dataset.recordings] == [(None, (), False)] * 2
        assert (dataset.recordings[0].labels, dataset.problems) == (["owl", "owl"], [])

    def test_they_are_scored_as_written(self, tmp_path, form, capsys):
        reference = HEADER + lines(("a.wav", *detection[:3]) for detection in FOUND["a"]) + "b.wav\t\t\t\n"
        write_set(tmp_path, {"reference.tsv": reference})
        found = write_set(tmp_path / "found", written(form))
        assert diffcrnn.score(tmp_path / "reference.tsv", found)["event"]["f1"] == 1
        assert "agreement" not in capsys.readouterr().err
        assert diffcrnn.score(found, found)["event"]["f1"] == 1
        assert "agreement" in capsys.readouterr().err


def test_a_reviewed_span_confirms_what_stands_in_it(tmp_path):
    first, _ = read_set(tmp_path, TWO | written("tsv") | {"reviewed.tsv": HEADER + "a.wav\t0\t2.5\t\n"}).recordings
    assert (len(first.unconfirmed), first.reviewed_spans("wren"), first.train_only) == (2, [(0, 2.5)], False)


def test_a_span_may_run_to_the_end_and_a_blank_row_reviews_nothing(tmp_path):
    spans = HEADER + "a.wav\t2\tend\t\nb.wav\t\t\t\n"
    recordings = read_set(tmp_path, TWO | written("tsv") | {"reviewed.tsv": spans}).recordings
    assert [recording.reviewed_spans("owl") for recording in recordings] == [[(2, FOREVER)], []]


def test_a_persons_labels_outrank_untouched_detections(tmp_path):
    dataset = read_set(tmp_path, TWO | written("tsv") | {"a.txt": "7\t8\tbat\n"})
    assert labels(dataset) == {"a.wav": [(7, 8, "bat")], "b.wav": []}
    assert "is not used" in str(dataset.problems[0])


def test_a_word_in_place_of_a_confidence_is_not_taken_for_assent(tmp_path):
    table = written("tsv")["events.tsv"].replace("0.620", "no")
    assert "row 3: confidence is 'no'" in errors(read_set(tmp_path, TWO | {"events.tsv": table}))


@pytest.mark.parametrize("confidence", ["high", "3"])
def test_a_persons_own_confidence_is_an_extra_column(tmp_path, confidence):
    table = f"file,start,end,label,confidence\na.wav,1,2,owl,{confidence}\n"
    assert read_set(tmp_path, TWO | {"t.csv": table}).recordings[0].reviewed is None


def test_a_models_silence_is_not_made_a_negative_by_unlisted(tmp_path):
    assert "data.confirmed" in errors(read_set(tmp_path, TWO | written("tsv") | {"c.wav": 1}, unlisted="no_events"))


def test_raven_gets_the_band_of_each_class():
    table = written(LabelFormat.RAVEN, {"owl": (300, 900)})["a.Table.1.selections.txt"]
    assert [row.split("\t")[5:7] for row in table.splitlines()[2:]] == [["300", "900"], ["0", "2000"]]


def test_score_reads_each_side_in_its_own_way(tmp_path):
    write_set(tmp_path, {"r.csv": "file,start,end,Art\na.wav,1000,2000,owl\n"})
    write_set(tmp_path, {"e.csv": f"a.wav,{1 / 60},{2 / 60},owl\n"})
    given = {"data.time_unit": "ms", "data.columns.label": "Art", "estimate.time_unit": "min"}
    assert diffcrnn.score(tmp_path / "r.csv", tmp_path / "e.csv", settings=given)["event"]["f1"] == 1


def test_score_is_linear_where_folders_share_a_base_name(tmp_path):
    def seconds(count):
        for name, above in (("r.tsv", ""), ("e.tsv", "/mnt/")):
            write_set(tmp_path, {name: HEADER + lines((f"{above}s{n}/0500.wav", 1, 2, "owl") for n in range(count))})
        start = time.process_time()
        assert diffcrnn.score(tmp_path / "r.tsv", tmp_path / "e.tsv")["event"]["f1"] == 1
        return time.process_time() - start

    seconds(1)
    assert seconds(2000) < 30 * seconds(200)
