"""What scenes sound like and how they are labelled."""

import json
from collections import Counter
from itertools import combinations
from random import Random

import numpy as np
import pyloudnorm
import pytest
import soundfile
from builders import HEADER, RATE, noise, tone, write, write_clips, write_recordings, write_text

import diffcrnn
from diffcrnn.augment import captions, levels
from diffcrnn.augment.mixer.distributions import Distribution
from diffcrnn.augment.mixer.recipe import Recorder
from diffcrnn.augment.mixer.recorder import gain_curve, through_microphone
from diffcrnn.corpus import audio, card
from diffcrnn.corpus.dataset import Event
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import read_json_lines

PLAIN = {"sample_rate": RATE, "mix.pair_share": 0, "mix.pitch_semitones": [0, 0], "mix.stretch": [1, 1]}


class Made:
    def __init__(self, folder, description):
        self.folder, self.card, self.items = folder, description, list(read_json_lines(folder / "recipes.jsonl"))
        self.events = [Event(*event) for item in self.items for event in item["events"]]

    def sound(self, item):
        return soundfile.read(self.folder / "audio" / item["filename"], dtype="float32")[0]

    def stems(self, item):
        return [soundfile.read(self.folder / "stems" / stem[0], dtype="float32")[0] for stem in item["stems"]]


@pytest.fixture
def mix(tmp_path):
    made = iter(range(99))

    def make(source, count=1, backgrounds=None, generated=None, top=None, **settings):
        settings = PLAIN | (top or {}) | {f"mix.{key}": value for key, value in settings.items()}
        out = tmp_path / f"corpus{next(made)}"
        options = {"count": count, "workers": 1, "backgrounds": backgrounds, "generated": generated}
        return Made(out, diffcrnn.mix(source, out, settings=settings, **options))

    return make


@pytest.fixture
def only(tmp_path):
    def make(samples, rate=RATE, name="source", **options):
        return write(tmp_path / name / "a/a.wav", samples, rate, **options).parent.parent

    return make


def test_loud_tones_in_phase_do_not_clip_and_keep_their_ratios(mix, only):
    made = mix(only(tone(1000)), events=3, onset=1, duration=1, snr_db=30, background_db=-12, stems="trimmed")
    (item,) = made.items
    *events, background = (levels.level(stem, RATE, "pressure") for stem in made.stems(item))
    assert audio.peak(made.sound(item)) == pytest.approx(0.99, abs=0.001)
    assert np.array(events) - background == pytest.approx([30] * 3, abs=0.2)
    assert background == pytest.approx(-12 + 20 * np.log10(item["gain"]), abs=0.2)


def test_stems_sum_to_the_mix_and_every_label_has_sound(mix, clips):
    settings = {"pitch_semitones": [-3, 3], "stretch": [0.8, 1.2], "onset": [0, 0.25], "pair_share": 0.2, "eq_db": 6}
    made = mix(clips, 1000, top={"sample_rate": 8000}, scene_seconds=0.25, stems="full", **settings)
    for item in made.items:
        stems = made.stems(item)
        assert abs(np.sum(stems, axis=0) - made.sound(item)).max() <= (len(stems) + 1) / 2 / 32767
        for (onset, offset, _), stem in zip(item["events"], stems, strict=False):
            first, last = round(onset * 8000), round(offset * 8000)
            assert not stem[:first].any()
            assert not stem[last:].any()
            assert all(part.any() for part in np.array_split(stem[first:last], 4))
    assert len(made.events) > 1000


def test_a_recorder_changes_every_stem_alike_and_no_label(mix, clips):
    plain, recorded = (mix(clips, 60, scene_seconds=2, stems="full", recorder_share=share) for share in (0, 1))
    assert recorded.events == plain.events
    for item in recorded.items:
        sound, stems = recorded.sound(item), recorded.stems(item)
        assert abs(np.sum(stems, axis=0) - sound).max() <= (len(stems) + 1) / 2 / 32767
        assert abs(sound - plain.sound(item)).max() > 0.01 * abs(sound).max()
        assert not any(sound[start:stop].any() for start, stop in item["recipe"]["recorder"]["dropouts"])
    assert all(any(item["recipe"]["recorder"][key] for item in recorded.items) for key in Recorder.__annotations__)


