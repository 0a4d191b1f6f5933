"""`diffcrnn compare`, on corpora and on revisions."""

import json
import shutil

import pytest
from builders import run, write_call, write_text
from typer.testing import CliRunner

import diffcrnn
from diffcrnn.pipelines.cli import main
from diffcrnn.pipelines.commands.compare import compare

SETTINGS = {"sample_rate": 8000, "mix.scene_seconds": 2, "mix.pair_share": 0, "mix.events": 2, "mix.snr_db": 10}


def mix(clips, out, count=6, **settings):
    diffcrnn.mix(clips, out, count=count, workers=1, settings=SETTINGS | settings, overwrite=True)
    return out


def printed(*arguments):
    result = CliRunner().invoke(main.app, ["compare", *map(str, arguments)])
    assert result.exit_code == 0, repr(result.exception)
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in result.stdout.splitlines()]


def test_two_corpora(clips, tmp_path):
    first = mix(clips, tmp_path / "first")
    assert printed(first, first) == [["No differences."]]
    (clips / "low/0.wav").unlink()
    for index in range(3):
        write_call(clips / f"@team <b>/{index}.wav", "middle")
    second = mix(clips, tmp_path / "second", 9, **{"mix.snr_db": 4})
    differences = compare(first, second)
    assert differences["settings"] == {"mix.snr_db": [10, 4]}
    assert (len(differences["sources"]["added"]), differences["sources"]["removed"]) == (3, ["low/0.wav"])
    assert (differences["corpus"]["items"], differences["corpus"]["seconds"]) == ([6, 9], [12, 18])
    for side, (folder, level) in enumerate([(first, 10), (second, 4)]):
        figures, checked = differences["classes"]["high"][side], diffcrnn.check(folder)
        assert (figures["events"], figures["median_snr_db"]) == (checked["classes"]["high"], level)
        assert figures["seconds"] == pytest.approx(checked["class_seconds"]["high"], abs=0.06)
    rows = printed(first, second)
    assert ["mix.snr_db", "10", "4"] in rows
    assert ("`@team <b>`", "- to 4.0") in [(row[0], row[-1]) for row in rows]
    assert len(rows) < 30
    assert (
        json.loads(CliRunner().invoke(main.app, ["compare", str(first), str(second), "--json"]).stdout) == differences
    )


def test_revisions_of_a_project_in_a_subfolder(clips, tmp_path, monkeypatch):
    def state(seed, f1, sides, contents, absent=()):
        write_text(project / "params.yaml", f"seed: {seed}\nmix:\n  count: 5\n")
        write_text(project / "metrics/test.json", json.dumps({"segment": {"f1": f1}}))
        assignments = {"sources": sides, "contents": dict(zip(sides, contents, strict=True)), "absent": absent}
        write_text(project / "splits.json", json.dumps(assignments))

    run("git", "init", "-q", "-b", "main", tmp_path / "repository")
    diffcrnn.init(project := tmp_path / "repository/sound", train=clips)
    monkeypatch.chdir(project)
    (project / "dvc.yaml").unlink()
    state(0, 0.5, {"a": "test", "b": "train", "c": "train", "d": "train"}, "1234")
    mix(clips, project / "data/corpus")
    run("dvc", "add", "-q", "data/corpus")
    run("git", "add", ".")
    run("git", "commit", "-qm", "First")
    state(1, 0.25, {"z": "test", "b": "test", "c": "train", "d": "train", "e": "train"}, "12546", absent=["d"])
    shutil.rmtree("data/corpus")
    mix(clips, project / "data/corpus", 8)

    differences = compare("main")
    assert (differences["settings"], differences["metrics"]) == ({"seed": [0, 1]}, {"segment.f1": [0.5, 0.25]})
    changes = {"added": ["e"], "removed": ["d"], "renamed": ["a to z"], "edited": ["c"], "moved": ["b (train to test)"]}
    assert (differences["sources"], differences["corpus"]["items"]) == (changes, [6, 8])
    assert ["segment F1", "0.500", "0.250", "-0.250"] in printed("main", "workspace")
    shutil.rmtree(".dvc/cache")
    without = compare("main")
    assert (without["classes"], without["sources"], len(without["notes"])) == ({}, changes, 1)
    for wrong, message in (("mian", "neither a corpus nor"), ("data/corpus", "two of a kind")):
        with pytest.raises(diffcrnn.InputError, match=message):
            compare(wrong, "main")
