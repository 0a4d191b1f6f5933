"""Options that several commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Assignments = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="A setting; see docs/settings.md.")]
Backgrounds = Annotated[Path | None, Option(help="A folder of background audio.")]
Model = Annotated[Path, Argument(help="A detector's folder, such as data/models/detector.")]


def print_metrics(metrics: dict[str, Any], as_json: bool) -> None:
    from diffcrnn.pipelines.tables import metrics_text

    print(json.dumps(metrics, indent=2) if as_json else metrics_text(metrics))


def settings_of(assignments: list[str] | None) -> dict[str, Any]:
    from diffcrnn.pipelines.params.file import parse_assignments

    return parse_assignments(assignments or [])
