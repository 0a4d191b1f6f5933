import copy
import json

import pytest
import simulated
from builders import run, write_text

import diffcrnn
from diffcrnn.corpus.dataset import Event
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.detect.metrics.registry import METRICS, Metric, ratio
from diffcrnn.detect.metrics.summary import event_metrics
from diffcrnn.pipelines.gate.calibration import calibration_from
from diffcrnn.pipelines.gate.compare import compare
from diffcrnn.pipelines.gate.settings import Calibration, GateSettings
from diffcrnn.pipelines.studies import trials
from diffcrnn.pipelines.tables import metrics_text

REFERENCE = [[Event(0, 2, "dog"), Event(3, 4, "@all | <b>")]] * 200
ESTIMATE = [events[n % 10 == 0 :] for n, events in enumerate(REFERENCE)]
BASELINE = event_metrics(REFERENCE, ESTIMATE, seconds=[10] * 200) | {
    "psds1": 0.5,
    "conditions": {"mean_f1": 0.8, "f1": {"far": 0.8}},
    "test_set": "a",
}


def changed(key, value):
    metrics = place = copy.deepcopy(BASELINE)
    *path, last = key.split(".")
    for part in path:
        place = place[part]
    place[last] = value(place[last]) if callable(value) else value
    return metrics


@pytest.mark.parametrize(
    ("key", "by", "passes"),
    [
        ("segment.f1", -0.005, True),
        ("segment.f1", -0.1, False),
        ("segment.f1", 0.03, True),
        ("segment.error_rate", 0.2, False),
        ("segment.error_rate", -0.06, True),
        ("psds1", -0.3, False),
        ("conditions.mean_f1", -0.02, True),
        ("conditions.mean_f1", -0.3, False),
        ("false_alarms_an_hour", 5, True),
        ("false_alarms_an_hour", 50, False),
        ("segment.classes.dog.f1", -0.03, True),
        ("segment.classes.dog.f1", -0.5, False),
    ],
)
def test_noise_passes_and_regressions_fail(key, by, passes):
    assert compare(BASELINE, changed(key, lambda value: value + by), GateSettings()).passed == passes


def test_tolerances_are_settings():
    current = changed("segment.f1", lambda value: value - 0.005)
    assert not compare(BASELINE, current, GateSettings(tolerance={"segment.f1": 0.001})).passed
    with pytest.raises(InputError, match="no such metric"):
        compare(BASELINE, current, GateSettings(tolerance={"f1": 0.001}))


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("event.f1", float("nan"), "nan"),
        ("psds1", None, "missing"),
        ("segment.classes", {}, "missing"),
        ("test_set", "b", "--rescore"),
        ("test_set", None, "make both with"),
        ("false_alarms_an_hour", None, "missing"),
        ("counts", lambda lines: lines[:-1], "different recordings"),
        ("counts", lambda lines: [*lines[:-1], "1 2"], "damaged"),
        ("counts", 3, "damaged"),
    ],
)
def test_it_cannot_pass_by_accident(key, value, message):
    with pytest.raises(InputError, match=message):
        compare(BASELINE, changed(key, value), GateSettings())


def test_exit_statuses_and_the_table(tmp_path):
    write_text(tmp_path / "same.json", json.dumps(BASELINE))
    write_text(tmp_path / "worse.json", json.dumps(changed("segment.f1", 0.1)))
    command = ("diffcrnn", "gate", "--baseline", "same.json", "--metrics")
    assert "`segment.f1 of @all \\| <b>`" in run(*command, "same.json", cwd=tmp_path).stdout
    assert "REGRESSION" in run(*command, "worse.json", cwd=tmp_path, code=1).stdout
    assert (
        "no baseline"
        in run("diffcrnn", "gate", "--baseline=--output=x", "--metrics", "same.json", cwd=tmp_path, code=2).stderr
    )
    with pytest.raises(InputError, match="no such file"):
        diffcrnn.gate(tmp_path / "same.json", tmp_path / "absent.json")


def results(baseline, current, **settings):
    return {c.name: c.result for c in compare(baseline, current, GateSettings(**settings)).comparisons}


def with_owls(owls, found, alarms=0):
    """A hundred recordings in which dogs are always detected, and some of the owls."""
    dog, owl, alarm = Event(0, 3, "dog"), Event(4, 5, "owl"), Event(8, 9, "dog")
    reference = [[dog] + [owl] * (n < owls) for n in range(100)]
    estimate = [[dog] + [owl] * (n < found) + [alarm] * (n < alarms) for n in range(100)]
    return event_metrics(reference, estimate, seconds=[10] * 100)


def test_a_weak_class_that_collapses_and_alarms_that_multiply_each_fail():
    baseline = with_owls(100, 8, alarms=3)
    assert baseline["segment"]["classes"]["owl"]["f1"] == pytest.approx(0.15, abs=0.01)
    assert results(baseline, with_owls(100, 0, alarms=3))["segment.f1 of owl"] == "REGRESSION"
    assert results(baseline, with_owls(100, 8, alarms=30))["false_alarms_an_hour"] == "REGRESSION"
    assert compare(baseline, with_owls(100, 4, alarms=9), GateSettings()).passed


