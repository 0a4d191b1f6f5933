import pytest
from builders import write_text

from diffcrnn import InputError
from diffcrnn.corpus.support.files import check_replaceable


def test_a_file_with_content_is_replaced_only_on_request(tmp_path):
    check_replaceable(tmp_path / "new.tsv", overwrite=False)
    check_replaceable(write_text(tmp_path / "empty.tsv", ""), overwrite=False)
    edited = write_text(tmp_path / "events.tsv", "corrected")
    check_replaceable(edited, overwrite=True)
    with pytest.raises(InputError, match="--overwrite"):
        check_replaceable(edited, overwrite=False)


def test_inputs_and_folders_are_never_replaced(tmp_path):
    weights = write_text(tmp_path / "model/model.safetensors", "weights")
    (tmp_path / "link").symlink_to(weights)
    for output, source in ((weights, weights), (weights, weights.parent), (tmp_path / "link", weights.parent)):
        with pytest.raises(InputError, match="input"):
            check_replaceable(output, overwrite=True, inputs=[source])
    with pytest.raises(InputError, match="folder"):
        check_replaceable(weights.parent, overwrite=True)
