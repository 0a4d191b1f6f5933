"""A few sentences on what the corpus and generated audio were worth, and on what would help most."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from diffcrnn.detect.training.choices import EVERYTHING, NO_CORPUS, NO_GENERATED

NAMES_SHOWN = 5
FEW_RECORDINGS = 10
WEAK_F1 = 0.6
WIDE_INTERVAL = 0.1  # of segment F1
LARGE_LOSS = 0.1  # of segment F1, to one condition
SLIGHT = 0.02  # of the validation loss
STILL_FALLING = 0.05  # of the validation loss, over the last third of its curve


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:NAMES_SHOWN]) + (f" and {len(names) - NAMES_SHOWN} more" if names[NAMES_SHOWN:] else "")


def worth(trial: Mapping[str, float]) -> Iterator[str]:
    """From the validation losses of the trial in `train`."""
    for name, choice in (("The corpus", NO_CORPUS), ("Generated audio", NO_GENERATED)):
        if trial.get(choice):
            change = 1 - trial[EVERYTHING] / trial[choice]
            effect = f"{'lowered' if change > 0 else 'raised'} the validation loss by {abs(change):.0%}"
            yield f"{name} {'made next to no difference' if abs(change) < SLIGHT else effect} in a short trial."


def what_would_help(
    metrics: Mapping[str, Any], training_recordings: Mapping[str, int], validation_losses: Sequence[float]
) -> Iterator[str]:
    """The weightiest first."""
    scores = {label: found["f1"] or 0 for label, found in metrics["segment"]["classes"].items() if found["support"]}
    weak = sorted((label for label, f1 in scores.items() if f1 < WEAK_F1), key=scores.__getitem__)
    if scarce := [label for label in weak if training_recordings.get(label, 0) < FEW_RECORDINGS]:
        yield f"Label more recordings of {_listed(scarce)}: each is weak, and in fewer than {FEW_RECORDINGS} of them."
    if others := [label for label in weak if label not in scarce]:
        yield f"Listen to the errors of {_listed(others)} with `diffcrnn review`: scarce data does not explain them."
    if metrics["mixed_recordings"] == metrics["recordings"]:
        yield "Label a few real recordings with times, for a test set that tells how the detector does in use."
    conditions = metrics.get("conditions", {}).get("f1", {})
    if hard := [name for name, f1 in conditions.items() if f1 < conditions["clean"] - LARGE_LOSS]:
        yield f"If you will meet these conditions, add audio that was recorded in them: {_listed(hard)}."
    late = validation_losses[-max(2, len(validation_losses) // 3) :]
    if late and late[-1] < (1 - STILL_FALLING) * late[0]:
        yield "Raise train.steps: the validation loss was still falling."
    interval = metrics["segment"]["intervals"]["f1"]
    if interval["high"] is not None and interval["high"] - interval["low"] > WIDE_INTERVAL:
        yield "Add test recordings: with these, a small gain or loss cannot be told from chance."