def test_a_check_that_cannot_fail_never_says_ok():
    rare = with_owls(2, 2)
    assert (
        results(rare, rare)["segment.f1 of owl"] == results(rare, with_owls(2, 0))["segment.f1 of owl"] == "cannot fail"
    )
    assert compare(rare, with_owls(2, 0), GateSettings()).passed  # two events are luck, in the macro means too
    assert results(rare, rare)["segment.f1 of dog"] == "ok"
    assert results(BASELINE, BASELINE, tolerance={"psds1": 0.6})["psds1"] == "cannot fail"
    weak, unsteady = with_owls(100, 8), Calibration(runs=5, spread={"segment.f1 of owl": 0.1})
    assert results(weak, weak, calibration=unsteady)["segment.f1 of owl"] == "cannot fail"


def test_a_small_drop_is_unclear_until_the_projects_own_spread_decides():
    current = changed("segment.f1", lambda value: value - 0.03)
    assert results(BASELINE, current)["segment.f1"] == "unclear"
    assert "--calibrate" in compare(BASELINE, current, GateSettings()).markdown()
    for spread, result in ((0.002, "REGRESSION"), (0.01, "ok")):
        calibration = Calibration(runs=10, spread={"segment.f1": spread})
        assert results(BASELINE, current, calibration=calibration)["segment.f1"] == result


def test_the_bootstrap_is_paired():
    """Half the owls are found both times. It matters whether they are the same ones."""
    steady = {"calibration": Calibration(runs=10, spread={"segment.f1 of owl": 0.001})}
    owl = [Event(0, 1, "owl")]
    first, fewer, others = (
        event_metrics([owl] * 400, [owl * (n in found) for n in range(400)], seconds=[10] * 400)
        for found in (range(200), range(180), range(200, 380))
    )
    assert results(first, fewer, **steady)["segment.f1 of owl"] == "REGRESSION"
    assert results(first, others, **steady)["segment.f1 of owl"] == "ok"


def test_earlier_releases_and_plain_scores_are_compared():
    earlier = {key: value for key, value in BASELINE.items() if key not in ("counts", "conditions")}
    assert "unpaired" in compare(earlier, BASELINE, GateSettings()).markdown()
    assert set(results(earlier, BASELINE).values()) == {"ok"}
    assert not compare(earlier, changed("false_alarms_an_hour", 50), GateSettings()).passed
    plain = event_metrics(REFERENCE, ESTIMATE)
    assert compare(plain, plain, GateSettings()).passed
    assert not compare(plain, event_metrics(REFERENCE, [events[:1] for events in ESTIMATE]), GateSettings()).passed
    with pytest.raises(InputError, match="same reference"):
        compare(plain, event_metrics(REFERENCE[1:], ESTIMATE[1:]), GateSettings())


def test_other_conditions_are_not_compared():
    verdict = compare(BASELINE, changed("conditions", {"mean_f1": 0.1, "f1": {"wind": 0.1}}), GateSettings())
    assert verdict.passed
    assert "conditions.mean_f1 is not checked" in verdict.markdown()


def test_calibration_is_the_standard_deviation_of_every_check():
    calibration = calibration_from([changed("psds1", value) for value in (0.4, 0.5, 0.6)])
    assert (calibration.runs, calibration.spread["psds1"]) == (3, 0.1)
    assert calibration.spread.keys() == results(BASELINE, BASELINE).keys()


def test_a_new_metric_is_one_entry(monkeypatch, tmp_path):
    def miss_rate(tally):
        return 1 - ratio(tally.segment.hits.sum(axis=-1), tally.segment.reference.sum(axis=-1))

    entry = Metric("segment.miss_rate", "miss rate", miss_rate, "errors an event", allowance=0.2, in_studies=True)
    monkeypatch.setitem(METRICS, entry.name, entry)
    good, bad = with_owls(100, 100), with_owls(100, 0)
    assert bad["segment"]["miss_rate"] == 0.25
    assert "miss_rate" in metrics_text(bad)
    assert results(good, bad)[entry.name] == "REGRESSION"
    assert entry.name in calibration_from([good, bad]).spread
    monkeypatch.chdir(write_text(tmp_path / "params.yaml", "seed: 0").parent)
    monkeypatch.setattr(trials, "run_trial", lambda *_: {"metrics": bad})
    assert diffcrnn.ablate("rnn")["rnn"]["arms"]["GRU"][entry.name]["mean"] == 0.25


def test_simulated_seeds_pass_and_simulated_faults_fail():
    for failed in simulated.failures(simulated.Project(), (0, 5), seeds=20, pairs=25, faulty=3):
        assert failed == {"another seed": 0, "a class lost": 3, "ten times the alarms": 3, "less skill": 3}
