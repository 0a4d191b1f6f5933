"""What a project needs to be gated on GitHub: a workflow, and the versions of the libraries that made its results."""

import json
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import digest, write_text
from diffcrnn.pipelines.project.code_hashes import LIBRARIES

CONSTRAINTS = Path("constraints.txt")
WORKFLOWS = Path(".github/workflows")
TEMPLATE = Path(__file__).with_name("workflow.yml")
HEADER = "# Another release of these libraries would run the stages again. `diffcrnn update` writes those installed.\n"
REQUIREMENT_NAME = re.compile(r"[\w.-]*")


def write_constraints(project: Path, *, replace: bool) -> bool:
    """Pin the libraries that the stamps cover, and say whether that changed the file. Other lines stay."""
    path = project / CONSTRAINTS
    before = path.read_text("utf-8-sig", "replace") if path.is_file() else HEADER
    # Without its local part, torch 2.6.0+cu124 is also met by the CPU build.
    pins = {name: f"{name}=={version(name).partition('+')[0]}" for name in sorted(LIBRARIES)}
    lines = []
    for line in before.splitlines():
        name = REQUIREMENT_NAME.findall(line.strip())[0].lower()
        pin = pins.pop(name, None)
        lines.append(pin if pin and replace else line)
    after = "".join(f"{line}\n" for line in (*lines, *pins.values()))
    if after != before:
        write_text(path, after)
    return after != before


def workflow_place(project: Path) -> tuple[Path, str]:
    """The workflow's path, and the project's folder within its repository. GitHub looks only at the top of that."""
    done = subprocess.run(["git", "rev-parse", "--show-cdup"], cwd=project, capture_output=True, text=True, check=False)
    top = (project / done.stdout.strip()).resolve()
    folder = project.resolve().relative_to(top).as_posix()
    if folder == ".":
        return top / WORKFLOWS / "gate.yml", folder
    plain = re.sub(r"[^A-Za-z0-9_]+", "-", folder).strip("-")
    unique = plain if plain == folder else f"{plain}-{digest(folder.encode())[:6]}"  # a/b is not a-b
    return top / WORKFLOWS / f"gate-{unique}.yml", folder


def write_ci(project: Path) -> list[Path]:
    """Write the workflow unless there is one, and add to the constraints. Returns the files that were written."""
    workflow, folder = workflow_place(project)
    if "${{" in folder:
        raise InputError(f"{project}: GitHub would read this folder's name as an expression; rename it")
    written = [project / CONSTRAINTS] if write_constraints(project, replace=False) else []
    if not workflow.exists():
        values = {"NAME": workflow.stem, "PYTHON": "{}.{}".format(*sys.version_info), "FOLDER": folder}
        text = re.sub(r"__([A-Z]+)__", lambda mark: json.dumps(values[mark[1]]), TEMPLATE.read_text("utf-8"))
        write_text(workflow, text)
        written.append(workflow)
    return written
