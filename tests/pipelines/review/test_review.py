"""Answers and the data set that they make."""

import shutil

import numpy as np
import pytest
import soundfile
from builders import RATE, TINY, contents, write, write_recordings, write_text
from hypothesis import given, settings
from hypothesis import strategies as st
from trained import scene, trained_model

import diffcrnn
from diffcrnn.corpus import store
from diffcrnn.corpus.check import read_checked
from diffcrnn.corpus.dataset import Event
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.detect.detector import Detector
from diffcrnn.pipelines.commands.review import review
from diffcrnn.pipelines.project import graph, running


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    return Detector.load(trained_model(tmp_path_factory.getbasetemp()))


@pytest.fixture
def start(detector, tmp_path):
    """Opens a review of one recording, at the question on its low call."""
    write(tmp_path / "field/test/a.flac", scene(6, (1, "low"), (2.2, "high")))
    options = {"choose": "confident", "classes": ["low"], "workers": 1}
    return lambda **more: review(detector, tmp_path / "field", tmp_path / "field/out", **options | more)


def tables(folder):
    return {name: data for name, data in contents(folder).items() if not name.startswith(".")}


def test_confirming_labels_one_span_for_one_class(start, tmp_path):
    with start() as session:
        question = session.questions()[0]
        session.answer(question.number, [question.candidate])
        (recording,) = read_checked(tmp_path / "field/out")  # while the review is open
    assert question.candidate == (pytest.approx(1, abs=0.13), pytest.approx(1.8, abs=0.13), "low")
    assert recording.events == recording.reviewed == (question.candidate,)
    assert (recording.split, recording.file.read_bytes()) == ("train", (tmp_path / "field/test/a.flac").read_bytes())


def test_rejecting_correcting_and_drawing(start, tmp_path):
    def labels_after(events, **options):
        session.answer(question.number, events, **options)
        (recording,) = read_checked(tmp_path / "field/out")
        session.undo()
        return recording.events, recording.rejected, *map(recording.reviewed_spans, ("low", "high", "unheard of"))

    with start() as session:
        question = session.questions()[0]
        asked, span = question.candidate, question.candidate[:2]
        assert labels_after([]) == ((), (asked,), [span], [], [])
        assert labels_after([(*span, " HIGH")]) == ((Event(*span, "high"),), (asked,), [span], [span], [])
        edited = (Event(1.3, 2.0, "low"), Event(2.2, 3.0, "high"))
        assert labels_after(edited) == (edited, (), [(span[0], 2.0)], [(2.2, 3.0)], [])
        assert labels_after(edited, complete=True) == (edited, (), [question.view], [question.view], [])
        assert labels_after([(1.2, 99, "=new, one")])[0] == (Event(1.2, question.view[1], "=new, one"),)
        for wrong in ((1, 1, "low"), (2, 1, "low"), (50, 60, "low"), (1, np.nan, "low"), (1, 2, "!a"), (1, 2, "a\nb")):
            with pytest.raises(InputError):
                session.answer(question.number, [wrong])
        assert (session.questions()[0], [*(tmp_path / "field/out/audio").iterdir()]) == (question, [])


def test_a_skip_labels_nothing_and_a_stopped_review_resumes(start, tmp_path, monkeypatch):
    with start(classes=[]) as session:
        skipped, confirmed, *later = session.questions()
        session.skip(skipped.number)
        assert not (tmp_path / "field/out/audio").exists()
        session.answer(confirmed.number, [confirmed.candidate])
        with pytest.raises(InputError, match="answered already"):
            session.answer(confirmed.number, [])
        with pytest.raises(InputError, match="another run"):
            start()
    written = tables(tmp_path / "field/out")
    (tmp_path / "field/out/events.tsv").unlink()  # as a kill between two writes might leave it
    monkeypatch.delattr(Detector, "scores_and_embeddings")
    with start(classes=[]) as session:
        assert (session.counts(), tables(tmp_path / "field/out")) == (
            {"confirmed": 1, "rejected": 0, "skipped": 1},
            written,
        )
        assert [question.number for question in session.questions()[:1]] == [question.number for question in later]
        session.undo()
        assert session.questions()[0].candidate == confirmed.candidate


def test_answers_follow_a_recordings_content_and_not_its_name(start, tmp_path):
    with start() as session:
        first = session.questions()[0]
        session.answer(first.number, [first.candidate])
    (tmp_path / "field/test/a.flac").rename(tmp_path / "field/renamed.flac")
    write(tmp_path / "field/test/a.flac", scene(6, (4, "low"), seed=1))
    with start() as session:
        second = session.questions()[0]
        session.answer(second.number, [second.candidate])
    found = [(r.meta["cut_from"], r.events) for r in read_checked(tmp_path / "field/out")]
    assert sorted(found) == [("test/a.flac", (first.candidate,)), ("test/a.flac", (second.candidate,))]


