"""Assigning source recordings to train, validation and test."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import compress

from diffcrnn.corpus.dataset import FOREVER, Recording
from diffcrnn.corpus.spans import gaps
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import digest_json
from diffcrnn.corpus.units import Seconds

SIDES = ("train", "validation", "test")
ROUNDING: Seconds = 0.05  # a reviewed span that ends this near the end of its recording reaches it
_SCORING_VALUE = {"strong": 2, "clip": 1, "weak": 0, "caption": 0, "unlabelled": 0}


def source_of(recording: Recording) -> str:
    """What must stay on one side. A set with folds and no groups is trusted to keep a source within a fold."""
    if recording.group:
        return f"group {recording.group}"
    return f"fold {recording.fold}" if recording.fold else f"file {recording.name}"


def training_part(recordings: list[Recording], test_fold: str | None = None) -> list[Recording]:
    """The recordings that their own set does not hold out for validation or test."""
    return [r for r in recordings if r.split in ("", "train") and r.fold != test_fold]


def scored_part(recordings: list[Recording]) -> list[Recording]:
    """A set's test part where it declares one, and otherwise all of it."""
    return [recording for recording in recordings if recording.split == "test"] or recordings


def _declared(recordings: list[Recording], test_fold: str | None) -> dict[str, str]:
    """Sides that the set itself fixes. Where one source is declared on several, the later side wins."""
    sides: dict[str, str] = {}
    for recording in recordings:
        side = "test" if recording.fold == test_fold else recording.split
        if side in ("validation", "test") and sides.get(source_of(recording)) != "test":
            sides[source_of(recording)] = side
    return sides


def choose_fold(recordings: list[Recording], wanted: int | None, has_test_set: bool) -> str | None:
    """The fold held out for testing: the one asked for, else the last if nothing else can serve as the test set."""
    folds = sorted({r.fold for r in recordings if r.fold}, key=lambda fold: (len(fold), fold))
    if wanted is not None and str(wanted) not in folds:
        raise InputError(f"split.fold: the data has no fold {wanted}; its folds are {', '.join(folds) or 'none'}")
    if wanted is not None:
        return str(wanted)
    tested = has_test_set or any(recording.split == "test" for recording in recordings)
    return folds[-1] if len(folds) > 1 and not tested else None


def _wholly_reviewed(recording: Recording) -> bool:
    """From end to end, for each class that it is reviewed for at all."""
    if recording.kind == "unlabelled" or recording.reviewed == ():
        return False
    labels = {span.label for span in recording.reviewed or ()} | set(recording.labels)
    end = max(0, recording.duration - ROUNDING) or FOREVER
    return not any(gaps(recording.reviewed_spans(label), 0.0, end) for label in labels)


def may_be_tested(recording: Recording) -> bool:
    """Whether it may be drawn into the test set. Reviewing only what a model found would hide what the model misses."""
    return recording.split != "train" and not recording.train_only and _wholly_reviewed(recording)


def scored_on(side: str, recordings: list[Recording], test_fold: str | None) -> list[Recording]:
    """Of the recordings on a held-out side, those to score: not the ones that only their group has brought there.

    A partly reviewed source that a person has put on the test side is scored, within its reviewed spans.
    """
    recordings = [recording for recording in recordings if not recording.train_only]
    suited = [side != "test" or r.split == "test" or r.fold == test_fold or may_be_tested(r) for r in recordings]
    sources = {source_of(recording) for recording in compress(recordings, suited)}
    return [r for r, is_suited in zip(recordings, suited, strict=True) if is_suited or source_of(r) not in sources]


def _scorable(recordings: list[Recording]) -> dict[str, set[str]]:
    """The sources that each class can be scored on. Recordings without events stand under the empty label.

    A class is scored on the best kind of label that it has: recordings with times, else clips, else lone tags.
    """
    best: dict[str, int] = defaultdict(int)
    for recording in recordings:
        for label in recording.labels:
            best[label] = max(best[label], _SCORING_VALUE[recording.kind])
    sources: dict[str, set[str]] = defaultdict(set)
    for recording in recordings:
        without_events = [""] if recording.kind == "strong" and recording.reviewed != () else []
        for label in recording.labels or without_events:
            if _SCORING_VALUE[recording.kind] >= best[label] and len(recording.tags) <= 1:
                sources[label].add(source_of(recording))
    return sources


def assign(
    recordings: list[Recording],
    shares: Mapping[str, float],
    *,
    seed: int,
    test_fold: str | None = None,
    earlier: Mapping[str, str] | None = None,
    contents: Mapping[str, Sequence[str]] | None = None,
) -> dict[str, str]:
    """The side of every source. Sources in `earlier` stay where they are, unless the set declares otherwise.

    Rarest class first, each held-out side takes sources until it has its share of the class, and at least one.
    It never takes a class's last training source. Given the `contents` of each source, the draw depends on no name.
    """
    classes: dict[str, set[str]] = defaultdict(set)
    for recording in recordings:
        classes[source_of(recording)].update(recording.labels)
    sides = {source: side for source, side in (earlier or {}).items() if source in classes}
    not_for_training = {source_of(recording) for recording in recordings if recording.split != "train"}
    sides |= {source: "train" for source, side in sides.items() if side == "test" and source not in not_for_training}
    sides |= (declared := _declared(recordings, test_fold))

    lots = {source: digest_json([seed, min(contents[source]) if contents else source]) for source in classes}
    not_for_testing = {source_of(recording) for recording in recordings if not may_be_tested(recording)}
    in_training = Counter(label for s in classes if sides.get(s, "train") == "train" for label in classes[s])
    for side in ("test", "validation"):
        if not shares.get(side) or side in declared.values():
            continue
        barred = not_for_testing if side == "test" else set()
        eligible = [r for r in recordings if not r.train_only and source_of(r) not in barred]
        eligible += [r for r in recordings if source_of(r) in barred and sides.get(source_of(r)) == side]
        queues = {label: sorted(sources, key=lambda s: (lots[s], s)) for label, sources in _scorable(eligible).items()}
        for label, queue in sorted(queues.items(), key=lambda item: (len(item[1]), [lots[s] for s in item[1]])):
            wanted = max(bool(label), round(shares[side] * len(queue))) - sum(sides.get(s) == side for s in queue)
            for source in queue:
                if wanted > 0 and source not in sides and all(in_training[other] > 1 for other in classes[source]):
                    sides[source] = side
                    in_training.subtract(classes[source])
                    wanted -= 1
    return {source: sides.get(source, "train") for source in sorted(classes)}
