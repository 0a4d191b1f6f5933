"""A detector as one ONNX graph: waveform in, events out."""

import io
import json
import warnings
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import check_replaceable, replacing
from diffcrnn.detect.decoding import smooth_tensor
from diffcrnn.detect.detector import Detector, Model
from diffcrnn.detect.windows import GRAIN, layout

OPSET = 18


class _Graph(nn.Module):
    """What `Detector.detect` does as a stream, as operations on the whole waveform."""

    def __init__(self, detector: Detector) -> None:
        super().__init__()
        self.network, self.config, self.rules = deepcopy(detector.network).cpu(), detector.config, detector.rules
        mel = self.config.mel
        basis = np.fft.rfft(np.diag(mel.window))
        self.fourier = torch.from_numpy(np.concatenate([basis.real, basis.imag], axis=1).T[:, None].astype(np.float32))
        self.filters = torch.from_numpy(np.tile(mel.filters, (2, 1)))
        self.thresholds = torch.tensor([[rule.threshold] for rule in self.rules.values()])

    def _power(self, waveform: Tensor) -> Tensor:
        mel = self.config.mel
        before = (mel.size - mel.hop) // 2
        padded = pad(waveform[None, None], (before, mel.size - 1 - before))
        return nn.functional.conv1d(padded, self.fourier, stride=mel.hop)[0].square().transpose(0, 1) @ self.filters

    def _scores(self, power: Tensor, frames: Tensor) -> Tensor:
        (size, margin), pooled = layout(self.config.inference_frames), self.config.pooled
        stride, padded = size - 2 * margin, (frames + GRAIN - 1) // GRAIN * GRAIN
        width = padded.clamp(max=size)
        count = (padded - width + stride - 1) // stride + 1
        starts = torch.minimum(torch.arange(count) * stride, padded - width)  # type: ignore[call-overload]
        places = (starts[:, None] + torch.arange(width)) % (2 * frames)  # type: ignore[call-overload]
        windows = power[torch.minimum(places, 2 * frames - 1 - places)]
        scores = self.network(windows).sigmoid() * (windows.amax(dim=(1, 2), keepdim=True) > 0)
        wanted = torch.arange((frames + pooled - 1) // pooled) * pooled  # type: ignore[call-overload]
        owner = torch.minimum((wanted - margin).clamp(min=0) // stride, count - 1)
        return scores[owner, (wanted - starts[owner]) // pooled]

    def forward(self, waveform: Tensor) -> tuple[Tensor, Tensor]:
        power = self._power(waveform)
        scores = smooth_tensor(self._scores(power, torch.ones_like(power[:, 0]).long().sum()), self.rules)
        rows = scores.transpose(0, 1)
        active = pad((rows >= self.thresholds).long(), (1, 1))
        changes = active[:, 1:] - active[:, :-1]
        (label, first), last = (changes > 0).nonzero().unbind(dim=1), (changes < 0).nonzero()[:, 1]
        total = pad(rows.double(), (1, 0)).cumsum(dim=1)
        duration = torch.ones_like(waveform).long().sum().double() / self.config.sample_rate
        onset, offset = (edge.double() * self.config.frame_seconds for edge in (first, last))
        confidence = (total[label, last] - total[label, first]) / (last - first).double()
        return torch.stack([onset, torch.minimum(offset, duration), label.double(), confidence], dim=1), scores


def export(model: Model, out: Path | str, *, overwrite: bool = False) -> None:
    """Write a detector, or the one in a folder, as an ONNX file.

    The input `waveform` is mono float32 at the model's rate. Each row of `events` is an onset, an offset, a class's
    number and a confidence, and `scores` is (frames, classes). The file's metadata has the rate and the classes.

    >>> diffcrnn.export("data/models/detector", "detector.onnx", overwrite=True)
    """
    try:
        import onnx
    except ImportError:
        raise InputError("export needs ONNX; install diffcrnn with its `onnx` extra") from None
    detector, buffer = Detector.load(model), io.BytesIO()
    check_replaceable(Path(out), overwrite=overwrite, inputs=detector.files)
    if detector.front_end.encoder:
        raise InputError("a detector with a pretrained encoder cannot be exported")
    config = detector.config
    # The tracing exporter, since torch.export cannot yet keep a recurrent layer's length open.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Graph(detector).eval(),
            (torch.linspace(-1, 1, 3 * config.inference_frames * config.hop),),
            buffer,  # type: ignore[arg-type]
            input_names=["waveform"],
            output_names=["events", "scores"],
            dynamic_axes={"waveform": {0: "samples"}, "events": {0: "events"}, "scores": {0: "frames"}},
            opset_version=OPSET,
            dynamo=False,
        )
    graph = onnx.load_from_string(buffer.getvalue())
    facts = {"sample_rate": config.sample_rate, "frame_seconds": config.frame_seconds, "classes": config.classes}
    onnx.helper.set_model_props(graph, {key: json.dumps(value) for key, value in facts.items()})
    with replacing(Path(out)) as draft:
        draft.write_bytes(graph.SerializeToString())
