"""Training clips for the generator: spectrograms cut from the bank, each with a caption."""

from collections import defaultdict

import numpy as np
import soxr
import torch
from torch import Tensor

from diffcrnn.augment import captions, levels
from diffcrnn.augment.bank.store import Bank, Source
from diffcrnn.augment.captions import Wording
from diffcrnn.augment.generator.vocoders import Vocoder
from diffcrnn.corpus.learning.spill import Spill
from diffcrnn.corpus.units import Samples

PAIRINGS = 200  # drawn beforehand, since every joined caption has to be encoded


def window_start(source: Source, length: int, rng: np.random.Generator) -> int:
    """The first sample of a window of a source that has sound near its start."""
    runs = source.runs or [(0, source.length)]
    lengths = np.array([stop - start for start, stop in runs])
    first, last = runs[rng.choice(len(runs), p=lengths / lengths.sum())]
    return int(np.clip(rng.integers(first, last) - rng.integers(length // 2), 0, max(0, source.length - length)))


class Clips:
    """Classes are drawn equally often. Captioned clips without a class count as one more class, or as half of all."""

    def __init__(self, bank: Bank, vocoder: Vocoder, wording: Wording, seed: int) -> None:
        self.sources = bank.with_role("event") + bank.with_role("captioned")
        self.vocoder, self.captions = vocoder, [wording.of(source) for source in self.sources]
        self.hop = vocoder.hop * bank.rate / vocoder.rate  # in the bank's samples
        spill, self.features, self.levels = Spill(vocoder.bands), [], []
        by_class = defaultdict(list)
        for index, source in enumerate(self.sources):
            samples = bank.read(source)
            self.features.append(spill.add([vocoder.power(soxr.resample(samples, bank.rate, vocoder.rate))]))
            self.levels.append(levels.level(samples, bank.rate, "pressure"))
            by_class[source.label].append(index)
        unclassed = by_class.pop("", [])
        many = len(unclassed) > len(self.sources) / 2
        self.pools = list(by_class.values()) + ([unclassed] * (max(1, len(by_class)) if many else bool(unclassed)))
        rng = np.random.default_rng(seed)
        self.pairs = [(self._draw(rng), self._draw(rng)) for _ in range(PAIRINGS)]

    def _draw(self, rng: np.random.Generator) -> int:
        pool = self.pools[rng.integers(len(self.pools))]
        return pool[rng.integers(len(pool))]

    def _joined(self, pair: tuple[int, int]) -> str:
        return captions.join(*(self.captions[index][0] for index in pair))

    def all_captions(self) -> list[str]:
        return [*(caption for options in self.captions for caption in options), *map(self._joined, self.pairs)]

    def _power(self, index: int, frames: int, rng: np.random.Generator) -> Samples:
        start = int(window_start(self.sources[index], round(frames * self.hop), rng) / self.hop)
        power = self.features[index].read(start, start + frames)
        return np.pad(power, ((0, frames - len(power)), (0, 0)))

    def batch(self, size: int, frames: int, pair_share: float, rng: np.random.Generator) -> tuple[Tensor, list[str]]:
        log_mels, texts = [], []
        for _ in range(size):
            if rng.random() < pair_share:
                pair = self.pairs[rng.integers(PAIRINGS)]
                first, second = levels.pair_weights(levels.pressure_share(*(self.levels[index] for index in pair)))
                power = first**2 * self._power(pair[0], frames, rng) + second**2 * self._power(pair[1], frames, rng)
                texts.append(self._joined(pair))
            else:
                index = self._draw(rng)
                power, options = self._power(index, frames, rng), self.captions[index]
                texts.append(options[rng.integers(len(options))])
            log_mels.append(self.vocoder.log_mel(power))
        return torch.from_numpy(np.stack(log_mels)), texts
