"""The detector's variants, its training windows and the training loop."""

import socket
from dataclasses import replace

import numpy as np
import pytest
import torch
from builders import RATE, call, noise, run, write_recordings, write_text
from torch import nn

from diffcrnn.corpus.dataset import Event, Recording
from diffcrnn.corpus.formats.reader import read_dataset
from diffcrnn.corpus.learning import fit
from diffcrnn.corpus.learning.spill import Spill
from diffcrnn.detect.detector import Detector
from diffcrnn.detect.models.config import configure
from diffcrnn.detect.models.crnn import CRNN
from diffcrnn.detect.settings import DecodeSettings, DetectorSettings, TrainSettings
from diffcrnn.detect.training.batches import Batches
from diffcrnn.detect.training.course import Validation, train_network
from diffcrnn.detect.training.locating import locate_tags
from diffcrnn.detect.training.losses import stacked
from diffcrnn.detect.training.thresholds import frame_loss
from diffcrnn.detect.training.trainer import _window, train_detector
from diffcrnn.detect.training.training_set import EventFeatures, Example, TrainingSet

VARIANTS = [
    {},
    {"preset": "paper"},
    {"preset": "dcase"},
    {"preset": "paper", "tf_attention": False, "fm_attention": "none"},
    *(
        {"backbone": backbone, "pooling": pooling}
        for backbone in ("alexnet", "vgg4", "net4")
        for pooling in ("max", "average", "tfga")
    ),
    {"preset": "dcase", "width_factor": 0.3},
    {"rnn": "lstm", "rnn_sizes": [256, 1024, 256], "tf_attention": True},
    *({"activation": name} for name in ("relu6", "leaky_relu", "elu", "swish")),
]


def config_of(**settings):
    return configure(DetectorSettings(**settings), {"a": 1.0, "b": 1.0}, RATE)


