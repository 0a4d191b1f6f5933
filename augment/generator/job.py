"""Generating text-audio pairs for every class, in chunks that any worker can make."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from augment.bank import Bank, Source
from augment.captions import class_caption
from augment.generator.clips import window_start
from augment.generator.judge import Judge, real_features, trim
from augment.generator.model import Generator
from augment.generator.sampling import Request, sample
from augment.generator.sampling_settings import GenerateSettings
from augment.generator.text import Captions
from corpus import audio
from corpus.errors import InputError
from corpus.files import read_json, table_writer, write_json
from corpus.progress import progress
from corpus.units import Samples
from corpus.workers import Runner

BATCH = 16
PEAK = 0.9
COLUMNS = ("filename", "label", "caption", "seed", "varies", "licence")

Clip = tuple[dict[str, Any], bytes | None]  # what is known of it, and its file if it was accepted


def to_file(samples: Samples, rate: int) -> bytes:
    return audio.encode(samples * (PEAK / max(audio.peak(samples), 1e-9)), rate)


class GenerateJob:
    def __init__(self, generator: Generator, bank: Bank, settings: GenerateSettings, seed: int) -> None:
        self.generator, self.bank, self.settings, self.seed = generator, bank, settings, seed
        self.length = generator.frames * generator.mel.hop
        self.sources: dict[str, list[Source]] = defaultdict(list)
        for source in bank.with_role("event"):
            self.sources[source.label].append(source)
        self.judge = Judge(bank, self.length)
        count = settings.clips_per_class
        varied = round(count * settings.variation_share)
        self.chunks = [
            (label, range(first, min(first + BATCH, stop)), start < varied)
            for label in self.judge.labels
            for start, stop in ((0, varied), (varied, count))
            for first in range(start, stop, BATCH)
        ]
        prompts = [prompt for sources in self.sources.values() for s in sources for prompt in self._prompts(s)]
        self.text = Captions(generator.config.text_encoder, prompts)

    @staticmethod
    def _prompts(source: Source) -> tuple[str, ...]:
        return (class_caption(source.label), *source.captions)

    def _request(self, label: str, number: int, varied: bool) -> tuple[Request, str]:
        rng = np.random.default_rng([self.seed, self.judge.labels.index(label), number])
        source = self.sources[label][rng.integers(len(self.sources[label]))]
        prompts, seed = self._prompts(source), int(rng.integers(2**31))
        prompt = prompts[rng.integers(len(prompts))]
        if not varied:
            return Request(prompt, seed), ""
        original = self.bank.read(source, window_start(source, self.length, rng), min(self.length, source.length))
        return Request(prompt, seed, original), source.recording

    def _judged(self, label: str, request: Request, samples: Samples) -> tuple[dict[str, Any], bytes | None]:
        if isinstance(sound := trim(samples, self.bank.rate), str):
            return {"verdict": sound, "agreed": False}, None
        features = self.judge.features(sound)
        verdict = self.judge.verdict(features, label, request.original)
        facts = {"verdict": verdict, "agreed": self.judge.rank(features, label) == 0, "features": features.tolist()}
        return facts, to_file(sound, self.bank.rate) if verdict == "accepted" else None

    def __call__(self, chunk: int) -> Iterator[Clip]:
        label, numbers, varied = self.chunks[chunk]
        requests, origins = zip(*(self._request(label, number, varied) for number in numbers), strict=True)
        threads = torch.get_num_threads()
        torch.set_num_threads(1)  # sums differ in their last bits with the number of threads
        try:
            sounds = sample(self.generator, self.text, requests, self.settings)
        finally:
            torch.set_num_threads(threads)
        for number, request, origin, samples in zip(numbers, requests, origins, sounds, strict=True):
            facts, data = self._judged(label, request, samples)
            name = f"{self.judge.labels.index(label):04d}-{number:06d}.wav"
            row = (name, label, request.prompt, request.seed, origin, self.generator.config.licence)
            yield dict(zip(COLUMNS, row, strict=True)) | facts, data


@dataclass(frozen=True)
class _ClipStore:
    folder: Path

    def part(self, chunk: int) -> Path:
        return self.folder / ".parts" / f"{chunk:06d}.json"

    def __call__(self, chunk: int, clips: Iterable[Clip]) -> int:
        entries = []
        for entry, data in clips:
            entries.append(entry)
            if data:
                (self.folder / "audio" / entry["filename"]).write_bytes(data)
        write_json(self.part(chunk), entries)
        return len(entries)


def write_pairs(job: GenerateJob, folder: Path, run: Runner, held_out: Bank) -> dict[str, Any]:
    """Write audio/ and metadata.tsv, keeping what an earlier run finished, and return the generator's figures."""
    store, total = _ClipStore(folder), job.settings.clips_per_class * len(job.judge.labels)
    (folder / "audio").mkdir(parents=True, exist_ok=True)
    todo = [chunk for chunk in range(len(job.chunks)) if not store.part(chunk).is_file()]
    with progress(None, "Generating", total, total - sum(len(job.chunks[chunk][1]) for chunk in todo)) as bar:
        for made in run(job, todo, store):
            bar.update(made)
    by_class: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for chunk, (label, _, _) in enumerate(job.chunks):
        by_class[label] += read_json(store.part(chunk))
    verdicts = Counter(entry["verdict"] for entries in by_class.values() for entry in entries)
    if verdicts["accepted"] < max(1, job.settings.min_accepted * total):
        raise InputError(
            f"only {verdicts['accepted']} of {total} generated clips passed the filter ({dict(verdicts)}); "
            "raise generator.steps, or set mix.generated_share to 0"
        )
    real, classes = real_features(held_out, job.length), {}
    with table_writer(folder / "metadata.tsv", COLUMNS) as add:
        for label, entries in by_class.items():
            kept = [entry for entry in entries if entry["verdict"] == "accepted"]
            add([entry[column] for column in COLUMNS] for entry in kept)
            classes[label] = {
                "accepted": len(kept) / len(entries),
                "agreement": sum(entry["agreed"] for entry in entries) / len(entries),
                **job.judge.figures(label, [entry["features"] for entry in kept], real.get(label)),
            }
    shutil.rmtree(store.part(0).parent)
    return {"clips": total, "verdicts": dict(sorted(verdicts.items())), "classes": classes}
