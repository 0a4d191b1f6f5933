"""Which candidates are found and asked about, and the estimate of precision."""

from pathlib import Path

import numpy as np
import pytest
from builders import call, write
from scipy.stats import binomtest
from trained import scene, trained_model

from diffcrnn.corpus.support.errors import InputError
from diffcrnn.pipelines.commands.review import review
from diffcrnn.pipelines.review.answers import Answer, Labels
from diffcrnn.pipelines.review.candidates import ROW, Candidates, Source, _runs
from diffcrnn.pipelines.review.choosing import Choice, Chooser, Precision


def chooser_of(*rows, seed=0):
    """From (recording, class, confidence), in order of the recordings. Each candidate has a second of its own."""
    table = [(recording, label, time, time + 1, p, p >= 0.5) for time, (recording, label, p) in enumerate(rows)]
    table = np.array(table, ROW)
    edges = np.searchsorted(table["recording"], np.arange(table["recording"].max() + 2))
    sources = [Source("", Path(), str(n), len(rows), "", slice(*edges[n : n + 2])) for n in range(len(edges) - 1)]
    return Chooser(Candidates(sources, ["a", "b"], np.full(2, 0.5), table, None, None), ["a", "b"], seed)


def ask(chooser, choice, count, is_true=lambda _: True, answers=None):
    answers, numbers = [] if answers is None else answers, []
    while len(numbers) < count and (number := chooser.next(Choice(choice), answers, [])) is not None:
        source, event = chooser.candidates.sources[chooser.rows["recording"][number]], chooser.event(number)
        answers.append(Answer(source.digest, "", "", event, event[:2], "", choice, events=(event,) * is_true(number)))
        chooser.update(source, Labels.of([answer for answer in answers if answer.recording == source.digest]))
        numbers.append(number)
    return numbers


def test_peaks_under_the_threshold_are_candidates_and_the_skirts_of_a_detection_are_not():
    scores = np.array([0.3, 0.9, 0.3, 0, 0.4, 0.3, 0.1, 0, 0.02, 0, 0.001, 0, 0.1, 0, 0.01], np.float32)
    assert list(_runs(scores, 0.5, 1)) == [(1, 2, True), (4, 6, False), (12, 13, False), (8, 9, False)]


@pytest.mark.parametrize(
    ("choice", "order"), [("confident", [1, 3, 2, 0]), ("uncertain", [2, 3, 0, 1]), ("teach", [3, 2, 1, 0])]
)
def test_the_order_by_scores(choice, order):
    assert ask(chooser_of((0, 0, 0.1), (1, 0, 0.999), (2, 0, 0.45), (3, 0, 0.7)), choice, 9) == order


def test_teaching_spreads_over_recordings_and_favours_a_weak_class():
    one_busy_recording = chooser_of(*[(0, 0, 0.5)] * 9, (1, 0, 0.45), (2, 0, 0.45))
    assert ask(one_busy_recording, "teach", 3) == [0, 9, 10]
    one_strong_class = chooser_of(*((n, 0, 0.6) for n in range(30)), *((n, 1, 0.45) for n in range(30, 33)))
    assert {30, 31, 32} <= set(ask(one_strong_class, "teach", 6))


@pytest.mark.parametrize(("true", "sampled"), [(0, 7), (3, 7), (7, 7), (80, 100)])
def test_the_interval_is_scipys(true, sampled):
    assert Precision.of(true, sampled)[3:] == pytest.approx(tuple(binomtest(true, sampled).proportion_ci()))


def test_the_sample_is_unbiased_even_after_the_surest_were_answered():
    rows = [(n // 10, n % 2, confidence) for n, confidence in enumerate(np.linspace(0.999, 0.251, 90))]
    estimates = []
    for seed in range(20):
        chooser, answers = chooser_of(*rows, seed=seed), []  # of its 60 detections, the surest 30 are true
        ask(chooser, "confident", 25, lambda number: number < 30, answers)
        assert max(ask(chooser, "random", 15, lambda number: number < 30, answers)) < 60
        estimates.append(chooser.precision()[""].estimate)
    assert np.mean(estimates) == pytest.approx(0.5, abs=0.06)  # the 15 answers alone would give 0.14


@pytest.fixture
def start(tmp_path_factory, tmp_path):
    for number, label in enumerate(["low", "high"] * 3):
        write(tmp_path / f"field/{label}{number}.wav", scene(2.5, (1, label), seed=number))
    model = trained_model(tmp_path_factory.getbasetemp())
    return lambda **options: review(model, tmp_path / "field", tmp_path / "out", workers=1, **options)


@pytest.mark.parametrize("label", ["low", "high"])
def test_sounds_like_an_example_come_first(start, tmp_path, label):
    def are_alike(questions):
        return [q.filename.startswith(label) and q.candidate.onset < 1.4 < q.candidate.offset for q in questions]

    with start(like=write(tmp_path / "example.wav", scene(2) + np.pad(call(label, 5), 9600))) as session:
        assert are_alike(session.questions()) == [True] * 3
        first = session.questions()[0]
        session.choose("uncertain")
        session.more_like(first.number)
        assert are_alike(session.questions()) == [True] * 3


def test_answers_to_another_detector_stay_out_of_the_sample(start):
    with start(choose="random") as session:
        assert session.precision() == {}
        for _ in range(2):
            session.answer(session.questions()[0].number, [])
        assert session.precision()[""][:2] == (0, 2)
    with start(choose="random", threshold=0.6) as session:
        while questions := session.questions():
            session.answer(questions[0].number, [questions[0].candidate])
        assert session.precision()[""][:2] == (4, 4)


def test_silence_has_no_candidates(tmp_path_factory, tmp_path):
    model, silence = trained_model(tmp_path_factory.getbasetemp()), write(tmp_path / "a.wav", np.zeros(8000))
    with review(model, silence, tmp_path / "out", like=silence) as session:
        assert (session.questions(), session.precision()) == ([], {})


@pytest.mark.parametrize(
    "options", [{"choose": "best"}, {"choose": "like"}, {"classes": ["cat"]}, {"context": -1}, {"like": "absent.wav"}]
)
def test_a_wrong_option_is_refused_before_anything_is_written(start, tmp_path, options):
    with pytest.raises(InputError):
        start(**options)
    assert not (tmp_path / "out").exists()
