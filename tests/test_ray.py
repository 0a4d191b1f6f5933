"""Mixing and generating on a local Ray cluster of two nodes."""

import os
import signal

import pytest
from builders import TINY_GENERATOR, contents
from conftest import ROOT
from ray._private.node import Node
from ray.cluster_utils import Cluster

import diffcrnn
from diffcrnn.augment.bank.cutting import build_bank
from diffcrnn.augment.captions import Wording
from diffcrnn.augment.generator.generate_settings import GenerateSettings
from diffcrnn.augment.generator.job import GenerateJob, write_pairs
from diffcrnn.augment.generator.latent_sampler import LatentSampler
from diffcrnn.augment.generator.settings import GeneratorSettings
from diffcrnn.augment.generator.training import train_generator
from diffcrnn.corpus.check import inspect_audio
from diffcrnn.corpus.formats.reader import read_dataset
from diffcrnn.corpus.support.chunks import run_here
from diffcrnn.pipelines.project.workers import runner

WORDING = Wording(["The sound of {}"], {})
SETTINGS = {"sample_rate": 8000, "mix.scene_seconds": 1, "mix.stems": "trimmed"}


@pytest.fixture(scope="module")
def address():
    with pytest.MonkeyPatch.context() as patch:
        # The head's API server asks cloud metadata addresses where it runs, even with usage statistics off.
        patch.setattr(Node, "start_api_server", lambda *_, **__: None)
        node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 100 << 20}
        cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
        cluster.add_node(**node)
        yield cluster.address
        cluster.shutdown()


def test_the_bytes_equal_a_local_runs_even_when_a_worker_is_killed(address, clips, tmp_path, monkeypatch):
    def killing(workers, ray_address):
        def run(work, chunks, store):
            def dies_once(chunk):
                import ray

                (tmp_path / f"node-{ray.get_runtime_context().get_node_id()}").touch()
                if chunk == 3 and not (tmp_path / "killed").exists():
                    (tmp_path / "killed").touch()
                    os.kill(os.getpid(), signal.SIGKILL)
                return work(chunk)

            return runner(workers, ray_address)(dies_once, chunks, store)

        return run

    diffcrnn.mix(clips, tmp_path / "local", count=600, settings=SETTINGS)
    monkeypatch.setattr("diffcrnn.pipelines.commands.mix.runner", killing)
    diffcrnn.mix(clips, tmp_path / "ray", count=600, settings=SETTINGS | {"ray_address": address})
    assert (tmp_path / "killed").exists()
    assert len(list(tmp_path.glob("node-*"))) == 2
    assert contents(tmp_path / "ray") == contents(tmp_path / "local")


def test_generated_clips_equal_a_local_runs(address, clips, tmp_path, text_encoder):
    bank = build_bank(inspect_audio(read_dataset(clips)).recordings, tmp_path / "bank", 8000).in_memory()
    settings = GeneratorSettings(**TINY_GENERATOR | {"text_encoder": text_encoder, "steps": 5, "vae_steps": 5})
    generator = train_generator(bank, settings, seed=0, checkpoints=tmp_path)
    job = GenerateJob(
        LatentSampler(generator), bank, WORDING, GenerateSettings(clips_per_class=6, steps=3, min_accepted=0), 0
    )
    for name, run in (("here", run_here), ("processes", runner(2, None)), ("ray", runner(None, address))):
        write_pairs(job, tmp_path / name, run, bank)
    assert contents(tmp_path / "ray") == contents(tmp_path / "here") == contents(tmp_path / "processes")


def test_detections_equal_a_local_runs(address, clips, tmp_path):
    model, options = ROOT / "tests/stored/version2/detector", {"local": {"workers": 1}, "ray": {"ray_address": address}}
    for name, where in options.items():
        diffcrnn.detect_files(model, clips, tmp_path / name / "found.tsv", scores=tmp_path / name / "scores", **where)
    assert contents(tmp_path / "ray") == contents(tmp_path / "local") != {}