def test_a_persons_files_and_edits_are_kept(start, detector, tmp_path):
    labelled = write_recordings(tmp_path / "labelled", 1)
    before = contents(labelled)
    with pytest.raises(InputError, match="is not a review"):
        review(detector, tmp_path / "field", labelled, overwrite=True)
    with start() as session:
        question, table = session.questions()[0], write_text(tmp_path / "field/out/events.tsv", "edited")
        with pytest.raises(InputError, match="was edited"):
            session.answer(question.number, [])
    with pytest.raises(InputError, match="was edited"):
        start()
    assert (contents(labelled), table.read_text()) == (before, "edited")
    with start(overwrite=True):
        assert table.read_text().startswith("filename")


def test_an_answer_that_cannot_be_saved_does_not_count(start, monkeypatch):
    def full(_):
        raise OSError("no space left")

    with start() as session:
        question = session.questions()[0]
        monkeypatch.setattr("os.fsync", full)
        with pytest.raises(OSError, match="no space"):
            session.answer(question.number, [])
        assert (session.questions()[0], session.counts()["rejected"]) == (question, 0)


@pytest.fixture(scope="module")
def long_review(detector, tmp_path_factory):
    folder, onsets = tmp_path_factory.mktemp("long"), (1, 2.5, 8, 9.5, 20, 38)
    samples = scene(40, *((onset, ("low", "high")[place % 2]) for place, onset in enumerate(onsets)))
    with review(detector, write(folder / "day.wav", samples), folder / "out", choose="confident") as session:
        yield session, samples


@settings(max_examples=12)
@given(st.lists(st.sampled_from(["confirm", "reject", "complete", "skip", "undo"]), min_size=2, max_size=7))
def test_excerpts_of_a_long_recording_say_exactly_what_was_answered(long_review, actions):
    session, samples = long_review
    while session.folder.answers:
        session.undo()
    for action in ["confirm", *actions]:
        if action == "undo" and len(session.folder.answers) > 1:
            session.undo()
        elif (questions := session.questions()) and action == "skip":
            session.skip(questions[0].number)
        elif questions:
            events = [] if action == "reject" else [questions[0].candidate]
            session.answer(questions[0].number, events, complete=action == "complete")
    times = np.arange(0.0055, 40, 0.01)

    def mask(events, start=0):
        found = np.zeros((2, len(times)), bool)
        for onset, offset, label in events:
            found[int(label == "low")] |= (onset + start < times) & (times < offset + start)
        return found

    answers, heard = session.folder.answers, mask([])
    truth = mask(event for answer in answers for event in answer.events)
    recordings = read_checked(session.folder.path)
    for recording in recordings:
        at, cut = int(recording.meta["cut_at"]), soundfile.read(recording.file)[0]
        assert np.corrcoef(cut, samples[at * RATE :][: len(cut)])[0, 1] > 0.999
        assert (recording.duration < 18, recording.group) == (True, recordings[0].group)
        assert (mask(recording.events, at) == truth & mask(recording.reviewed, at)).all()
        heard |= mask(recording.reviewed, at)
    views = [(*answer.view, label) for answer in answers if answer.complete_for for label in ("low", "high")]
    assert (heard == mask([answer.candidate for answer in answers if not answer.skipped] + views)).all()
    assert len(recordings) == len([*(session.folder.path / "audio").iterdir()])


def test_a_project_trains_on_a_review_and_holds_none_of_it_out(detector, tmp_path, monkeypatch):
    field = write_recordings(tmp_path / "field", 8, seed=200)
    write_text(field / "metadata.csv", "filename,group\n0.wav,north\n")
    with review(detector, field, tmp_path / "out", choose="confident", context=5, workers=1) as session:
        for _ in range(8):
            question = session.questions()[0]
            session.answer(question.number, [question.candidate, *question.detected], complete=True)
    assert [r.name for r in read_checked(tmp_path / "out") if r.group == "north"] == ["0.wav"]
    shutil.rmtree(field)
    diffcrnn.init(tmp_path / "p", train=[write_recordings(tmp_path / "labelled"), tmp_path / "out"], settings=TINY)
    monkeypatch.chdir(tmp_path / "p")
    for stage in ("prepare", "snapshot", "ingest"):
        running.run_stage(stage)
    reviewed = [
        sum("cut_from" in r.meta for r in store.load(graph.SPLITS / side)) for side in ("train", "validation", "test")
    ]
    assert reviewed == [8, 0, 0]
