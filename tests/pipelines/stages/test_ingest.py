"""Which audio ends on which side, as the user's folders change."""

import json
import shutil

import numpy as np
import pytest
from builders import HEADER, RATE, lines, noise, write, write_call, write_clips, write_recordings, write_text

from diffcrnn import InputError, mix
from diffcrnn.augment.bank.store import Bank
from diffcrnn.corpus import audio, heard, store
from diffcrnn.corpus.splits import SIDES
from diffcrnn.pipelines.params.file import validate, with_overrides
from diffcrnn.pipelines.project import graph
from diffcrnn.pipelines.stages import bank, eval_sets, ingest, snapshot


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def split(*sets, settings=None, stages=()):
    """The side of each recording, by its content."""
    params = validate(with_overrides({}, {"data.train": list(map(str, sets)), **(settings or {})}))
    shutil.rmtree("data", ignore_errors=True)
    write_text(graph.STAGES["snapshot"].stamp, "{}")
    for stage in (snapshot, ingest, *stages):
        stage.run(params, graph.CACHE / stage.__name__)
    return {heard.content_of(r): side for side in SIDES for r in store.load(graph.SPLITS / side)}


def names(side):
    return [recording.name for recording in store.load(graph.SPLITS / side)]


def write_other_clips(folder):
    """Other audio under the same names as the `clips` fixture's."""
    for label in ("low", "high"):
        for index in range(5):
            write_call(folder / label / f"new{index}.wav", label).rename(folder / label / f"{index}.wav")
    return folder


def test_a_new_first_set_and_a_renamed_class_move_nothing(clips, tmp_path):
    before = split(clips)
    with_new_set = split(write_other_clips(tmp_path / "new"), clips)
    assert before.items() < with_new_set.items()
    (clips / "low").rename(clips / "hum")
    assert split(clips) == before
    assert split(clips, tmp_path / "new") == with_new_set  # a set that was taken out returns to its sides


def test_the_first_draw_depends_on_the_seed_and_on_no_name(clips):
    before = split(clips)
    graph.ASSIGNMENTS.unlink()
    for file in sorted(clips.glob("*/*.wav")):
        file.rename(file.with_stem(f"take{9 - int(file.stem)}"))
    (clips / "low").rename(clips / "a")
    assert split(clips) == before
    assert split(clips, settings={"split.seed": 1}) != before


def test_a_file_without_contents_and_a_persons_edit_are_kept(clips):
    split(clips)
    stored = json.loads(graph.ASSIGNMENTS.read_text())
    sides = dict(zip(sorted(stored["sources"]), ["test", "test", "validation", "train", "train"] * 2, strict=True))
    write_text(graph.ASSIGNMENTS, json.dumps({"settings": stored["settings"], "sources": sides}))
    split(clips)
    write_call(clips / "low/0.wav", "low", seconds=0.5)  # edited in place, and so known by its name
    (clips / "high/1.wav").rename(clips / "high/renamed.wav")
    split(clips)
    assert names("test") == ["high/0.wav", "high/renamed.wav", "low/0.wav", "low/1.wav"]


def test_a_copy_of_a_test_clip_is_neither_trained_on_nor_scored_twice(clips):
    split(clips)
    tested, trained = names("test"), names("train")
    shutil.copy(clips / tested[0], (clips / tested[0]).with_stem("copy"))
    for _ in range(2):
        split(clips)
        assert (names("test"), names("train")) == (tested, trained)
    assert heard.overlap(graph.SPLITS / "heard", store.load(graph.SPLITS / "test")) == []
    assert heard.overlap(graph.SPLITS / "heard", store.load(graph.SPLITS / "train")) == trained


@pytest.mark.parametrize("content", ["[]", '{"sources": []}', '{"contents": {"a": 1}}'])
def test_a_damaged_file_is_refused(clips, content):
    write_text(graph.ASSIGNMENTS, content)
    with pytest.raises(InputError, match=r"splits\.json"):
        split(clips)


def test_what_a_set_declares_for_training_is_never_tested(clips):
    split(clips)
    first, second = names("test")
    write_text(clips / "metadata.csv", f"filename,split\n{first},train\n")
    split(clips)
    assert names("test") == [second]
    graph.ASSIGNMENTS.unlink()
    split(clips)
    assert len(names("test")) == 2 and first not in names("test")
    everything = [(file.relative_to(clips).as_posix(), "train") for file in clips.glob("*/*.wav")]
    write_text(clips / "metadata.csv", "filename,split\n" + lines(everything, ","))
    with pytest.raises(InputError, match=r"declared as training data.*data\.test"):
        split(clips)


def test_partly_reviewed_recordings_are_never_tested(tmp_path):
    folder = write_recordings(tmp_path / "field", count=8)
    spans = [(f"{n}.wav", 0, 5 if n == 7 else 4.6, "") for n in range(8)]
    write_text(folder / "reviewed.tsv", HEADER + lines(spans))
    for seed in range(3):
        split(folder, settings={"split.seed": seed})
        assert names("test") == ["7.wav"]
    neighbour = names("train")[0]
    write_text(folder / "metadata.csv", f"filename,group\n{neighbour},pond\n7.wav,pond\n")
    split(folder, settings={"split.seed": seed})
    assert names("test") == ["7.wav"]
    assert neighbour not in names("train") + names("validation")


def test_no_two_sides_hear_the_same_stretch_of_a_background(tmp_path):
    """The background's pitch tells where in it a stretch was cut."""
    parts = {"train": (14, 500), "validation": (3, 1000), "test": (3, 1500)}  # seconds, Hz
    hz = np.concatenate([np.full(seconds * RATE, pitch) for seconds, pitch in parts.values()])
    write(tmp_path / "rooms/room.wav", 0.3 * np.sin(2 * np.pi * np.cumsum(hz) / RATE) + noise(20, amplitude=1e-3))
    settings = {"data.backgrounds": "rooms", "sample_rate": RATE, "workers": 1}
    settings |= {"split.scenes": 6, "split.scene_seconds": 4, "split.snr_db": -20}
    split(write_clips(tmp_path / "clips"), settings=settings, stages=(bank, eval_sets))
    training = Bank.open(graph.BANK)
    sounds = {side: [audio.read(r.file, RATE) for r in store.load(graph.EVAL / side)] for side in SIDES[1:]}
    sounds["train"] = [training.read(source) for source in training.with_role("background")]
    for side, (_, pitch) in parts.items():
        assert sounds[side]
        for samples in sounds[side]:
            power, bins = abs(np.fft.rfft(samples)) ** 2, np.fft.rfftfreq(len(samples), 1 / RATE)
            heard_pitches = [p for _, p in parts.values() if power[abs(bins - p) < 10].sum() > 1e-3 * power.sum()]
            assert heard_pitches == [pitch]


def test_the_training_split_is_a_data_set_to_mix_from(clips):
    split(clips)
    card = mix(graph.SPLITS / "train", "corpus", count=1, workers=1, settings={"data.classes": ["low"]})
    assert {source["recording"] for source in card["sources"]} == {n for n in names("train") if n.startswith("low/")}
