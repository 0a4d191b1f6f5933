"""Generating text-audio pairs for every class, in chunks that any worker can make."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soxr
import torch

from diffcrnn.augment.bank.store import Bank
from diffcrnn.augment.captions import Wording
from diffcrnn.augment.generator.clips import events_by_class
from diffcrnn.augment.generator.generate_settings import GenerateSettings
from diffcrnn.augment.generator.interface import Request, Sampler
from diffcrnn.augment.generator.judge import Description, Judge, describe_real, real_window, trim
from diffcrnn.augment.generator.prompts import Prompts
from diffcrnn.corpus import audio
from diffcrnn.corpus.support.chunks import ChunkStore, Entry, Runner
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import table_writer
from diffcrnn.corpus.units import Samples

PEAK = 0.9
COLUMNS = ("filename", "label", "caption", "seed", "varies", "licence")

Clip = tuple[dict[str, Any], bytes | None]  # what is known of it, and its file if it was accepted


class Chunk(NamedTuple):
    label: str
    numbers: range  # of its clips, within the class
    varied: bool


def to_file(samples: Samples, rate: int) -> bytes:
    return audio.encode(samples * (PEAK / max(audio.peak(samples), 1e-9)), rate)


class GenerateJob:
    def __init__(
        self,
        sampler: Sampler,
        bank: Bank,
        wording: Wording,
        settings: GenerateSettings,
        seed: int,
        *,
        knows_more: bool = False,
    ) -> None:
        """`knows_more` says whether the generator has learnt from audio that is not in the bank."""
        self.sampler, self.bank, self.settings, self.seed = sampler, bank, settings, seed
        self.events, self.knows_more = events_by_class(bank), knows_more
        self.prompts = Prompts(sampler, self.events, wording)
        if not settings.denoise and (unheard := sorted(set(self.prompts.labels) - set(self.events))):
            raise InputError(f"generate.denoise: false needs real events to pass on, and {unheard[0]!r} has none")
        rate = min(bank.rate, sampler.rate)
        self.judge = Judge(bank, sampler.length * rate // sampler.rate, rate)
        count, variations = settings.amounts(knows_more=knows_more)
        self.chunks: list[Chunk] = []
        for label in self.prompts.labels:
            split = variations if sampler.varies and label in self.events else 0
            for numbers, varied in ((range(split), True), (range(split, count), False)):
                firsts = range(0, len(numbers), sampler.batch)
                self.chunks += [Chunk(label, numbers[first : first + sampler.batch], varied) for first in firsts]

    def _request(self, label: str, number: int, varied: bool) -> tuple[Request, str]:
        """And the name of the recording that it varies, if any."""
        rng = np.random.default_rng([self.seed, self.prompts.labels.index(label), number])
        sources = self.events.get(label)
        source = sources[rng.integers(len(sources))] if sources else None
        prompts, seed = self.prompts.of(label, source), int(rng.integers(2**31))
        prompt = prompts[rng.integers(len(prompts))]
        if source is None or (not varied and self.settings.denoise):
            return Request(prompt, seed), ""
        original = real_window(self.bank, source, self.sampler.length, self.sampler.rate, rng)
        return Request(prompt, seed, original, vocoded=not varied), source.recording

    def _describe(self, samples: Samples) -> Description:
        return Description.of(soxr.resample(samples, self.sampler.rate, self.judge.rate), self.judge.rate)

    def _judged(self, label: str, request: Request, samples: Samples) -> Clip:
        judge, rate = self.judge, self.sampler.rate
        if isinstance(sound := trim(samples, rate), str):
            return {"verdict": sound, "agreed": False}, None
        sound = judge.one_event(sound, rate, label)
        heard = self._describe(sound)
        verdict = judge.verdict(heard, label, None if request.original is None else self._describe(request.original))
        if verdict == "near_copy" and not self.settings.denoise:  # as the control's clips are meant to be
            verdict = "accepted"
        agreed = label in self.events and judge.rank(heard, label) == 0
        facts = {"verdict": verdict, "agreed": agreed, "features": judge.features(heard).tolist()}
        return facts, to_file(sound, rate) if verdict == "accepted" or not self.settings.filter else None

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
            name = f"{self.prompts.labels.index(label):04d}-{number:06d}.wav"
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
    """Write audio/ and metadata.tsv, and return the generator's figures.

    What an earlier run finished is kept. The notes on that lie beside `folder`, which must be in a scratch folder.
    """
    store = _ClipStore(folder.with_suffix(".parts"), folder / "audio")
    (folder / "audio").mkdir(parents=True, exist_ok=True)
    store.fill(job, [len(chunk.numbers) for chunk in job.chunks], run, "Generating")
    by_class: dict[str, list[Entry]] = defaultdict(list)
    for index, chunk in enumerate(job.chunks):
        by_class[chunk.label] += store.entries(index)
    kept = {label: [entry for entry in entries if entry["kept"]] for label, entries in by_class.items()}
    verdicts = Counter(entry["verdict"] for entries in by_class.values() for entry in entries)
    count, total = sum(map(len, kept.values())), verdicts.total()
    # A generator that was trained only briefly is expected to get many shapes wrong, and little depends on it.
    excused = 0 if job.knows_more or not count else verdicts["wrong_duration"] + verdicts["wrong_envelope"]
    if count + excused < job.settings.min_accepted * total:
        raise InputError(
            f"only {count} of {total} generated clips passed the filter ({dict(verdicts)}); "
            "raise generator.steps, or set mix.generated_share to 0"
        )
    if lost := [label for label in kept if not kept[label] and label not in job.events]:
        raise InputError(f"generator.descriptions.{lost[0]}: none of its generated clips has any sound; reword it")
    real, classes = describe_real(held_out, job.judge.length, job.judge.rate), {}
    with table_writer(folder / "metadata.tsv", COLUMNS) as add:
        for label, entries in by_class.items():
            add([entry[column] for column in COLUMNS] for entry in kept[label])
            agreement = sum(entry["agreed"] for entry in entries) / len(entries)
            classes[label] = {
                "accepted": len(kept[label]) / len(entries),
                "agreement": agreement if label in job.events else None,
                **job.judge.figures(label, [entry["features"] for entry in kept[label]], real.get(label, [])),
            }
    return {"clips": total, "verdicts": dict(sorted(verdicts.items())), "classes": classes}
