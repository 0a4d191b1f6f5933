import shutil

import pytest
from builders import write_call

from diffcrnn import InputError
from diffcrnn.corpus import heard
from diffcrnn.corpus.dataset import Recording


@pytest.fixture
def recordings(tmp_path):
    return [Recording(f"{n}.wav", "clip", write_call(tmp_path / f"{n}.wav", "low")) for n in range(3)]


def test_a_model_knows_what_it_has_heard_under_any_name(tmp_path, recordings):
    assert heard.overlap(tmp_path / "model", recordings) is None
    heard.record(tmp_path / "model", recordings[:1])
    renamed = Recording("new.wav", "clip", shutil.copy(recordings[0].file, tmp_path / "new.wav"))
    assert heard.overlap(tmp_path / "model", [renamed, *recordings[1:]]) == ["new.wav"]


def test_a_record_is_inherited_and_does_not_depend_on_order(tmp_path, recordings):
    heard.record(tmp_path / "generator", recordings[:1])
    heard.record(tmp_path / "detector", recordings[1:2], inherit=[tmp_path / "generator", tmp_path / "no record"])
    heard.record(tmp_path / "other", recordings[1::-1])
    assert heard.overlap(tmp_path / "detector", recordings) == ["0.wav", "1.wav"]
    assert (tmp_path / "detector/heard.json").read_bytes() == (tmp_path / "other/heard.json").read_bytes()


def test_a_damaged_record_is_refused(tmp_path, recordings):
    (tmp_path / "heard.json").write_text('{"kind": "record of heard audio", "format_version": 1}')
    with pytest.raises(InputError, match="no list of digests"):
        heard.overlap(tmp_path, recordings)
