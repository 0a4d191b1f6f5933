"""The items of a corpus, from files or shards, without decoding any audio."""

from dataclasses import replace
from pathlib import Path

from diffcrnn.corpus import card
from diffcrnn.corpus.dataset import Recording
from diffcrnn.corpus.formats.reader import read_dataset
from diffcrnn.corpus.support.errors import InputError, refuse
from diffcrnn.corpus.support.files import read_json_lines


def read_items(folder: Path) -> list[Recording]:
    """Each with its duration and caption. Events come from events.tsv, so corrections made there count."""
    rate = card.read_card(folder)["sample_rate"]
    made = {
        entry["filename"]: (entry["recipe"]["length"] / rate, entry["caption"])
        for entry in read_json_lines(folder / card.RECIPES)
    }
    dataset = read_dataset(folder)
    refuse(dataset.problems)
    if foreign := [item.name for item in dataset.recordings if item.name not in made]:
        raise InputError(f"{folder}: {foreign[0]} is not part of the corpus; `diffcrnn verify` lists what has changed")
    return [replace(item, duration=made[item.name][0], captions=(made[item.name][1],)) for item in dataset.recordings]
