"""Drawing recipes. An item depends only on the seed, its index, the settings and the banks' indexes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from random import Random

from diffcrnn.augment.bank.profile import BOUT_GAP
from diffcrnn.augment.bank.store import Bank, Source
from diffcrnn.augment.mixer.distributions import Distribution
from diffcrnn.augment.mixer.effects import EQ_POINTS
from diffcrnn.augment.mixer.recipe import Background, Placement, Recipe, Room
from diffcrnn.augment.mixer.recorder import draw_recorder
from diffcrnn.augment.mixer.resolve import resolve
from diffcrnn.augment.mixer.settings import ClassOverride, MixSettings
from diffcrnn.corpus import spans
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.units import Decibels, Seconds, to_samples

SHORTEST_CUT_OFF: Seconds = 0.01  # what is left of an event at the end of a scene, below which it is dropped
PLACEMENT_BUDGET = 3000  # events drawn in vain for one scene before the settings are refused
ONSET_TRIES = 20
LEVEL_JITTER: Decibels = 4  # either way, around the level at which an event was recorded
SNR_LIMITS = (-40, 80)

_Run = list[tuple[Placement, Source]]  # events that were drawn together


@dataclass(frozen=True)
class _Class:
    label: str
    real: list[Source]
    generated: list[Source]
    generated_share: float | None
    onset: Distribution | None
    duration: Distribution
    snr_db: Distribution
    pitch_semitones: Distribution
    stretch: Distribution


def _crowded(sounding: list[tuple[int, int]], limit: int) -> list[tuple[int, int]]:
    """Where `limit` or more of the spans overlap."""
    edges = sorted([(start, 1) for start, _ in sounding] + [(stop, -1) for _, stop in sounding])
    counts = accumulate(change for _, change in edges)
    return [(a[0], b[0]) for a, b, count in zip(edges, edges[1:], counts, strict=False) if count >= limit]


def _bouts(lifted: list[Source], rate: int) -> dict[str, list[Source]]:
    """For each source, the run of events of its class that it is part of in its recording."""
    found: dict[str, list[Source]] = {}
    bout: list[Source] = []
    for source in sorted(lifted, key=lambda source: (source.recording, source.label, source.onset)):
        same = bout and (bout[-1].recording, bout[-1].label) == (source.recording, source.label)
        if not same or source.onset - bout[-1].onset - bout[-1].length / rate > BOUT_GAP:
            bout = []
        bout.append(source)
        found[source.id] = bout
    return found


class Planner:
    def __init__(self, banks: Sequence[Bank], settings: MixSettings, seed: int) -> None:
        sources = [source for bank in banks for source in bank.sources]
        pools: dict[tuple[str, bool], list[Source]] = defaultdict(list)
        for source in sources:
            if source.role == "event":
                pools[source.label, source.origin == "generated"].append(source)
        self.labels = sorted({label for label, _ in pools})
        recordings = {label: len({source.recording for source in pools[label, False]}) for label in self.labels}
        self.settings = settings = resolve(settings, banks[0].profile, recordings)
        self.seed, self.rate = seed, banks[0].rate
        self.length = to_samples(settings.scene_seconds, self.rate)
        self.gap = to_samples(settings.gap_seconds or 0, self.rate)
        self.backgrounds = [source for source in sources if source.role == "background"]
        self.background_odds = list(accumulate(source.length for source in self.backgrounds))
        self.impulses = [source for source in sources if source.role == "impulse"]
        self._events: dict[str, tuple[list[tuple[int, int]], list[int]]] = {}  # of each source, with their odds
        self.classes, weights = [], []
        for label in self.labels:
            override, real = settings.classes.get(label, ClassOverride()), pools[label, False]
            chosen = {key: getattr(settings, key) if value is None else value for key, value in vars(override).items()}
            weight = chosen.pop("weight")
            self.classes.append(_Class(label, real, pools[label, True], **chosen))
            weights.append(weight * (max(1, len(real)) if settings.balance == "sources" else 1))
        self.bouts = _bouts([source for source in sources if source.band_shares], self.rate)
        self.class_odds = list(accumulate(weights))

    def _excerpt(self, source: Source, wanted: int, rng: Random) -> tuple[int, int]:
        """Up to `wanted` samples of one event in a source, beginning and ending on sound."""
        if source.id not in self._events:
            merged = spans.merge(source.runs, self.gap)
            self._events[source.id] = merged, list(accumulate(stop - start for start, stop in merged))
        events, odds = self._events[source.id]
        first, last = rng.choices(events, cum_weights=odds)[0]
        start = rng.randint(first, max(first, last - wanted))
        if not (heard := spans.clip(source.runs, start, min(last, start + wanted))):
            start = next(run[0] for run in source.runs if run[0] >= start)
            heard = spans.clip(source.runs, start, min(last, start + wanted))
        return heard[0][0], heard[-1][1] - heard[0][0]

    def _draw_event(self, kind: _Class, rng: Random) -> tuple[Placement, Source]:
        settings = self.settings
        generated = rng.random() < (kind.generated_share or 0) and kind.generated
        source = rng.choice(generated or kind.real or kind.generated)
        stretch = kind.stretch.draw(rng)
        wanted = max(1, min(to_samples(kind.duration.draw(rng), self.rate), int(self.length / stretch)))
        start, length = self._excerpt(source, wanted, rng)
        curve = [rng.uniform(-settings.eq_db, settings.eq_db) for _ in range(EQ_POINTS if settings.eq_db else 0)]
        event = Placement(
            source=source.id,
            label=kind.label,
            source_start=start,
            source_length=length,
            onset=0,
            length=max(1, round(length * stretch)),
            snr_db=round(kind.snr_db.draw(rng), 3),
            pitch_semitones=round(kind.pitch_semitones.draw(rng), 4),
            eq_db=tuple(round(gain, 2) for gain in curve),
        )
        return event, source

    def _whole_bout(self, event: Placement, source: Source, rng: Random) -> list[tuple[Placement, Source]]:
        """A drawn event with its neighbours, whole and at its stretch and pitch. What does not fit is left out."""
        stretch, bout = event.length / event.source_length, self.bouts[source.id]
        if source.length * stretch > self.length:
            return [(event, source)]
        offsets = [round((member.onset - source.onset) * self.rate * stretch) for member in bout]
        # Where the drawn event may start: so that all of the bout fits or, if it is longer, so that it fills the scene.
        low, high = sorted((-offsets[0], self.length - offsets[-1] - round(bout[-1].length * stretch)))
        onset = min(max(0, rng.randint(low, high)), self.length - round(source.length * stretch))
        placed = []
        for member, offset in zip(bout, offsets, strict=True):
            length = max(1, round(member.length * stretch))
            if 0 <= onset + offset <= self.length - length:
                whole = {"source": member.id, "source_start": 0, "source_length": member.length, "length": length}
                placed.append((event._replace(onset=onset + offset, in_context=True, **whole), member))  # type: ignore[arg-type]
        return placed

    def _at_recorded_level(self, event: Placement, source: Source, background: Source, jitter: Decibels) -> Placement:
        noise = sum(share * level for share, level in zip(source.band_shares, background.spectrum_db, strict=True))
        snr_db = min(max(source.contrast_db + noise + jitter, SNR_LIMITS[0]), SNR_LIMITS[1])
        return event._replace(snr_db=round(snr_db, 3), in_context=True)

    def _with_levels(self, runs: list[_Run], background: Source, rng: Random) -> Iterator[Placement]:
        for run in runs:
            event, source = run[0]
            drawn = self.settings.classes.get(event.label, ClassOverride()).snr_db or not self.settings.recorded_levels
            if drawn or not source.band_shares or not background.spectrum_db:
                yield from (event for event, _ in run)
            else:
                jitter = rng.uniform(-LEVEL_JITTER, LEVEL_JITTER)
                yield from (self._at_recorded_level(*member, background, jitter) for member in run)

    def _find_onset(
        self, event: Placement, kind: _Class, placed: list[Placement], tail: int, rng: Random
    ) -> int | None:
        """`tail` is the longest that reverb can ring on after an event."""
        sounding, limit = [(e.onset, e.onset + e.length + tail) for e in placed], self.settings.max_polyphony
        blocked = _crowded(sounding, limit) if limit else []
        if not self.settings.same_class_overlap:
            blocked += [span for span, other in zip(sounding, placed, strict=True) if other.label == event.label]
        blocked, needed = spans.merge(blocked), event.length + tail
        if kind.onset:
            onsets = (to_samples(kind.onset.draw(rng), self.rate) for _ in range(ONSET_TRIES))
            return next((o for o in onsets if o < self.length and not spans.clip(blocked, o, o + needed)), None)
        free = [(a, b - needed) for a, b in spans.gaps(blocked, 0, self.length + tail) if b - a >= needed]
        return rng.randint(*rng.choices(free, [b - a + 1 for a, b in free])[0]) if free else None

    def _cut_at_end(self, event: Placement, source: Source) -> Placement | None:
        """An event that runs past the end of the scene, shortened to its last sound within it."""
        room = self.length - event.onset
        if event.length <= room:
            return event
        stretch = event.length / event.source_length
        heard = spans.clip(source.runs, event.source_start, event.source_start + int(room / stretch))
        kept = heard[-1][1] - event.source_start if heard else 0
        if kept * stretch < SHORTEST_CUT_OFF * self.rate:
            return None
        return event._replace(source_length=kept, length=min(room, round(kept * stretch)))

    def _scene_events(self, tail: int, rng: Random) -> list[_Run]:
        assert self.settings.events is not None
        wasted = 0
        while wasted < PLACEMENT_BUDGET:
            runs: list[_Run] = []
            count = self.settings.events.draw_count(rng)
            for kind in rng.choices(self.classes, cum_weights=self.class_odds, k=count):
                event, source = self._draw_event(kind, rng)
                if self.settings.bouts and source.id in self.bouts and not kind.onset:
                    runs.append(self._whole_bout(event, source, rng))
                    continue
                placed = [event for run in runs for event, _ in run]
                if (onset := self._find_onset(event, kind, placed, tail, rng)) is None:
                    wasted += len(placed) + 1
                    break
                if kept := self._cut_at_end(event._replace(onset=onset), source):
                    runs.append([(kept, source)])
            else:
                return runs
        raise InputError(
            f"mix.events: {count} events do not fit a {self.settings.scene_seconds:g} s scene; lower mix.events or "
            "mix.duration, or loosen mix.onset, mix.max_polyphony or mix.same_class_overlap"
        )

    def _pair_events(self, rng: Random) -> list[Placement]:
        """The shorter event lies within the longer one."""
        kinds = rng.choices(self.classes, cum_weights=self.class_odds, k=2)
        for _ in range(ONSET_TRIES):
            if kinds[0] is kinds[1]:
                kinds[1] = rng.choices(self.classes, cum_weights=self.class_odds)[0]
        short, long = sorted((self._draw_event(kind, rng)[0] for kind in kinds), key=lambda event: event.length)
        onset = rng.randint(0, self.length - long.length)
        inner = onset + rng.randint(0, long.length - short.length)
        return [long._replace(onset=onset, snr_db=0.0), short._replace(onset=inner, snr_db=0.0)]

    def _room(self, rng: Random) -> tuple[Room | None, int]:
        """The scene's room if it has one, and the length of its impulse response."""
        reverb = self.settings.reverb
        if rng.random() >= reverb.share:
            return None, 0
        if self.impulses:
            impulse = rng.choice(self.impulses)
            return Room(impulse.id), impulse.length
        room = Room(None, round(reverb.rt60.draw(rng), 3), round(reverb.wet_db.draw(rng), 2), rng.getrandbits(32))
        return room, to_samples(room.rt60, self.rate)

    def plan(self, index: int) -> Recipe:
        settings, rng = self.settings, Random(f"{self.seed}/{index}")
        empty = Recipe(index, "scene", self.length, settings.level, to_samples(settings.fade_seconds, self.rate), ())
        if rng.random() < settings.pair_share and settings.max_polyphony != 1:
            first, second = self._pair_events(rng)
            if first.label != second.label or settings.same_class_overlap:
                share = round(rng.uniform(0.2, 0.8), 4) if settings.pair_mixing == "random" else None
                return replace(empty, kind="pair", measure="pressure", events=(first, second), random_share=share)
        room, tail = self._room(rng)
        runs = self._scene_events(tail, rng)
        source = rng.choices(self.backgrounds, cum_weights=self.background_odds)[0]
        start = rng.randint(0, source.length - self.length if source.length >= self.length else source.length // 2)
        background = Background(source.id, start, round(settings.background_db.draw(rng), 3))
        events = sorted(self._with_levels(runs, source, rng), key=lambda event: event.onset)
        recorder = (
            draw_recorder(events, self.length, self.rate, rng) if rng.random() < settings.recorder_share else None
        )
        return replace(empty, events=tuple(events), background=background, room=room, recorder=recorder)
