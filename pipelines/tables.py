"""Tables that read well in a terminal and are Markdown too."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from diffcrnn.detect.metrics.registry import METRICS, TAG_METRICS, Metric, value_at
from diffcrnn.detect.metrics.summary import KINDS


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


def metric_number(metric: Metric, value: float | None, sign: str = "") -> str:
    return number(value, sign + (".1f" if metric.scale == "alarms an hour" else ".3f"))


def _overall_tables(metrics: dict[str, Any]) -> Iterator[str]:
    """A row each for segments and events, then whichever other metrics there are."""
    of_counts = [name.partition(".") for name in METRICS if name.partition(".")[0] in KINDS]
    names = list(dict.fromkeys(name for _, _, name in of_counts))
    yield markdown(("", *names), ((kind, *(number(metrics[kind].get(name)) for name in names)) for kind in KINDS))
    sections = metrics.keys() - set(KINDS)
    if others := [metric for name, metric in METRICS.items() if name.partition(".")[0] in sections]:
        values = [metric_number(metric, metric.value_in(metrics)) for metric in others]
        yield markdown([metric.name for metric in others], [values])


def metrics_text(metrics: dict[str, Any]) -> str:
    parts = list(_overall_tables(metrics))
    segment, event = (metrics[kind]["classes"] for kind in KINDS)
    rows = ((c, event[c]["support"], number(segment[c]["f1"]), number(event[c]["f1"])) for c in segment)
    parts.append(markdown(("class", "events", "segment f1", "event f1"), rows))
    if conditions := value_at(metrics, "conditions", "f1"):
        parts.append(markdown(("condition", "segment f1"), ((name, number(f1)) for name, f1 in conditions.items())))
    if "by" in metrics:
        shown = [METRICS[name] for name in ("segment.f1", "event.f1", "false_alarms_an_hour")]
        by_value = (
            (value, part["recordings"], *(metric_number(metric, metric.value_in(part)) for metric in shown))
            for value, part in metrics["by"].items()
        )
        parts.append(markdown(("value", "recordings", *(metric.title.lower() for metric in shown)), by_value))
    return "\n\n".join(parts)


def tag_metrics_text(metrics: dict[str, Any]) -> str:
    keys = ("ap", "auc", "d_prime")
    rows = ((c, figures["support"], *(number(figures[k]) for k in keys)) for c, figures in metrics["classes"].items())
    overall = markdown(list(TAG_METRICS), [[number(metrics[name]) for name in TAG_METRICS]])
    return f"{markdown(('class', 'clips', *keys), rows)}\n\n{overall}"
