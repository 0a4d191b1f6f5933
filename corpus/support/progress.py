"""Progress and notices, on standard error."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress(items: Iterable[Any] | None, title: str, total: int | None = None, done: int = 0) -> "tqdm[Any]":
    """A bar with the time left. It stays out of sight for quick jobs, and updates rarely in a log file."""
    interval = 0.5 if sys.stderr.isatty() else 15.0
    return tqdm(
        items, title, total, initial=done, mininterval=interval, maxinterval=60, delay=2, smoothing=0.05, unit=""
    )


def notice(message: object) -> None:
    tqdm.write(str(message), file=sys.stderr)
