"""The banks' sources as the renderer needs them: by name, with their samples and levels at hand."""

from collections.abc import Sequence

from diffcrnn.augment import levels
from diffcrnn.augment.bank.store import Bank, Source
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.units import Decibels, Samples

SAMPLES_KEPT = 64_000_000  # at 4 bytes each; sources that come after that are read from disk each time
STEPS_KEPT = 20_000_000  # of envelopes, at 8 bytes each


class SourceCache:
    def __init__(self, banks: Sequence[Bank]) -> None:
        self.rate = banks[0].rate
        self._homes = {source.id: (bank, source) for bank in banks for source in bank.sources}
        self._samples: dict[str, Samples] = {}
        self._envelopes: dict[tuple[str, str], levels.Envelope] = {}
        self._samples_kept = self._steps_kept = 0

    def __getitem__(self, name: str) -> Source:
        if name not in self._homes:
            raise InputError(f"a recipe uses {name}, which is not among the sources; give those it was made from")
        return self._homes[name][1]

    def read(self, name: str, start: int = 0, length: int | None = None) -> Samples:
        """Samples that must not be changed."""
        source, bank = self[name], self._homes[name][0]
        if name not in self._samples:
            if self._samples_kept + source.length > SAMPLES_KEPT:
                return bank.read(source, start, length)
            self._samples[name] = bank.read(source)
            self._samples[name].flags.writeable = False
            self._samples_kept += source.length
        return self._samples[name][start:][:length]

    def level(self, name: str, start: int, length: int, measure: levels.Measure) -> Decibels:
        if (envelope := self._envelopes.get((name, measure))) is None:
            envelope = levels.envelope(self.read(name), self.rate, measure)
            if self._steps_kept < STEPS_KEPT:
                self._envelopes[name, measure] = envelope
                self._steps_kept += len(envelope)
        step = levels.step_size(self.rate)
        return levels.envelope_level(envelope[start // step : -(-(start + length) // step)], measure)
