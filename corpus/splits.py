"""Assigning source recordings to train, validation and test."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from diffcrnn.corpus.dataset import Recording
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import digest_json

SIDES = ("train", "validation", "test")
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


def assign(
    recordings: list[Recording],
    shares: Mapping[str, float],
    *,
    seed: int,
    test_fold: str | None = None,
    earlier: Mapping[str, str] | None = None,
) -> dict[str, str]:
    """The side of every source. Sources in `earlier` stay where they are, unless the set declares otherwise.

    Rarest class first, each held-out side takes sources until it has its share of the class, and at least one.
    It never takes a class's last training source.
    """
    declared = _declared(recordings, test_fold)
    classes: dict[str, set[str]] = defaultdict(set)
    for recording in recordings:
        classes[source_of(recording)].update(recording.labels)
    sides = {source: side for source, side in (earlier or {}).items() if source in classes} | declared

    # A class is scored on the best kind of label that it has: recordings with times, else clips, else lone tags.
    best: dict[str, int] = defaultdict(int)
    for recording in recordings:
        for label in recording.labels:
            best[label] = max(best[label], _SCORING_VALUE[recording.kind])
    scorable: dict[str, set[str]] = defaultdict(set)
    for recording in recordings:
        for label in recording.labels or ([""] if recording.kind == "strong" else []):
            if _SCORING_VALUE[recording.kind] >= best[label] and len(recording.tags) <= 1:
                scorable[label].add(source_of(recording))

    in_training = Counter(label for s in classes if sides.get(s, "train") == "train" for label in classes[s])
    for side in ("test", "validation"):
        if not shares.get(side) or side in declared.values():
            continue
        for label in sorted(scorable, key=lambda label: (len(scorable[label]), label)):
            sources = sorted(scorable[label], key=lambda source: digest_json([seed, source]))
            wanted = max(bool(label), round(shares[side] * len(sources))) - sum(sides.get(s) == side for s in sources)
            for source in sources:
                if wanted > 0 and source not in sides and all(in_training[other] > 1 for other in classes[source]):
                    sides[source] = side
                    in_training.subtract(classes[source])
                    wanted -= 1
    return {source: sides.get(source, "train") for source in sorted(classes)}