@pytest.mark.parametrize("settings", VARIANTS, ids=str)
def test_every_variant_keeps_the_time_axis_and_trains_every_weight(settings):
    config = config_of(**settings)
    network = CRNN(config)
    logits = network(torch.rand(2, 32, config.mel_bands))
    logits.square().sum().backward()
    assert logits.shape == (2, 32 // config.pooled, 2)
    assert [name for name, weight in network.named_parameters() if weight.grad is None] == []


def test_the_paper_preset_is_table_4_1():
    config = config_of(preset="paper")
    network = CRNN(config)
    assert (config.sample_rate, config.mel.size, config.hop, config.mel_bands, config.window_frames) == (
        44100,
        1800,
        882,
        40,
        256,
    )
    assert network.backbone(torch.zeros(1, 1, 256, 40)).shape == (1, 128, 256, 2)
    assert network.fm_attention.linear.weight.shape == (256, 256)
    assert [layer.hidden_size for layer in network.recurrent.layers] == [32, 32]


@pytest.mark.parametrize(("length", "frame"), [(0.01, 0.016), (0.05, 0.032), (1, 0.08), (60, 0.16)])
def test_time_resolution_follows_the_shortest_class(length, frame):
    assert configure(DetectorSettings(), {"a": length, "b": 100}, RATE).frame_seconds == frame


def test_the_rate_ramps_up_and_down():
    rates = [fit.Schedule(100, 1.0, ramp_up=0.2, ramp_down=0.8).rate(step) for step in range(100)]
    assert rates[:20] == sorted(rates[:20])
    assert rates[19:] == sorted(rates[19:], reverse=True)
    assert (rates[0], rates[19], rates[99]) == pytest.approx((0.05, 1, 0.02))


def banded(active, frames=300):
    """Class a sounds in the low bands, and class b in the high ones."""
    power = np.ones((frames, 64), np.float32)
    for label, (first, last) in active:
        power[first:last, slice(4, 24) if label == "a" else slice(40, 60)] += 1000
    return power


def test_labels_follow_the_sound_through_every_augmentation():
    spill, config = Spill(64), config_of()
    recording = Recording("a", "strong", events=(Event(1, 2, "a"), Event(3, 5, "b")))
    example = Example(spill.add([banded([("a", (50, 100)), ("b", (150, 250))])]), recording)
    stems = [EventFeatures(label, spill.add([banded([(label, (0, 40))], 40) - 1])) for label in "ab"]
    training_set = TrainingSet([example], [example], [], stems, [spill.add([banded([])])])
    batches = Batches(training_set, config, TrainSettings(remix_share=0.5, steps=1, degradation=0))
    for window in [window for seed in range(10) for window in batches(0, np.random.default_rng(seed))]:
        heard = np.stack([window.features[:, 8:20].mean(axis=1), window.features[:, 44:56].mean(axis=1)], axis=1) > 20
        assert np.array_equal(heard, window.targets > 0.5)


def test_unreviewed_spans_are_kept_out_of_the_loss():
    def weights(events):
        recording = Recording("a", "strong", events=events, reviewed=(Event(0, 2, ""), Event(0, 6, "a")))
        training_set = TrainingSet(real=[Example(Spill(64).add([banded([("b", (150, 250))])]), recording)])
        return train_network(training_set, config_of(), TrainSettings(steps=3, batch_size=4), seed=0)[0].output.weight

    assert torch.equal(weights(()), weights((Event(3, 5, "b"),)))
    assert not torch.equal(weights(()), weights((Event(3, 5, "a"),)))


@pytest.mark.parametrize("head", ["linear_softmax", "multi", "feature"])
def test_tags_alone_teach_when_a_class_sounds(head):
    rng, spill, examples = np.random.default_rng(0), Spill(64), []
    for label in "ab" * 8:
        start = rng.integers(0, 60)
        examples.append(
            Example(spill.add([banded([(label, (start, start + 32))], 96)]), Recording("x", "weak", tags=(label,)))
        )
    config, settings = config_of(window_frames=96), TrainSettings(steps=80, batch_size=6, head=head)
    located = locate_tags(TrainingSet(weak=examples), config, settings, seed=0, checkpoint=None)
    network = train_network(located, config, settings, seed=0).network
    scores = Detector(network, {}).feature_scores([banded([("b", (32, 64))], 96)])
    assert scores[8:16, 1].max() > 0.5 > scores[:, 0].max()
    assert scores[8:16, 1].mean() > scores[[0, 1, 2, 21, 22, 23], 1].mean()


def test_a_long_recordings_tag_is_asked_of_its_windows_together():
    """The sound is in one of three windows, so a network that finds it only there is exactly right."""
    example = Example(Spill(64).add([banded([("a", (1200, 1300))], 1536)]), Recording("x", "weak", tags=("a",)))
    batches = Batches(TrainingSet(weak=[example]), config_of(), TrainSettings(augment=False))
    batch = stacked(batches(0, np.random.default_rng(0)), "cpu")
    sounding = (batch.features.amax(dim=(1, 2)) > 100).float()
    assert sounding.mean() == pytest.approx(1 / 3)
    assert batch.tag_loss(torch.stack([sounding, 0 * sounding], dim=1)) < 1e-5
    assert batch.tag_loss(torch.zeros(len(sounding), 2)) > 1


def test_tags_are_found_where_they_sound_in_long_recordings():
    spill, starts = Spill(64), {("a", 100), ("a", 1300), ("a", 700), ("b", 600), ("b", 1100), ("b", 50)}
    examples = [
        Example(
            spill.add([banded([(label, (start, start + 100))], 1536)]), Recording(str(start), "weak", tags=(label,))
        )
        for label, start in sorted(starts)
    ]
    settings = TrainSettings(steps=80, batch_size=16)
    for example in locate_tags(TrainingSet(weak=examples), config_of(), settings, seed=0, checkpoint=None).real:
        onset = int(example.recording.name) / 50
        assert example.recording.events
        assert all(onset - 0.5 < event.onset < event.offset < onset + 2.5 for event in example.recording.events)


def test_shards_give_the_gradient_of_the_whole_batch_and_repeat_exactly():
    inputs, threads = torch.randn(8, 64), torch.get_num_threads()

    def trained(shards):
        torch.manual_seed(0)
        torch.set_num_threads(shards)
        model, seen = nn.Sequential(nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, 1)), set()

        def loss(step):
            seen.add(step.shard)
            return step.model(inputs.chunk(step.shards)[step.shard]).square().mean()

        fit.fit(model, loss, fit.Schedule(5, 0.01, "adam"), seed=0, title="", most_shards=2)
        assert (len(seen), torch.get_num_threads()) == (shards, shards)
        torch.set_num_threads(threads)
        return model[0].weight

    assert torch.equal(trained(2), trained(2))
    assert torch.allclose(trained(2), trained(1), atol=1e-4)


