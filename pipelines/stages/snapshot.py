"""Read and check the user's data, and keep a copy of it that DVC can version."""

from dataclasses import replace
from pathlib import Path

from diffcrnn.pipelines.params.schema import Params
from diffcrnn.pipelines.project.graph import SOURCE
from diffcrnn.pipelines.project.sources import load_sources


def run(params: Params, scratch: Path) -> None:
    sources = load_sources(params.data, scratch, params.described_classes)
    sounds = {"backgrounds": sources.backgrounds, "impulses": sources.impulses}
    named = [replace(sound, name=f"{kind}/{sound.name}") for kind, of_kind in sounds.items() for sound in of_kind]
    parts = {"train": sources.train, "test": sources.test, "generated": sources.generated}
    sources.copies.save()
    for part, recordings in (parts | {"captioned": sources.captioned, "sounds": named}).items():
        sources.copies.save_part(recordings, SOURCE / part)
