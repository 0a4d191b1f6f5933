"""Tags for whole clips: the readers, the heads, the metrics and the commands."""

import io
import json
import tarfile

import h5py
import numpy as np
import pytest
import torch
from builders import call, lines, noise, run, write, write_clips, write_text
from conftest import ROOT, SHARED, needs_shared
from embeddings import clips_of, record
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn.metrics import average_precision_score, roc_auc_score
from torch import nn

import diffcrnn
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.detect.metrics.ranking import ranking_metrics
from diffcrnn.detect.models.heads import Head
from diffcrnn.detect.tagging.audioset import EVALUATION, TRAINING, read_embeddings
from diffcrnn.detect.tagging.network import EmbeddingNetwork, NetworkConfig
from diffcrnn.detect.tagging.settings import TagSettings
from diffcrnn.detect.tagging.tagger import Tagger
from diffcrnn.detect.tagging.training import BalancedBatches, recipe
from diffcrnn.pipelines.commands.tag import write_tags

HEADS = ["max", "average", "single", "multi", "feature"]
SMALL = {"width": 16, "steps": 40, "batch_size": 32, "learning_rate": 0.02}


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    """The same clips as the official archive, unpacked, and as packed HDF5."""
    folder = tmp_path_factory.mktemp("audioset")
    (folder / "packed").mkdir()
    with tarfile.open(folder / "features.tar.gz", "w:gz") as archive:
        for seed, part in enumerate((*TRAINING, *EVALUATION)):
            x, labels = clips_of(seed)
            names = [f"{part}{number}" for number in range(len(x))]
            data = b"".join(map(record, names, x, labels))
            member = tarfile.TarInfo(f"audioset_v1_embeddings/{part}/Ab.tfrecord")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
            with h5py.File(folder / f"packed/{part}.h5", "w") as file:
                file.update(x=x, y=np.eye(527, dtype=bool)[labels], video_id_list=np.array(names, "S"))
    with tarfile.open(folder / "features.tar.gz") as archive:
        archive.extractall(folder / "unpacked", filter="data")
    return folder


@pytest.mark.parametrize("name", ["features.tar.gz", "unpacked", "packed", "."])
def test_every_form_gives_the_same_clips_and_keeps_eval_out_of_training(sets, name):
    for parts, seeds in ((TRAINING, (0, 1)), (EVALUATION, (2,))):
        data, (x, labels) = read_embeddings(sets / name, parts), zip(*map(clips_of, seeds), strict=True)
        assert np.array_equal(data.read(0, 1000), np.concatenate(x))
        assert data.tags.indices.tolist() == np.concatenate(labels).tolist()


def test_a_short_clip_repeats_and_damage_is_named(sets, tmp_path):
    frames = clips_of(0)[0][0, :3]
    (tmp_path / "a.tfrecord").write_bytes(record("a", frames, 5))
    assert np.array_equal(read_embeddings(tmp_path, TRAINING).read(0, 1)[0], np.resize(frames, (10, 128)))
    for name, whole in (("a.tfrecord", tmp_path), ("features.tar.gz", sets), ("eval.h5", sets / "packed")):
        (tmp_path / name).write_bytes((whole / name).read_bytes()[:-100])
        with pytest.raises(InputError, match=name):
            read_embeddings(tmp_path / name, EVALUATION)


@needs_shared
def test_the_real_archive():
    data = read_embeddings(SHARED / "audioset", EVALUATION)
    assert (data.tags.shape, data.classes[1]) == ((20371, 527), "Male speech, man speaking")


def test_batches_are_balanced(sets):
    tags = BalancedBatches(read_embeddings(sets, TRAINING), 300, 10, 0)(np.random.default_rng(0))[1]
    assert tags.sum(dim=0)[:4].tolist() == [100, 100, 100, 0]
    tags = BalancedBatches(read_embeddings(sets, TRAINING), 3000, 10, 0, 0.25)(np.random.default_rng(0))[1]
    assert tags.mean(dim=0)[:3].tolist() == pytest.approx([7 / 12, 5 / 24, 5 / 24], abs=0.03)