def test_bfloat16_changes_training_a_little_and_detection_not_at_all(monkeypatch):
    network, features = CRNN(config_of()), torch.rand(2, 32, 64)
    exact = network.eval()(features), network.train()(features)
    monkeypatch.setattr("diffcrnn.detect.models.crnn.has_fast_bfloat16", lambda _: True)
    assert 0 < (network(features) - exact[1]).abs().max() < 0.1
    quick = network.eval()(features)
    monkeypatch.undo()
    assert torch.equal(quick, network(features))


def test_validation_recordings_are_learnt_only_after_they_have_judged():
    spill, config = Spill(64), config_of(window_frames=32)
    known, held_out = (
        Example(
            spill.add([banded([(label, (40, 60))], 96)]), Recording(label, "strong", events=(Event(0.8, 1.2, label),))
        )
        for label in "ab"
    )
    validation = Validation(lambda _: 0.0, to_learn=TrainingSet(real=[held_out]))
    trained = train_network(
        TrainingSet(real=[known]), config, TrainSettings(steps=100, batch_size=4), seed=0, validation=validation
    )
    before, after = (
        Detector(network, {}).feature_scores([held_out.features.read()])[10:15, 1].mean()
        for network in (trained.unbiased, trained.network)
    )
    assert before < 0.02 < 0.1 < after


def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr(fit, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(fit, "CHECKPOINT_SHARE", np.inf)
    taken = []

    def train(checkpoint, stop_at=None):
        def loss(step):
            if step.number == stop_at:
                raise KeyboardInterrupt
            taken.append(step.number)
            return (step.model(torch.randn(8, 64)) - step.rng.random()).square().mean()

        torch.manual_seed(0)
        model = nn.Sequential(nn.Linear(64, 64), nn.BatchNorm1d(64), nn.Dropout(), nn.Linear(64, 1))
        return fit.fit(
            model, loss, fit.Schedule(12, 0.01, averaged=0.5), seed=0, title="", checkpoint=checkpoint
        ), model.state_dict()

    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "saved.pt", stop_at=7)
    (losses, weights), (whole_losses, whole_weights) = train(tmp_path / "saved.pt"), train(None)
    assert taken == [*range(12), *range(12)]
    assert losses == whole_losses
    assert all(torch.equal(weights[name], whole_weights[name]) for name in weights)


def test_the_weights_with_the_lowest_validation_loss_are_kept():
    model, seen = nn.Linear(1, 1), []

    def validate(average):
        seen.append(average.bias.item())
        return abs(len(seen) - 4)

    fit.fit(model, lambda step: step.model.bias.sum(), fit.Schedule(20, 0.1), seed=0, title="", validate=validate)
    assert (len(set(seen)), model.bias.item()) == (10, seen[3])


