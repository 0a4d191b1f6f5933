"""Writing a corpus: safely, in any order of chunks, and picking up where an earlier run stopped."""

import io
import json
import shutil
import tarfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from diffcrnn.augment.mixer.items import Item
from diffcrnn.augment.mixer.job import MixJob
from diffcrnn.corpus import card
from diffcrnn.corpus.dataset import EVENT_COLUMNS, Event, event_rows
from diffcrnn.corpus.support.chunks import ChunkStore, Entry, Runner
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import (
    digest_file,
    json_line,
    read_json,
    replacing,
    table_writer,
    visible_files,
    write_json,
)

TABLES = ("events.tsv", "captions.tsv", "stems.tsv", card.RECIPES)
FOLDERS = ("audio", "stems", "jams", "shards")
STATE = "state.json"


@dataclass(frozen=True)
class _ItemStore(ChunkStore):
    folder: Path
    sharded: bool

    def shard(self, chunk: int) -> Path:
        return self.folder / "shards" / f"{chunk:06d}.tar"

    def _to_files(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            for path, data in item.files.items():
                (self.folder / path).write_bytes(data)
            yield item

    def _to_shard(self, chunk: int, items: Iterable[Item]) -> Iterator[Item]:
        with replacing(self.shard(chunk)) as draft, tarfile.open(draft, "w", copybufsize=1 << 22) as archive:  # type: ignore[call-overload]
            for item in items:
                for path, data in (item.files | {f"{item.key}.json": json_line(item.entry).encode()}).items():
                    member = tarfile.TarInfo(Path(path).name)
                    member.size = len(data)
                    archive.addfile(member, io.BytesIO(data))
                yield item

    def save(self, chunk: int, items: Iterable[Item]) -> Iterator[Entry]:
        return (item.entry for item in (self._to_shard(chunk, items) if self.sharded else self._to_files(items)))

    def files(self, chunk: int, entries: list[Entry]) -> list[Path]:
        return [self.shard(chunk)] if self.sharded else [self.folder / p for e in entries for p in e["checksums"]]


def _is_ours(folder: Path, path: Path) -> bool:
    parts = path.relative_to(folder).parts
    if len(parts) == 1:
        return parts[0] in (*TABLES, card.CARD)
    return len(parts) == 2 and parts[0] in FOLDERS and len(key := parts[1].partition(".")[0]) >= 6 and key.isdigit()


def earlier_run(folder: Path) -> dict[str, Any] | None:
    """The fingerprint and item count of the corpus in a folder, or None for an empty folder. Refuses anything else."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: this is a file; give a new or empty folder")
    files, state = visible_files(folder), folder / card.UNFINISHED / STATE
    if not files and not state.is_file():
        return None
    foreign = next((path for path in files if not card.is_corpus(folder) or not _is_ours(folder, path)), None)
    if foreign:
        raise InputError(f"{folder}: holds files that are not a corpus's, such as {foreign.name}; give a new folder")
    return read_json(state if state.is_file() else folder / card.CARD)


def check_disk(job: MixJob, folder: Path, missing: int) -> None:
    """Refuse a job whose settings cannot be met, or whose `missing` items do not fit the disk."""
    settings, sample = job.planner.settings, [job.recipe(index) for index in range(min(job.count, 20))]
    events = [event for recipe in sample for event in recipe.events]
    stems = {"none": 0, "trimmed": sum(e.length for e in events), "full": len(events) * job.planner.length}
    samples = job.planner.length * (1 if settings.stems == "none" else 2) + stems[settings.stems] / len(sample)
    needed = missing * (samples * (1.2 if settings.audio_format == "flac" else 2) + 4000)
    free = shutil.disk_usage(
        next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    ).free
    if needed > free:
        raise InputError(
            f"mix.count: {job.count} items need about {needed / 1e9:.1f} GB, and the disk of {folder} has "
            f"{free / 1e9:.1f} GB free; lower the count or sample_rate, or make room"
        )


def _finish(folder: Path, parts: Iterable[Path], description: dict[str, Any]) -> None:
    classes: Counter[str] = Counter()
    origins: Counter[str] = Counter()
    kinds: Counter[str] = Counter()
    with (
        table_writer(folder / "events.tsv", EVENT_COLUMNS) as add_events,
        table_writer(folder / "captions.tsv", ("filename", "caption")) as add_captions,
        table_writer(folder / "stems.tsv", card.STEM_COLUMNS) as add_stems,
        replacing(folder / card.RECIPES) as draft,
        draft.open("wb") as recipes,
    ):
        for part in parts:
            recipes.write(lines := part.read_bytes())
            for entry in map(json.loads, lines.splitlines()):
                name = entry["filename"]
                add_events(event_rows(name, [Event(*event) for event in entry["events"]]))
                add_captions([(name, entry["caption"])])
                add_stems((name, *stem) for stem in entry["stems"])
                classes.update(event[2] for event in entry["events"])
                origins.update(source["origin"] for source in entry["sources"])
                kinds[entry["recipe"]["kind"]] += 1
    counts = {"items": kinds.total(), "kinds": kinds, "classes": dict(sorted(classes.items())), "origins": origins}
    checksums = {name: digest_file(folder / name) for name in TABLES}
    header = {"kind": card.KIND, "format_version": card.FORMAT_VERSION}
    write_json(folder / card.CARD, header | counts | {"checksums": checksums} | description)
    shutil.rmtree(folder / card.UNFINISHED)


def _keep_finished_items(job: MixJob, store: _ItemStore) -> None:
    """A corpus that is to grow hands its items back to their chunks."""
    with (store.folder / card.RECIPES).open(encoding="utf-8", newline="\n") as file:
        for chunk, lines in enumerate(iter(lambda: list(islice(file, job.chunk_size)), [])):
            store.mark_done(chunk, lines)


def write_corpus(job: MixJob, folder: Path, run: Runner, *, overwrite: bool = False) -> None:
    """Write, finish or enlarge a corpus. Another corpus is replaced only with `overwrite`, and other files never."""
    description, earlier = job.description(), earlier_run(folder)
    state = {"fingerprint": description["fingerprint"], "items": job.count}
    if earlier and (earlier.get("fingerprint") != state["fingerprint"] or earlier["items"] > job.count):
        if not overwrite:
            raise InputError(
                f"{folder}: holds a corpus with other sources, settings or seed, or with more items; "
                "give a new folder, or --overwrite to replace it"
            )
        check_disk(job, folder, job.count - earlier.get("items", 0))
        (folder / card.UNFINISHED).mkdir(exist_ok=True)
        write_json(folder / card.UNFINISHED / STATE, {"fingerprint": None, "items": 0})
        for path in [*visible_files(folder), *(folder / card.UNFINISHED).glob("*.jsonl")]:
            path.unlink()
        earlier = None
    store, chunks = (
        _ItemStore(folder / card.UNFINISHED, folder, job.settings.storage == "shards"),
        range(-(-job.count // job.chunk_size)),
    )
    check_disk(job, folder, job.count - (earlier["items"] if earlier else 0))
    was_finished = earlier and not (folder / card.UNFINISHED).exists()
    write_json(folder / card.UNFINISHED / STATE, state)
    if was_finished:
        _keep_finished_items(job, store)
    wanted = {"audio": True, "stems": job.settings.stems != "none", "jams": job.settings.jams}
    for name in [name for name, used in wanted.items() if used and not store.sharded]:
        (folder / name).mkdir(exist_ok=True)
    store.fill(job, [len(job.indexes(chunk)) for chunk in chunks], run, "Mixing")
    _finish(folder, map(store.part, chunks), description)
