"""What every kind of generator offers: prompts in, waveforms out."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from diffcrnn.augment.generator.generate_settings import GenerateSettings
from diffcrnn.corpus.units import Samples


@dataclass(frozen=True)
class Request:
    prompt: str
    seed: int
    original: Samples | None = None  # a real event to vary, no longer than a clip
    vocoded: bool = False  # whether that is made anew from its spectrogram, as a clip from noise is


class Sampler(ABC):
    rate: int
    length: int  # of a clip, in samples
    licence: str
    varies = False  # whether it takes requests with an original
    light = False  # whether a copy on each core beats one copy on all
    batch = 4  # requests in one call

    def expect(self, prompts: Iterable[str]) -> None:  # noqa: B027
        """Get ready for all the prompts that will be asked for."""

    def reading(self, prompt: str) -> str:
        """The caption that it takes an expected prompt for."""
        return prompt

    @abstractmethod
    def __call__(self, requests: Sequence[Request], settings: GenerateSettings) -> list[Samples]:
        """One waveform for each request. They must differ in nothing but their prompts, seeds and originals."""
