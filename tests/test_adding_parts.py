"""A backbone and a stage, added as docs/architecture.md says. The other parts have tests beside their registries."""

import sys
import types
from pathlib import Path

import pytest
import torch
from builders import TINY
from pydantic import ValidationError

import diffcrnn
from diffcrnn.detect.models.backbones import BACKBONES, Backbone
from diffcrnn.detect.models.config import configure
from diffcrnn.detect.models.crnn import CRNN
from diffcrnn.detect.settings import DetectorSettings
from diffcrnn.pipelines.params.file import parse_yaml
from diffcrnn.pipelines.project import graph, running


def test_a_backbone(monkeypatch):
    with pytest.raises(ValidationError, match="no backbone is called 'small'"):
        DetectorSettings(backbone="small")
    monkeypatch.setitem(BACKBONES, "small", Backbone(lambda stack: stack.convolve(8, pool=(2, 8)), time_pooling=2))
    network = CRNN(configure(DetectorSettings(backbone="small"), {"a": 1.0}, 16000))
    assert (network(torch.rand(2, 32, 64)).shape, network.config.frame_seconds) == ((2, 16, 1), 0.08)


def test_a_stage(clips, tmp_path, monkeypatch):
    stage = graph.Stage("note", ("seed",), in_git=(Path("note.txt"),))
    module = types.SimpleNamespace(run=lambda params, scratch: Path("note.txt").write_text(f"seed {params.seed}"))
    monkeypatch.setitem(sys.modules, stage.module, module)
    monkeypatch.setitem(graph.STAGES, "note", stage)
    diffcrnn.init(tmp_path / "project", train=clips, settings=TINY)
    monkeypatch.chdir(tmp_path / "project")
    running.run_stage("prepare")
    running.run_stage("note")
    assert parse_yaml(Path("dvc.yaml").read_text(), "")["stages"]["note"]["deps"] == [stage.stamp.as_posix()]
    assert (stage.stamp.is_file(), Path("note.txt").read_text()) == (True, "seed 0")
