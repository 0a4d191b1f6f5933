"""From a recipe to samples and labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from diffcrnn.augment import levels
from diffcrnn.augment.activity import active_runs
from diffcrnn.augment.bank.store import Bank, Source
from diffcrnn.augment.mixer import effects
from diffcrnn.augment.mixer.recipe import Background, Placement, Recipe, Recorder, Room
from diffcrnn.augment.mixer.recorder import gain_curve, through_microphone
from diffcrnn.augment.mixer.source_cache import SourceCache
from diffcrnn.corpus import audio
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.units import Decibels, Samples, to_gain

CEILING = 0.99
PAIR_PEAK = 0.5
FAINTEST_BACKGROUND: Decibels = -80  # under its source's peak; a fainter stretch is not raised to the level of the rest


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
    background: Stem | None  # only where it was asked for
    peak: float  # of the mix
    gain: float  # applied to everything alike, so that nothing clips


@dataclass(frozen=True)
class _Sound:
    """A sound before its gain and fades."""

    samples: Samples
    level: Decibels
    bound: float  # its peak is no higher

    def peak_above(self, gain: float, limit: float) -> float:
        """Its peak at that gain if that may be above `limit`, which is rare enough to save a pass over the samples."""
        return gain * audio.peak(self.samples) if gain * self.bound > limit else 0.0


def _pair_gains(sounds: list[_Sound], random_share: float | None) -> list[float]:
    """Eq. 3.5 and 3.6, on sounds that are first brought to the same peak."""
    scales = [PAIR_PEAK / max(audio.peak(sound.samples), 1e-9) for sound in sounds]
    first, second = (sound.level + 20 * np.log10(scale) for sound, scale in zip(sounds, scales, strict=True))
    share = levels.pressure_share(first, second) if random_share is None else random_share
    return [scale * weight for scale, weight in zip(scales, levels.pair_weights(share), strict=True)]


def _recorded(stems: list[Stem], rate: int, recorder: Recorder) -> tuple[Samples, list[Stem]]:
    """The mix and its stems as a recorder leaves them. The background is the last stem."""
    sounds = through_microphone([stem.samples for stem in stems], len(stems) - 1, rate, recorder)
    places, mix = [slice(stem.start, stem.start + len(stem.samples)) for stem in stems], np.zeros_like(sounds[-1])
    for place, samples in zip(places, sounds, strict=True):
        mix[place] += samples
    gains = gain_curve(mix, rate, recorder)
    parts = zip(stems, sounds, places, strict=True)
    return mix * gains, [replace(stem, samples=samples * gains[place]) for stem, samples, place in parts]


class Renderer:
    def __init__(self, banks: Sequence[Bank]) -> None:
        self.sources, self.rate = SourceCache(banks), banks[0].rate

    def _impulse(self, room: Room) -> Samples:
        if room.source is None:
            return effects.synthetic_impulse(self.rate, room.rt60, room.wet_db, room.seed)
        return self.sources.read(room.source)

    def _event(self, event: Placement, recipe: Recipe, impulse: Samples | None) -> _Sound:
        part = event.source, event.source_start, event.source_length
        if not (0 <= part[1] <= self.sources[event.source].length - part[2] and 0 <= event.onset < recipe.length):
            raise InputError(f"the recipe of item {recipe.index} reaches outside {event.source} or outside the scene")
        samples = original = self.sources.read(*part)
        if event.pitch_semitones or event.length != event.source_length:
            samples = effects.shift_and_stretch(samples, self.rate, event.pitch_semitones, event.length)
        if event.eq_db:
            samples = effects.equalise(samples, self.rate, event.eq_db)
        if impulse is not None:
            samples = effects.reverberate(samples, impulse)
            samples = samples[: max([event.length] + [stop for _, stop in active_runs(samples, self.rate)])]
        heard = samples[: recipe.length - event.onset]
        if samples is original:
            return _Sound(heard, self.sources.level(*part, recipe.measure), 1.0)
        return _Sound(heard, levels.level(samples, self.rate, recipe.measure), np.inf)

    def _background(self, background: Background, recipe: Recipe) -> _Sound:
        name, start = background.source, background.source_start
        if start + recipe.length <= self.sources[name].length:
            samples, bound = self.sources.read(name, start, recipe.length), 1.0
        else:
            samples, bound, start = effects.loop(self.sources.read(name), self.rate, start, recipe.length), np.inf, 0
        level = self.sources.level(name, start, recipe.length, recipe.measure)
        return _Sound(samples, max(level, FAINTEST_BACKGROUND), bound)

    def render(self, recipe: Recipe, *, keep_background: bool = False) -> Rendering:
        impulse = self._impulse(recipe.room) if recipe.room else None
        sounds, peaks, kept = [self._event(event, recipe, impulse) for event in recipe.events], [], None
        if recipe.background:
            floor, background = recipe.background.level_db, self._background(recipe.background, recipe)
            gains = [to_gain(floor + e.snr_db - sound.level) for e, sound in zip(recipe.events, sounds, strict=True)]
            mix = background.samples * to_gain(floor - background.level)
            peaks.append(background.peak_above(to_gain(floor - background.level), CEILING))
            if keep_background or recipe.recorder:
                kept = Stem(self.sources[recipe.background.source], 0, mix.copy())
        else:
            mix, gains = np.zeros(recipe.length, np.float32), _pair_gains(sounds, recipe.random_share)
        events = []
        for event, sound, gain in zip(recipe.events, sounds, gains, strict=True):
            samples = sound.samples * gain
            effects.fade(samples, recipe.fade)
            mix[event.onset : event.onset + len(samples)] += samples
            events.append(Stem(self.sources[event.source], event.onset, samples))
            peaks.append(sound.peak_above(gain, CEILING))
        if recipe.recorder and kept:
            mix, (*events, kept) = _recorded([*events, kept], self.rate, recipe.recorder)
            peaks = [audio.peak(stem.samples) for stem in (*events, kept)]
        # Stems count whether or not they are written, so that asking for them does not change the mix.
        peak = audio.peak(mix)
        common = CEILING / max(CEILING, peak, *peaks)
        if common < 1:
            for samples in (mix, *(stem.samples for stem in (*events, kept) if stem)):
                samples *= common
        return Rendering(mix, events, kept if keep_background else None, peak * common, common)
