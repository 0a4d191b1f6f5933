"""Filling a bank from the training data, and with synthetic backgrounds where that has none."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from diffcrnn.augment import levels
from diffcrnn.augment.bank import separation
from diffcrnn.augment.bank.isolating import LONGEST, Cut, cuts_of, pieces, sounds_of
from diffcrnn.augment.bank.noise import synthetic_backgrounds
from diffcrnn.augment.bank.profile import Profiler
from diffcrnn.augment.bank.store import Bank, BankWriter, Origin, Source
from diffcrnn.corpus.dataset import Recording, class_counts
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.progress import notice, progress
from diffcrnn.corpus.support.threads import threaded
from diffcrnn.corpus.units import Samples, Span


def _with_spectrum(background: Source, samples: Samples, rate: int) -> Source:
    if (noise := separation.noise_spectrum(samples, rate)) is None or not noise.any():
        return background
    relative = separation.in_bands_db(noise, rate) - levels.level(samples, rate, "pressure")
    return replace(background, spectrum_db=[round(level, 1) for level in relative.tolist()])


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
    varied_backgrounds: bool = True,
    for_mixing: bool = True,
) -> Bank:
    """Write a bank. Backgrounds are the user's if any, else stretches without events, else synthetic ones.

    The quiet stretches of unlabelled recordings join any of these. `background_part` is the share of each of the user's
    backgrounds to use, so that splits can share a file and no samples.
    """
    classes = list(class_counts(recordings))
    well_labelled = {label for r in recordings if r.kind in ("strong", "clip") for label in r.labels}
    jobs = [(recording, cuts_of(recording, classes, well_labelled)) for recording in recordings]
    for recording in backgrounds:
        parts = pieces(*(share * recording.duration for share in background_part))
        jobs.append((recording, [Cut(*part, "background") for part in parts]))
    jobs += [(recording, [Cut(0.0, min(LONGEST, recording.duration), "impulse")]) for recording in impulses]

    writer, profiler = BankWriter(folder, rate), Profiler(rate)
    any_timed, has_backgrounds = any(recording.kind == "strong" for recording in recordings), False

    def add(source: Source, samples: Samples) -> None:
        matched = source.role == "background" and any_timed and for_mixing  # with the levels of recorded events
        writer.add(_with_spectrum(source, samples, rate) if matched else source, samples)

    results = progress(threaded(lambda job: sounds_of(*job, rate, origin), jobs), "Cutting sources", len(jobs))
    for (recording, _), sounds in zip(jobs, results, strict=True):
        found = False
        for source, samples in sounds:
            found = True
            if recording.kind == "strong":
                profiler.hear(source, samples)
            if not (backgrounds and recording.kind == "strong" and source.role == "background"):
                has_backgrounds |= source.role == "background" and recording.kind != "unlabelled"
                add(source, samples)
        if not found and recording.kind == "clip":
            raise InputError(f"{recording.audio}: holds no sound at {rate} Hz; remove it, or raise sample_rate")

    heard_alone = {source.label for source in writer.sources if source.role == "event"}
    if for_mixing and (unheard := [label for label in classes if label not in heard_alone]):
        notice(f"Never heard alone, so not mixed into scenes: {', '.join(unheard)}")
    if for_mixing and origin == "real" and not has_backgrounds:
        for name, samples in synthetic_backgrounds(rate, noise_seed, classes, varied=varied_backgrounds):
            add(Source("background", name, origin="synthetic"), samples)
    return writer.finish(profiler.fit([r for r in recordings if r.kind == "strong"]))
