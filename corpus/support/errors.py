"""Faults in what the user gave us."""

from collections.abc import Iterable
from dataclasses import dataclass

MAX_SHOWN = 20


class InputError(Exception):
    """Something the user can mend. The message names the file, row or key, and the remedy.

    >>> try:
    ...     diffcrnn.verify("clips")
    ... except diffcrnn.InputError as error:
    ...     print(error)
    clips: not a corpus (it has no card.json)
    """


@dataclass(frozen=True)
class Problem:
    """A finding in a data set. A fatal one stops every command that would use the set."""

    where: str
    what: str
    fatal: bool = True

    def __str__(self) -> str:
        return f"{self.where}: {self.what}"


def refuse(problems: Iterable[Problem]) -> None:
    """Raise one error that lists the fatal problems, if there are any."""
    lines = [str(problem) for problem in problems if problem.fatal]
    if len(lines) > MAX_SHOWN:
        lines[MAX_SHOWN:] = [f"and {len(lines) - MAX_SHOWN} more; `diffcrnn check` lists them all"]
    if lines:
        raise InputError("\n".join(lines))