def test_the_default_averages_networks_of_different_seeds(sets, tmp_path):
    diffcrnn.train_tagger(sets, tmp_path, settings=SMALL | {"steps": 5})
    networks, x = Tagger.load(tmp_path).checkpoints, torch.tensor(clips_of(5)[0]).float()
    assert len(networks) == 3
    assert not torch.allclose(networks[0](x), networks[2](x))
    assert recipe(TagSettings(), 2_000_000)["networks"] == 1


@pytest.mark.parametrize(
    ("form", "expected"), [("max", 0.8), ("average", 0.5), ("linear_softmax", 0.68), ("single", 0.5)]
)
def test_pooling_of_two_frames(form, expected):
    head, logits = Head(form, 1, 1, 1), torch.tensor([[[0.2], [0.8]]]).logit()
    for weight in head.parameters():
        nn.init.zeros_(weight)
    assert head(logits, logits, nn.Identity()).item() == pytest.approx(expected)


@pytest.mark.parametrize("activation", ["relu", "relu6", "leaky_relu", "elu", "swish"])
@pytest.mark.parametrize("head", HEADS)
def test_the_grid_trains_every_weight_and_ignores_the_order_of_frames(head, activation):
    network, x = EmbeddingNetwork(NetworkConfig(["a", "b"], head, activation, 16, 3, 0)), 255 * torch.rand(4, 10, 128)
    network(x).sum().backward()
    assert all(weight.grad.any() for weight in network.parameters() if weight.ndim > 1)
    assert torch.allclose(network(x), network(x.flip(1)), atol=1e-4)


@given(st.integers(0, 2**32), st.sampled_from([2, 5, 1000]))
def test_metrics_agree_with_scikit_learn(seed, levels):
    rng = np.random.default_rng(seed)
    tags = np.vstack([rng.random((40, 3)) < 0.3, [True] * 3, [False] * 3])
    scores = np.floor((rng.random(tags.shape) + 0.3 * tags) * levels)
    found = ranking_metrics(np.c_[tags, [False] * 42], np.c_[scores, scores[:, 0]], "abcd")
    auc = roc_auc_score(tags, scores)
    expected = (average_precision_score(tags, scores), auc, 2**0.5 * norm.ppf(auc))
    assert (found["map"], found["auc"], found["d_prime"]) == pytest.approx(expected, abs=1e-12)
    assert found["classes"]["b"]["ap"] == pytest.approx(average_precision_score(tags[:, 1], scores[:, 1]), abs=1e-12)
    assert found["classes"]["d"] == {"ap": None, "auc": None, "d_prime": None, "support": 0}


def test_the_commands_on_embeddings(sets, tmp_path):
    options = [part for key, value in SMALL.items() for part in ("--set", f"{key}={value}")]
    run("diffcrnn", "tag", "train", sets / "features.tar.gz", "-o", tmp_path, *options)
    metrics = json.loads(run("diffcrnn", "tag", "evaluate", tmp_path, sets / "packed", "--json").stdout)
    assert min(metrics["map"], metrics["auc"]) > 0.95
    tags = list(diffcrnn.predict_tags(tmp_path, sets / "unpacked", top=1))
    assert [(tag.filename, int(tag.label)) for tag in tags] == [(f"eval{n}", c) for n, c in enumerate(clips_of(2)[1])]


def test_the_papers_recipe_averages_the_predictions_of_checkpoints(sets, tmp_path):
    diffcrnn.train_tagger(sets, tmp_path, settings=SMALL | {"preset": "paper", "steps": 10})
    tagger, x = Tagger.load(tmp_path), clips_of(3)[0]
    each = np.array([network(torch.tensor(x).float()).detach() for network in tagger.checkpoints])
    assert len({own.tobytes() for own in each}) == 5
    assert tagger.scores(x) == pytest.approx(each.mean(axis=0), abs=1e-6)


