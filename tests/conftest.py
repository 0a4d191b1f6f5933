import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ |= {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
# Read when Ray is imported. Every address that it uses is then the loopback one.
os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")

ROOT = Path(__file__).parent.parent
SHARED = Path(os.environ.get("DIFFCRNN_TEST_DATA", ROOT.parent / "shared" / "data"))
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the real data is not here")


@pytest.fixture(scope="session")
def text_encoder(tmp_path_factory):
    from builders import write_text_encoder

    return str(write_text_encoder(tmp_path_factory.mktemp("t5")))


@pytest.fixture
def clips(tmp_path):
    from builders import write_clips

    return write_clips(tmp_path / "clips")


@pytest.fixture(scope="session")
def bank(tmp_path_factory):
    from builders import RATE, write_clips

    from diffcrnn.augment.bank.cutting import build_bank
    from diffcrnn.corpus.check import inspect_audio
    from diffcrnn.corpus.formats.reader import read_dataset

    folder = tmp_path_factory.mktemp("bank")
    return build_bank(inspect_audio(read_dataset(write_clips(folder / "clips"))).recordings, folder / "bank", RATE)
