"""What makes a stage run again: code, hub models, the user's data, and dvc.yaml."""

import ast
import shutil
from pathlib import Path

import pytest
from builders import TINY, contents, noise, write, write_clips, write_recordings, write_text
from ruamel.yaml import YAML

import diffcrnn
from diffcrnn.corpus import store
from diffcrnn.corpus.learning.pretrained import Published, loading
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import digest_json
from diffcrnn.corpus.support.inputs_lock import INPUTS_LOCK, lock, locked
from diffcrnn.pipelines.commands.update import update
from diffcrnn.pipelines.params.file import PARAMS, load_params, render_params, validate, with_overrides
from diffcrnn.pipelines.project import graph, stamps
from diffcrnn.pipelines.project.code_hashes import reached_from, read_module
from diffcrnn.pipelines.project.running import run_stage
from diffcrnn.pipelines.project.syntax import canonical

CODE = '''"""A module."""
from typing import TYPE_CHECKING
from . import near
from ..far import thing
if TYPE_CHECKING:
    import only_for_types
class Kind:
    def describe(self, width=2, *more, **options):
        """Says what it is."""
        import late  # slow
        return f"{self!r:>{width}} é " "and" f"{more[0]:{width}.{width}f}{width=}", u"a", b"b", 1e-5, None, ...
PARTS = {"a": "diffcrnn.detect.named:Part"}
'''


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def module(code):
    return read_module(write_text(Path("module.py"), code), "diffcrnn.detect.models")


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("Says what", "Says  what", True),
        ('"""A module."""', "", True),
        ("# slow", "", True),
        ("\n", "\r\n", True),
        ('{"a":', "{\n'a' :", True),
        ("width=2", "width=2.0", False),
        ("None", "'None'", False),
        (" é ", " e ", False),
        ("!r", "!s", False),
    ],
)
def test_a_hash_follows_what_the_code_does(old, new, same):
    assert (module(CODE).digest == module(CODE.replace(old, new)).digest) == same


def test_a_hash_is_the_same_on_every_python():
    assert digest_json(canonical(ast.parse(CODE))) == "78ac595b634a12af638fb7af5f8463d9"


def test_relative_late_and_named_imports_and_packages_are_followed():
    imports = module(CODE).imports
    expected = ("", ".models", ".models.near", ".far", ".named")
    assert {"late", *(f"diffcrnn.detect{name}" for name in expected)} <= imports
    assert "only_for_types" not in imports


def test_each_model_is_stamped_with_its_own_code_and_not_the_others():
    def packages(stage):
        return {name.split(".")[1] for name in reached_from(graph.STAGES[stage].module) if name.startswith("diffcrnn.")}

    assert packages("train_generator") == {"augment", "corpus", "pipelines"}
    assert packages("train") == {"detect", "corpus", "pipelines"}


def change(overrides):
    write_text(PARAMS, render_params(validate(with_overrides(load_params().model_dump(mode="json"), overrides))))


def stamps_now():
    run_stage("prepare")
    return contents(graph.STAMPS)


def changed_since(before):
    return {name.removesuffix(".json") for name, stamp in stamps_now().items() if stamp != before[name]}


def test_a_hub_model_stays_at_its_commit_until_the_lock_says_otherwise(monkeypatch):
    cached = Path("hub/models--google--flan-t5-small").resolve()
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(cached.parent))
    old, new, name = "a" * 40, "b" * 40, "google/flan-t5-small"
    for commit in (old, new):
        write_text(cached / "snapshots" / commit / "model.safetensors", commit)
    write_text(cached / "refs/main", old)
    write_text(PARAMS, "seed: 0"), write_text(Path("dvc.yaml"), graph.render_dvc_yaml())
    before = stamps_now()
    write_text(cached / "refs/main", new)
    assert (changed_since(before), locked("models")) == (set(), {name: old})
    with loading(name, "a setting") as options:
        assert options == {"local_files_only": True, "revision": old}
    assert Published(name, "a setting").file("model.safetensors").read_text() == old
    lock("models", {})
    assert (changed_since(before), locked("models")) == ({"train_generator"}, {name: new})


