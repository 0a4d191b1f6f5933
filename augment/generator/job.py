"""Generating text-audio pairs for every class, in chunks that any worker can make."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import soxr
import torch

from diffcrnn.augment.bank.store import Bank, Source
from diffcrnn.augment.captions import Wording
from diffcrnn.augment.generator.generate_settings import GenerateSettings
from diffcrnn.augment.generator.interface import Request, Sampler
from diffcrnn.augment.generator.judge import Floats, Judge, real_features, real_window, trim
from diffcrnn.corpus import audio
from diffcrnn.corpus.support.chunks import ChunkStore, Entry, Runner
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import table_writer
from diffcrnn.corpus.units import Samples

PEAK = 0.9
COLUMNS = ("filename", "label", "caption", "seed", "varies", "licence")

Clip = tuple[dict[str, Any], bytes | None]  # what is known of it, and its file if it was accepted


def to_file(samples: Samples, rate: int) -> bytes:
    return audio.encode(samples * (PEAK / max(audio.peak(samples), 1e-9)), rate)


class GenerateJob:
    def __init__(self, sampler: Sampler, bank: Bank, wording: Wording, settings: GenerateSettings, seed: int) -> None:
        self.sampler, self.bank, self.wording, self.settings, self.seed = sampler, bank, wording, settings, seed
        self.sources: dict[str, list[Source]] = defaultdict(list)
        for source in bank.with_role("event"):
            self.sources[source.label].append(source)
        rate = min(bank.rate, sampler.rate)
        self.judge = Judge(bank, sampler.length * rate // sampler.rate, rate)
        count, size = settings.clips_per_class, sampler.batch
        varied = round(count * settings.variation_share) if sampler.varies else 0
        self.chunks = [
            (label, range(first, min(first + size, stop)), start < varied)
            for label in self.judge.labels
            for start, stop in ((0, varied), (varied, count))
            for first in range(start, stop, size)
        ]
        sampler.expect(prompt for source in bank.with_role("event") for prompt in wording.of(source))

    def _request(self, label: str, number: int, varied: bool) -> tuple[Request, str]:
        rng = np.random.default_rng([self.seed, self.judge.labels.index(label), number])
        source = self.sources[label][rng.integers(len(self.sources[label]))]
        prompts, seed = self.wording.of(source), int(rng.integers(2**31))
        prompt = prompts[rng.integers(len(prompts))]
        if not varied and self.settings.denoise:
            return Request(prompt, seed), ""
        original = real_window(self.bank, source, self.sampler.length, self.sampler.rate, rng)
        return Request(prompt, seed, original, vocoded=not varied), source.recording

    def _features(self, samples: Samples) -> Floats:
        return self.judge.features(soxr.resample(samples, self.sampler.rate, self.judge.rate))

    def _judged(self, label: str, request: Request, samples: Samples) -> tuple[dict[str, Any], bytes | None]:
        if isinstance(sound := trim(samples, self.sampler.rate), str):
            return {"verdict": sound, "agreed": False}, None
        features, original = self._features(sound), request.original
        verdict = self.judge.verdict(features, label, None if original is None else self._features(original))
        if verdict == "near_copy" and not self.settings.denoise:  # as the control's clips are meant to be
            verdict = "accepted"
        facts = {"verdict": verdict, "agreed": self.judge.rank(features, label) == 0, "features": features.tolist()}
        return facts, to_file(sound, self.sampler.rate) if verdict == "accepted" or not self.settings.filter else None

    def __call__(self, chunk: int) -> Iterator[Clip]:
        label, numbers, varied = self.chunks[chunk]
        requests, origins = zip(*(self._request(label, number, varied) for number in numbers), strict=True)
        threads = torch.get_num_threads()
        if self.sampler.light:
            torch.set_num_threads(1)  # sums differ in their last bits with the number of threads
        try:
            sounds = self.sampler(requests, self.settings)
        finally:
            torch.set_num_threads(threads)
        for number, request, origin, samples in zip(numbers, requests, origins, sounds, strict=True):
            facts, data = self._judged(label, request, samples)
            name = f"{self.judge.labels.index(label):04d}-{number:06d}.wav"
            row = (name, label, request.prompt, request.seed, origin, self.sampler.licence)
            yield dict(zip(COLUMNS, row, strict=True)) | facts, data


@dataclass(frozen=True)
class _ClipStore(ChunkStore):
    audio_folder: Path

    def save(self, chunk: int, items: Iterable[Clip]) -> Iterator[Entry]:
        for entry, data in items:
            if data:
                (self.audio_folder / entry["filename"]).write_bytes(data)
            yield entry | {"kept": bool(data)}

    def files(self, chunk: int, entries: list[Entry]) -> list[Path]:
        return [self.audio_folder / entry["filename"] for entry in entries if entry["kept"]]


def write_pairs(job: GenerateJob, folder: Path, run: Runner, held_out: Bank) -> dict[str, Any]:
    """Write audio/ and metadata.tsv, keeping what an earlier run finished, and return the generator's figures."""
    store, total = _ClipStore(folder / ".parts", folder / "audio"), job.settings.clips_per_class * len(job.judge.labels)
    (folder / "audio").mkdir(parents=True, exist_ok=True)
    store.fill(job, [len(numbers) for _, numbers, _ in job.chunks], run, "Generating")
    by_class: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for chunk, (label, _, _) in enumerate(job.chunks):
        by_class[label] += store.entries(chunk)
    verdicts = Counter(entry["verdict"] for entries in by_class.values() for entry in entries)
    count = sum(entry["kept"] for entries in by_class.values() for entry in entries)
    if count < job.settings.min_accepted * total:
        raise InputError(
            f"only {count} of {total} generated clips passed the filter ({dict(verdicts)}); "
            "raise generator.steps, or set mix.generated_share to 0"
        )
    real, classes = real_features(held_out, job.judge.length, job.judge.rate), {}
    with table_writer(folder / "metadata.tsv", COLUMNS) as add:
        for label, entries in by_class.items():
            kept = [entry for entry in entries if entry["kept"]]
            add([entry[column] for column in COLUMNS] for entry in kept)
            classes[label] = {
                "accepted": len(kept) / len(entries),
                "agreement": sum(entry["agreed"] for entry in entries) / len(entries),
                **job.judge.figures(label, [entry["features"] for entry in kept], real.get(label)),
            }
    shutil.rmtree(store.parts)
    return {"clips": total, "verdicts": dict(sorted(verdicts.items())), "classes": classes}
