"""`diffcrnn update`: bring a project's files in line with the installed diffcrnn and libraries."""

from pathlib import Path

from diffcrnn.pipelines.project import ci, dvc_file
from diffcrnn.pipelines.project.git_files import write_git_files


def update() -> list[Path]:
    """Add what dvc.yaml lacks, pin the installed libraries, and mend git's files. Returns what changed."""
    changed = [dvc_file.DVC_YAML] if dvc_file.update() else []
    changed += [ci.CONSTRAINTS] if ci.write_constraints(Path(), replace=True) else []
    return changed + ci.write_ci(Path()) + write_git_files(Path())
