"""Frame embeddings from a frozen, pretrained model: transformers' audio and image models, or an ONNX file."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from math import isqrt
from pathlib import Path
from typing import Any

import numpy as np
import soxr
import torch
from torch import Tensor
from torch.nn import functional

from diffcrnn.corpus import audio
from diffcrnn.corpus.learning.devices import best_device
from diffcrnn.corpus.learning.pretrained import loading
from diffcrnn.corpus.mel import Mel
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import read_json, write_json
from diffcrnn.corpus.units import Samples, Seconds

SETTING = "detector.encoder"
FOLDER = "encoder"  # within a detector's folder, which must work on its own
ONNX_FILE, ONNX_FACTS = "model.onnx", "onnx.json"
SHORTEST: Seconds = 1
PEAK = 0.5
LAYER_SHARE = 2 / 3  # of Whisper's layers; the last ones know words, and little else

Embedded = tuple[Tensor, np.ndarray]  # (steps, width), and the time in seconds of each step's centre


def _centres(steps: int, seconds: Seconds) -> np.ndarray:
    return (np.arange(steps) + 0.5) * seconds / steps


def _mean_of_layers(states: Sequence[Tensor]) -> Tensor:
    """Early layers keep the timbre that later ones discard, so each counts alike."""
    return torch.stack([functional.layer_norm(state[0], state.shape[-1:]) for state in states]).mean(dim=0)


class Encoder(ABC):
    rate: int
    longest_seconds: Seconds = 10  # that it is given at once

    @abstractmethod
    def embed(self, samples: Samples) -> Embedded: ...

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    @cached_property
    def width(self) -> int:
        return self(np.zeros(self.rate, np.float32), self.rate, 1).shape[1]

    @torch.no_grad()
    def __call__(self, samples: Samples, rate: int, frames: int) -> Samples:
        """(frames, width) that evenly cover at most `longest_seconds` of samples, whatever their gain."""
        scaled = soxr.resample(samples * (PEAK / max(audio.peak(samples), 1e-9)), rate, self.rate)
        states, times = self.embed(np.pad(scaled, (0, max(0, round(SHORTEST * self.rate) - len(scaled)))))
        nearest = np.searchsorted((times[1:] + times[:-1]) / 2, _centres(frames, len(scaled) / self.rate), "right")
        return states.cpu().numpy()[nearest]


class _Transformers(Encoder):
    def __init__(self, name: str) -> None:
        from transformers import AutoFeatureExtractor, AutoModel

        with loading(name, SETTING) as options:
            self.model = AutoModel.from_pretrained(name, use_safetensors=True, dtype=torch.float32, **options)
            hears = self.model.main_input_name != "pixel_values"
            self.extractor: Any = AutoFeatureExtractor.from_pretrained(name, **options) if hears else None
        self.model.eval().to(best_device())
        if self.extractor:
            self.rate = self.extractor.sampling_rate

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder)
        if self.extractor:
            self.extractor.save_pretrained(folder)

    def inputs(self, samples: Samples, **options: Any) -> Tensor:
        extracted = self.extractor(samples, sampling_rate=self.rate, return_tensors="pt", **options)
        return extracted[self.model.main_input_name].to(self.model.device)


class _Sequence(_Transformers):
    """wav2vec 2.0, HuBERT and their like, whose states are evenly spaced in time."""

    def embed(self, samples: Samples) -> Embedded:
        states = _mean_of_layers(self.model(self.inputs(samples), output_hidden_states=True).hidden_states)
        return states, _centres(len(states), len(samples) / self.rate)


class _Whisper(_Transformers):
    """Its own `forward` insists on 30 s, so the layers are called here on the audio that there is."""

    def embed(self, samples: Samples) -> Embedded:
        encoder = self.model.get_encoder()
        x = functional.gelu(encoder.conv2(functional.gelu(encoder.conv1(self.inputs(samples, padding="longest"))))).mT
        states = [x + encoder.embed_positions.weight[: x.shape[1]]]
        for layer in encoder.layers[: max(1, round(LAYER_SHARE * len(encoder.layers)))]:
            output = layer(states[-1], None)
            states.append(output[0] if isinstance(output, tuple) else output)
        return _mean_of_layers(states[1:]), _centres(x.shape[1], len(samples) / self.rate)


class _SpectrogramTransformer(_Transformers):
    """An AST's tokens are two summaries and then a grid of patches, one row of frequency after another."""

    FRAME: Seconds = 0.01
    SUMMARY_TOKENS = 2

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.longest_seconds = self.model.config.max_length * self.FRAME

    def embed(self, samples: Samples) -> Embedded:
        config = self.model.config
        tokens = _mean_of_layers(self.model(self.inputs(samples), output_hidden_states=True).hidden_states[1:])
        steps = (config.max_length - config.patch_size) // config.time_stride + 1
        grid = tokens[self.SUMMARY_TOKENS :].unflatten(0, (-1, steps))
        return grid.mean(dim=0), (np.arange(steps) * config.time_stride + config.patch_size / 2) * self.FRAME


