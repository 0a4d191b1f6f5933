"""Changing one setting in params.yaml, and not a byte of the user's comments or layout around it."""

import json
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, CollectionNode, MappingNode, Node

from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import write_text
from diffcrnn.pipelines.params.file import PARAMS, parse_yaml, with_overrides

INDENT = 2


def _entry(mapping: MappingNode, name: str) -> tuple[Node, Node] | None:
    return next(((key, value) for key, value in mapping.value if key.value == name), None)


def _end(node: Node) -> int:
    """Where a value's text ends. YAML counts the comments that follow a block as part of it."""
    if isinstance(node, CollectionNode) and not node.flow_style:
        return _end(node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1])
    return int(node.end_mark.index)


def _written(name: str, value: Any, column: int) -> str:
    """JSON is YAML too."""
    return f"{name}: {json.dumps(value, indent=INDENT, ensure_ascii=False)}".replace("\n", "\n" + " " * column)


def _edited(text: str, section: str, name: str, value: Any) -> str:
    def replaced(key: Node, old: Node, new: Any) -> str:
        is_blank = old.start_mark.index == old.end_mark.index  # and then placed after any comments
        end = text.index(":", key.end_mark.index) + 1 if is_blank else _end(old)
        return text[: key.start_mark.index] + _written(key.value, new, key.start_mark.column) + text[end:]

    if not (found := _entry(YAML(typ="safe", pure=True).compose(text), section)):
        return text.rstrip("\n") + f"\n\n{section}:\n{' ' * INDENT}{_written(name, value, INDENT)}\n"
    section_key, settings = found
    assert isinstance(settings, MappingNode)
    if settings.flow_style:
        return replaced(section_key, settings, parse_yaml(text, PARAMS)[section] | {name: value})
    if found := _entry(settings, name):
        return replaced(*found, value)
    next_line, column = text.index("\n", section_key.end_mark.index) + 1, settings.value[0][0].start_mark.column
    return f"{text[:next_line]}{' ' * column}{_written(name, value, column)}\n{text[next_line:]}"


def write_setting(section: str, name: str, value: Any, path: Path = PARAMS) -> None:
    """The file must be valid to begin with."""
    original = path.read_bytes().decode("utf-8-sig", "replace")
    text = original.replace("\r\n", "\n")
    edited = _edited(text, section, name, value)
    try:
        as_meant = parse_yaml(edited, path) == with_overrides(parse_yaml(text, path), {f"{section}.{name}": value})
    except InputError:
        as_meant = False
    if not as_meant:
        raise InputError(f"{path}: cannot be edited in its present layout; set {section}.{name} to {json.dumps(value)}")
    write_text(path, edited.replace("\n", "\r\n") if "\r\n" in original else edited)
