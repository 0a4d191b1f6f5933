"""What the detector learns from: the features and labels of a corpus on disk, and of real recordings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from diffcrnn.corpus import audio, card
from diffcrnn.corpus.audio import AudioFile
from diffcrnn.corpus.dataset import Recording
from diffcrnn.corpus.learning.spill import Frames, Spill
from diffcrnn.corpus.support.progress import progress
from diffcrnn.corpus.support.threads import threaded
from diffcrnn.corpus.units import Samples, Seconds
from diffcrnn.detect.features import FrontEnd

HELD_WHOLE: Seconds = 120  # longer recordings are streamed into the spill file


class Example(NamedTuple):
    features: Frames
    recording: Recording
    generated: bool = False  # whether it holds any generated audio


class EventFeatures(NamedTuple):
    label: str
    features: Frames  # of exactly one event
    generated: bool = False


@dataclass
class TrainingSet:
    mixed: list[Example] = field(default_factory=list)  # the corpus's items
    real: list[Example] = field(default_factory=list)  # recordings with times
    weak: list[Example] = field(default_factory=list)  # recordings with tags
    stems: list[EventFeatures] = field(default_factory=list)
    backgrounds: list[Frames] = field(default_factory=list)
    unlabelled: list[Example] = field(default_factory=list)
    whole: "TrainingSet | None" = None  # what this is a part of

    def without_generated(self) -> "TrainingSet | None":
        """None if that changes nothing, or leaves too little to train on."""
        stems, mixed = [s for s in self.stems if not s.generated], [e for e in self.mixed if not e.generated]
        changed = len(mixed) < len(self.mixed) and any(example.recording.events for example in mixed)
        if 0 < len(stems) < len(self.stems) or changed:
            return replace(self, stems=stems, mixed=mixed or self.mixed, whole=self)
        return None


def _stem_features(front_end: FrontEnd, file: AudioFile, stem: card.StemRow) -> list[Samples]:
    rate = front_end.mel.rate
    (samples,) = audio.excerpts(file, rate, [(max(0.0, stem.onset - stem.start), stem.offset - stem.start)])
    return list(front_end(iter([(samples, rate)])))


def examples(front_end: FrontEnd, recordings: Sequence[Recording], title: str) -> list[Example]:
    def features_of(recording: Recording) -> Iterator[Samples] | list[Samples]:
        blocks = front_end(audio.native_blocks(recording.file))
        return list(blocks) if 0 < recording.duration <= HELD_WHOLE else blocks

    spill, results = Spill(front_end.width), progress(threaded(features_of, recordings), title, len(recordings))
    return [Example(spill.add(blocks), recording) for recording, blocks in zip(recordings, results, strict=True)]


def gather(front_end: FrontEnd, recordings: Sequence[Recording]) -> TrainingSet:
    """Real recordings, by the kind of their labels."""
    training_set = TrainingSet()
    kinds = {"strong": training_set.real, "unlabelled": training_set.unlabelled}
    for example in examples(front_end, recordings, "Reading recordings"):
        kinds.get(example.recording.kind, training_set.weak).append(example)
    return training_set


def add_corpus(
    training_set: TrainingSet, front_end: FrontEnd, corpus: Path, items: Sequence[Recording], *, with_stems: bool
) -> None:
    generated, spill = card.items_with_generated_audio(corpus), Spill(front_end.width)
    for example in examples(front_end, items, "Reading the corpus"):
        training_set.mixed.append(example._replace(generated=example.recording.name in generated))
    if with_stems and (stems := card.read_stems(corpus)):
        files = card.corpus_files(corpus)
        made = threaded(lambda stem: _stem_features(front_end, files[stem.name], stem), stems)
        for stem, blocks in zip(stems, progress(made, "Reading stems", len(stems)), strict=True):
            if not stem.label:
                training_set.backgrounds.append(spill.add(blocks))
            elif blocks:
                training_set.stems.append(EventFeatures(stem.label, spill.add(blocks), stem.origin == "generated"))
