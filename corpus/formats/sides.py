"""The words by which a set declares its own split."""

import re
from collections.abc import Iterable

DEV = "dev"  # validation beside a training part, and otherwise the training part, as in DCASE's sets
WORDS = {
    **dict.fromkeys(("dev", "devel", "development"), DEV),
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validate", "validation"), "validation"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation", "holdout", "heldout"), "test"),
}
HELD_OUT = ("validation", "test")
_LEAST_HELD_OUT_FIRST = ("", DEV, "train", *HELD_OUT)


def side_of(word: str) -> str:
    """'Training', 'held-out' and 'test_set' name a side. Any other word gives ''."""
    return WORDS.get(re.sub(r"[-_ ]|set$", "", word.lower()), "")


def side_within(name: str) -> tuple[str, str]:
    """The side that one word of a name such as `test_labels` or `LabelsTrain` gives, and the other words."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)]
    sides = {WORDS[word] for word in words if word in WORDS}
    return sides.pop() if len(sides) == 1 else "", " ".join(word for word in words if word not in WORDS)


def most_held_out(sides: Iterable[str]) -> str:
    """Of several sides declared for one recording, the one that cannot leak."""
    return max(sides, key=_LEAST_HELD_OUT_FIRST.index, default="")
