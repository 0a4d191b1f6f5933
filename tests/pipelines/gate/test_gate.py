import copy
import json

import pytest
from builders import run, write_text

import diffcrnn
from diffcrnn.corpus.dataset import Event
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.detect.metrics.summary import event_metrics
from diffcrnn.pipelines.gate.compare import compare
from diffcrnn.pipelines.gate.settings import GateSettings

REFERENCE = [[Event(0, 2, "dog"), Event(3, 4, "@all | <b>")]] * 200
BASELINE = event_metrics(REFERENCE, [events[n % 10 == 0 :] for n, events in enumerate(REFERENCE)]) | {
    "psds1": 0.5,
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
        ("test_set", "b", "test set"),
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
