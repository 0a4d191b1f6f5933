"""Drawing recipes. An item depends only on the seed, its index, the settings and the banks' indexes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from random import Random

from diffcrnn.augment.bank.store import Bank, Source
from diffcrnn.augment.mixer.distributions import Distribution
from diffcrnn.augment.mixer.recipe import Background, Placement, Recipe, Room
from diffcrnn.augment.mixer.resolve import resolve
from diffcrnn.augment.mixer.settings import ClassOverride, MixSettings
from diffcrnn.corpus import spans
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.units import Seconds, to_samples

SHORTEST_CUT_OFF: Seconds = 0.01  # what is left of an event at the end of a scene, below which it is dropped
EQ_POINTS = 6
PLACEMENT_BUDGET = 3000  # events drawn in vain for one scene before the settings are refused
ONSET_TRIES = 20


@dataclass(frozen=True)
class _Class:
    label: str
    real: list[Source]
    generated: list[Source]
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


class Planner:
    def __init__(self, banks: Sequence[Bank], settings: MixSettings, seed: int) -> None:
        sources = [source for bank in banks for source in bank.sources]
        pools: dict[tuple[str, bool], list[Source]] = defaultdict(list)
        for source in sources:
            if source.role == "event":
                pools[source.label, source.origin == "generated"].append(source)
        self.labels = sorted(label for label, generated in pools if not generated)
        self.settings = settings = resolve(settings, banks[0].profile, self.labels)
        self.seed, self.rate = seed, banks[0].rate
        self.length = to_samples(settings.scene_seconds, self.rate)
        self.gap = to_samples(settings.gap_seconds or 0, self.rate)
        self.backgrounds = [source for source in sources if source.role == "background"]
        self.background_odds = list(accumulate(source.length for source in self.backgrounds))
        self.impulses = [source for source in sources if source.role == "impulse"]
        self._events: dict[str, tuple[list[tuple[int, int]], list[int]]] = {}  # of each source, with their odds
        self.classes, weights = [], []
        for label in self.labels:
            own, real = settings.classes.get(label, ClassOverride()), pools[label, False]
            drawn = {key: getattr(own, key) or getattr(settings, key) for key in vars(own) if key != "weight"}
            self.classes.append(_Class(label, real, pools[label, True], **drawn))
            weights.append(own.weight * (len(real) if settings.balance == "sources" else 1))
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
        generated = rng.random() < settings.generated_share and kind.generated
        source = rng.choice(generated or kind.real)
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

    def _scene_events(self, tail: int, rng: Random) -> list[Placement]:
        assert self.settings.events is not None
        wasted = 0
        while wasted < PLACEMENT_BUDGET:
            placed: list[Placement] = []
            count = self.settings.events.draw_count(rng)
            for kind in rng.choices(self.classes, cum_weights=self.class_odds, k=count):
                event, source = self._draw_event(kind, rng)
                if (onset := self._find_onset(event, kind, placed, tail, rng)) is None:
                    wasted += len(placed) + 1
                    break
                if kept := self._cut_at_end(event._replace(onset=onset), source):
                    placed.append(kept)
            else:
                return placed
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
        events = sorted(self._scene_events(tail, rng), key=lambda event: event.onset)
        source = rng.choices(self.backgrounds, cum_weights=self.background_odds)[0]
        start = rng.randint(0, source.length - self.length if source.length >= self.length else source.length // 2)
        background = Background(source.id, start, round(settings.background_db.draw(rng), 3))
        return replace(empty, events=tuple(events), background=background, room=room)
