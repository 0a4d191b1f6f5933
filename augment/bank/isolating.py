"""Isolated events and backgrounds, cut from clips and from labelled recordings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from diffcrnn.augment import levels
from diffcrnn.augment.activity import active_runs
from diffcrnn.augment.bank import separation
from diffcrnn.augment.bank.store import Origin, Role, Source
from diffcrnn.corpus import audio, spans
from diffcrnn.corpus.dataset import Recording
from diffcrnn.corpus.units import Decibels, Samples, Seconds, Span, to_samples

LONGEST: Seconds = 60  # longer sounds are cut into equal pieces
SHORTEST_PART: Seconds = 0.3  # of an event that others overlap; whole events may be shorter
SHORTEST_BACKGROUND: Seconds = 1.0
LABEL_MARGIN: Seconds = 0.1  # between a label and a background, since labels are never exact
NOISE_STRETCH: Seconds = 30  # over which a recording's noise is taken to be the same
EDGE: Seconds = 0.05  # read to each side of an event, so that its first and last frames are whole

QUIET_STRETCH: Seconds = 5  # of a recording without labels
QUIET_STRETCHES = 24  # tried in each such recording
STEADY: Decibels = 6  # between the loudest moment of such a stretch and its median


class Cut(NamedTuple):
    onset: Seconds
    offset: Seconds
    role: Role
    label: str = ""


Sound = tuple[Source, Samples]


def pieces(onset: Seconds, offset: Seconds, longest: Seconds = LONGEST) -> list[Span]:
    return list(pairwise(np.linspace(onset, offset, int((offset - onset) // (longest + 1e-6)) + 2).tolist()))


def _cuts_by_labels(recording: Recording, classes: Sequence[str]) -> Iterator[Cut]:
    """Stretches where one class sounds alone, and where none does, within what was reviewed for every class."""
    unknown = [g for label in classes for g in spans.gaps(recording.reviewed_spans(label), 0.0, recording.duration)]
    for label in sorted(set(recording.labels)):
        others = spans.merge([e[:2] for e in recording.events if e.label != label] + unknown)
        for event in spans.merge(e[:2] for e in recording.events if e.label == label):
            for alone in spans.gaps(others, *event):
                if alone == event or alone[1] - alone[0] >= SHORTEST_PART:
                    yield from (Cut(*piece, "event", label) for piece in pieces(*alone))
    busy = spans.merge([(e.onset - LABEL_MARGIN, e.offset + LABEL_MARGIN) for e in recording.events] + unknown)
    for onset, offset in spans.gaps(busy, 0.0, recording.duration):
        if offset - onset >= SHORTEST_BACKGROUND:
            yield from (Cut(*piece, "background") for piece in pieces(onset, offset))


def cuts_of(recording: Recording, classes: Sequence[str], well_labelled: set[str]) -> list[Cut]:
    """`well_labelled` has the classes for which some recording has times, or is an isolated clip."""
    if recording.kind == "strong":
        return sorted(_cuts_by_labels(recording, classes))
    if recording.kind == "unlabelled":
        stretches = pieces(0.0, recording.duration, QUIET_STRETCH) if recording.duration >= SHORTEST_BACKGROUND else []
        return [Cut(*piece, "background") for piece in stretches[:: 1 + len(stretches) // QUIET_STRETCHES]]
    # A recording with one tag may hold anything else too, so it stands in for a clip only where a class has no better.
    if len(recording.tags) == 1 and (recording.kind == "clip" or recording.tags[0] not in well_labelled):
        return [Cut(*piece, "event", recording.tags[0]) for piece in pieces(0.0, recording.duration)]
    return [Cut(*piece, "captioned") for piece in pieces(0.0, recording.duration)] if recording.captions else []


def _noise_spectra(recording: Recording, cuts: list[Cut], rate: int) -> dict[int, Samples | None]:
    """For each stretch of a recording in which an event starts, by its number."""
    numbers = sorted({int(cut.onset // NOISE_STRETCH) for cut in cuts if cut.role == "event"})
    starts = [max(0.0, min(number * NOISE_STRETCH, recording.duration - NOISE_STRETCH)) for number in numbers]
    excerpts = audio.excerpts(recording.file, rate, [(start, start + NOISE_STRETCH) for start in starts])
    labelled, found = spans.merge(event[:2] for event in recording.events), {}
    for number, start, samples in zip(numbers, starts, excerpts, strict=True):
        inside = [(first - start, last - start) for first, last in spans.clip(labelled, start, start + NOISE_STRETCH)]
        found[number] = separation.noise_spectrum(samples, rate, inside)
    return found


def _lifted(source: Source, samples: Samples, event: slice, noise: Samples, rate: int) -> Sound | None:
    """The `event` within some samples, less their noise. It keeps the length of its label."""
    sound = separation.lift(samples, noise, rate)[event]
    if audio.peak(sound) < audio.SILENT_PEAK:
        return None
    shares = separation.band_shares(sound, noise, rate)
    contrast = levels.level(sound, rate, "pressure") - float(shares @ separation.in_bands_db(noise, rate))
    described = {"band_shares": [round(share, 3) for share in shares.tolist()], "contrast_db": round(contrast, 2)}
    return replace(source, runs=[(0, len(sound))], **described), sound  # type: ignore[arg-type]


def _trimmed(source: Source, samples: Samples, rate: int) -> Sound | None:
    if not (runs := active_runs(samples, rate)):
        return None
    start, stop = (runs[0][0], runs[-1][1]) if source.role in ("event", "captioned") else (0, len(samples))
    runs = [(first - start, last - start) for first, last in runs] if source.role == "event" else []
    sound = samples[start:stop]
    source = replace(source, onset=source.onset + start / rate, runs=runs)
    return source, sound if source.role == "impulse" else sound - sound.mean()


def _quietest(stretches: list[Sound], rate: int) -> list[Sound]:
    """Those in which nothing stands out, and which are no louder than is usual in their recording."""
    powers = [levels.step_power(samples, to_samples(levels.PRESSURE_FRAME_SECONDS, rate)) for _, samples in stretches]
    usual = np.median([np.median(power) for power in powers]) if powers else 0.0
    return [
        stretch
        for stretch, power in zip(stretches, powers, strict=True)
        if power.max() < np.median(power) * 10 ** (STEADY / 10) and np.median(power) <= usual
    ]


def _sounds(recording: Recording, cuts: list[Cut], rate: int, origin: Origin) -> Iterator[Sound]:
    timed = recording.kind == "strong"
    noises, edge = _noise_spectra(recording, cuts, rate) if timed else {}, EDGE * timed
    wide = [(max(0.0, cut.onset - edge), cut.offset + edge) for cut in cuts]
    for cut, (start, _), samples in zip(cuts, wide, audio.excerpts(recording.file, rate, wide), strict=True):
        seed = recording.meta.get("seed", "") if origin == "generated" else ""
        captions = () if timed else recording.captions
        source = Source(cut.role, recording.name, cut.onset, cut.label, origin, recording.licence, captions, seed)
        inside = slice(*(to_samples(time, rate) - to_samples(start, rate) for time in cut[:2]))
        noise = noises.get(int(cut.onset // NOISE_STRETCH)) if cut.role == "event" else None
        if noise is not None and noise.any():
            sound = _lifted(source, samples, inside, noise, rate)
        else:
            sound = _trimmed(source, samples[inside], rate)
        if sound:
            yield sound


def sounds_of(recording: Recording, cuts: list[Cut], rate: int, origin: Origin) -> Iterator[Sound] | list[Sound]:
    """The cuts that hold any sound. A short recording is read at once, and a long one never held whole."""
    sounds = _sounds(recording, cuts, rate, origin)
    if recording.kind == "unlabelled":
        return _quietest(list(sounds), rate)
    return list(sounds) if recording.duration <= LONGEST else sounds
