"""From a recipe to samples and labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from augment import levels
from augment.activity import active_runs
from augment.bank import Bank, Source
from augment.mixer import effects
from augment.mixer.recipe import Background, Placement, Recipe, Room
from corpus import audio
from corpus.errors import InputError
from corpus.units import Decibels, Samples, to_gain

CEILING = 0.99
PAIR_PEAK = 0.5
ENVELOPES_KEPT = 20_000_000  # steps, at 8 bytes each


@dataclass(frozen=True)
class Stem:
    """One sound as it is in the mix. An event's label spans exactly its stem."""

    source: Source
    start: int
    samples: Samples


@dataclass(frozen=True)
class Rendering:
    mix: Samples
    events: list[Stem]
    background: Stem | None  # only where stems were asked for
    gain: float  # applied to everything alike, so that nothing clips


class Renderer:
    def __init__(self, banks: Sequence[Bank]) -> None:
        self.rate = banks[0].rate
        self._sources = {source.id: (bank, source) for bank in banks for source in bank.sources}
        self._envelopes: dict[tuple[str, str], levels.Envelope] = {}
        self._steps_kept = 0

    def find(self, name: str) -> tuple[Bank, Source]:
        if name not in self._sources:
            raise InputError(f"a recipe uses {name}, which is not among the sources; give those it was made from")
        return self._sources[name]

    def _level(self, name: str, start: int, length: int, measure: levels.Measure) -> Decibels:
        """The level of part of a source that is used as it is."""
        if (name, measure) not in self._envelopes:
            if self._steps_kept > ENVELOPES_KEPT:
                self._envelopes, self._steps_kept = {}, 0
            bank, source = self.find(name)
            self._envelopes[name, measure] = levels.envelope(bank.read(source), self.rate, measure)
            self._steps_kept += len(self._envelopes[name, measure])
        step = levels.step_size(self.rate)
        return levels.envelope_level(
            self._envelopes[name, measure][start // step : -(-(start + length) // step)], measure
        )

    def _impulse(self, room: Room) -> Samples:
        if room.source is None:
            return effects.synthetic_impulse(self.rate, room.rt60, room.wet_db, room.seed)
        bank, source = self.find(room.source)
        return bank.read(source)

    def _event(self, event: Placement, recipe: Recipe, impulse: Samples | None) -> tuple[Stem, Decibels]:
        """An event before its gain is set, and its level before fades."""
        bank, source = self.find(event.source)
        if not (0 <= event.source_start <= source.length - event.source_length and 0 <= event.onset < recipe.length):
            raise InputError(f"the recipe of item {recipe.index} reaches outside {event.source} or outside the scene")
        samples = original = bank.read(source, event.source_start, event.source_length)
        if event.pitch_semitones or event.length != event.source_length:
            samples = effects.shift_and_stretch(samples, self.rate, event.pitch_semitones, event.length)
        if event.eq_db:
            samples = effects.equalise(samples, self.rate, event.eq_db)
        if impulse is not None:
            samples = effects.reverberate(samples, impulse)
            samples = samples[: max([event.length] + [stop for _, stop in active_runs(samples, self.rate)])]
        if samples is original:
            level = self._level(event.source, event.source_start, event.source_length, recipe.measure)
        else:
            level = levels.level(samples, self.rate, recipe.measure)
        samples = samples[: recipe.length - event.onset]
        effects.fade(samples, recipe.fade)
        return Stem(source, event.onset, samples), level

    def _background(self, background: Background, recipe: Recipe) -> Stem:
        bank, source = self.find(background.source)
        start, fits = background.source_start, background.source_start + recipe.length <= source.length
        level = self._level(background.source, start if fits else 0, recipe.length, recipe.measure)
        # A stretch of near silence within a background is left quiet, and not raised to the level of the rest.
        gain = to_gain(background.level_db - max(level, -80))
        if fits:
            return Stem(source, 0, bank.read(source, start, recipe.length, gain))
        return Stem(source, 0, effects.loop(bank.read(source, gain=gain), self.rate, start, recipe.length))

    @staticmethod
    def _pair_gains(recipe: Recipe, stems: list[Stem], heard: list[Decibels]) -> list[float]:
        """Eq. 3.5 and 3.6, on sounds that are first brought to the same peak."""
        scales = [PAIR_PEAK / max(audio.peak(stem.samples), 1e-9) for stem in stems]
        first, second = (level + 20 * np.log10(scale) for level, scale in zip(heard, scales, strict=True))
        share = levels.pressure_share(first, second) if recipe.random_share is None else recipe.random_share
        return [scale * weight for scale, weight in zip(scales, levels.pair_weights(share), strict=True)]

    def render(self, recipe: Recipe, *, keep_background: bool = False) -> Rendering:
        impulse = self._impulse(recipe.room) if recipe.room else None
        prepared = [self._event(event, recipe, impulse) for event in recipe.events]
        events, heard = [stem for stem, _ in prepared], [level for _, level in prepared]
        background, peaks = None, [1e-9]
        if recipe.background:
            background = self._background(recipe.background, recipe)
            mix = background.samples.copy() if keep_background else background.samples
            peaks.append(audio.peak(mix))
            floor = recipe.background.level_db
            gains = [to_gain(floor + e.snr_db - level) for e, level in zip(recipe.events, heard, strict=True)]
        else:
            mix, gains = np.zeros(recipe.length, np.float32), self._pair_gains(recipe, events, heard)
        for stem, gain in zip(events, gains, strict=True):
            stem.samples[:] *= np.float32(gain)
            mix[stem.start : stem.start + len(stem.samples)] += stem.samples
        kept = background if keep_background else None
        parts = [mix, *(stem.samples for stem in events), *([kept.samples] if kept else [])]
        # Stems count whether or not they are written, so that asking for them does not change the mix.
        common = min(1.0, CEILING / max(*peaks, *map(audio.peak, parts[: 1 + len(events)])))
        if common < 1:
            for part in parts:
                part *= np.float32(common)
        return Rendering(mix, events, kept, common)
