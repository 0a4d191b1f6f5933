"""Filling a bank: isolated events and backgrounds, cut from clips and from labelled recordings."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from diffcrnn.augment.activity import active_runs
from diffcrnn.augment.bank.noise import coloured_noise
from diffcrnn.augment.bank.profile import Profiler
from diffcrnn.augment.bank.store import Bank, BankWriter, Origin, Role, Source
from diffcrnn.corpus import audio, spans
from diffcrnn.corpus.dataset import Recording, class_counts
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.progress import notice, progress
from diffcrnn.corpus.support.threads import threaded
from diffcrnn.corpus.units import Samples, Seconds, Span, to_samples

LONGEST: Seconds = 60  # longer sounds are cut into equal pieces
SHORTEST_PART: Seconds = 0.3  # of an event that others overlap; whole events may be shorter
SHORTEST_BACKGROUND: Seconds = 1.0
LABEL_MARGIN: Seconds = 0.1  # between a label and a background, since labels are never exact
NOISE_SLOPES = (0.0, 0.5, 1.0, 1.25, 1.5, 1.75, 2.0, 2.0)
NOISE_SECONDS = 16

Cut = tuple[Seconds, Seconds, Role, str]


def _pieces(onset: Seconds, offset: Seconds) -> list[Span]:
    return list(pairwise(np.linspace(onset, offset, int((offset - onset) // (LONGEST + 1e-6)) + 2).tolist()))


def _cuts_by_labels(recording: Recording, classes: Sequence[str]) -> Iterator[Cut]:
    """Stretches where one class sounds alone, and where none does, within what was reviewed for every class."""
    unknown = [g for label in classes for g in spans.gaps(recording.reviewed_spans(label), 0.0, recording.duration)]
    for label in sorted(set(recording.labels)):
        others = spans.merge([e[:2] for e in recording.events if e.label != label] + unknown)
        for event in spans.merge(e[:2] for e in recording.events if e.label == label):
            for alone in spans.gaps(others, *event):
                if alone == event or alone[1] - alone[0] >= SHORTEST_PART:
                    yield from ((*piece, "event", label) for piece in _pieces(*alone))
    busy = spans.merge([(e.onset - LABEL_MARGIN, e.offset + LABEL_MARGIN) for e in recording.events] + unknown)
    for onset, offset in spans.gaps(busy, 0.0, recording.duration):
        if offset - onset >= SHORTEST_BACKGROUND:
            yield from ((*piece, "background", "") for piece in _pieces(onset, offset))


def _cuts(recording: Recording, classes: Sequence[str], well_labelled: set[str]) -> list[Cut]:
    if recording.kind == "strong":
        return sorted(_cuts_by_labels(recording, classes))
    # A recording with one tag may hold anything else too, so it stands in for a clip only where a class has no better.
    lone = len(recording.tags) == 1 and (recording.kind == "clip" or recording.tags[0] not in well_labelled)
    if lone:
        return [(*piece, "event", recording.tags[0]) for piece in _pieces(0.0, recording.duration)]
    return [(*piece, "captioned", "") for piece in _pieces(0.0, recording.duration)] if recording.captions else []


def _sounds(recording: Recording, cuts: list[Cut], rate: int, origin: Origin) -> Iterator[tuple[Source, Samples]]:
    excerpts = audio.excerpts(recording.file, rate, [cut[:2] for cut in cuts])
    for (onset, _, role, label), samples in zip(cuts, excerpts, strict=True):
        if not (runs := active_runs(samples, rate)):
            continue
        start, stop = (runs[0][0], runs[-1][1]) if role in ("event", "captioned") else (0, len(samples))
        source = Source(
            role,
            recording.name,
            onset + start / rate,
            label,
            origin,
            recording.licence,
            recording.captions if recording.kind != "strong" else (),
            recording.meta.get("seed", "") if origin == "generated" else "",
            [(first - start, last - start) for first, last in runs] if role == "event" else [],
        )
        sound = samples[start:stop]
        yield source, sound if role == "impulse" else sound - sound.mean()


def build_bank(
    recordings: Sequence[Recording],
    folder: Path,
    rate: int,
    *,
    backgrounds: Sequence[Recording] = (),
    background_part: Span = (0.0, 1.0),
    impulses: Sequence[Recording] = (),
    origin: Origin = "real",
    noise_seed: int = 0,
    for_mixing: bool = True,
) -> Bank:
    """Write a bank. Backgrounds are the user's if any, else unlabelled stretches, else coloured noise.

    `background_part` is the share of each background's length to use, so that splits can share a file and no samples.
    """
    classes = list(class_counts(recordings))
    well_labelled = {label for r in recordings if r.kind in ("strong", "clip") for label in r.labels}
    jobs = [(recording, _cuts(recording, classes, well_labelled)) for recording in recordings]
    for recording in backgrounds:
        pieces = _pieces(*(share * recording.duration for share in background_part))
        jobs.append((recording, [(*piece, "background", "") for piece in pieces]))
    jobs += [(recording, [(0.0, min(LONGEST, recording.duration), "impulse", "")]) for recording in impulses]

    def sounds_of(job: tuple[Recording, list[Cut]]) -> Iterator[tuple[Source, Samples]] | list[tuple[Source, Samples]]:
        found = _sounds(*job, rate, origin)
        return list(found) if job[0].duration <= LONGEST else found  # a long recording is never held whole

    writer, profiler = BankWriter(folder, rate), Profiler(rate)
    results = progress(threaded(sounds_of, jobs), "Cutting sources", len(jobs))
    for (recording, _), sounds in zip(jobs, results, strict=True):
        found = False
        for source, samples in sounds:
            found = True
            if recording.kind == "strong":
                profiler.hear(source, samples)
            if not (backgrounds and recording.kind == "strong" and source.role == "background"):
                writer.add(source, samples)
        if not found and recording.kind == "clip":
            raise InputError(f"{recording.audio}: holds no sound at {rate} Hz; remove it, or raise sample_rate")

    by_role = defaultdict(set)
    for source in writer.sources:
        by_role[source.role].add(source.label)
    if for_mixing and (unheard := [label for label in classes if label not in by_role["event"]]):
        notice(f"Never heard alone, so not mixed into scenes: {', '.join(unheard)}")
    if for_mixing and origin == "real" and not by_role["background"]:
        for index, slope in enumerate(NOISE_SLOPES):
            noise = coloured_noise(
                to_samples(NOISE_SECONDS, rate), rate, slope, np.random.default_rng([noise_seed, index])
            )
            writer.add(Source("background", f"noise {index}, slope {slope:g}", origin="synthetic"), noise)
    return writer.finish(profiler.fit([r for r in recordings if r.kind == "strong"]))
