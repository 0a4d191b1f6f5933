"""The workflow that `init` writes: linted, and its steps run against a local S3 server."""

import os
import shutil
import sys
from importlib.metadata import version

import pytest
from builders import ENVIRONMENT, TINY, run, write_clips, write_recordings, write_text
from ruamel.yaml import YAML

import diffcrnn
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.pipelines.gate.freshness import refuse_stale
from diffcrnn.pipelines.params.file import load_params
from diffcrnn.pipelines.project import ci

SUBFOLDER = "models/my sounds"
SECRETS = {
    "DVC_CONFIG_LOCAL": "['remote \"store\"']\naccess_key_id = test\nsecret_access_key = test",
    "DVC_KEY_FILE": "",
}


def repository(folder, project="."):
    (folder / project).mkdir(parents=True, exist_ok=True)
    run("git", "init", "-qb", "main", cwd=folder)
    return folder / project


def job(workflow):
    return YAML(typ="safe").load(workflow)["jobs"]["gate"]


def run_step(step, folder, log, **environment):
    """As GitHub does, but with a `pip` that only writes down what it was asked."""
    write_text(log.parent / "bin/pip", f'#!/bin/sh\necho "$@" >> "{log}"\n').chmod(0o755)
    path = f"{log.parent / 'bin'}{os.pathsep}{ENVIRONMENT['PATH']}"
    secrets = {name: SECRETS[name] for name in step.get("env", {})}
    run("bash", "-eo", "pipefail", "-c", step["run"], cwd=folder, PATH=path, **secrets, **environment)


def test_each_project_of_a_repository_gets_a_workflow_where_github_looks(tmp_path):
    folders = [".", "a/b", "a-b", "it's: #1"]
    workflows = [ci.write_ci(repository(tmp_path, folder))[-1] for folder in folders]
    assert {workflow.parent for workflow in workflows} == {tmp_path / ".github/workflows"}
    assert [job(workflow)["defaults"]["run"]["working-directory"] for workflow in workflows] == folders
    assert job(workflows[0])["steps"][1]["with"]["python-version"] == "{}.{}".format(*sys.version_info)
    assert ci.write_ci(tmp_path) == []


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed; conda-forge has it")
def test_actionlint_finds_nothing(tmp_path):
    run("actionlint", *(ci.write_ci(repository(tmp_path, folder))[-1] for folder in (".", SUBFOLDER)), cwd=tmp_path)


def test_constraints_pin_what_is_installed_around_the_users_lines(tmp_path):
    path = write_text(tmp_path / "constraints.txt", "# mine\nrequests<3\nNumPy>=1\n")
    ci.write_constraints(tmp_path, replace=False)
    assert path.read_text().startswith("# mine\nrequests<3\nNumPy>=1\n")
    assert f"torch=={version('torch').partition('+')[0]}\n" in path.read_text()
    ci.write_constraints(tmp_path, replace=True)
    assert path.read_text().startswith(f"# mine\nrequests<3\nnumpy=={version('numpy')}\n")


def test_the_extra_of_each_kind_of_remote_is_installed(tmp_path):
    steps = {step.get("name"): step for step in job(ci.write_ci(repository(tmp_path))[-1])["steps"]}
    urls = {"store": "gs://b/s3://", "b": "azure://c", "c": "ssh://localhost/d", "d": "/mnt/s3"}
    write_text(tmp_path / ".dvc/config", "".join(f"['remote \"{n}\"']\nurl = {url}\n" for n, url in urls.items()))
    step = {"run": steps["Reach the remote"]["run"]}  # which only reads the configuration
    run_step(step, tmp_path, tmp_path / "pip.log", DVC_NO_ANALYTICS="1", CI="true")
    assert (tmp_path / "pip.log").read_text().split()[3::4] == ["dvc[gs]", "dvc[azure]", "dvc[ssh]"]


@pytest.fixture
def s3(monkeypatch, caplog):
    """The address of a server on this machine, which has a bucket called `sounds`."""
    pytest.importorskip("dvc_s3")
    server = pytest.importorskip("moto.server").ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    caplog.set_level("ERROR", "werkzeug")
    server.start()
    address = "http://{}:{}".format(*server.get_host_and_port())
    from moto.s3.models import s3_backends

    s3_backends["123456789012"]["aws"].create_bucket("sounds", "us-east-1")
    for name, value in {"AWS_EC2_METADATA_DISABLED": "true", "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}.items():
        monkeypatch.setitem(ENVIRONMENT, name, value)
    yield address
    server.stop()


def commit(project):
    run("git", "add", "-A", ":/", cwd=project)
    run("git", "commit", "-qm", "A run", cwd=project)


def test_a_pull_request_is_gated_from_a_subfolder_with_its_data_on_s3(s3, tmp_path, monkeypatch):
    project = repository(tmp_path / "origin", SUBFOLDER)
    held_out = write_recordings(project / "held-out", 3)  # in git, unlike the clips
    diffcrnn.init(project, train=write_clips(tmp_path / "clips"), test=held_out, settings=TINY)
    with (project / ".dvc/config").open("a") as config:
        config.write(f"    remote = store\n['remote \"store\"']\n    url = s3://sounds/dvc\n    endpointurl = {s3}\n")
    write_text(project / ".dvc/config.local", SECRETS["DVC_CONFIG_LOCAL"])
    run("dvc", "repro", "evaluate", cwd=project)
    run("dvc", "push", cwd=project)
    commit(project)
    run("git", "checkout", "-qb", "change", cwd=project)
    shutil.rmtree(tmp_path / "clips")
    labels = held_out / "events.tsv"
    write_text(labels, "".join(labels.read_text().splitlines(keepends=True)[:-1]))
    commit(project)

    run("git", "clone", "-q", tmp_path / "origin", tmp_path / "runner")
    (workflow,) = (tmp_path / "runner/.github/workflows").iterdir()
    folder, summary = tmp_path / "runner" / job(workflow)["defaults"]["run"]["working-directory"], tmp_path / "summary"
    monkeypatch.chdir(folder)
    with pytest.raises(InputError, match="snapshot stage"):
        refuse_stale(load_params())
    variables = {"DIFFCRNN_SOURCE": "diffcrnn.whl", "BASELINE": "main", "GITHUB_STEP_SUMMARY": str(summary)}
    for step in job(workflow)["steps"]:
        if "run" in step:
            run_step(step, folder, tmp_path / "pip.log", **variables)

    assert "install -c constraints.txt dvc[s3]" in (tmp_path / "pip.log").read_text()
    assert (folder / "constraints.txt").is_file()
    assert summary.read_text().endswith("No regression.\n")  # the same detector, rescored on the new labels
    assert run("git", "diff", "--name-only", "--", "metrics/loss.csv", cwd=folder).stdout == ""
    assert "config.local" not in run("git", "status", "--porcelain", cwd=folder).stdout
