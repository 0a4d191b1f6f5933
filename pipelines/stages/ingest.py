"""Split the data by source recording, and keep held-out audio out of everything that is trained on."""

from dataclasses import replace
from pathlib import Path

from diffcrnn.corpus import heard, splits, store
from diffcrnn.corpus.assignments import Assignments, contents_of
from diffcrnn.corpus.dataset import Recording, class_counts, only_tags
from diffcrnn.corpus.duplicates import Fingerprint, find_duplicates, fingerprints
from diffcrnn.corpus.support.errors import InputError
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


def _assignments(recordings: list[Recording], params: Params, fold: str | None, has_test_set: bool) -> dict[str, str]:
    """Extend the committed assignments. Only a change to the split's own settings draws them afresh."""
    split, contents = params.split, contents_of(recordings)
    settings = {key: getattr(split, key.removeprefix("split.")) for key in STAGES["ingest"].params}
    earlier = Assignments.read(ASSIGNMENTS, settings).following(contents)
    shares = {
        "validation": 0 if only_tags(recordings) else split.validation_share,  # tags cannot place a threshold
        "test": 0 if has_test_set else split.test_share,
    }
    sides = splits.assign(recordings, shares, seed=split.seed, test_fold=fold, earlier=earlier.sides, contents=contents)
    replace(earlier, sides=earlier.sides | sides).write(ASSIGNMENTS, present=sides)
    return sides


def _check_sides(parts: dict[str, list[Recording]], recordings: list[Recording], classes: set[str]) -> None:
    if lost := sorted(classes - class_counts(parts["train"]).keys()):
        raise InputError(
            f"class {lost[0]!r}: all its audio is also held out; add other recordings, or set data.classes"
        )
    for side in ("test",) if only_tags(recordings) else ("test", "validation"):
        if any(r.events or len(r.tags) == 1 for r in parts[side]):
            if unseen := sorted(classes - class_counts(parts[side]).keys()):
                notice(f"Not in the {side} set: {', '.join(unseen)}")
        elif side == "test" and not any(r.labels and splits.may_be_tested(r) for r in recordings):
            raise InputError(
                "no test set: every labelled recording is declared as training data or is only partly reviewed; "
                "give data.test, or `test` in a `split` column for some of them"
            )
        else:
            raise InputError(
                f"too little data for a {side} set: some class needs three different source recordings; "
                f"add some, cut a long one into several files, or move one to {side} in {ASSIGNMENTS}"
            )


def run(params: Params, scratch: Path) -> None:
    recordings, test, held_out = store.load(SOURCE / "train"), store.load(SOURCE / "test"), _HeldOut()
    held_out.add(test)
    classes, recordings = set(class_counts(recordings)), held_out.without(recordings)
    fold = splits.choose_fold(recordings, params.split.fold, has_test_set=bool(test))
    sides = _assignments(recordings, params, fold, has_test_set=bool(test))
    parts = {side: [r for r in recordings if sides[splits.source_of(r)] == side] for side in splits.SIDES}
    held_out.add(parts["test"])  # beside a test set of its own, this part is not scored, but never trained on either
    parts["validation"] = held_out.without(parts["validation"])
    held_out.add(parts["validation"])
    for side in ("test", "validation"):
        scored = splits.scored_on(side, parts[side], fold)
        if unsuited := len(parts[side]) - len(scored):
            notice(f"Left out: {unsuited} recordings of {side} sources, being partly reviewed or declared `train`")
        parts[side] = scored
    parts["test"] = test or parts["test"]
    parts["train"] = held_out.without(parts["train"])
    _check_sides(parts, recordings, classes)
    for name in ("sounds", "generated", "captioned"):
        parts[name] = held_out.without(store.load(SOURCE / name))
    for name, part in parts.items():
        store.save(part, SPLITS / name, link=True)
    heard.record(SPLITS / "heard", [recording for name in parts if name != "test" for recording in parts[name]])
    notice(", ".join(f"{side}: {len(parts[side])} recordings" for side in splits.SIDES))
