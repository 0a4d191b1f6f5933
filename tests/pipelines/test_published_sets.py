import hashlib
import json
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from builders import TINY
from stand_ins import STAND_INS, esc50

import diffcrnn
from diffcrnn.corpus import download, store
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.pipelines.project import graph, running


@pytest.mark.parametrize("name", STAND_INS)
def test_a_stand_in_runs_through_the_pipeline(tmp_path, monkeypatch, name):
    build, recordings, tested = STAND_INS[name]
    build(tmp_path / name)
    summary = diffcrnn.check(tmp_path / name)
    assert (summary["recordings"], summary["errors"]) == (recordings, [])
    classes = {"data.classes": ["low", "high"]} if name == "audiocaps" else {}
    diffcrnn.init(tmp_path / "project", train=tmp_path / name, settings=TINY | classes)
    monkeypatch.chdir(tmp_path / "project")
    for stage in ("prepare", *(stage for stage in graph.STAGES if stage != "report")):
        running.run_stage(stage)  # as DVC does, without a new process for each
    assert len(store.load(tmp_path / "project/data/splits/test")) == tested
    metrics = json.loads((tmp_path / "project/metrics/test.json").read_text())
    assert len(metrics["segment"]["classes"]) == 2
    assert sum(figures["support"] for figures in metrics["segment"]["classes"].values()) > 0


@pytest.fixture
def server(tmp_path):
    esc50(tmp_path / "set/ESC-50-master")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")) as http:
        threading.Thread(target=http.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{http.server_port}/"
        http.shutdown()


@pytest.mark.parametrize("form", ["zip", "gztar"])
def test_a_named_set_is_downloaded_once_and_checked(tmp_path, server, monkeypatch, form):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    archive = tmp_path / "served" / shutil.make_archive(tmp_path / "served/set", form, tmp_path / "set")
    for file, checksum, message in ((archive.name, "0" * 32, "checksum"), ("absent.zip", "0" * 32, "cannot download")):
        monkeypatch.setitem(download.PUBLIC, "esc50", download.Archives(server, {file: checksum}, "CC0"))
        with pytest.raises(InputError, match=message):
            diffcrnn.init(tmp_path / "project", train="esc50")
    checksums = {archive.name: hashlib.md5(archive.read_bytes()).hexdigest()}
    monkeypatch.setitem(download.PUBLIC, "esc50", download.Archives(server, checksums, "CC0"))
    diffcrnn.init(tmp_path / "project", train="esc50")
    assert 'train: ["esc50"]' in (tmp_path / "project/params.yaml").read_text()
    archive.unlink()
    assert diffcrnn.check(download.download("esc50", tmp_path / "cache/diffcrnn"))["events"] == 20
