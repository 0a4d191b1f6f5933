"""Live audio: the events of a file, within the stated delay and in flat memory."""

import os
import struct
import threading
import tracemalloc
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import soxr
from builders import RATE, write_text
from hypothesis import given
from hypothesis import strategies as st
from trained import assert_finds, scene, trained_model

from diffcrnn.corpus.audio import to_pcm
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.detect.decoding import Rule, detections, smooth
from diffcrnn.detect.detector import Detector
from diffcrnn.detect.live import Pace, live_events
from diffcrnn.pipelines.commands.detect import detect_live

EVENTS = ((0.3, "low"), (2.5, "high"), (5.1, "low"), (7.15, "high"))


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    return Detector.load(trained_model(tmp_path_factory.getbasetemp()))


@pytest.mark.parametrize("rate", [8000, RATE, 22050, 48000])
def test_events_come_within_the_delay(detector, rate):
    samples, taken, found = soxr.resample(scene(8, *EVENTS), RATE, rate), 0, []

    def blocks():
        nonlocal taken
        for block in np.array_split(samples, 400):
            taken += len(block)
            yield block

    for detection in detector.stream(blocks(), rate):
        found.append(detection)
        assert taken / rate - 0.02 <= detection.offset + detector.delay < detection.offset + 3
    assert_finds(found, *EVENTS)


def test_channels_in_opposite_phase_are_heard_and_a_transposed_block_is_refused(detector):
    stereo = scene(3, (1, "low"))[:, None] * [1, -1]
    assert_finds(list(detector.stream(np.array_split(stereo, 30), RATE)), (1, "low"))
    with pytest.raises(InputError, match="samples, channels"):
        list(detector.stream([stereo.T], RATE))


def streamed(detector, scores, rule):
    """Through a network that passes its input on. Gives each event with the output frames that had been taken."""
    config, rules, taken = replace(detector.config, classes=["a"], window_frames=24), {"a": rule}, 0

    def features():
        nonlocal taken
        for frame in scores:
            taken += 1
            yield np.full((config.pooled, 1), frame, np.float32)

    events = live_events(features(), lambda batch: batch[:, :: config.pooled], config, rules, lambda: 1e9)
    pace = Pace.of(config, rules)
    return [(event, taken) for event in events], (pace.step + pace.lookahead) // config.pooled


stretches = st.lists(st.tuples(st.sampled_from([0, 0.1, 0.3, 0.6, 0.9]), st.integers(1, 12) | st.just(90)), min_size=1)


@given(stretches.map(lambda runs: runs[:12]), st.integers(0, 4))
def test_under_a_median_the_events_are_exactly_those_of_the_whole(detector, runs, reach):
    scores, rules = np.repeat(*zip(*runs, strict=True)).astype(np.float32), {"a": Rule("median", reach)}
    whole = detections(smooth(scores[:, None], rules), rules, detector.config.frame_seconds, 1e9)
    assert [event[:3] for event, _ in streamed(detector, scores, rules["a"])[0]] == [event[:3] for event in whole]


@given(stretches.map(lambda runs: runs[:12]), st.integers(1, 6))
def test_boxes_are_never_late_and_never_overlap(detector, runs, reach):
    events, delay = streamed(detector, np.repeat(*zip(*runs, strict=True)), Rule("boxes", reach, 3.0))
    assert all(taken <= round(event.offset / detector.config.frame_seconds) + delay for event, taken in events)
    assert all(first.offset <= second.onset for (first, _), (second, _) in pairwise(events))


def test_memory_is_flat(detector):
    def peak(seconds):
        block = scene(5, (1, "low"))
        tracemalloc.start()
        assert sum(1 for _ in detector.stream((block for _ in range(seconds // 5)), RATE)) == seconds // 5
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    assert peak(90) < 1.1 * peak(30)


@pytest.mark.parametrize("declared", [None, 0, 0xFFFFFFFF])
def test_a_pipes_events_are_on_disk_while_it_is_open(detector, tmp_path, declared):
    layout = struct.pack("<IHHIIHH", 16, 1, 1, RATE, 2 * RATE, 2, 16)
    header = (
        b"" if declared is None else b"RIFF\xff\xff\xff\xffWAVEfmt " + layout + b"data" + struct.pack("<I", declared)
    )
    (reading, writing), out, seen = os.pipe(), tmp_path / "live.tsv", []

    def record():
        with os.fdopen(writing, "wb") as pipe:  # a pipe holds at most two seconds of this
            pipe.write(header + to_pcm(scene(8, (1, "high"))).tobytes())
            seen.append(out.read_text())

    recorder = threading.Thread(target=record)
    recorder.start()
    detect_live(detector, reading, out, raw_rate=None if header else RATE, threshold=None, overwrite=False)
    recorder.join()
    os.close(reading)
    assert [line.split("\t")[::3] for line in seen[0].splitlines()[1:]] == [["stdin", "high"]]


@pytest.mark.parametrize(("sent", "rate"), [("", None), ("", RATE), ("no audio at all", None)])
def test_input_without_audio_replaces_nothing(detector, tmp_path, sent, rate):
    out = write_text(tmp_path / "live.tsv", "corrected")
    with write_text(tmp_path / "sent", sent).open() as source, pytest.raises(InputError, match="standard input"):
        detect_live(detector, source.fileno(), out, raw_rate=rate, threshold=None, overwrite=True)
    assert out.read_text() == "corrected"
