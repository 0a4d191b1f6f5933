"""DCASE's few-shot tables: a column for each class, which says POS, NEG or UNK of every row."""

from collections.abc import Iterator
from dataclasses import replace

from diffcrnn.corpus.formats.columns import Columns
from diffcrnn.corpus.formats.options import ReadOptions
from diffcrnn.corpus.formats.plain import Cells, read_rows
from diffcrnn.corpus.formats.rows import LabelFile, Row
from diffcrnn.corpus.formats.tables import Table
from diffcrnn.corpus.support.errors import Problem

ROLES = {"audiofilename": "filename", "starttime": "onset", "endtime": "offset"}
VERDICTS = ("POS", "NEG", "UNK")
QUERY = "Q"  # the one class of a validation recording, which differs from set to set


def read(table: Table, options: ReadOptions) -> LabelFile | None:
    if not set(table.names) >= ROLES.keys():
        return None
    classes = {name: place for place, name in enumerate(table.header) if set(table.values(place)) & set(VERDICTS)}
    if not classes:
        return None

    def verdicts(row: Row, cells: Cells) -> Iterator[Row]:
        said = {label: cells[f"class {label}"].upper() for label in classes}
        if wrong := [label for label, verdict in said.items() if verdict not in (*VERDICTS, "")]:
            raise ValueError(f"{wrong[0]} is {said[wrong[0]]!r}; use POS, NEG or UNK")
        event = row.event
        yield row if "UNK" in said.values() else replace(row, event=None)
        for label, verdict in said.items() if event else ():
            if event and verdict in ("POS", "NEG"):
                span = event._replace(label=label)
                yield replace(row, event=span if verdict == "POS" else None, reviewed=span)

    fixed = {role: table.names.index(name) for name, role in ROLES.items()}
    fixed |= {f"class {label}": place for label, place in classes.items()}
    columns = Columns(table, options, fixed, open_roles=("group", "fold", "split"))
    labels = read_rows(columns, "DCASE few-shot", options, adapt=verdicts, label_required=False)
    labels.columns = {role: header for role, header in labels.columns.items() if not role.startswith("class ")}
    labels.columns["classes"] = ", ".join(classes)
    if QUERY in classes:
        what = "class Q stands for another sound in each few-shot set; read each as a set of its own, with a `rename`"
        labels.problems.append(Problem(table.source, what, fatal=False))
    return labels