@pytest.mark.parametrize("honest", [True, False])
def test_validation_decides_whether_generated_audio_stays_to_the_end(honest, capsys):
    """Class b is generated only. Honest, that is the one way to learn it; if not, it is a with a wrong label."""
    spill, config = Spill(64), config_of(window_frames=32)
    sounds = {label: spill.add([banded([(label, (0, 20))], 20) - 1]) for label in "ab"}
    stems = [EventFeatures("a", sounds["a"]), EventFeatures("b", sounds["b" if honest else "a"], generated=True)]
    item = Example(spill.add([banded([], 100)]), Recording("a", "strong"))
    training_set = TrainingSet([item], stems=stems, backgrounds=[item.features])
    check = banded([("a", (8, 28)), ("b", (48, 68))][: 1 + honest], 96)
    truth = Recording("a", "strong", events=(Event(0.16, 0.56, "a"), Event(0.96, 1.36, "b"))[: 1 + honest])

    def validate(network):
        return frame_loss([Detector(network, {}).feature_scores([check])], [truth], config.classes, 0.08)

    settings = TrainSettings(steps=50, batch_size=8, trial_share=0.6, remix_share=1)
    findings = train_network(training_set, config, settings, seed=0, validation=Validation(validate)).findings
    assert (len(findings.losses), findings.kept) == (50, "everything" if honest else "no generated audio")
    assert f"Kept the run with {findings.kept}" in capsys.readouterr().err


def test_leaving_generated_audio_out_keeps_the_scenes_as_busy():
    frames = Spill(64).add([banded([])])
    items = [Example(frames, Recording("a", "strong"), generated) for generated in (False, True, True)]
    training_set = TrainingSet(
        items, stems=[EventFeatures("a", frames, n == 0) for n in range(9)], backgrounds=[frames]
    )
    whole, part = (
        Batches(own, config_of(), TrainSettings()) for own in (training_set, training_set.without_generated())
    )
    assert (len(part.training_set.stems), len(part.training_set.mixed), part.density) == (8, 1, whole.density)


def test_the_teacher_makes_the_network_steadier_on_unlabelled_audio():
    spill, config, rng = Spill(64), config_of(window_frames=32), np.random.default_rng(0)
    labelled = Example(spill.add([banded([("a", (50, 150))])]), Recording("a", "strong", events=(Event(1, 3, "a"),)))
    other = Example(spill.add([np.exp(3 * rng.standard_normal((8, 64))).repeat(8, 0)]), Recording("b", "unlabelled"))
    training_set = TrainingSet(real=[labelled], unlabelled=[other])

    def unsteadiness(consistency):
        settings = TrainSettings(steps=40, batch_size=8, consistency=consistency)
        network, batches = (
            train_network(training_set, config, settings, seed=0)[0],
            Batches(training_set, config, settings),
        )
        windows = [batches(0, np.random.default_rng(seed))[-1] for seed in range(20)]
        altered, plain = (
            network(torch.tensor(np.stack([getattr(w, n) for w in windows]))) for n in ("features", "unaltered")
        )
        return (altered.sigmoid() - plain.sigmoid()).square().mean()

    assert unsteadiness(20) < unsteadiness(0) / 2


def train_on(folder, shape=None, **train):
    options = {"detector": shape or DetectorSettings(window_frames=32), "decode": DecodeSettings(method="median")}
    return train_detector(
        folder, folder, train=TrainSettings(steps=2, batch_size=2, **train), rate=RATE, seed=0, **options
    )[0]


@pytest.mark.parametrize(("event", "recording", "frames"), [(1, 10, 384), (0.3, 10, 192), (1, 5, 192)])
def test_windows_are_longer_for_long_events_in_long_recordings(event, recording, frames):
    real = [Recording("a", "strong", duration=recording, events=(Event(0, event, "a"),))]
    assert (_window(config_of(), real), _window(config_of(), [])) == (frames, 192)