def test_a_model_folder_is_hashed_by_the_stages_that_name_it():
    def changed_by_editing(key):
        params = validate(with_overrides({}, {key: "model"}))
        both = []
        for weights in ("old", "new"):
            write_text(Path("model/weights"), weights)
            both.append({name: stamps.stamp(stage, params) for name, stage in graph.STAGES.items()})
        return [name for name in graph.STAGES if both[0][name] != both[1][name]]

    assert changed_by_editing("generator.pretrained") == ["train_generator", "generate"]
    assert changed_by_editing("detector.encoder") == changed_by_editing("train.start_from") == ["train"]
    with pytest.raises(InputError, match="not a folder"):
        stamps.stamp(graph.STAGES["train"], validate({"train": {"start_from": "no/such"}}))


@pytest.fixture
def snapshot():
    """A project that has taken its snapshot. Returns its stamps."""
    write(Path("rooms/0.wav"), noise(3))
    sets = [write_recordings(Path("recordings"), 3), write_clips(Path("clips"), 3, ("middle", "low"))]
    diffcrnn.init(".", train=sets, backgrounds="rooms", settings=TINY | {"data.classes": ["low", "high"]})
    before = stamps_now()
    run_stage("snapshot")
    return before


def test_with_one_set_absent_the_others_are_still_checked_and_read_again(snapshot):
    sounds = contents(graph.SOURCE / "sounds")
    shutil.rmtree("rooms")
    labels = Path("recordings/events.tsv")
    write_text(labels, labels.read_text().replace("\n", "\r\n"))
    assert changed_since(snapshot) == set()
    write_text(labels, labels.read_text().replace("low", "high", 1))
    assert changed_since(snapshot) == {"snapshot"}
    run_stage("snapshot")
    assert sum(recording.labels.count("high") for recording in store.load(graph.SOURCE / "train")) == 4
    assert contents(graph.SOURCE / "sounds") == sounds


def test_without_the_originals_classes_can_be_widened_and_a_set_added(snapshot):
    write_clips(Path("more"), 3, ("owl",))
    settings = {"data.classes": None, "data.rename": {"middle": "mid"}}
    change(settings | {"data.train": ["./recordings", "./clips", "./more"]})
    stamps_now(), run_stage("snapshot")
    with_originals = contents(graph.SOURCE)
    change({"data.classes": ["low"], "data.rename": {}, "data.train": ["./recordings", "./clips"]})
    stamps_now(), run_stage("snapshot")

    for folder in ("recordings", "clips", "rooms", graph.CACHE):
        shutil.rmtree(folder)
    change({"data.classes": ["mistyped"]})
    stamps_now()
    with pytest.raises(InputError, match="mistyped"):
        run_stage("snapshot")  # which has by then cleared its outputs
    change(settings | {"data.train": ["./recordings", "./clips", "./more"]})
    stamps_now(), run_stage("snapshot")
    assert contents(graph.SOURCE) == with_originals


def test_a_copy_never_stands_in_for_another_version(snapshot):
    write(Path("rooms/1.wav"), noise(3, seed=1))
    stamps_now()
    shutil.rmtree("rooms")
    with pytest.raises(InputError, match="dvc pull"):
        stamps_now()
    write_text(INPUTS_LOCK, '{"data": {"./rooms": "../.."}}')
    with pytest.raises(InputError, match="git checkout"):
        stamps_now()


def test_an_outdated_dvc_yaml_is_refused_and_updated_around_the_users_changes(snapshot):
    path, yaml = Path("dvc.yaml"), YAML()
    content = yaml.load(path)
    content["stages"]["train"]["deps"].remove("data/corpus")
    content["stages"]["train"]["cmd"] = "accelerate launch diffcrnn stage train"
    content["stages"]["snapshot"]["outs"].append("data/source/of-an-earlier-release")
    content["stages"]["mine"] = {"cmd": "true"}
    yaml.dump(content, path)
    with pytest.raises(InputError, match=r"train stage lacks the dependency data/corpus.*diffcrnn update"):
        stamps_now()
    assert path in update()
    assert (changed_since(snapshot), update()) == (set(), [])
    text = path.read_text()
    assert ["accelerate" in text, "mine:" in text, "# Written by" in text, "earlier" in text] == [1, 1, 1, 0]
