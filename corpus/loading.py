"""`diffcrnn.Corpus`: a corpus as a PyTorch data set, and its tables as pandas frames."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data._utils.collate import default_collate_fn_map

from diffcrnn.corpus import audio, card
from diffcrnn.corpus.dataset import EVENT_COLUMNS, Recording, class_counts
from diffcrnn.corpus.items import read_items
from diffcrnn.corpus.lhotse import export_cuts
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import read_json_lines
from diffcrnn.corpus.units import Seconds, to_samples

NUMERIC_COLUMNS = {"onset": "float64", "offset": "float64", "start": "int64"}


class Item(dict[str, Any]):
    """`filename`, `caption`, `events`, `audio` (samples) and `targets` (frames, classes)."""


def _collate(items: Sequence[Item], **_: Any) -> dict[str, Any]:
    """Tensors are stacked, and padded with zeros if need be. The rest stays in lists, since events vary in number."""
    batch = {key: [item[key] for item in items] for key in items[0]}
    return {key: pad_sequence(v, batch_first=True) if torch.is_tensor(v[0]) else v for key, v in batch.items()}


default_collate_fn_map[Item] = _collate  # torch's documented way to teach every DataLoader a type


def _frame(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> pd.DataFrame:
    """Types are given, so that an empty table has them too."""
    return pd.DataFrame(list(rows), columns=list(columns)).astype({c: NUMERIC_COLUMNS.get(c, "str") for c in columns})


class Corpus(torch.utils.data.Dataset[Item]):
    """A corpus in files or in shards, for a `DataLoader` as it is.

    A frame of `frame_seconds` is a target for a class if any of its events reaches into it. `classes` fixes the
    columns of the targets, as when two corpora are used together; by default they are the corpus's, in name order.

    >>> from torch.utils.data import DataLoader
    >>> corpus = diffcrnn.Corpus("data/corpus")
    >>> batch = next(iter(DataLoader(corpus, batch_size=4)))
    >>> len(batch["audio"]), batch["targets"].shape[2], corpus.classes
    (4, 2, ['high', 'low'])
    >>> list(corpus.events.columns)
    ['filename', 'onset', 'offset', 'event_label']
    """

    def __init__(
        self, path: Path | str, *, frame_seconds: Seconds = 0.02, classes: Sequence[str] | None = None
    ) -> None:
        self.path = Path(path)
        self.card = card.read_card(self.path)
        self.sample_rate: int = self.card["sample_rate"]
        if not 1 / self.sample_rate <= frame_seconds < math.inf:
            raise InputError(f"frame_seconds: {frame_seconds} is no length of a frame; give seconds, such as 0.02")
        self.frame_samples = to_samples(frame_seconds, self.sample_rate)
        self._items = read_items(self.path)
        self.classes = list(class_counts(self._items) if classes is None else classes)
        self._columns = {label: column for column, label in enumerate(self.classes)}

    def __len__(self) -> int:
        return len(self._items)

    def _targets(self, item: Recording, length: int) -> torch.Tensor:
        targets = np.zeros((math.ceil(length / self.frame_samples), len(self.classes)), np.float32)
        for event in item.events:
            if event.label in self._columns:
                first, last = (to_samples(time, self.sample_rate) / self.frame_samples for time in event[:2])
                targets[math.floor(first) : math.ceil(last), self._columns[event.label]] = 1
        return torch.from_numpy(targets)

    def __getitem__(self, index: int) -> Item:
        item = self._items[index]
        samples = audio.read(item.file, self.sample_rate)
        tensors = {"audio": torch.from_numpy(samples), "targets": self._targets(item, len(samples))}
        return Item(filename=item.name, caption=item.captions[0], events=list(item.events), **tensors)

    @property
    def events(self) -> pd.DataFrame:
        """A row for each event."""
        return _frame(EVENT_COLUMNS, ((item.name, *event) for item in self._items for event in item.events))

    @property
    def captions(self) -> pd.DataFrame:
        """A row for each item."""
        return _frame(("filename", "caption"), ((item.name, item.captions[0]) for item in self._items))

    @property
    def stems(self) -> pd.DataFrame:
        """A row for each stored stem. `start` is in samples."""
        entries = read_json_lines(self.path / card.RECIPES)
        return _frame(card.STEM_COLUMNS, ((entry["filename"], *stem) for entry in entries for stem in entry["stems"]))

    @property
    def sources(self) -> pd.DataFrame:
        """A row for each recording that the corpus was mixed from, with its licence."""
        columns = ("origin", "role", "recording", "licence")
        return _frame(columns, ([source[column] for column in columns] for source in self.card["sources"]))

    def to_lhotse(self, out: Path | str, *, overwrite: bool = False) -> Path:
        """Write a Lhotse cut set into a folder, and return the path of its manifest."""
        return export_cuts(self.path, Path(out), overwrite=overwrite)