def test_starting_from_a_model_with_other_classes(tmp_path):
    earlier = train_on(write_recordings(tmp_path / "first", 2))
    earlier.save(tmp_path / "model")
    events = write_recordings(tmp_path / "second", 2) / "events.tsv"
    write_text(events, events.read_text().replace("high", "top"))
    later = train_on(events.parent, DetectorSettings(), start_from=str(tmp_path / "model"), learning_rate=1e-9)
    assert later.config == replace(earlier.config, classes=["low", "top"], class_bands=later.config.class_bands)
    assert torch.allclose(later.network.output.weight[0], earlier.network.output.weight[1], atol=1e-6)


def test_a_pretrained_encoder_gives_a_second_opinion_and_travels_with_the_model(tmp_path):
    from transformers import WhisperConfig, WhisperFeatureExtractor, WhisperModel

    sizes = {
        f"{side}_{name}": n
        for side in ("encoder", "decoder")
        for name, n in (("layers", 1), ("attention_heads", 1), ("ffn_dim", 8))
    }
    WhisperModel(WhisperConfig(d_model=8, **sizes)).save_pretrained(tmp_path / "whisper")
    WhisperFeatureExtractor().save_pretrained(tmp_path / "whisper")
    trained = train_on(
        write_recordings(tmp_path / "set", 2), DetectorSettings(window_frames=32, encoder=str(tmp_path / "whisper"))
    )
    trained.save(tmp_path / "model")
    (tmp_path / "whisper").rename(tmp_path / "gone")
    samples = np.concatenate([noise(31), call("low", 0)])
    scores = Detector.load(tmp_path / "model").scores(samples / 8, RATE)[0]
    assert scores.shape == (398, 2)
    assert scores == pytest.approx(trained.scores(samples, RATE)[0], abs=1e-4)


SCRIPT = """
import copy, os, sys, torch
from pathlib import Path
from diffcrnn.corpus.learning import fit
torch.manual_seed(0)
model, seen = torch.nn.Linear(64, 64), []
def loss(step):
    seen.append(step.rng.random())
    return (step.model(torch.randn(4, 64)) - seen[-1]).square().mean()
options = {"seed": 0, "title": "", "checkpoint": Path(sys.argv[1], "saved.pt")}
fit.fit(copy.deepcopy(model), loss, fit.Schedule(5, 0.01), until=3, **options)
fit.fit(model, loss, fit.Schedule(5, 0.01), **options)
torch.save([model.weight.detach(), seen], f"{sys.argv[1]}/{os.environ['RANK']}.pt")
"""


def test_two_processes_see_different_data_and_agree_on_the_weights(tmp_path):
    script = write_text(tmp_path / "script.py", SCRIPT)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = ("--main_process_ip", "127.0.0.1", "--main_process_port", free.getsockname()[1])
    # --multi_gpu is accelerate's way to start several processes without MPI; the variable keeps them on the CPU.
    launch = ("accelerate", "launch", "--multi_gpu", "--num_processes", 2, *address)
    run(*launch, script, tmp_path, ACCELERATE_USE_CPU="true", GLOO_SOCKET_IFNAME="lo")
    (first, seen), (second, others) = (torch.load(tmp_path / f"{rank}.pt", weights_only=True) for rank in (0, 1))
    assert torch.equal(first, second)
    assert (len(seen), seen != others) == (5, True)


def test_marked_false_alarms_are_shown_often(tmp_path):
    track = write_text(tmp_path / "a.txt", "1\t2\ta\n500\t501\t!b\n")
    (recording,) = read_dataset(track, audio_required=False).recordings
    assert (recording.labels, recording.rejected) == (["a"], (Event(500, 501, "b"),))
    training_set = TrainingSet(real=[Example(Spill(64).add([banded([("b", (25000, 25050))], 30000)]), recording)])
    windows = Batches(training_set, config_of(), TrainSettings(batch_size=200, augment=False))(
        0, np.random.default_rng(0)
    )
    assert np.mean([window.features.max() > 100 for window in windows]) == pytest.approx(0.15, abs=0.07)
    assert not any(window.targets[:, 1].any() for window in windows)
