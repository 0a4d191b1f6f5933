"""The metrics against known answers, and against sed_eval and sed_scores_eval as oracles."""

import tracemalloc

import numpy as np
import pytest
from conftest import SHARED, needs_shared
from hypothesis import given
from hypothesis import strategies as st
from oracles import oracle_meters, oracle_psds

import diffcrnn
from diffcrnn.corpus.dataset import Event
from diffcrnn.corpus.formats.reader import read_dataset
from diffcrnn.corpus.spans import merge
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.detect.metrics.counts import Timeline, false_alarms
from diffcrnn.detect.metrics.psds import SCENARIOS, Scores, psds
from diffcrnn.detect.metrics.registry import METRICS
from diffcrnn.detect.metrics.summary import event_metrics
from diffcrnn.detect.metrics.tally import Tally

HEADER = "filename\tonset\toffset\tevent_label\n"


def assert_agrees(reference, estimate):
    ours = event_metrics(reference, estimate, intervals=False)
    for name, meter in oracle_meters(reference, estimate).items():
        overall = meter.results_overall_metrics()
        assert ours[name]["f1"] == pytest.approx(overall["f_measure"]["f_measure"], abs=1e-9)
        assert ours[name]["error_rate"] == pytest.approx(overall["error_rate"]["error_rate"], abs=1e-9)
        for label, theirs in meter.results_class_wise_metrics().items():
            if theirs["count"]["Nref"] and theirs["count"]["Nsys"]:
                figures = ours[name]["classes"][label]
                assert figures["f1"] == pytest.approx(theirs["f_measure"]["f_measure"], abs=1e-9)
                assert figures["error_rate"] == pytest.approx(theirs["error_rate"]["error_rate"], abs=1e-9)


# A coarse grid makes ties, exact collar distances and competing matches common.
events = st.builds(
    lambda a, n, c: Event(a / 10, (a + n) / 10, c), st.integers(0, 14), st.integers(1, 12), st.sampled_from("abc")
)


@given(st.lists(st.tuples(*[st.lists(events, min_size=1, max_size=9)] * 2), min_size=1, max_size=3))
def test_generated_cases_agree_with_sed_eval(pairs):
    assert_agrees([pair[0] for pair in pairs], [pair[1] for pair in pairs])


@needs_shared
def test_desed_gives_sed_evals_figures():
    scores = diffcrnn.score(SHARED / "scores/desed_reference.tsv", SHARED / "scores/desed_estimate.tsv")
    found = [scores[kind][name] for kind in ("segment", "event") for name in ("f1", "error_rate", "macro_f1")]
    expected = [0.7546578122, 0.3751963693, 0.6935255610, 0.4095010616, 1.0291193182, 0.3987281618]
    assert found == pytest.approx(expected, abs=1e-9)


@needs_shared
def test_tut_agrees_with_sed_eval():
    paths = [SHARED / f"scores/street_fold1_{name}.txt" for name in ("reference", "detected")]
    assert diffcrnn.score(*paths)["segment"]["error_rate"] == pytest.approx(1.0616698292, abs=1e-9)
    assert_agrees(*([r.events for r in read_dataset(path, audio_required=False).recordings] for path in paths))


def random_system(seed, recordings, decimals):
    rng, classes = np.random.default_rng(seed), ["a", "b", "c"]
    reference, scores = [], []
    for _ in range(recordings):
        edges = np.arange(rng.integers(60, 120)) * 0.5
        values, labelled = rng.random((len(edges) - 1, 3)) * 0.7, []
        for column, label in enumerate(classes):
            for onset, offset in np.sort(rng.choice(int(edges[-1] * 10), 4, replace=False)).reshape(2, 2) / 10:
                labelled.append(Event(onset, offset, label))
                values[int(onset * 2) : int(offset * 2), column] += rng.random()
        reference.append(labelled)
        scores.append(Scores(values.round(decimals), edges))
    return reference, scores, classes


@pytest.mark.parametrize(("seed", "decimals"), [(0, 1), (1, 2), (2, 8), (3, 8)])
def test_psds_agrees_with_sed_scores_eval(seed, decimals):
    system = random_system(seed, 12, decimals)
    ours = psds(*system)
    for name, scenario in SCENARIOS.items():
        assert ours[name] == pytest.approx(oracle_psds(*system, scenario), abs=1e-6)
    assert 0 < ours["psds1"] < 1


@needs_shared
def test_psds_agrees_on_desed():
    sets = (read_dataset(SHARED / f"scores/desed_{n}.tsv", audio_required=False) for n in ("reference", "estimate"))
    truth, found = ({r.name: r.events for r in dataset.recordings} for dataset in sets)
    classes, edges = sorted({e.label for listed in truth.values() for e in listed}), np.arange(158) * 0.064
    rng, reference, scores = np.random.default_rng(0), [], []
    for name in list(truth)[::4]:
        values = np.zeros((157, len(classes)))
        for onset, offset, label in found.get(name, []):
            values[round(onset / 0.064) : round(offset / 0.064), classes.index(label)] = rng.random()
        scores.append(Scores(values, edges))
        reference.append([Event(*s, c) for c in classes for s in merge(e[:2] for e in truth[name] if e.label == c)])
    for name, value in psds(reference, scores, classes).items():
        assert value == pytest.approx(oracle_psds(reference, scores, classes, SCENARIOS[name]), abs=1e-6)