def test_the_users_own_audio(sets, tmp_path):
    write_clips(tmp_path / "set/train")
    write_clips(tmp_path / "set/test", 2)
    diffcrnn.train_tagger(tmp_path / "set", tmp_path / "model", settings={"steps": 40, "batch_size": 6})
    metrics = diffcrnn.evaluate_tagger(tmp_path / "model", tmp_path / "set")
    assert (metrics["clips"], metrics["map"]) == (4, 1)
    write(tmp_path / "new/long.wav", np.concatenate([np.zeros(200_000), noise(0.2, amplitude=0.003), call("high", 7)]))
    write_text(tmp_path / "new/broken.wav", "no")
    done = run("diffcrnn", "tag", "predict", tmp_path / "model", tmp_path / "new", "--top", 1, code=2)
    assert done.stdout.startswith(lines([("filename", "label", "confidence")]) + "long.wav\thigh\t")
    assert "broken.wav" in done.stderr
    with pytest.raises(InputError, match="trained on audio"):
        diffcrnn.evaluate_tagger(tmp_path / "model", sets)
    with pytest.raises(InputError, match="is not a tagger"):
        diffcrnn.train_tagger(sets, tmp_path / "set")
    with pytest.raises(InputError, match="--overwrite"):
        diffcrnn.train_tagger(tmp_path / "set", tmp_path / "model")
    table = write_text(tmp_path / "tags.tsv", "filename\tlabel\tconfidence\ncorrected")
    for name, overwrite, message in (
        ("long.wav", False, "--overwrite"),
        ("broken.wav", True, "nothing was written"),
        ("mistyped.wav", True, "no such file"),
    ):
        with pytest.raises(InputError, match=message):
            write_tags(tmp_path / "model", [tmp_path / "new" / name], table, top=1, part=None, overwrite=overwrite)
        assert table.read_text().endswith("corrected")
    write_tags(tmp_path / "model", [tmp_path / "new/long.wav"], table, top=1, part=None, overwrite=True)
    assert "long.wav\thigh" in table.read_text()
    with pytest.raises(InputError, match="did you mean width"):
        diffcrnn.train_tagger(sets, tmp_path / "model", settings={"widht": 8})


def test_the_grid_is_a_study_that_resumes(sets, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = {"width": 8, "steps": 1, "batch_size": 4, "checkpoints": 1}
    first = diffcrnn.ablate("activations", seeds=2, settings=settings, data=sets / "packed")
    assert len(first["activations"]["arms"]) == 25
    monkeypatch.delattr("diffcrnn.pipelines.studies.tag_trials.train_on_embeddings")
    assert diffcrnn.ablate("activations", seeds=2, settings=settings, data=sets / "packed") == first
    with pytest.raises(InputError, match="both a training part and an eval part"):
        diffcrnn.ablate("activations", data=sets / "packed/eval.h5")


@pytest.mark.parametrize(
    "text",
    [
        'index,mid,display_name\n0,/m/a,"Speech, loud"\n1,/m/b,"Dog"\n2,/m/c,"Rain"\n',
        "Classes\r\n\r\nDisplay Name ;INDEX\r\nDog;1\r\nSpeech, loud ;0\r\n;\r\nRain;2.0\r\n",
    ],
)
def test_the_class_list_as_a_spreadsheet_saves_it(tmp_path, text):
    with h5py.File(tmp_path / "eval.h5", "w") as file:
        file.update(x=np.ones((3, 10, 128), np.uint8), y=np.eye(3, dtype=bool), video_id_list=np.array(["a"] * 3, "S"))
    write_text(tmp_path / "class_labels_indices.csv", text)
    assert read_embeddings(tmp_path, EVALUATION).classes == ["Speech, loud", "Dog", "Rain"]


def test_a_stored_version_2_audio_tagger(tmp_path):
    tagger = Tagger.load(ROOT / "tests/stored/version2/audio_tagger")
    assert tagger.scores(write(tmp_path / "a.wav", call("low", 0))) == pytest.approx([0.05368, 0.0246], abs=1e-4)
