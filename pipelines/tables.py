"""Tables that read well in a terminal and are Markdown too."""

import re
from collections.abc import Iterable, Sequence
from typing import Any


def number(value: float | None, form: str = ".3f") -> str:
    return "n/a" if value is None else format(value, form)


def _as_text(cell: object) -> str:
    """Class names are the user's: they must not become markup, links or mentions in a pull request."""
    text = " ".join(str(cell).split())
    plain = re.fullmatch(r"[\w .,()+%/'-]*", text) and not re.search(r"\b_|_\b|www\.", text)
    return text if plain else "`" + text.replace("`", "'").replace("|", "\\|") + "`"


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [[_as_text(cell) for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def metrics_text(metrics: dict[str, Any]) -> str:
    kinds, names = ("segment", "event"), ("f1", "error_rate", "macro_f1", "precision", "recall")
    parts = [markdown(("", *names), ((kind, *(number(metrics[kind][name]) for name in names)) for kind in kinds))]
    if extra := [name for name in ("psds1", "psds2", "false_alarms_an_hour") if name in metrics]:
        parts.append(markdown(extra, [[number(metrics[name]) for name in extra]]))
    segment, event = (metrics[kind]["classes"] for kind in kinds)
    rows = ((c, event[c]["support"], number(segment[c]["f1"]), number(event[c]["f1"])) for c in segment)
    parts.append(markdown(("class", "events", "segment f1", "event f1"), rows))
    if "by" in metrics:
        columns = ("value", "recordings", "segment f1", "event f1", "false alarms an hour")
        by_value = (
            (
                value,
                own["recordings"],
                *(number(own[kind]["f1"]) for kind in kinds),
                number(own["false_alarms_an_hour"], ".1f"),
            )
            for value, own in metrics["by"].items()
        )
        parts.append(markdown(columns, by_value))
    return "\n\n".join(parts)


def tag_metrics_text(metrics: dict[str, Any]) -> str:
    overall, own = ("map", "auc", "d_prime"), ("ap", "auc", "d_prime")
    rows = ((c, m["support"], *(number(m[key]) for key in own)) for c, m in metrics["classes"].items())
    return f"{markdown(('class', 'clips', *own), rows)}\n\n{markdown(overall, [[number(metrics[k]) for k in overall]])}"