@pytest.fixture
def score(tmp_path):
    def run(reference, estimate, **options):
        for name, rows in (("reference", reference), ("estimate", estimate)):
            (tmp_path / f"{name}.tsv").write_text(HEADER + rows.replace(" ", "\t").replace("|", "\n"))
        return diffcrnn.score(tmp_path / "reference.tsv", tmp_path / "estimate.tsv", **options)

    return run


def test_overlapping_events_of_one_class_are_accepted_by_every_metric(score, tmp_path):
    rows = "a.wav 1 3 dog|a.wav 2 4 dog|a.wav 4 5 dog"
    (tmp_path / "scores").mkdir()
    (tmp_path / "scores/a.tsv").write_text("onset\toffset\tdog\n0\t1\t0.1\n1\t5\t0.9\n5\t10\t0.1\n")
    found = score(rows, rows, scores=tmp_path / "scores")
    assert (found["segment"]["f1"], found["event"]["f1"], found["psds1"], found["psds2"]) == (1, 1, 1, 1)


def test_a_detection_in_an_empty_recording_is_a_false_alarm(score):
    found = score("a.wav 0 1 dog|b.wav   ", "a.wav 0 1 dog|b.wav 0 1 dog")["segment"]
    assert (found["precision"], found["recall"], found["error_rate"]) == (0.5, 1, 1)


@pytest.mark.parametrize("name", ["a//b.wav", "a\\b.wav", "./a/b.wav", "/data/audio/a/b.wav"])
def test_spellings_of_a_path_are_one_recording(score, name):
    assert score("a/b.wav 0 1 dog|c/b.wav   ", f"{name} 0 1 dog")["event"]["f1"] == 1


def test_names_that_match_nothing_are_refused(score):
    with pytest.raises(InputError, match=r"x/b\.wav is not in the reference"):
        score("a/b.wav 0 1 dog", "x/b.wav 0 1 dog")
    with pytest.raises(InputError, match="'Dog' is 'dog'"):
        score("a.wav 0 1 dog", "a.wav 0 1 Dog")


def test_a_class_that_is_never_predicted_halves_macro_f1(score):
    found = score("a.wav 0 1 A|a.wav 2 3 B", "a.wav 0 1 A")
    assert found["segment"]["macro_f1"] == found["event"]["macro_f1"] == 0.5


def test_offsets_may_differ_by_a_fifth_of_the_length(score):
    assert score("a.wav 0 10 dog", "a.wav 0 8.5 dog")["event"]["f1"] == 1
    assert score("a.wav 0 10 dog", "a.wav 0 7.5 dog")["event"]["f1"] == 0


def test_an_empty_estimate_scores_zero(score):
    assert score("a.wav 0 1 dog", "")["segment"]["f1"] == 0


def test_intervals_hold_the_value_and_narrow_with_more_recordings():
    def interval(copies):
        found = event_metrics([[Event(0, 1, "a")]] * 2 * copies, [[Event(0, 1, "a")], []] * copies)["segment"]
        assert found["intervals"]["f1"]["low"] < found["f1"] < found["intervals"]["f1"]["high"]
        return found["intervals"]["f1"]["high"] - found["intervals"]["f1"]["low"]

    assert interval(160) == pytest.approx(interval(10) / 4, rel=0.3)


def test_false_alarms_overlap_nothing_of_their_class():
    reference = Timeline.of([[Event(1, 2, "a")], []], "ab")
    estimate = Timeline.of([[Event(1.5, 3, "a"), Event(1, 2, "b"), Event(2, 3, "a")], [Event(1, 2, "a")]], "ab")
    assert false_alarms(reference, estimate).tolist() == [False, True, True, True]


def test_crowded_events_give_sed_evals_substitutions():
    """Of several largest matchings, only some leave the same events over."""
    rng = np.random.default_rng(0)

    def crowd():
        spans = rng.integers([0, 1], [8, 8], (20, 2)).tolist()
        return [Event(onset / 10, (onset + length) / 10, "ab"[rng.integers(2)]) for onset, length in spans]

    assert_agrees([crowd() for _ in range(150)], [crowd() for _ in range(150)])


def test_memory_does_not_grow_with_an_events_length():
    tracemalloc.start()
    found = event_metrics([[Event(0, 1.9e8, "a")]], [[Event(0, 0.95e8, "a"), Event(0, 1.9e8, "b")]])["segment"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (found["recall"], found["error_rate"], found["classes"]["a"]["support"]) == (0.5, 1, 1.9e8)
    assert peak < 1e7


@given(st.lists(st.tuples(*[st.lists(events, max_size=5)] * 2), min_size=1, max_size=3))
def test_the_stored_counts_give_the_same_metrics(pairs):
    metrics = event_metrics(*zip(*pairs, strict=True), seconds=[2.5] * len(pairs), intervals=False)
    totals = Tally.from_lines(metrics["counts"], list(metrics["segment"]["classes"])).summed()
    for metric in METRICS.values():
        if metric.formula and metric.value_in(metrics) is not None:
            assert metric.formula(totals) == metric.value_in(metrics)
