"""Times as people write them."""

import math
import re

SECONDS_IN = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "min": 60.0, "samples": 1.0}  # samples wait for their recording's rate
BLANK = {"", "nan", "na", "n/a", "null", "none", "-"}
DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{8}[T_ ]\d|\d[\d:]* ?[ap]m$", re.IGNORECASE)


def parse_seconds(cell: str) -> float:
    """'1.5', '1,5' and '0:01.5' are the same time. Raises ValueError for anything else."""
    try:
        value = float(cell)
    except ValueError:
        parts = cell.removesuffix("s").replace(",", ".").split(":")
        if len(parts) > 3 or (len(parts) > 1 and "-" in cell):
            raise
        value = sum(float(part) * 60**place for place, part in enumerate(reversed(parts)))
    if not math.isfinite(value) or "_" in cell:
        raise ValueError(cell)
    return value


def is_time(cell: str) -> bool:
    try:
        parse_seconds(cell)
    except ValueError:
        return False
    return True


def is_date(cell: str) -> bool:
    """A date or a time of day, which places a recording and not an event."""
    return bool(DATE.match(cell))
