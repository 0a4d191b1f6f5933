"""A corpus on disk: its bytes, its safety, and its card."""

import json
import os
import shutil
import signal
import subprocess
import tarfile
import time

import pytest
from builders import ENVIRONMENT, RATE, contents, run, write_text

import diffcrnn
from diffcrnn.augment.mixer import writer
from diffcrnn.corpus import audio, card
from diffcrnn.corpus.formats.reader import read_dataset
from diffcrnn.corpus.support.errors import InputError

SETTINGS = {
    "sample_rate": 8000,
    "mix.scene_seconds": 1,
    "mix.stems": "trimmed",
    "mix.reverb.share": 0.3,
    "mix.eq_db": 3,
}


@pytest.fixture
def mix(clips, tmp_path):
    def make(name, count=20, settings=None, workers=1, **options):
        diffcrnn.mix(
            clips, tmp_path / name, count=count, workers=workers, settings=SETTINGS | (settings or {}), **options
        )
        return tmp_path / name

    return make


@pytest.mark.parametrize("storage", [{}, {"mix.audio_format": "flac"}, {"mix.storage": "shards"}])
def test_the_bytes_depend_on_the_seed_alone(mix, storage):
    one, two = (contents(mix(f"on{workers}", 120, storage, workers)) for workers in (1, 2))
    assert one == two
    assert one["events.tsv"] != contents(mix("other", 120, storage, seed=1))["events.tsv"]
    sounds = [json.loads(line)["checksums"] for line in one["recipes.jsonl"].splitlines()]
    assert len({next(iter(checksums.values())) for checksums in sounds}) == 120


@pytest.mark.parametrize("storage", ["files", "shards"])
def test_raising_the_count_keeps_the_earlier_items(mix, storage):
    settings = {"mix.storage": storage}
    before = contents(mix("grown", 70, settings))
    assert contents(mix("grown", 120, settings)) == contents(mix("fresh", 120, settings))
    assert contents(mix("grown", 120, settings))["recipes.jsonl"].startswith(before["recipes.jsonl"])


def test_items_render_again_from_their_recipes(mix, clips, tmp_path):
    first = mix("first", settings={"mix.pair_share": 0.3}, seed=4)
    diffcrnn.mix(clips, tmp_path / "again", recipes=first / "recipes.jsonl")
    for name in ("audio", "stems"):
        assert contents(tmp_path / "again" / name) == contents(first / name)
    (clips / "low/0.wav").unlink()
    with pytest.raises(InputError, match=r"low/0\.wav"):
        diffcrnn.mix(clips, tmp_path / "third", recipes=first / "recipes.jsonl")


def test_a_killed_run_resumes(clips, tmp_path):
    def command(name):
        options = ["--count", "1500", "--workers", "2", "--set", "sample_rate=8000", "--set", "mix.scene_seconds=0.5"]
        return ["diffcrnn", "mix", str(clips), str(tmp_path / name), *options]

    process = subprocess.Popen(command("killed"), env=ENVIRONMENT, start_new_session=True)
    while not (tmp_path / "killed/.unfinished/000001.jsonl").exists():
        assert process.poll() is None
        time.sleep(0.005)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert "unfinished" in run("diffcrnn", "verify", tmp_path / "killed", code=2).stderr
    written = (tmp_path / "killed/audio/000050.wav").stat().st_mtime_ns
    run(*command("killed"))
    run(*command("whole"))
    assert (tmp_path / "killed/audio/000050.wav").stat().st_mtime_ns == written
    assert contents(tmp_path / "killed") == contents(tmp_path / "whole")


def test_other_things_are_never_overwritten(mix, clips, tmp_path):
    write_text(tmp_path / "mine/audio/000000.wav", "mine")
    write_text(tmp_path / "mine/.scratch/notes", "mine")
    with pytest.raises(InputError, match="not a corpus's"):
        mix("mine", overwrite=True)
    before = contents(mix("corpus"))
    for change in ({"seed": 1}, {"count": 5}):
        with pytest.raises(InputError, match="--overwrite"):
            mix("corpus", **change)
    assert contents(tmp_path / "corpus") == before
    assert contents(mix("corpus", 5, seed=1, overwrite=True)) == contents(mix("fresh", 5, seed=1))
    write_text(tmp_path / "corpus/notes.txt", "mine")
    with pytest.raises(InputError, match=r"notes\.txt"):
        mix("corpus", overwrite=True)
    with pytest.raises(InputError, match="inside the data set"):
        diffcrnn.mix(clips, clips / "corpus")
    assert contents(tmp_path / "mine") == {"audio/000000.wav": b"mine", ".scratch/notes": b"mine"}


