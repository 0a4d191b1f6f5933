"""Options that several commands share."""

from typing import Annotated, Any

from typer import Option

AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Assignments = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="A setting; see docs/settings.md.")]


def settings_of(assignments: list[str] | None) -> dict[str, Any]:
    from pipelines.params_file import parse_assignments

    return parse_assignments(assignments or [])
