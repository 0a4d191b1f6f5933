"""The manual's commands, Python and YAML, run in a small project that has all the files that they name."""

import doctest
import json
import re
import shlex
import shutil
import tarfile

import pytest
from builders import TINY, TINY_GENERATOR, lines, write_clips, write_recordings, write_text
from conftest import ROOT
from embeddings import clips_of, record
from typer.testing import CliRunner

import diffcrnn
from diffcrnn.pipelines.cli import main
from diffcrnn.pipelines.commands.ablate import Study
from diffcrnn.pipelines.params.file import parse_yaml, validate
from diffcrnn.pipelines.project import graph, running
from diffcrnn.pipelines.studies import trials

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Settings that make a command quick, by the words that it starts with.
QUICK = {
    "mix": "--count 2 --workers 1 --set ray_address=null --set sample_rate=8000",
    "tag train clips/": "--set steps=2",
    "tag train features.tar.gz": "--set steps=2 --set batch_size=4",
    "ablate activations": "--seeds 2 --set steps=1 --set batch_size=2 --set width=8 --set checkpoints=1",
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.fixture(scope="module")
def project(tmp_path_factory, text_encoder):
    folder = tmp_path_factory.mktemp("manual")
    write_clips(folder / "clips"), write_recordings(folder / "recordings"), write_recordings(folder / "held-out", 2, 50)
    for copy, source in {"sounds-in": "clips", "labelled": "held-out", "rooms": "held-out/audio"}.items():
        shutil.copytree(folder / source, folder / copy)
    write_text(folder / "labelled/metadata.csv", lines([("filename", "site"), ("0.wav", "a"), ("1.wav", "b")], ","))
    folds = [("filename", "fold"), *((f"{number}.wav", 1 + number % 2) for number in range(4))]
    write_text(write_recordings(folder / "folds", 4) / "metadata.csv", lines(folds, ","))
    shutil.copy(folder / "recordings/events.tsv", folder / "reference.tsv")
    shutil.copy(folder / "held-out/audio/0.wav", folder / "kitchen.wav")
    (folder / "a.tfrecord").write_bytes(b"".join(record("a", *clip) for clip in zip(*clips_of(0), strict=True)))
    with tarfile.open(folder / "features.tar.gz", "w:gz") as archive:
        for part in ("bal_train", "eval"):
            archive.add(folder / "a.tfrecord", f"{part}/a.tfrecord")
    generator = TINY_GENERATOR | {"text_encoder": text_encoder, "steps": 2, "vae_steps": 2}
    settings = {f"generator.{key}": value for key, value in generator.items()}
    settings |= {"mix.generated_share": 0.5, "generate.clips_per_class": 2, "generate.filter": False}
    diffcrnn.init(folder, train=folder / "clips", settings=TINY | settings)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for stage in ("prepare", *list(graph.STAGES)[:-1]):
            running.run_stage(stage)
    return folder


@pytest.fixture
def work(project, tmp_path, monkeypatch):
    """In a copy of the project. What needs DVC and git has tests of its own; here it gets this project's metrics."""
    monkeypatch.chdir(shutil.copytree(project, tmp_path / "work"))
    events = [[(0, 1, "low")]]
    trial = {"metrics": json.loads(graph.TEST_METRICS.read_text()), "reference": events, "estimate": events}
    monkeypatch.setattr(trials, "run_trial", lambda *_: trial)
    monkeypatch.setattr("diffcrnn.pipelines.commands.cross_validate.run_trial", trials.run_trial)


@pytest.mark.usefixtures("work")
@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "sh") + blocks(p, "python")], ids=lambda p: p.name)
def test_a_pages_examples_run(page, monkeypatch):
    monkeypatch.setattr("diffcrnn.pipelines.commands.gate.refuse_stale", lambda _: None)
    shutil.copy(graph.TEST_METRICS, "main")
    commands = [line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith("diffcrnn ")]
    for command in commands:
        command = (
            command.removeprefix("diffcrnn ").replace("~/sounds", "sounds-in").replace("~/new-", "").replace("~/", "")
        )
        quick = next((extra for start, extra in QUICK.items() if command.startswith(start)), "")
        result = CliRunner().invoke(main.app, shlex.split(command, comments=True) + quick.split())
        assert result.exit_code == 0, f"{command}: {result.exception!r} {result.output}"
    if any("detector.onnx" in block for block in blocks(page, "python")):
        diffcrnn.export(graph.DETECTOR, "detector.onnx")
    names = {"diffcrnn": diffcrnn}
    shutil.rmtree("corpus", ignore_errors=True)
    for block in blocks(page, "python"):
        exec(block.replace("count=5000", "count=2").replace('settings={"head"', 'settings={"steps": 2, "head"'), names)


@pytest.mark.usefixtures("work")
@pytest.mark.parametrize("name", diffcrnn.__all__)
def test_a_public_names_examples_run(name):
    public, runner = getattr(diffcrnn, name), doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    assert ">>>" in public.__doc__
    for example in doctest.DocTestFinder().find(public, globs={"diffcrnn": diffcrnn}):
        runner.run(example)
    assert (runner.tries > 0, runner.failures) == (True, 0)


def test_the_yaml_examples_are_valid():
    examples = [parse_yaml(block, page) for page in PAGES for block in blocks(page, "yaml")]
    studies = [Study.model_validate(example["reverb"]) for example in examples if "reverb" in example]
    params = [validate(example) for example in examples if not example.keys() & {"reverb", "cmd"}]
    assert studies
    assert params


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\(([\w./]*)#?([\w-]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.is_file(), f"{page.name}: {target}"
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text()) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], page.name