@pytest.mark.parametrize(
    ("settings", "count", "message"),
    [
        ({"sample_rate": 10**7}, 1, "sample_rate"),
        ({"mix.scene_seconds": 10**5}, 1, "mix.scene_seconds"),
        ({"mix.scene_seconds": 600, "sample_rate": 48000}, 10**8, "GB free"),
        ({"mix.stretch": [2, 1]}, 1, "mix.stretch: the low bound"),
        ({"mix.strech": [1, 1]}, 1, "did you mean mix.stretch"),
    ],
)
def test_limits_and_mistakes_are_refused_before_anything_is_written(mix, tmp_path, settings, count, message):
    with pytest.raises(InputError, match=message):
        mix("corpus", count, settings)
    assert not (tmp_path / "corpus").exists()


def test_verify_finds_what_was_changed_lost_or_added(mix):
    folder = mix("corpus")
    assert diffcrnn.verify(folder) == []
    shutil.copy(folder / "audio/000001.wav", folder / "audio/000002.wav")
    (folder / "audio/000003.wav").rename(folder / "audio/extra.wav")
    write_text(folder / "events.tsv", "")
    report = run("diffcrnn", "verify", folder, code=1).stdout
    for part in ("events.tsv: changed", "000002.wav: changed", "000003.wav: missing", "extra.wav: not part"):
        assert part in report


def test_shards_hold_the_same_items_as_webdataset_samples(mix):
    files, shards = mix("files"), mix("shards", settings={"mix.storage": "shards"})
    with tarfile.open(shards / "shards/000000.tar") as archive:
        names = archive.getnames()
    assert [name.partition(".")[0] for name in names] == sorted(name.partition(".")[0] for name in names)
    assert names[:3] == ["000000.wav", "000000.json", "000001.wav"]
    assert "000000.stem0.wav" in card.corpus_files(shards)
    for loose, packed in zip(read_dataset(files).recordings, read_dataset(shards).recordings, strict=True):
        assert loose.events == packed.events
        assert (audio.read(loose.file, 8000) == audio.read(packed.file, 8000)).all()
    assert diffcrnn.verify(shards) == []


def test_the_card_carries_licences_and_a_version(mix, clips):
    write_text(clips / "LICENSE", "CC BY 4.0\n")
    folder = mix("corpus")
    described = json.loads((folder / "card.json").read_text())
    assert described["licences"] == ["see LICENSE in clips: CC BY 4.0"]
    write_text(folder / "card.json", json.dumps(described | {"format_version": 99}))
    with pytest.raises(InputError, match="format version 99"):
        diffcrnn.check(folder)


def test_a_class_name_cannot_become_a_spreadsheet_formula(mix, clips):
    (clips / "low").rename(clips / "=SUM(1)")
    folder = mix("corpus")
    assert "\t=" not in (folder / "events.tsv").read_text()
    assert sorted(diffcrnn.check(folder)["classes"]) == ["=SUM(1)", "high"]


@pytest.mark.parametrize("name", ["events.tsv", "captions.tsv", "README.md", "card.json", "audio/000019.wav"])
def test_a_persons_edit_is_replaced_only_on_request(mix, name):
    folder = mix("corpus")
    original = (folder / name).read_bytes()
    edit = original.replace(b"{", b'{"note": "mine",', 1) if name == "card.json" else original + b"\n"
    (folder / name).write_bytes(edit)
    before = contents(folder)
    with pytest.raises(InputError, match=f"{name}: was edited.*--overwrite"):
        mix("corpus", 25)
    assert contents(folder) == before
    assert diffcrnn.verify(mix("corpus", 25, overwrite=True)) == []


def test_a_second_run_into_a_folder_is_refused_while_the_first_writes(mix, monkeypatch):
    finish, refusals = writer._finish, []

    def finish_after_another_run(*arguments):
        for options in ({}, {"seed": 1, "overwrite": True}):
            with pytest.raises(InputError, match="another run is writing") as refusal:
                mix("corpus", **options)
            refusals.append(refusal)
        finish(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(writer, "_finish", finish_after_another_run)
        folder = mix("corpus")
    assert (len(refusals), contents(folder)) == (2, contents(mix("alone")))


def test_a_bank_refuses_what_it_cannot_honour(bank, clips, tmp_path):
    def from_bank(**options):
        return diffcrnn.mix(bank.samples.parent, tmp_path / "corpus", count=1, workers=1, **options)

    for key, value in (("sample_rate", 32000), ("data.classes", ["low"]), ("data.rename", {"low": "hum"})):
        with pytest.raises(InputError, match=f"^{key}: .* is a bank"):
            from_bank(settings={key: value})
    with pytest.raises(InputError, match=r"data\.backgrounds: .* is a bank"):
        from_bank(backgrounds=clips)
    assert from_bank(generated=clips, settings={"mix.generated_share": 1})["origins"].keys() == {"generated"}
    shutil.rmtree(tmp_path / "corpus")
    assert from_bank()["sample_rate"] == from_bank(settings={"sample_rate": RATE})["sample_rate"] == RATE
