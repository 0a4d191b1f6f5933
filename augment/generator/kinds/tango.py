"""A TANGO checkpoint, in its published layout, as a generator that can be sampled and fine-tuned."""

import pickle
from itertools import count, takewhile
from typing import Any

import torch
from torch import Tensor

from diffcrnn.augment.generator.config import GeneratorConfig
from diffcrnn.augment.generator.kind import Pretrained
from diffcrnn.augment.generator.kinds import paper
from diffcrnn.augment.generator.latent_sampler import LatentSampler
from diffcrnn.augment.generator.model import Generator
from diffcrnn.corpus.learning.pretrained import Published
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import read_json

MAIN_CONFIG = "main_config.json"
VAE_CONFIG = "vae_config.json"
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
    return paper.unet_options(widths, layers, weights["conv_in.weight"].shape[1], text_width)


def _config(model: Published, denoiser: Weights, vocoder: Weights) -> GeneratorConfig:
    main_config, vae_config = read_json(model.file(MAIN_CONFIG)), read_json(model.file(VAE_CONFIG))
    unet, channels, sizes = _unet_options(model, main_config, denoiser), vae_config["embed_dim"], vae_config["ddconfig"]
    vae_widths = [sizes["ch"] * factor for factor in sizes["ch_mult"]]
    return GeneratorConfig(
        paper.RATE,
        **{**paper.PRESET.sizes, "text_encoder": main_config["text_encoder_name"], "latent_channels": channels},
        text_width=unet["cross_attention_dim"],
        licence=model.licence(LICENCE),
        preset="paper",
        solver=paper.PRESET.solver,
        guidance=paper.PRESET.guidance,
        vae=paper.vae_options(vae_widths, sizes["num_res_blocks"], channels),
        unet=unet,
        hifigan_channels=len(vocoder["conv_pre.weight"]),
    )


def _build(model: Published, main: Weights, rest: Weights) -> Generator:
    """`main` has the denoiser and the text encoder, and `rest` has the VAE and the vocoder."""
    from diffusers.loaders.single_file_utils import convert_ldm_vae_checkpoint

    denoiser, vocoder = _under("unet.", main), _under("vocoder.", rest)
    vae = {name: value for name, value in rest.items() if not name.startswith("vocoder.")}
    generator = Generator(_config(model, denoiser, vocoder), paper.PRESET, _under("text_encoder.", main))
    parts = {
        "denoiser": denoiser,
        "vae": convert_ldm_vae_checkpoint(vae, generator.config.vae),
        "vocoder": {name.replace("ups.", "upsampler."): value for name, value in vocoder.items()},
    }
    weights = {f"{part}.network.{name}": value for part in parts for name, value in parts[part].items()}
    weights |= {name: value for name, value in generator.named_buffers() if name.endswith((".mean", ".scale"))}
    weights["vae.deviation"] = torch.tensor(1 / read_json(model.file(VAE_CONFIG))["scale_factor"])
    generator.load_state_dict(weights)
    return generator.eval()


def load_tango(model: Published) -> Generator:
    main, rest = _weights(model, "pytorch_model_main.bin"), _weights(model, "pytorch_model_vae.bin")
    try:
        return _build(model, main, rest)
    except (KeyError, RuntimeError) as error:
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"{model.name}: not laid out as TANGO is published ({reason})") from None


PRETRAINED = Pretrained(
    recognises=lambda model: model.find(MAIN_CONFIG) is not None,
    sampler=lambda model, _: LatentSampler(load_tango(model)),  # its clips have one length
    trainable=load_tango,
)
