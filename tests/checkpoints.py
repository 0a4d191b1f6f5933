"""Pretrained generators with tiny sizes and random weights, saved in their published layouts."""

import json
import re

import diffusers
import torch
import transformers
from builders import write_text

from diffcrnn.augment.generator.kinds import paper
from diffcrnn.augment.generator.vocoders import HifiGan


def _compvis_name(name, levels):
    """What the latent diffusion code of CompVis, which TANGO uses, calls a weight of diffusers' VAE."""
    name = re.sub(r"up_blocks\.(\d)", lambda found: f"up.{levels - 1 - int(found[1])}", name)
    name = re.sub(r"mid_block\.resnets\.(\d)", lambda found: f"mid.block_{int(found[1]) + 1}", name)
    renamed = {"down_blocks": "down", "resnets": "block", "samplers.0": "sample", "conv_shortcut": "nin_shortcut"}
    renamed |= {"mid_block.attentions.0": "mid.attn_1", "group_norm": "norm", "to_out.0": "proj_out", ".to_": "."}
    for ours, theirs in (renamed | {"conv_norm_out": "norm_out"}).items():
        name = name.replace(ours, theirs)
    return name


def write_tango(folder, text_encoder):
    """Returns the parts that it saved."""
    torch.manual_seed(0)
    parts = {
        "unet": diffusers.UNet2DConditionModel(**paper.unet_options([32, 32], 1, 8, 32)),
        "text_encoder": transformers.T5EncoderModel(transformers.T5Config.from_pretrained(text_encoder)),
        "vae": diffusers.AutoencoderKL(**paper.vae_options([8, 8, 16], 1, 8)),
        "vocoder": HifiGan(32).network,
    }
    main = {f"{part}.{k}": v for part in ("unet", "text_encoder") for k, v in parts[part].state_dict().items()}
    rest = {
        _compvis_name(name, 3): value[..., None, None] if value.ndim == 2 else value
        for name, value in parts["vae"].state_dict().items()
    }
    rest |= {f"vocoder.{k.replace('upsampler', 'ups')}": v.data for k, v in parts["vocoder"].named_parameters()}
    config = {"text_encoder_name": text_encoder, "unet_model_config_path": "configs/diffusion_model_config.json"}
    sizes = {"ch": 8, "ch_mult": [1, 1, 2], "num_res_blocks": 1}
    write_text(folder / "main_config.json", json.dumps(config))
    write_text(folder / "vae_config.json", json.dumps({"embed_dim": 8, "ddconfig": sizes, "scale_factor": 0.9}))
    torch.save(main, folder / "pytorch_model_main.bin")
    torch.save(rest, folder / "pytorch_model_vae.bin")
    return {name: part.eval() for name, part in parts.items()}


def write_audioldm2(folder, text_encoder):
    torch.manual_seed(0)
    vocabulary = {
        token: index for index, token in enumerate(["<s>", "<pad>", "</s>", "<unk>", "<mask>", *"ĠTadefhilnosuw"])
    }
    text = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1, "num_hidden_layers": 1}
    sound = {"spec_size": 32, "window_size": 4, "num_mel_bins": 8, "depths": [1], "num_attention_heads": [1]}
    clap = transformers.ClapConfig(
        text_config=text | {"vocab_size": len(vocabulary)},
        audio_config=sound | {"patch_embeds_hidden_size": 8, "hidden_size": 8},
        projection_dim=8,
    )
    gpt = transformers.GPT2Config(n_embd=16, n_head=1, n_layer=1, vocab_size=8, bos_token_id=0, eos_token_id=0)
    gpt.max_new_tokens = 8
    vocoder = transformers.SpeechT5HifiGanConfig(
        model_in_dim=8,
        upsample_initial_channel=16,
        upsample_rates=[8, 8],
        upsample_kernel_sizes=[8, 8],
        initializer_range=0.3,
    )
    diffusers.AudioLDM2Pipeline(
        vae=diffusers.AutoencoderKL(**paper.vae_options([8, 8, 8], 1, 4)),
        text_encoder=transformers.ClapModel(clap),
        text_encoder_2=transformers.T5EncoderModel.from_pretrained(text_encoder),
        projection_model=diffusers.AudioLDM2ProjectionModel(8, 32, 16),
        language_model=transformers.GPT2Model(gpt),  # as published
        tokenizer=transformers.RobertaTokenizer(vocab=vocabulary, merges=[], model_max_length=40),
        tokenizer_2=transformers.AutoTokenizer.from_pretrained(text_encoder, model_max_length=40),
        feature_extractor=transformers.ClapFeatureExtractor(),
        unet=diffusers.AudioLDM2UNet2DConditionModel(
            block_out_channels=(8, 8),
            layers_per_block=1,
            norm_num_groups=8,
            attention_head_dim=1,
            down_block_types=("DownBlock2D", "CrossAttnDownBlock2D"),
            up_block_types=("CrossAttnUpBlock2D", "UpBlock2D"),
            cross_attention_dim=[[None, 16, 32]] * 2,
        ),
        scheduler=diffusers.DDIMScheduler(clip_sample=False),
        vocoder=transformers.SpeechT5HifiGan(vocoder),
    ).save_pretrained(folder)
    write_text(folder / "README.md", "---\nlicense: cc-by-nc-sa-4.0\n---\n")


def write_stable_audio(folder, text_encoder):
    torch.manual_seed(0)
    heads = {"num_layers": 1, "attention_head_dim": 4, "num_attention_heads": 2, "num_key_value_attention_heads": 2}
    widths = {
        "cross_attention_dim": 4,
        "time_proj_dim": 8,
        "global_states_input_dim": 64,
        "cross_attention_input_dim": 32,
    }
    diffusers.StableAudioPipeline(
        vae=diffusers.AutoencoderOobleck(6, [16, 16], [1, 2], 3, 3),
        text_encoder=transformers.T5EncoderModel.from_pretrained(text_encoder),
        projection_model=diffusers.StableAudioProjectionModel(32, 32, 0, 512),
        tokenizer=transformers.AutoTokenizer.from_pretrained(text_encoder, model_max_length=40),
        transformer=diffusers.StableAudioDiTModel(sample_size=128, in_channels=3, out_channels=3, **heads, **widths),
        scheduler=diffusers.CosineDPMSolverMultistepScheduler(),
    ).save_pretrained(folder)
    write_text(folder / "README.md", "---\nlicense: other\nlicense_name: stable-audio-community\n---\n")