class _Image(_Transformers):
    """A convolutional network or a vision transformer, which is shown the log-mel as a square, grey image."""

    SIDE, RANGE_DB, ROWS = 224, 70, 2
    MEL = Mel(32000, 1280, 640, 128)
    rate, longest_seconds = MEL.rate, SIDE * MEL.hop / MEL.rate

    def embed(self, samples: Samples) -> Embedded:
        power = self.MEL(np.pad(samples, (0, max(0, self.SIDE * self.MEL.hop - len(samples)))))[: self.SIDE]
        level = torch.from_numpy(10 * np.log10(power.T / max(power.max(), 1e-30) + 10 ** (-self.RANGE_DB / 10)))
        side = getattr(self.model.config, "image_size", self.SIDE)
        image = functional.interpolate((4 * level / self.RANGE_DB + 2)[None, None], side, mode="bilinear")
        states = self.model(image.expand(-1, 3, -1, -1).to(self.model.device), output_hidden_states=True).hidden_states
        maps = states[-2][0]
        if maps.ndim == 2:  # tokens: any summaries, and then a square of patches
            patches = isqrt(len(maps))
            maps = maps[-(patches**2) :].T.unflatten(1, (patches, patches))
        columns = functional.adaptive_avg_pool2d(maps, (self.ROWS, maps.shape[2])).flatten(0, 1).T
        return functional.layer_norm(columns, columns.shape[-1:]), _centres(len(columns), self.longest_seconds)


class _LastLayer(_Transformers):
    """What detectors of format version 2 and earlier were trained with."""

    longest_seconds = 30

    def embed(self, samples: Samples) -> Embedded:
        network = self.model.get_encoder() if self.model.config.is_encoder_decoder else self.model
        states = network(self.inputs(samples)).last_hidden_state[0]
        return states, _centres(len(states), getattr(self.extractor, "n_samples", len(samples)) / self.rate)


class _Onnx(Encoder):
    """A graph from (batch, samples) to embeddings, for each window or for each of its frames."""

    WINDOWS_OVER_A_SAMPLE = 3

    def __init__(self, path: Path, rate: int | None) -> None:
        try:
            import onnxruntime
        except ImportError:
            raise InputError(f"{SETTING}: an ONNX model needs diffcrnn's `onnx` extra") from None
        try:
            self.path, self.session = path, onnxruntime.InferenceSession(path.read_bytes())
        except Exception as error:  # onnxruntime's errors share no base class
            raise InputError(f"{SETTING}: cannot load {path} ({error}); give one whole ONNX file") from None
        stated = self.session.get_modelmeta().custom_metadata_map.get("sample_rate")
        if not rate and not stated:
            raise InputError(f"{path}: does not state its sample rate; set detector.encoder_rate")
        self.rate, inputs = rate or int(stated), self.session.get_inputs()
        names = [output.name for output in self.session.get_outputs()]
        chosen = names if len(names) == 1 else [name for name in names if name.lower() in ("embedding", "embeddings")]
        if len(inputs) != 1 or len(inputs[0].shape) != 2 or len(chosen) != 1:
            raise InputError(f"{path}: needs one input of (batch, samples), and one output or one named `embedding`")
        self.input, self.output, length = inputs[0].name, chosen[0], inputs[0].shape[1]
        self.window = length if isinstance(length, int) else round(SHORTEST * self.rate)

    def save(self, folder: Path) -> None:
        write_json(folder / ONNX_FACTS, {"sample_rate": self.rate})
        shutil.copyfile(self.path, folder / ONNX_FILE)

    def embed(self, samples: Samples) -> Embedded:
        padded = np.pad(samples, (0, max(0, self.window - len(samples))))
        last, steps, times = len(padded) - self.window, [], []
        for start in np.linspace(0, last, 1 + -(-last * self.WINDOWS_OVER_A_SAMPLE // self.window)).astype(int):
            (found,) = self.session.run([self.output], {self.input: padded[None, start : start + self.window]})
            steps.append(found[0].reshape(-1, found.shape[-1]))
            times.append(start / self.rate + _centres(len(steps[-1]), self.window / self.rate))
        order = np.argsort(np.concatenate(times), kind="stable")
        states = torch.from_numpy(np.concatenate(steps)[order]).float()
        return functional.layer_norm(states, states.shape[-1:]), np.concatenate(times)[order]


def open_encoder(name: str, *, rate: int | None = None, last_layer: bool = False) -> Encoder:
    """By its Hugging Face name, its folder or its ONNX file, which may need to be told its `rate`."""
    from transformers import MODEL_MAPPING, AutoConfig

    if (Path(name) / ONNX_FACTS).is_file():
        return _Onnx(Path(name) / ONNX_FILE, read_json(Path(name) / ONNX_FACTS)["sample_rate"])
    if name.lower().endswith(".onnx"):
        return _Onnx(Path(name), rate)
    if last_layer:
        return _LastLayer(name)
    with loading(name, SETTING) as options:
        config = AutoConfig.from_pretrained(name, **options)
    kinds = {"whisper": _Whisper, "audio-spectrogram-transformer": _SpectrogramTransformer}
    if config.model_type in kinds:
        return kinds[config.model_type](name)
    takes = getattr(MODEL_MAPPING.get(type(config), None), "main_input_name", None)
    if takes == "pixel_values":
        return _Image(name)
    # Other models that take a spectrogram may read it as a grid, and the order of their tokens is not known.
    if takes != "input_values" or not hasattr(config, "conv_stride"):
        raise InputError(
            f"{SETTING}: {name} is a {config.model_type}; give Whisper, an Audio Spectrogram Transformer, "
            "a model like wav2vec 2.0, an image model or an ONNX file"
        )
    return _Sequence(name)