@pytest.mark.parametrize(("hz", "band_limited"), [(1000, True), (6000, False)])
def test_a_recorder_never_filters_a_labelled_sound_away(hz, band_limited):
    sounds = [tone(hz), noise(1)]
    event, background = through_microphone(sounds, 1, RATE, Recorder((0.0,) * 6, high_hz=3400))
    assert event.std() == pytest.approx(sounds[0].std(), rel=0.05)
    assert (background.std() < 0.8 * sounds[1].std()) == band_limited


def test_a_recorder_clips_and_turns_loud_moments_down():
    sound = np.concatenate([0.01 * tone(500, 3), tone(500, 1)]).astype(np.float32)
    clipped = sound * gain_curve(sound, RATE, Recorder((), clipped_db=6))
    assert clipped == pytest.approx(sound.clip(-sound.max() / 2, sound.max() / 2), abs=2e-3)
    assert gain_curve(sound, RATE, Recorder((), compression=0.5))[[RATE, -RATE // 2]] == pytest.approx(
        [1, 0.1], rel=0.1
    )


def test_sample_counts_are_exact_across_rates(mix, only):
    made = mix(only(noise(1, rate=44100), 44100), events=1, onset=1 / 3, duration=1, stretch=1.1, stems="trimmed")
    assert (len(made.sound(made.items[0])), len(made.stems(made.items[0])[0])) == (160000, 17600)
    assert made.events[0][:2] == pytest.approx((5333 / RATE, (5333 + 17600) / RATE), abs=1e-6)


def test_a_short_background_fills_the_scene_without_clicks(mix, clips, tmp_path):
    made = mix(clips, 5, write(tmp_path / "hum/a.wav", tone(203.3, 3)), events=0, background_db=-30)
    for sound in map(made.sound, made.items):
        assert abs(sound[-RATE:]).max() > 0.5 * np.median(abs(sound))
        assert abs(np.diff(sound)).max() < 1.5 * 2 * np.pi * 203.3 / RATE * 2**0.5 * np.median(abs(sound))
    assert (made.folder / "events.tsv").read_text().splitlines()[1] == "000000.wav\t\t\t"


def test_offsets_cover_a_long_background(mix, clips, tmp_path):
    made = mix(clips, 100, write(tmp_path / "room/a.wav", noise(60)), scene_seconds=1)
    starts = [item["recipe"]["background"]["source_start"] / RATE for item in made.items]
    assert np.histogram(starts, 6, (0, 59))[0].min() >= 8


def test_events_that_cannot_fit_are_refused(mix, only):
    source = only(noise(4))
    with pytest.raises(InputError, match="5 events do not fit"):
        mix(source, 1000, events=5, duration=3, same_class_overlap=False)
    assert len(mix(source, 20, events=3, duration=3, same_class_overlap=False).events) == 60


@pytest.mark.parametrize("limit", [1, 2])
def test_polyphony_is_limited(mix, clips, limit):
    made = mix(
        clips,
        40,
        scene_seconds=3,
        events=[2, 6],
        max_polyphony=limit,
        pair_share=0.3,
        reverb={"share": 0.5, "rt60": 0.3},
    )
    sizes = [
        size
        for item in made.items
        for size in (1, 2, 3)
        for together in combinations(item["events"], size)
        if max(event[0] for event in together) < min(event[1] for event in together)
    ]
    assert max(sizes) == limit


def test_an_event_three_samples_before_the_end_leaves_no_label(mix, clips):
    assert mix(clips, scene_seconds=1, events=1, onset=1 - 3 / RATE).events == []


@pytest.mark.parametrize("level", ["pressure", "lufs"])
def test_trailing_zeros_change_neither_level_nor_label(mix, only, level):
    sources = only(noise(0.3), name="bare"), only(np.pad(noise(0.3), (0, 4 * RATE)), name="padded")
    bare, padded = (mix(source, events=1, level=level) for source in sources)
    assert bare.events == padded.events
    assert bare.events[0].offset - bare.events[0].onset == pytest.approx(0.3, abs=0.001)
    assert np.array_equal(bare.sound(bare.items[0]), padded.sound(padded.items[0]))


def test_levels_in_lufs_are_what_pyloudnorm_hears(mix, clips):
    made = mix(clips, 3, level="lufs", events=1, snr_db=12, background_db=-40, stems="trimmed", stretch=1.1)
    for item in made.items:
        assert [pyloudnorm.Meter(RATE).integrated_loudness(stem) for stem in made.stems(item)] == pytest.approx(
            [-28, -40], abs=0.3
        )


@pytest.mark.parametrize("samples", [np.zeros(999), np.zeros(0), np.full(999, 0.5), np.array([0.1, np.nan] * 99)])
def test_clips_without_usable_sound_are_named(mix, clips, samples):
    write(clips / "low/bad.wav", samples, subtype="FLOAT")
    with pytest.raises(InputError, match=r"bad\.wav"):
        mix(clips)


@pytest.mark.parametrize("samples", [noise(0.05), tone(40, amplitude=1.8e-4), tone(440, amplitude=3)])
def test_clicks_hums_and_floats_over_full_scale_are_used_whole(mix, only, samples):
    made = mix(only(samples, subtype="FLOAT"), events=1, duration=1, snr_db=20, stems="trimmed", fade_seconds=0)
    assert np.corrcoef(made.stems(made.items[0])[0], samples)[0, 1] > 0.999


@pytest.mark.parametrize(("gap", "longest"), [(0.2, 0.3), (1, 1.1)])
def test_the_gap_decides_what_is_one_event(mix, only, gap, longest):
    made = mix(only(np.concatenate([noise(0.3), np.zeros(RATE // 2), noise(0.3)])), 5, duration=4, gap_seconds=gap)
    assert {round(event.offset - event.onset, 2) for event in made.events} == {longest}
    assert made.card["settings"]["gap_seconds"] == gap


def test_a_short_generated_sound_in_a_long_clip_is_labelled_by_its_activity(mix, only, tmp_path):
    spread = noise(10, amplitude=0.0005)
    spread[4 * RATE : 4 * RATE + 4000] += tone(900, 0.25)
    write(tmp_path / "made/x.wav", spread)
    write_text(tmp_path / "made/metadata.csv", "filename,label,caption,seed,licence\nx.wav,a,A beep,7,CC0\n")
    made = mix(only(noise(2)), 3, generated=tmp_path / "made", generated_share=1)
    assert {round(event.offset - event.onset, 2) for event in made.events} == {0.25}
    trace = {"origin": "generated", "recording": "x.wav", "recording_onset": 4.0, "prompt": "A beep", "seed": "7"}
    assert made.items[0]["sources"][0] == trace
    assert made.card["generator_licences"] == ["CC0"]


@pytest.mark.parametrize(("mixing", "even"), [("pressure", True), ("random", False)])
def test_pairs(mix, clips, mixing, even):
    made = mix(clips, 20, pair_share=1, pair_mixing=mixing, stems="trimmed")
    differences = [
        np.diff([levels.level(stem, RATE, "pressure") for stem in made.stems(item)])[0] for item in made.items
    ]
    assert (np.abs(differences).max() < 0.2) == even
    assert {item["caption"] for item in made.items} == {
        f"The sound of {a} and the sound of {b}" for a, b in (("low", "high"), ("high", "low"))
    }


def test_captions_follow_time():
    events = [Event(5, 6, "door_bell"), Event(0, 2, "dog"), Event(1, 3, "rain")]
    assert captions.scene_caption(events) == "The sound of dog with rain, then door bell"


@pytest.mark.parametrize("own", [False, True])
def test_reverb_lengthens_labels_with_the_sound_and_keeps_onsets(mix, only, tmp_path, own):
    room = write(tmp_path / "rooms/a.wav", np.pad(noise(0.5) * np.geomspace(1, 0.01, 8000), (4000, 0)))
    top = {"data.impulse_responses": str(room)} if own else {}
    made = mix(
        only(noise(0.1)), top=top, events=1, onset=1, reverb={"share": 1, "rt60": 0.8, "wet_db": 0}, stems="trimmed"
    )
    (event,), stem = made.events, made.stems(made.items[0])[0]
    assert event.onset == 1
    assert 1.25 < event.offset < 1.9
    assert abs(stem[:400]).max() > 0.1 * abs(stem).max()


def test_balance_weights_and_overrides(mix, tmp_path):
    source = write_clips(write_clips(tmp_path / "uneven", 1, ("high",)), 9, ("low",))

    def share_of_low(**settings):
        return Counter(e.label for e in mix(source, 30, scene_seconds=1, events=20, **settings).events)["low"] / 600

    assert share_of_low() == pytest.approx(0.5, abs=0.07)
    assert share_of_low(balance="sources") == pytest.approx(0.9, abs=0.05)
    assert share_of_low(classes={"low": {"weight": 3}}) == pytest.approx(0.75, abs=0.06)
    made = mix(source, 5, duration=0.5, classes={"high": {"duration": 0.2}})
    assert {(e.label, round(e.offset - e.onset, 3)) for e in made.events} == {("low", 0.5), ("high", 0.2)}
    with pytest.raises(InputError, match=r"mix\.classes\.hihg"):
        mix(source, classes={"hihg": {"weight": 2}})


def test_scenes_follow_the_users_recordings(mix, tmp_path):
    made = mix(write_recordings(tmp_path / "recordings", 8), 30, level="lufs")
    assert len(made.events) == 30 * 4  # two in five seconds
    assert np.median([event.offset - event.onset for event in made.events]) == pytest.approx(0.8, abs=0.02)
    assert np.median(made.card["settings"]["snr_db"]["choice"]) == pytest.approx(31, abs=3)
    assert {source["role"] for source in made.card["sources"]} == {"event", "background"}


def test_unreviewed_and_overlapped_stretches_stay_out_of_the_bank(mix, tmp_path):
    sound = noise(12, amplitude=0.002) + np.pad(tone(300, 2), (0, 10 * RATE)) + np.pad(tone(2000, 2), (RATE, 9 * RATE))
    sound[8 * RATE :] += tone(5000, 4)
    write(tmp_path / "set/audio/a.wav", sound / 2)
    write_text(tmp_path / "set/events.tsv", HEADER + "a.wav\t0\t2\tlow\na.wav\t1\t3\thigh\n")
    write_text(tmp_path / "set/reviewed.tsv", "filename\tonset\toffset\na.wav\t0\t8\n")
    made = mix(tmp_path / "set", 10, stems="trimmed")
    for item in made.items:
        for row, stem in zip(item["stems"], made.stems(item), strict=True):
            power = abs(np.fft.rfft(stem, RATE)) ** 2
            heard = {hz for hz in (300, 2000, 5000) if power[hz - 20 : hz + 20].sum() > 0.1 * power.sum()}
            assert heard == {"low": {300}, "high": {2000}, "": set()}[row[4]]


def test_jams_hold_the_labels(mix, clips):
    made = mix(clips, jams=True)
    (annotation,) = json.loads(card.corpus_files(made.folder)["000000.jams"].read_bytes())["annotations"]
    assert [seen["time"] for seen in annotation["data"]] == pytest.approx(
        [event.onset for event in made.events], abs=1e-6
    )
    assert diffcrnn.check(made.folder / "jams/000000.jams")["events"] == len(made.events)


@pytest.mark.parametrize(
    ("spec", "mean", "low", "high"),
    [
        (3, 3, 3, 3),
        ([1, 5], 3, 1, 5),
        ({"normal": [3, 0.5]}, 3, 0, 10),
        ({"truncnorm": [0, 1, 0, 9]}, 0.798, 0, 9),
        ({"choice": [1, 5], "weights": [3, 1]}, 2, 1, 5),
    ],
)
def test_distributions(spec, mean, low, high):
    rng, distribution = Random(0), Distribution.parse(spec, 0, 10)
    for draw in (distribution.draw, distribution.draw_count):
        values = [draw(rng) for _ in range(3000)]
        assert np.mean(values) == pytest.approx(mean, abs=0.1)
        assert low <= min(values) <= max(values) <= high
