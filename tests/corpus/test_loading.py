"""A corpus in other people's tools: PyTorch, pandas, Hugging Face datasets and Lhotse."""

import io
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import soundfile
from builders import contents, write_clips
from torch.utils.data import DataLoader
from typer.testing import CliRunner

import diffcrnn
from diffcrnn.corpus.loading import Corpus
from diffcrnn.pipelines.cli import main

STORED = Path(__file__).parents[1] / "stored"
SETTINGS = {"sample_rate": 8000, "mix.scene_seconds": 2, "mix.stems": "trimmed", "mix.jams": True}
SETTINGS |= {"mix.events": [0, 3], "mix.pair_share": 0}
CLASSES = ["007", "NA"]  # which a careless reader takes for a number and for a missing value


@pytest.fixture(scope="module")
def corpora(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpora")
    clips = write_clips(folder / "clips", 3, CLASSES)
    for storage in ("files", "shards"):
        diffcrnn.mix(clips, folder / storage, count=12, workers=1, settings=SETTINGS | {"mix.storage": storage})
    return folder


@pytest.fixture(params=["files", "shards"])
def folder(corpora, request):
    return corpora / request.param


@pytest.fixture(scope="module")
def expected(corpora):
    """The samples and events of each item, read without diffcrnn."""
    rows = [line.split("\t") for line in (corpora / "files/events.tsv").read_text().splitlines()[1:]]
    items = {
        path.name: (
            soundfile.read(path, dtype="float32")[0],
            [(float(on), float(off), label) for name, on, off, label in rows if name == path.name and label],
        )
        for path in sorted((corpora / "files/audio").iterdir())
    }
    assert {0, 1, 2} <= {len(events) for _, events in items.values()}
    return items


def test_a_data_loader_batches_items_as_they_are(folder, expected):
    batches = list(DataLoader(Corpus(folder, frame_seconds=0.1), batch_size=5, num_workers=1))
    assert [tuple(batch["targets"].shape) for batch in batches] == [(5, 20, 2), (5, 20, 2), (2, 20, 2)]
    for batch in batches:
        for name, samples, events, targets in zip(
            *map(batch.get, ("filename", "audio", "events", "targets")), strict=True
        ):
            assert (samples.numpy() == expected[name][0]).all()
            assert events == expected[name][1]
            for frame, column in np.ndindex(20, 2):
                reaching = [on < (frame + 1) / 10 and off > frame / 10 for on, off, c in events if c == CLASSES[column]]
                assert targets[frame, column] == any(reaching)


def test_given_classes_fix_the_columns_and_a_bad_frame_is_refused(corpora):
    whole, chosen = Corpus(corpora / "files"), Corpus(corpora / "files", classes=["NA", "other"])
    for first, second in zip(whole, chosen, strict=True):
        assert (first["targets"][:, 1] == second["targets"][:, 0]).all() and not second["targets"][:, 1].any()
    with pytest.raises(diffcrnn.InputError, match="frame_seconds"):
        Corpus(corpora / "files", frame_seconds=0)


def test_the_frames_are_the_tables(folder):
    corpus = Corpus(folder)
    for name in ("events", "captions", "stems"):
        frame = getattr(corpus, name)
        table = pd.read_csv(folder / f"{name}.tsv", sep="\t", dtype="str", keep_default_na=False)
        table = table[table.onset != ""].reset_index(drop=True) if name == "events" else table
        pd.testing.assert_frame_equal(frame, table.astype(frame.dtypes))
    assert set(corpus.sources.recording) == {f"{label}/{n}.wav" for label in CLASSES for n in range(3)}


@pytest.mark.parametrize("path", ["version1/corpus", "version2/corpus", "version3/corpus"])
def test_stored_corpora_open(path):
    corpus = Corpus(STORED / path)
    assert (len(corpus), len(corpus.events), len(corpus.stems), len(corpus[1]["audio"])) == (2, 4, 6, 8000)
    assert diffcrnn.verify(STORED / path) == []


@pytest.fixture
def datasets(monkeypatch):
    """It imports torchcodec even to store a path. PyPI's build of that needs CUDA, so the test decodes by itself."""
    library = pytest.importorskip("datasets")
    if not library.config.TORCHCODEC_AVAILABLE:
        for name in ("torchcodec", "torchcodec.encoders"):
            monkeypatch.setitem(sys.modules, name, SimpleNamespace(AudioEncoder=None))
    return library


@pytest.mark.parametrize("by_builder", [False, True])
def test_hugging_face_datasets_loads_the_items_with_their_events(folder, expected, by_builder, tmp_path, datasets):
    sharded, before = folder.name == "shards", contents(folder)
    builder = {
        "path": "webdataset" if sharded else "audiofolder",
        "data_dir": str(folder / "shards" if sharded else folder),
    }
    loaded = datasets.load_dataset(**(builder if by_builder else {"path": str(folder)}), cache_dir=str(tmp_path))
    column, seen = "wav" if sharded else "audio", []
    for row in loaded["train"].cast_column(column, datasets.Audio(decode=False)):
        labels = row["json"] if sharded else row
        samples, events = expected[labels["filename"]]
        assert [(e["onset"], e["offset"], e["event_label"]) for e in labels["events"]] == events
        file = io.BytesIO(row[column]["bytes"]) if row[column]["bytes"] else row[column]["path"]
        assert (soundfile.read(file, dtype="float32")[0] == samples).all()
        seen.append(labels["filename"])
    assert (list(loaded), sorted(seen), contents(folder)) == (["train"], list(expected), before)


def test_lhotse_reads_the_export(folder, expected, tmp_path):
    lhotse = pytest.importorskip("lhotse")
    cuts = lhotse.CutSet.from_file(Corpus(folder).to_lhotse(tmp_path)).to_eager()
    lhotse.validate(cuts, read_data=True)
    assert [f"{cut.id}.wav" for cut in cuts] == list(expected)
    for cut, (samples, events) in zip(cuts, expected.values(), strict=True):
        assert (cut.load_audio()[0] == samples).all()
        assert [(s.start, round(s.end, 6), s.audio_event) for s in cut.supervisions] == events


def test_an_export_is_replaced_only_on_request(corpora, tmp_path):
    command = ["lhotse", str(corpora / "shards"), str(tmp_path)]
    assert CliRunner().invoke(main.app, command).exit_code == 0
    assert "--overwrite" in str(CliRunner().invoke(main.app, command).exception)
    assert CliRunner().invoke(main.app, [*command, "--overwrite"]).exit_code == 0
