"""What a module's syntax tree does, in a form that is the same on every version of Python.

`ast.dump` is not: new releases add fields to nodes, leave out empty ones, and cut f-strings into other pieces.
"""

import ast
from collections.abc import Iterator
from itertools import groupby
from typing import Any

IGNORED_FIELDS = {"ctx", "kind", "type_comment", "type_ignores"}


def _never_runs(node: object) -> bool:
    """A docstring, or a block that is only for type checkers."""
    if isinstance(node, ast.If):
        return isinstance(node.test, ast.Name) and node.test.id == "TYPE_CHECKING" and not node.orelse
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def running_nodes(tree: ast.AST) -> Iterator[ast.AST]:
    nodes = [tree]
    for node in nodes:
        yield node
        nodes += (child for child in ast.iter_child_nodes(node) if not _never_runs(child))


def _pieces(string: ast.JoinedStr) -> Iterator[Any]:
    """The fields of an f-string, and between them its text, each stretch in one piece."""
    for is_text, nodes in groupby(string.values, lambda node: isinstance(node, ast.Constant)):
        if not is_text:
            yield from map(canonical, nodes)
        elif text := "".join(str(ast.literal_eval(node)) for node in nodes):
            yield text


def canonical(node: Any) -> Any:
    """Nested lists, dictionaries and strings."""
    if isinstance(node, list):
        return [canonical(item) for item in node if not _never_runs(item)]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):
        return ["JoinedStr", *_pieces(node)]
    if not isinstance(node, ast.AST):
        return node
    fields = {name: canonical(value) for name, value in ast.iter_fields(node) if name not in IGNORED_FIELDS}
    return [type(node).__name__, {name: value for name, value in fields.items() if value not in (None, [])}]
