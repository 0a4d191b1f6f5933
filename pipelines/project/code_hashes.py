"""A hash of the code behind a module, which follows imports and ignores comments, docstrings and layout."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.metadata import version
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

from diffcrnn.corpus.support.files import digest_json
from diffcrnn.pipelines.project.syntax import canonical, running_nodes

PACKAGES = ("augment", "corpus", "detect", "pipelines")
# The schema imports every stage's settings. A stamp holds the values of its stage's instead.
NOT_FOLLOWED = {f"diffcrnn.pipelines.{name}" for name in ("params.schema", "params.file", "project.workers")}
TEMPLATES = (".html", ".css", ".js")  # beside a module, under its name
LIBRARIES = {
    "av",
    "diffusers",
    "matplotlib",
    "numpy",
    "pyloudnorm",
    "scipy",
    "soundfile",
    "soxr",
    "torch",
    "transformers",
}


@dataclass(frozen=True)
class Module:
    digest: str
    imports: set[str]  # dotted names, not all of which are modules


def _source_file(name: str) -> Path | None:
    """Where one of our modules is, found without importing it."""
    top, *parts = name.split(".")
    if top != "diffcrnn" or not parts or parts[0] not in PACKAGES or not all(map(str.isidentifier, parts)):
        return None
    place = Path(import_module(f"diffcrnn.{parts[0]}").__path__[0], *parts[1:])
    return next((path for path in (place / "__init__.py", place.with_suffix(".py")) if path.is_file()), None)


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    for node in running_nodes(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            yield from (source, *(f"{source}.{alias.name}" for alias in node.names))
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value.startswith("diffcrnn."):
            yield node.value.partition(":")[0]  # a registry's name for what it loads later


def read_module(path: Path, package: str) -> Module:
    tree = ast.parse(path.read_bytes())
    templates = [file.read_text("utf-8") for suffix in TEMPLATES if (file := path.with_suffix(suffix)).is_file()]
    # Importing a module runs the __init__.py of its package.
    return Module(
        digest_json([canonical(tree), templates]), {package, package.rpartition(".")[0], *_imports(tree, package)}
    )


@cache
def _module(name: str) -> Module | None:
    if not (path := _source_file(name)):
        return None
    return read_module(path, name if path.name == "__init__.py" else name.rpartition(".")[0])


@cache
def _release(library: str) -> str:
    return ".".join(version(library).split(".")[:2])


def reached_from(module: str) -> set[str]:
    """The names that a module imports, directly or through our other modules."""
    reached, waiting = set(), [module]
    while waiting:
        if (name := waiting.pop()) not in reached and name not in NOT_FOLLOWED:
            reached.add(name)
            waiting += found.imports if (found := _module(name)) else []
    return reached


def code_stamp(module: str) -> dict[str, Any]:
    """Covers a module, all of our code that it imports, and the feature release of each numerical library."""
    reached = reached_from(module)
    hashes = {name: found.digest for name in reached if (found := _module(name))}
    used = sorted(LIBRARIES & {name.partition(".")[0] for name in reached})
    return {"code": digest_json(hashes), "libraries": {library: _release(library) for library in used}}
