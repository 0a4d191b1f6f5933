"""Which prompts each class is generated from."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from diffcrnn.augment.bank.store import Source
from diffcrnn.augment.captions import Wording
from diffcrnn.augment.generator.interface import Sampler
from diffcrnn.corpus.support.errors import InputError


class Prompts:
    """A class with real events is asked for in the words of one of them, and any other by its descriptions."""

    def __init__(self, sampler: Sampler, events: Mapping[str, Sequence[Source]], wording: Wording) -> None:
        self.wording = wording
        by_class = {label: list(texts) for label, texts in wording.descriptions.items()}
        for label, sources in events.items():
            by_class[label] = list(dict.fromkeys(prompt for source in sources for prompt in wording.of(source)))
        sampler.expect(prompt for prompts in by_class.values() for prompt in prompts)
        self.labels = sorted(by_class)
        self.usable = _unmistakable(by_class, sampler)

    def of(self, label: str, source: Source | None) -> list[str]:
        fitting = [prompt for prompt in self.wording.of(source) if prompt in self.usable[label]] if source else []
        return fitting or list(self.usable[label])


def _unmistakable(by_class: Mapping[str, Sequence[str]], sampler: Sampler) -> dict[str, dict[str, None]]:
    """Each class's prompts, in order, less those that the generator would take for another class's."""
    asked_by = defaultdict(set)
    for label, prompts in by_class.items():
        for prompt in prompts:
            asked_by[sampler.reading(prompt)].add(label)
    usable = {}
    for label, prompts in by_class.items():
        usable[label] = dict.fromkeys(
            p for p in prompts if sampler.reading(p) == p or asked_by[sampler.reading(p)] == {label}
        )
        if not usable[label]:
            reading = sampler.reading(prompts[0])
            raise InputError(
                f'class {label!r}: the generator would take "{prompts[0]}" for "{reading}", as it does for class '
                f"{min(asked_by[reading] - {label})!r}; reword generator.descriptions.{label}, or let it learn the "
                "sound from data.captioned"
            )
    return usable
