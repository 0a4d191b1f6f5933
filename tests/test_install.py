"""What an install adds."""

import sys
import tomllib

from builders import run, write_text
from conftest import ROOT

PACKAGES = ("augment", "corpus", "detect", "pipelines")


def test_every_package_is_installed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = [path.parent.relative_to(ROOT) for top in PACKAGES for path in (ROOT / top).rglob("__init__.py")]
    assert sorted(listed) == sorted(["diffcrnn", *(".".join(("diffcrnn", *folder.parts)) for folder in folders)])


def test_diffcrnn_is_the_only_top_level_name(tmp_path):
    write_text(tmp_path / "corpus.py", "MINE = True")
    script = f"""
import corpus, diffcrnn, importlib.util
print(corpus.MINE, diffcrnn.verify.__name__, [name for name in {PACKAGES} if importlib.util.find_spec(name)])
"""
    assert run(sys.executable, "-c", script, cwd=tmp_path).stdout == "True verify ['corpus']\n"
