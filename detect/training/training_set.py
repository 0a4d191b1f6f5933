"""What the detector learns from: the features and labels of a corpus on disk, and of real recordings."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import NamedTuple

from diffcrnn.corpus import audio, card
from diffcrnn.corpus.audio import AudioFile
from diffcrnn.corpus.dataset import Recording
from diffcrnn.corpus.learning.spill import Frames, Spill
from diffcrnn.corpus.support.files import read_json_lines
from diffcrnn.corpus.support.progress import progress
from diffcrnn.corpus.support.threads import threaded
from diffcrnn.corpus.units import Samples, Seconds
from diffcrnn.detect.features import FrontEnd

HELD_WHOLE: Seconds = 120  # longer recordings are streamed into the spill file
FREE_SEMITONES = 3


class Example(NamedTuple):
    features: Frames
    recording: Recording
    generated: bool = False  # whether it holds any generated audio
    in_context: bool = False  # whether it is a scene that imitates the user's recordings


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
    stem_share: float = 1.0  # of the corpus's events, which may be placed anywhere in any scene
    pitch_freedom: dict[str, float] = field(default_factory=dict)  # of each class, from 0 to 1
    whole: "TrainingSet | None" = None  # what this is a part of

    def without_generated(self, classes: Container[str] | None = None) -> "TrainingSet | None":
        """Less the generated audio of some classes, or of all. None if that changes nothing, or leaves too little."""

        def dropped(labels: Iterable[str]) -> bool:
            return classes is None or all(label in classes for label in labels)

        stems = [stem for stem in self.stems if not (stem.generated and dropped([stem.label]))]
        mixed = [item for item in self.mixed if not (item.generated and dropped(item.recording.labels))]
        changed = len(mixed) < len(self.mixed) and any(example.recording.events for example in mixed)
        if 0 < len(stems) < len(self.stems) or changed:
            share = self.stem_share if stems else 0.0
            return replace(self, stems=stems, mixed=mixed or self.mixed, stem_share=share, whole=self)
        return None

    def joined(self, other: "TrainingSet") -> "TrainingSet":
        """With the other's recordings and stems. Scenes stay as dense as they were."""
        stems = self.stems + other.stems if self.stems else []
        return replace(self, real=self.real + other.real, stems=stems, whole=self.whole or self)

    def without_corpus(self) -> "TrainingSet | None":
        """None if there is no corpus, or if some class is only in it."""
        mixed, real = ({label for item in part for label in item.recording.labels} for part in (self.mixed, self.real))
        return TrainingSet(real=self.real, unlabelled=self.unlabelled) if mixed and mixed <= real else None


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


def _in_context(corpus: Path) -> tuple[set[str], set[str]]:
    """The items that imitate recordings, and the stems whose times or levels were matched to the rest of their item."""
    if not card.is_corpus(corpus):
        return set(), set()
    imitates = card.read_card(corpus)["settings"].get("recorded_levels")
    items, stems = set[str](), set[str]()
    for entry in read_json_lines(corpus / card.RECIPES):
        tied = [event.get("in_context", False) for event in entry["recipe"]["events"]]
        stems.update(stem[0] for stem in compress(entry["stems"], tied))
        if any(tied) or (imitates and not tied):
            items.add(entry["filename"])
    return items, stems


def _pitch_freedom(corpus: Path) -> dict[str, float]:
    """Where the corpus keeps a class's pitch as it is, that pitch may be what tells the class."""
    freedom: dict[str, float] = {}
    for entry in read_json_lines(corpus / card.RECIPES):
        for event in entry["recipe"]["events"]:
            shift = min(1, abs(event["pitch_semitones"]) / FREE_SEMITONES)
            freedom[event["label"]] = max(freedom.get(event["label"], 0.0), shift)
    return freedom


def _stems(front_end: FrontEnd, corpus: Path, stems: list[card.StemRow]) -> list[EventFeatures]:
    """A background has an empty label."""
    files, spill = card.corpus_files(corpus), Spill(front_end.width)
    made = threaded(lambda stem: _stem_features(front_end, files[stem.name], stem), stems)
    pairs = zip(stems, progress(made, "Reading stems", len(stems)), strict=True)
    return [
        EventFeatures(stem.label, spill.add(blocks), stem.origin == "generated") for stem, blocks in pairs if blocks
    ]


def event_stems(front_end: FrontEnd, corpus: Path) -> list[EventFeatures]:
    return _stems(front_end, corpus, [stem for stem in card.read_stems(corpus) if stem.label])


def add_corpus(
    training_set: TrainingSet, front_end: FrontEnd, corpus: Path, items: Sequence[Recording], *, with_stems: bool
) -> None:
    generated, (imitations, tied_stems) = card.items_with_generated_audio(corpus), _in_context(corpus)
    for example in examples(front_end, items, "Reading the corpus"):
        name = example.recording.name
        training_set.mixed.append(example._replace(generated=name in generated, in_context=name in imitations))
    stems = [stem for stem in card.read_stems(corpus) if stem.name not in tied_stems] if with_stems else []
    if any(stem.label for stem in stems):
        training_set.stem_share = sum(bool(stem.label) for stem in stems) / max(1, sum(len(i.events) for i in items))
        read, training_set.pitch_freedom = _stems(front_end, corpus, stems), _pitch_freedom(corpus)
        training_set.stems += [stem for stem in read if stem.label]
        training_set.backgrounds += [stem.features for stem in read if not stem.label]
