"""What `init` does to the repository around a project, and text on every platform."""

import ast

from builders import run, write_clips, write_text
from conftest import ROOT

import diffcrnn
from diffcrnn.pipelines.project import graph
from diffcrnn.pipelines.project.git_files import write_git_files


def test_git_ignores_what_the_pipeline_writes_and_none_of_the_users_data(tmp_path):
    write_text(tmp_path / ".gitignore", "/report.html\n*.bak")
    diffcrnn.init(tmp_path, train=write_clips(tmp_path / "data/clips", 3))
    written = [graph.STAMPS / "train.json", graph.CACHE, *(p for stage in graph.STAGES.values() for p in stage.outs)]
    ours = [*(path.as_posix() for path in written), "notes.bak"]
    theirs = ["data/clips/low/0.wav", "data/clips.dvc", "data/models/mine", "splits.json", "metrics/test.json"]
    assert run("git", "check-ignore", *ours, *theirs, cwd=tmp_path).stdout.split() == ours
    assert (tmp_path / ".gitignore").read_text().count("/report.html") == 1
    assert "eol: lf" in run("git", "check-attr", "eol", "metrics/test.json", cwd=tmp_path).stdout


def test_an_earlier_projects_ignore_file_is_narrowed_once(tmp_path):
    ignore = write_text(tmp_path / ".gitignore", "*.bak\n/.cache/\n/data/\n/dvc_plots/\n/report.html\n")
    assert ignore in write_git_files(tmp_path)
    lines = ignore.read_text().splitlines()
    assert "/data/" not in lines and {"*.bak", "/.cache", "/data/corpus", "/data/stamps"} <= set(lines)
    assert write_git_files(tmp_path) == []


def test_in_a_subfolder_the_workflow_goes_where_github_looks(clips, tmp_path):
    run("git", "init", "-q", tmp_path)
    diffcrnn.init(tmp_path / "sound", train=clips)
    assert [path.parent for path in tmp_path.rglob("*.yml")] == [tmp_path / ".github/workflows"]
    assert "torch==" in (tmp_path / "sound/constraints.txt").read_text()


def translates_line_ends(call):
    """Whether a call writes text in a way that gives CRLF on Windows."""
    name = getattr(call.func, "attr", None) or getattr(call.func, "id", None)
    if any(keyword.arg == "newline" for keyword in call.keywords):
        return False
    if name == "write_text":
        return isinstance(call.func, ast.Attribute)
    library = getattr(getattr(call.func, "value", None), "id", None) in ("tarfile", "wave", "av")
    modes = [argument.value for argument in call.args[:2] if isinstance(argument, ast.Constant)]
    return name == "open" and not library and any(mode in ("w", "a", "x", "wt") for mode in modes)


def test_no_text_is_written_with_the_platforms_line_ends():
    files = [
        file for package in ("augment", "corpus", "detect", "pipelines") for file in (ROOT / package).rglob("*.py")
    ]
    calls = [
        (file, node) for file in files for node in ast.walk(ast.parse(file.read_bytes())) if isinstance(node, ast.Call)
    ]
    assert translates_line_ends(ast.parse("path.open('w')").body[0].value)
    assert [f"{file}:{call.lineno}" for file, call in calls if translates_line_ends(call)] == []
