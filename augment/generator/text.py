"""Captions to FLAN-T5 states. The encoder is frozen, so each caption is encoded once."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize
from torch.nn.utils.rnn import pad_sequence

from diffcrnn.corpus.learning.pretrained import loading
from diffcrnn.corpus.learning.weights import WEIGHTS

MAX_TOKENS = 96
BATCH = 64
NO_CAPTION = ""


class Captions:
    """The states of a set of captions, and of the empty one that guidance needs."""

    def __init__(self, encoder: str, captions: Iterable[str], weights: dict[str, Tensor] | None = None) -> None:
        """Given `weights`, only the tokenizer and the sizes are taken from `encoder`."""
        from transformers import AutoTokenizer, T5Config, T5EncoderModel

        with loading(encoder, "generator.text_encoder", "tokenizer.json" if weights else WEIGHTS) as options:
            tokenizer = AutoTokenizer.from_pretrained(encoder, **options)
            if weights:
                config = T5Config.from_pretrained(encoder, **options)
                model = T5EncoderModel.from_pretrained(None, config=config, state_dict=dict(weights)).eval()
            else:
                model = T5EncoderModel.from_pretrained(encoder, use_safetensors=True, **options).eval()
        self.width: int = model.config.d_model
        self._states: dict[str, Tensor] = {}
        unique = sorted({NO_CAPTION, *captions}, key=lambda caption: (len(caption), caption))
        for first in range(0, len(unique), BATCH):
            batch = unique[first : first + BATCH]
            tokens = tokenizer(batch, padding=True, truncation=True, max_length=MAX_TOKENS, return_tensors="pt")
            with torch.no_grad():
                states = model(input_ids=tokens.input_ids, attention_mask=tokens.attention_mask).last_hidden_state
            for caption, state, mask in zip(batch, states, tokens.attention_mask, strict=True):
                self._states[caption] = state[mask.bool()].half()

    def __call__(self, captions: Sequence[str], device: torch.device) -> tuple[Tensor, Tensor]:
        """(batch, tokens, width) of states, and which of the tokens are real."""
        states = [self._states[caption] for caption in captions]
        mask = pad_sequence([torch.ones(len(state), dtype=torch.bool) for state in states], batch_first=True)
        return pad_sequence(states, batch_first=True).float().to(device), mask.to(device)

    def closest(self, captions: Sequence[str], candidates: Sequence[str]) -> dict[str, str]:
        """For each caption, the candidate whose mean state has the greatest cosine with its own."""

        def directions(texts: Sequence[str]) -> Tensor:
            return normalize(torch.stack([self._states[text].float().mean(dim=0) for text in texts]))

        choices = (directions(captions) @ directions(candidates).T).argmax(dim=1).tolist()
        return {caption: candidates[choice] for caption, choice in zip(captions, choices, strict=True)}
