"""Split the data by source recording, and keep held-out audio out of everything that is trained on."""

from pathlib import Path

from diffcrnn.corpus import heard, splits, store
from diffcrnn.corpus.dataset import Recording, class_counts, only_tags
from diffcrnn.corpus.duplicates import Fingerprint, find_duplicates, fingerprints
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import read_json, write_json
from diffcrnn.corpus.support.progress import notice
from diffcrnn.pipelines.params.schema import Params
from diffcrnn.pipelines.project.graph import ASSIGNMENTS, SOURCE, SPLITS, STAGES

NAMES_SHOWN = 5


class _HeldOut:
    """Recordings that are scored, and whatever else turns out to be the same audio or the same source."""

    def __init__(self) -> None:
        self.prints: list[Fingerprint] = []
        self.groups: dict[str, str] = {}
        self._known: dict[object, Fingerprint] = {}

    def _prints(self, recordings: list[Recording]) -> list[Fingerprint]:
        new = [recording for recording in recordings if recording.audio not in self._known]
        self._known |= zip((recording.audio for recording in new), fingerprints(new), strict=True)
        return [self._known[recording.audio] for recording in recordings]

    def add(self, recordings: list[Recording]) -> None:
        self.prints += self._prints(recordings)
        self.groups |= {recording.group: recording.name for recording in recordings if recording.group}

    def without(self, recordings: list[Recording]) -> list[Recording]:
        if not self.prints:
            return recordings
        copies = find_duplicates(self._prints(recordings), self.prints)
        reasons = {
            r.name: f"is in group {r.group} with {self.groups[r.group]}" for r in recordings if r.group in self.groups
        }
        reasons |= {name: f"has the same audio as {other}" for name, other in copies.items()}
        for name in list(reasons)[:NAMES_SHOWN]:
            notice(f"Left out: {name} {reasons[name]}, which is held out")
        if len(reasons) > NAMES_SHOWN:
            notice(f"Left out: {len(reasons) - NAMES_SHOWN} more")
        return [recording for recording in recordings if recording.name not in reasons]


def _assignments(recordings: list[Recording], params: Params, has_test_set: bool) -> dict[str, str]:
    """Extend the committed assignments. Only a change to the split's own settings draws them afresh."""
    split = params.split
    fold = splits.choose_fold(recordings, split.fold, has_test_set)
    settings = {key: getattr(split, key.removeprefix("split.")) for key in STAGES["ingest"].params}
    earlier = read_json(ASSIGNMENTS) if ASSIGNMENTS.is_file() else {}
    kept = earlier.get("sources", {}) if earlier.get("settings") == settings else {}
    if wrong := [source for source, side in kept.items() if side not in splits.SIDES]:
        raise InputError(f"{ASSIGNMENTS}: {wrong[0]} must be one of {', '.join(splits.SIDES)}")
    shares = {
        "validation": 0 if only_tags(recordings) else split.validation_share,  # tags cannot place a threshold
        "test": 0 if has_test_set else split.test_share,
    }
    sides = kept | splits.assign(recordings, shares, seed=split.seed, test_fold=fold, earlier=kept)
    write_json(ASSIGNMENTS, {"settings": settings, "sources": dict(sorted(sides.items()))})
    return sides


def run(params: Params, scratch: Path) -> None:
    recordings, test, held_out = store.load(SOURCE / "train"), store.load(SOURCE / "test"), _HeldOut()
    held_out.add(test)
    classes, recordings = set(class_counts(recordings)), held_out.without(recordings)
    sides = _assignments(recordings, params, has_test_set=bool(test))
    parts = {side: [r for r in recordings if sides[splits.source_of(r)] == side] for side in splits.SIDES}
    held_out.add(parts["test"])  # beside a test set of its own, this part is not scored, but never trained on either
    parts["test"] = test or parts["test"]
    parts["validation"] = held_out.without(parts["validation"])
    held_out.add(parts["validation"])
    parts["train"] = held_out.without(parts["train"])
    if lost := sorted(classes - class_counts(parts["train"]).keys()):
        raise InputError(
            f"class {lost[0]!r}: all its audio is also held out; add other recordings, or set data.classes"
        )
    for side in ("test",) if only_tags(recordings) else ("test", "validation"):
        if not any(r.events or len(r.tags) == 1 for r in parts[side]):
            raise InputError(
                f"too little data for a {side} set: some class needs three different source recordings; "
                "add some, or cut a long one into several files"
            )
        if unseen := sorted(classes - class_counts(parts[side]).keys()):
            notice(f"Not in the {side} set: {', '.join(unseen)}")
    for name in ("sounds", "generated", "captioned"):
        parts[name] = held_out.without(store.load(SOURCE / name))
    for name, own in parts.items():
        store.save(own, SPLITS / name, link=True)
    heard.record(SPLITS / "heard", [recording for name in parts if name != "test" for recording in parts[name]])
    notice(", ".join(f"{side}: {len(parts[side])} recordings" for side in splits.SIDES))
