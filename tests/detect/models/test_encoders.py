"""Every kind of pretrained encoder, with random weights."""

import numpy as np
import onnx
import pytest
import torch
import transformers
from builders import RATE, noise, tone
from onnx import TensorProto, helper

from diffcrnn.corpus.support.errors import InputError
from diffcrnn.detect.models.encoders import open_encoder

LAYERS = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 1, "intermediate_size": 16}


def whisper(folder):
    sizes = {
        f"{side}_{name}": 2 for side in ("encoder", "decoder") for name in ("layers", "attention_heads", "ffn_dim")
    }
    transformers.WhisperModel(transformers.WhisperConfig(d_model=16, **sizes)).half().save_pretrained(folder)
    transformers.WhisperFeatureExtractor().save_pretrained(folder)


def spectrogram_transformer(folder):
    transformers.ASTModel(transformers.ASTConfig(**LAYERS)).save_pretrained(folder)
    transformers.ASTFeatureExtractor().save_pretrained(folder)


def wav2vec2(folder):
    sizes = {"conv_dim": [8] * 7, "num_conv_pos_embeddings": 4, "num_conv_pos_embedding_groups": 1}
    transformers.Wav2Vec2Model(
        transformers.Wav2Vec2Config(**LAYERS, **sizes, feat_extract_norm="layer")
    ).save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder)


def resnet(folder):
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, layer_type="basic")
    transformers.ResNetModel(config).save_pretrained(folder)


def vision_transformer(folder):
    transformers.ViTModel(transformers.ViTConfig(**LAYERS)).save_pretrained(folder)


def write_onnx(path, **metadata):
    """Half a second in, and its highest and lowest sample and their zero mean out."""
    nodes = [helper.make_node(f"Reduce{name}", ["x"], [name], axes=[1]) for name in ("Max", "Min", "Mean")]
    nodes += [
        helper.make_node("Exp", ["Max"], ["Loud"]),
        helper.make_node("Concat", ["Loud", "Min", "Mean"], ["y"], axis=1),
    ]
    ends = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", size])
        for name, size in (("x", 4000), ("y", 3))
    ]
    model = helper.make_model(
        helper.make_graph(nodes, "g", ends[:1], ends[1:]), ir_version=8, opset_imports=[helper.make_opsetid("", 13)]
    )
    helper.set_model_props(model, metadata)
    onnx.save(model, path)
    return str(path)


def change_by_second(encoder):
    """How much a burst in the last second but one of what the encoder takes changes its frames."""
    seconds = int(encoder.longest_seconds)
    quiet = noise(seconds, amplitude=0.002)
    quiet[:800] += tone(500, 0.05)  # sets the gain of both
    burst = quiet.copy()
    burst[-2 * RATE : -RATE] += noise(1, 1, amplitude=0.1)
    change = np.linalg.norm(encoder(burst, RATE, 50 * seconds) - encoder(quiet, RATE, 50 * seconds), axis=1)
    return change.reshape(seconds, 50).mean(axis=1)


@pytest.mark.parametrize("write", [whisper, spectrogram_transformer, wav2vec2, resnet, vision_transformer, None])
def test_a_burst_changes_the_frames_where_it_sounds(write, tmp_path):
    torch.manual_seed(0)
    if write:
        write(tmp_path / "model")
    encoder = open_encoder(str(tmp_path / "model") if write else write_onnx(tmp_path / "a.onnx", sample_rate="8000"))
    change = change_by_second(encoder)
    assert change[-2] > 3 * change[:-3].max()
    encoder.save(tmp_path / "saved")
    assert change_by_second(open_encoder(str(tmp_path / "saved"))) == pytest.approx(change, abs=1e-4)


def test_what_cannot_be_aligned_in_time_is_refused(tmp_path, text_encoder):
    with pytest.raises(InputError, match="is a t5"):
        open_encoder(text_encoder)
    with pytest.raises(InputError, match=r"detector\.encoder_rate"):
        open_encoder(write_onnx(tmp_path / "a.onnx"))
    assert open_encoder(str(tmp_path / "a.onnx"), rate=8000).width == 3
