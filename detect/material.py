"""What the detector learns from: the features and labels of a corpus on disk, and of real recordings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from corpus import audio, card
from corpus.audio import AudioFile
from corpus.dataset import Recording
from corpus.progress import progress
from corpus.spill import Frames, Spill
from corpus.threads import threaded
from corpus.units import Samples, Seconds
from detect.features import FrontEnd

HELD_WHOLE: Seconds = 120  # longer recordings are streamed into the spill file


@dataclass(frozen=True)
class Example:
    features: Frames
    recording: Recording


@dataclass
class Material:
    mixed: list[Example] = field(default_factory=list)  # the corpus's items
    real: list[Example] = field(default_factory=list)  # recordings with times
    weak: list[Example] = field(default_factory=list)  # recordings with tags
    stems: list[tuple[str, Frames]] = field(default_factory=list)  # each spans exactly one event
    backgrounds: list[Frames] = field(default_factory=list)


def _stem_features(front_end: FrontEnd, file: AudioFile, stem: card.StemRow) -> list[Samples]:
    rate = front_end.mel.rate
    (samples,) = audio.excerpts(file, rate, [(max(0.0, stem.onset - stem.start), stem.offset - stem.start)])
    return list(front_end([samples]))


def gather(
    front_end: FrontEnd, corpus: Path, mixed: Sequence[Recording], real: Sequence[Recording], *, with_stems: bool
) -> Material:
    material, spill = Material(), Spill(front_end.width)

    def features_of(recording: Recording) -> Iterator[Samples] | list[Samples]:
        blocks = front_end(audio.blocks(recording.file, front_end.mel.rate))
        return list(blocks) if 0 < recording.duration <= HELD_WHOLE else blocks

    recordings = [*mixed, *real]
    results = progress(threaded(features_of, recordings), "Reading the corpus", len(recordings))
    for index, (recording, blocks) in enumerate(zip(recordings, results, strict=True)):
        kind = material.mixed if index < len(mixed) else material.real if recording.kind == "strong" else material.weak
        kind.append(Example(spill.add(blocks), recording))
    if with_stems and (stems := card.read_stems(corpus)):
        files = card.corpus_files(corpus)
        made = threaded(lambda stem: _stem_features(front_end, files[stem.name], stem), stems)
        for stem, blocks in zip(stems, progress(made, "Reading stems", len(stems)), strict=True):
            if not stem.label:
                material.backgrounds.append(spill.add(blocks))
            elif blocks:
                material.stems.append((stem.label, spill.add(blocks)))
    return material
