"""Training clips for the generator: spectrograms cut from banks, each with a caption."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import soxr
import torch
from torch import Tensor

from diffcrnn.augment import captions, levels
from diffcrnn.augment.bank.store import Bank, Source
from diffcrnn.augment.captions import Wording
from diffcrnn.augment.generator.vocoders import Vocoder
from diffcrnn.corpus.learning.spill import Spill
from diffcrnn.corpus.units import Samples, Seconds

PAIRINGS = 200  # drawn beforehand, since every joined caption has to be encoded
MOST_OF_OTHER_SOUNDS = 0.8  # the share of the draws that audio of none of the project's classes can have


def events_by_class(bank: Bank) -> dict[str, list[Source]]:
    """In name order."""
    found = defaultdict(list)
    for source in bank.with_role("event"):
        found[source.label].append(source)
    return dict(sorted(found.items()))


def window_start(source: Source, length: int, rng: np.random.Generator) -> int:
    """The first sample of a window of a source that has sound near its start."""
    runs = source.runs or [(0, source.length)]
    lengths = np.array([stop - start for start, stop in runs])
    first, last = runs[rng.choice(len(runs), p=lengths / lengths.sum())]
    return int(np.clip(rng.integers(first, last) - rng.integers(length // 2), 0, max(0, source.length - length)))


class Clips:
    """The project's classes are drawn equally often, and other sounds as often as their share of the clips.

    Those classes are the first bank's and the described ones. All banks have one rate.
    """

    def __init__(self, banks: Sequence[Bank], vocoder: Vocoder, wording: Wording, seed: int) -> None:
        self.vocoder, rate = vocoder, banks[0].rate
        self.hop = vocoder.hop * rate / vocoder.rate  # in the banks' samples
        self.sources: list[Source] = []
        spill, self.features, self.levels = Spill(vocoder.bands), [], []
        for bank in banks:
            for source in bank.with_role("event") + bank.with_role("captioned"):
                samples = bank.read(source)
                self.sources.append(source)
                self.features.append(spill.add([vocoder.power(soxr.resample(samples, rate, vocoder.rate))]))
                self.levels.append(levels.level(samples, rate, "pressure"))
        self.captions = [wording.of(source) for source in self.sources]
        self.seconds: Seconds = sum(source.length for source in self.sources) / rate

        classes, by_class = {*events_by_class(banks[0]), *wording.descriptions}, defaultdict(list)
        for index, source in enumerate(self.sources):
            by_class[source.label if source.label in classes else None].append(index)
        self.others, self.pools = by_class.pop(None, []), list(by_class.values())
        self.share_of_others = min(len(self.others) / len(self.sources), MOST_OF_OTHER_SOUNDS) if self.pools else 1
        rng = np.random.default_rng(seed)
        self.pairs = [(self._draw(rng), self._draw(rng)) for _ in range(PAIRINGS)]

    def _draw(self, rng: np.random.Generator) -> int:
        pool = self.others if rng.random() < self.share_of_others else self.pools[rng.integers(len(self.pools))]
        return pool[rng.integers(len(pool))]

    def _joined(self, pair: tuple[int, int]) -> str:
        return captions.join(*(self.captions[index][0] for index in pair))

    def single_captions(self) -> set[str]:
        return {caption for options in self.captions for caption in options}

    def all_captions(self) -> list[str]:
        return [*self.single_captions(), *map(self._joined, self.pairs)]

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
