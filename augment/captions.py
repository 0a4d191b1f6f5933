"""Captions for classes, and for sounds that are put together."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from diffcrnn.augment.bank.store import Source
from diffcrnn.corpus.dataset import Event, spoken
from diffcrnn.corpus.support.errors import InputError


@dataclass(frozen=True)
class Wording:
    """The ways to ask for a sound. A generator is trained on them, and prompted with them."""

    templates: Sequence[str]
    descriptions: Mapping[str, Sequence[str]]

    def of(self, source: Source) -> tuple[str, ...]:
        if not source.label:
            return source.captions
        filled = (template.replace("{}", spoken(source.label)) for template in self.templates)
        return (*source.captions, *self.descriptions.get(source.label, ()), *filled)

    def check(self, classes: Collection[str]) -> None:
        if unknown := [label for label in self.descriptions if label not in classes]:
            raise InputError(
                f"generator.descriptions.{unknown[0]}: no such class; they are {', '.join(sorted(classes)[:50])}. "
                "A class without clips must be listed in data.classes"
            )


def class_caption(label: str) -> str:
    return f"The sound of {spoken(label)}"


def join(first: str, second: str) -> str:
    """The caption of a pair (DiffCRNN, section 3.1.3)."""
    return f"{first} and {second[:1].lower()}{second[1:]}"


def is_joined(caption: str, known: Collection[str]) -> bool:
    """Whether it is the caption of a pair of known ones."""
    firsts = (first for first in known if caption.startswith(f"{first} and "))
    return any(join(first, second) == caption for first in firsts for second in known)


def scene_caption(events: Sequence[Event]) -> str:
    """The events in order of onset: 'with' one that overlaps an earlier one, and 'then' one that does not."""
    if not events:
        return "Background sound only"
    first, *rest = sorted(events)
    caption, end = class_caption(first.label), first.offset
    for event in rest:
        caption += f" with {spoken(event.label)}" if event.onset < end else f", then {spoken(event.label)}"
        end = max(end, event.offset)
    return caption
