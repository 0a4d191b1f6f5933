"""Captions for classes, and for sounds that are put together."""

from collections.abc import Sequence

from corpus.dataset import Event, spoken


def class_caption(label: str) -> str:
    return f"The sound of {spoken(label)}"


def join(first: str, second: str) -> str:
    """The caption of a pair (DiffCRNN, section 3.1.3)."""
    return f"{first} and {second[:1].lower()}{second[1:]}"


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
