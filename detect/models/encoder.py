"""Frame embeddings from a frozen, pretrained transformers audio encoder."""

from pathlib import Path

import numpy as np
import soxr
import torch

from diffcrnn.corpus import audio
from diffcrnn.corpus.learning.pretrained import loading
from diffcrnn.corpus.units import Samples

FOLDER = "encoder"  # within a detector's folder, which must work on its own
SHORTEST_SECONDS = 1


class Encoder:
    longest_seconds = 30  # all that Whisper takes at once

    def __init__(self, name: str) -> None:
        from transformers import AutoFeatureExtractor, AutoModel

        with loading(name, "detector.encoder") as options:
            self.extractor = AutoFeatureExtractor.from_pretrained(name, **options)
            self.model = AutoModel.from_pretrained(name, use_safetensors=True, **options).eval()
        self.width: int = self.model.config.hidden_size

    def save(self, folder: Path) -> None:
        self.extractor.save_pretrained(folder)
        self.model.save_pretrained(folder)

    @torch.no_grad()
    def __call__(self, samples: Samples, rate: int, frames: int) -> Samples:
        """(frames, width) that evenly cover at most `longest_seconds` of samples, whatever their gain."""
        own_rate = self.extractor.sampling_rate
        samples = soxr.resample(samples * (0.5 / max(audio.peak(samples), 1e-9)), rate, own_rate)
        padded = np.pad(samples, (0, max(0, SHORTEST_SECONDS * own_rate - len(samples))))
        inputs = self.extractor(padded, sampling_rate=own_rate, return_tensors="pt")[self.model.main_input_name]
        network = self.model.get_encoder() if self.model.config.is_encoder_decoder else self.model
        states = network(inputs).last_hidden_state[0].numpy()
        covered = getattr(self.extractor, "n_samples", len(padded))  # Whisper pads every input to 30 s
        places = (np.arange(frames) + 0.5) / frames * len(samples) / covered * len(states)
        return states[places.astype(int).clip(max=len(states) - 1)]
