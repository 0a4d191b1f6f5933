"""A corpus as chunks of items, which can be made in any order and on any worker."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from typing import Any

from diffcrnn.augment.bank.store import Bank
from diffcrnn.augment.mixer.items import Item, make_item
from diffcrnn.augment.mixer.plan import Planner
from diffcrnn.augment.mixer.recipe import Recipe
from diffcrnn.augment.mixer.render import Renderer
from diffcrnn.augment.mixer.settings import MixSettings
from diffcrnn.corpus.support.files import digest_json

CHUNK_SAMPLES = {"files": 8_000_000, "shards": 64_000_000}  # a shard holds about 128 MB, without stems
MAX_CHUNK_ITEMS = {"files": 50, "shards": 1000}


@dataclass(frozen=True)
class MixJob:
    banks: Sequence[Bank]  # the real bank first
    settings: MixSettings
    seed: int
    recipes: Sequence[Recipe] = ()  # if given, these are rendered and nothing is drawn

    @cached_property
    def planner(self) -> Planner:
        return Planner(self.banks, self.settings, self.seed)

    @cached_property
    def renderer(self) -> Renderer:
        return Renderer(self.banks)

    @property
    def count(self) -> int:
        return len(self.recipes) or self.settings.count

    @property
    def chunk_size(self) -> int:
        storage = self.settings.storage
        return max(1, min(MAX_CHUNK_ITEMS[storage], CHUNK_SAMPLES[storage] // self.planner.length))

    def indexes(self, chunk: int) -> range:
        return range(chunk * self.chunk_size, min(self.count, (chunk + 1) * self.chunk_size))

    def recipe(self, index: int) -> Recipe:
        return self.recipes[index] if self.recipes else self.planner.plan(index)

    def __call__(self, chunk: int) -> Iterator[Item]:
        # Planned in one go: rendering sweeps the processor's caches, and planning in between takes twice as long.
        recipes = [self.recipe(index) for index in self.indexes(chunk)]
        return (make_item(recipe, self.renderer, self.settings) for recipe in recipes)

    def description(self) -> dict[str, Any]:
        """The part of the card that is known beforehand. The fingerprint covers all that decides an item."""
        settings = self.planner.settings.model_dump(mode="json", exclude={"count"})
        sources = [source for bank in self.banks for source in bank.sources if source.origin != "synthetic"]
        recordings = {(s.origin, s.role, s.recording): s.licence or "not stated" for s in sources}
        made = {"made_by": f"diffcrnn {version('diffcrnn')}", "seed": self.seed, "sample_rate": self.banks[0].rate}
        given = [recipe.to_json() for recipe in self.recipes]
        return made | {
            "fingerprint": digest_json([made, settings, [bank.digest for bank in self.banks], given]),
            "settings": settings,
            "licences": sorted({s.licence for s in sources if s.licence}),
            "generator_licences": sorted({s.licence or "not stated" for s in sources if s.origin == "generated"}),
            "sources": [
                {"origin": origin, "role": role, "recording": name, "licence": licence}
                for (origin, role, name), licence in recordings.items()
            ],
        }
