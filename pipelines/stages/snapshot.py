"""Read and check the user's data, and keep a copy of it that DVC can version."""

import shutil
from dataclasses import replace
from pathlib import Path

from diffcrnn.corpus import store
from diffcrnn.pipelines.params.schema import Params
from diffcrnn.pipelines.project.graph import SOURCE, STAGES
from diffcrnn.pipelines.project.sources import load_sources


def run(params: Params, scratch: Path) -> None:
    sources = load_sources(params.data, scratch, params.described_classes)
    store.save(sources.train, SOURCE / "train")
    store.save(sources.test, SOURCE / "test")
    store.save(sources.generated, SOURCE / "generated")
    store.save(sources.captioned, SOURCE / "captioned")
    sounds = {"backgrounds": sources.backgrounds, "impulses": sources.impulses}
    named = [replace(sound, name=f"{kind}/{sound.name}") for kind, of_kind in sounds.items() for sound in of_kind]
    store.save(named, SOURCE / "sounds")
    shutil.copyfile(STAGES["snapshot"].stamp, SOURCE / "stamp.json")
