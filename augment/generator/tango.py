"""A TANGO checkpoint, in its published layout, as a generator that can be sampled and fine-tuned."""

import pickle
from dataclasses import replace
from itertools import count, takewhile
from typing import Any

import torch
from torch import Tensor

from diffcrnn.augment.generator import unet
from diffcrnn.augment.generator.model import PAPER_RATE, Generator, GeneratorConfig
from diffcrnn.augment.generator.settings import SHAPES
from diffcrnn.corpus.learning.pretrained import Published
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import read_json

MAIN_CONFIG = "main_config.json"
LICENCE = "CC BY-NC-SA 4.0"

Weights = dict[str, Tensor]


def _weights(model: Published, name: str) -> Weights:
    path = model.file(name)
    try:
        return torch.load(path, "cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError):
        raise InputError(f"{path}: damaged, or holds more than tensors; download it again") from None


def _under(prefix: str, weights: Weights) -> Weights:
    return {name.removeprefix(prefix): value for name, value in weights.items() if name.startswith(prefix)}


def _unet_options(model: Published, config: dict[str, Any], weights: Weights) -> dict[str, Any]:
    """The published checkpoints name a file that they do not hold, so the sizes are then read from the weights."""
    if (name := config.get("unet_model_config_path")) and (path := model.find(name)):
        return read_json(path)

    def numbered(pattern: str) -> list[Tensor]:
        return [weights[name] for name in takewhile(weights.__contains__, map(pattern.format, count()))]

    widths = [len(weight) for weight in numbered("down_blocks.{}.resnets.0.conv1.weight")]
    text_width = weights["mid_block.attentions.0.transformer_blocks.0.attn2.to_k.weight"].shape[1]
    layers = len(numbered("down_blocks.0.resnets.{}.conv1.weight"))
    return unet.unet_options(widths, layers, weights["conv_in.weight"].shape[1], text_width)


def _build(model: Published, main: Weights, rest: Weights) -> Generator:
    from diffusers.loaders.single_file_utils import convert_ldm_vae_checkpoint

    config, vae_config = read_json(model.file(MAIN_CONFIG)), read_json(model.file("vae_config.json"))
    denoiser, vocoder, sizes = _under("unet.", main), _under("vocoder.", rest), vae_config["ddconfig"]
    options, channels = _unet_options(model, config, denoiser), vae_config["embed_dim"]
    vae = unet.vae_options([sizes["ch"] * factor for factor in sizes["ch_mult"]], sizes["num_res_blocks"], channels)
    paper = GeneratorConfig(
        PAPER_RATE, text_width=options["cross_attention_dim"], licence=model.licence(LICENCE), **SHAPES["paper"]
    )
    own = {"text_encoder": config["text_encoder_name"], "latent_channels": channels, "vae": vae, "unet": options}
    generator = Generator(
        replace(paper, preset="paper", hifigan_channels=len(vocoder["conv_pre.weight"]), **own),
        _under("text_encoder.", main),
    )
    parts = {
        "denoiser": denoiser,
        "vae": convert_ldm_vae_checkpoint({k: v for k, v in rest.items() if not k.startswith("vocoder.")}, vae),
        "vocoder": {name.replace("ups.", "upsampler."): value for name, value in vocoder.items()},
    }
    weights = {f"{part}.network.{name}": value for part, own in parts.items() for name, value in own.items()}
    weights |= {name: value for name, value in generator.named_buffers() if name.endswith((".mean", ".scale"))}
    generator.load_state_dict(weights | {"vae.deviation": torch.tensor(1 / vae_config["scale_factor"])})
    return generator.eval()


def load_tango(model: Published) -> Generator:
    main, rest = _weights(model, "pytorch_model_main.bin"), _weights(model, "pytorch_model_vae.bin")
    try:
        return _build(model, main, rest)
    except (KeyError, RuntimeError) as error:
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"{model.name}: not laid out as TANGO is published ({reason})") from None
