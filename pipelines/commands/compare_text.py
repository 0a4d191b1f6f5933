"""The result of `diffcrnn compare` as one screen of Markdown."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from diffcrnn.detect.metrics.registry import METRICS
from diffcrnn.pipelines.tables import markdown, metric_number

ROWS_SHOWN, NAMES_SHOWN, LONGEST_VALUE = 10, 3, 60
CLASS_COLUMNS = {
    "events": "events",
    "seconds": "seconds",
    "median_seconds": "median seconds",
    "median_snr_db": "median SNR, dB",
}


def _value(value: Any) -> str:
    text = "-" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= LONGEST_VALUE else f"{text[: LONGEST_VALUE - 3]}..."


def _table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> Iterator[str]:
    if rows:
        yield markdown(header, rows[:ROWS_SHOWN])
    if len(rows) > ROWS_SHOWN:
        yield f"And {len(rows) - ROWS_SHOWN} more, which `--json` lists."


def _class_rows(classes: dict[str, list[dict[str, Any] | None]]) -> list[list[str]]:
    """Those whose seconds changed most come first."""
    pairs = {label: (before or {}, after or {}) for label, (before, after) in classes.items()}
    growth = {label: after.get("seconds", 0) - before.get("seconds", 0) for label, (before, after) in pairs.items()}
    return [
        [label, *(" to ".join(dict.fromkeys(_value(side.get(key)) for side in pairs[label])) for key in CLASS_COLUMNS)]
        for label in sorted(pairs, key=lambda label: -abs(growth[label]))
    ]


def _metric_rows(metrics: dict[str, list[float | None]]) -> Iterator[list[str]]:
    """Those that the gate checks."""
    for name, (before, after) in metrics.items():
        if (metric := METRICS[name]).allowance is not None:
            change = None if before is None or after is None else after - before
            values = metric_number(metric, before), metric_number(metric, after), metric_number(metric, change, "+")
            yield [metric.title, *values]


def as_markdown(differences: dict[str, Any]) -> str:
    names = differences["names"]
    settings, corpus = (
        [(key, *map(_value, values)) for key, values in differences[part].items()] for part in ("settings", "corpus")
    )
    sources = [
        (change, len(listed), ", ".join(map(_value, listed[:NAMES_SHOWN])))
        for change, listed in differences["sources"].items()
        if listed
    ]
    parts = [
        *_table(("setting", *names), settings),
        *_table(("sources", "count", "such as"), sources),
        *_table(("corpus", *names), corpus),
        *_table(("class", *CLASS_COLUMNS.values()), _class_rows(differences["classes"])),
        *_table(("metric", *names, "change"), list(_metric_rows(differences["metrics"]))),
    ]
    notes = [markdown(["not compared"], [[note] for note in differences["notes"]])] if differences["notes"] else []
    return "\n\n".join((parts or ["No differences."]) + notes)
