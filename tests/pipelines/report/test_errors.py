"""The values behind the report's confusions, worst excerpts and precision-recall curves."""

import numpy as np

from diffcrnn.corpus.dataset import Event, Recording
from diffcrnn.detect.evaluation import Outcome, precision_recall
from diffcrnn.detect.metrics.psds import Scores
from diffcrnn.pipelines.report.errors import analyse


def recording(*events, **fields):
    return Recording("a.wav", "strong", events=tuple(Event(*event) for event in events), **fields)


def test_confusions_are_seconds_and_a_miss_is_shared_among_false_classes():
    truth = recording((0, 2, "dog"), (1, 3.2, "dog"), (10, 12, "cat"), (20, 23, "cat"))
    found = [Event(0.5, 3, "dog"), Event(10, 12, "dog"), Event(11, 12, "owl"), Event(30, 35, "owl")]
    confusion, worst = analyse([(truth, found)], 3)
    assert confusion == {
        ("dog", "dog"): 3,
        ("dog", None): 1,
        ("cat", "dog"): 1.5,
        ("cat", "owl"): 0.5,
        ("cat", None): 3,
        (None, "owl"): 5,
    }
    assert [(excerpt.start, excerpt.errors) for excerpt in worst] == [(10, 5), (30, 5), (20, 3)]


def test_what_was_not_reviewed_is_no_error():
    confusion, worst = analyse([(recording(reviewed=(Event(0, 2, ""),)), [Event(1, 9, "dog")])], 3)
    assert (confusion, [excerpt.errors for excerpt in worst]) == ({(None, "dog"): 1}, [1])


def test_an_event_of_years_costs_no_more_than_a_short_one():
    confusion, worst = analyse([(recording((5, 1.9e8 + 5, "dog")), [Event(1.9e8, 1.9e8 + 9, "cat")])], 3)
    assert confusion == {("dog", None): 1.9e8 - 5, ("dog", "cat"): 5, (None, "cat"): 4}
    assert [(excerpt.start, excerpt.errors) for excerpt in worst] == [(1.9e8, 14), (10, 10), (20, 10)]


def test_precision_and_recall_at_each_threshold():
    scores = Scores(np.array([[0.92], [0.62], [0.42], [0.22], [0.01]]), np.arange(6.0))
    outcome = Outcome(recording((0, 1, "dog"), (2, 3, "dog"), (4, 5, "dog")), scores, [])
    curve = {threshold: point for _, threshold, *point in precision_recall([outcome], ["dog"])}
    assert [curve[threshold] for threshold in (0.9, 0.6, 0.4, 0.2)] == [
        [1, 0.3333],
        [0.5, 0.3333],
        [0.6667, 0.6667],
        [0.5, 0.6667],
    ]
    assert 0.95 not in curve  # nothing is detected, so there is no precision
