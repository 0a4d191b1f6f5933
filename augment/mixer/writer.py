"""Writing a corpus: safely, in any order of chunks, and picking up where an earlier run stopped."""

import io
import json
import math
import shutil
import tarfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from diffcrnn.augment.mixer.items import Item
from diffcrnn.augment.mixer.job import MixJob
from diffcrnn.augment.mixer.settings import MixSettings
from diffcrnn.corpus import card, hub
from diffcrnn.corpus.dataset import EVENT_COLUMNS, Event, event_rows
from diffcrnn.corpus.support.chunks import ChunkStore, Entry, Runner
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import (
    digest_file,
    json_line,
    read_json,
    read_versioned,
    replacing,
    table_writer,
    visible_files,
    write_json,
)
from diffcrnn.corpus.verify import changed_files

TABLES = ("events.tsv", "captions.tsv", "stems.tsv", card.RECIPES, hub.METADATA, hub.README)
HEADER = {"kind": card.KIND, "format_version": card.FORMAT_VERSION}
COUNTED = ("items", "kinds", "classes", "origins", "checksums")  # what a card has beside the job's description
STATE = "state.json"
# For the estimate of a corpus's size.
ITEMS_SAMPLED, BYTES_A_SAMPLE, TABLE_BYTES_AN_ITEM = 20, {"wav": 2, "flac": 1.2}, 4000
SHARD_BUFFER_BYTES = 1 << 22


@dataclass(frozen=True)
class _ItemStore(ChunkStore):
    folder: Path
    settings: MixSettings

    @property
    def sharded(self) -> bool:
        return self.settings.storage == "shards"

    def shards(self, chunk: int) -> dict[str, Path]:
        """Stems have shards of their own: WebDataset readers expect every sample to have the same parts."""
        names = ("shards",) if self.settings.stems == "none" else ("shards", "stems")
        return {name: self.folder / name / f"{chunk:06d}.tar" for name in names}

    def _to_files(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            for path, data in item.files.items():
                (self.folder / path).write_bytes(data)
            yield item

    def _to_shards(self, chunk: int, items: Iterable[Item]) -> Iterator[Item]:
        with ExitStack() as stack:
            archives = {name: stack.enter_context(_new_shard(path)) for name, path in self.shards(chunk).items()}
            for item in items:
                labels = {f"{item.key}.json": json_line(hub.labels_of(item.entry)).encode()}
                for path, data in (item.files | labels).items():
                    member = tarfile.TarInfo(Path(path).name)
                    member.size = len(data)
                    archives["stems" if path.startswith("stems/") else "shards"].addfile(member, io.BytesIO(data))
                yield item

    def save(self, chunk: int, items: Iterable[Item]) -> Iterator[Entry]:
        return (item.entry for item in (self._to_shards(chunk, items) if self.sharded else self._to_files(items)))

    def files(self, chunk: int, entries: list[Entry]) -> list[Path]:
        if self.sharded:
            return list(self.shards(chunk).values())
        return [self.folder / path for entry in entries for path in entry["checksums"]]


@contextmanager
def _new_shard(path: Path) -> Iterator[tarfile.TarFile]:
    with replacing(path) as draft, tarfile.open(draft, "w", copybufsize=SHARD_BUFFER_BYTES) as archive:  # type: ignore[call-overload]
        yield archive


def _is_ours(folder: Path, path: Path, tables: Collection[str]) -> bool:
    parts = path.relative_to(folder).parts
    if len(parts) == 1:
        return parts[0] in (*tables, card.CARD)
    key = parts[-1].partition(".")[0]
    return len(parts) == 2 and parts[0] in card.FOLDERS and len(key) >= 6 and key.isdigit()


def earlier_run(folder: Path) -> dict[str, Any] | None:
    """The card of the corpus in a folder, or the state of an unfinished one, or None if it is empty.

    A folder that holds anything else is refused.
    """
    files, state = visible_files(folder), folder / card.UNFINISHED / STATE
    if not files and not state.is_file():
        return None
    earlier: dict[str, Any] = {}
    foreign = files
    if card.is_corpus(folder):
        earlier = (
            read_json(state) if state.is_file() else read_versioned(folder / card.CARD, card.KIND, card.FORMAT_VERSION)
        )
        foreign = [path for path in files if not _is_ours(folder, path, earlier.get("checksums", TABLES))]
    if foreign:
        raise InputError(f"{folder}: holds files that are not a corpus's, such as {foreign[0].name}; give a new folder")
    return earlier


def _edited_files(job: MixJob, folder: Path, description: dict[str, Any]) -> list[Path]:
    """Of the files that going on with this corpus would write again, those that someone has changed."""
    if not (folder / card.CARD).is_file():
        return []
    described = read_versioned(folder / card.CARD, card.KIND, card.FORMAT_VERSION)
    if {key: value for key, value in described.items() if key not in COUNTED} != HEADER | json.loads(
        json.dumps(description)
    ):
        return [folder / card.CARD]
    if (edited := changed_files(folder, described["checksums"])) or (folder / card.UNFINISHED).exists():
        return edited
    for chunk, lines in enumerate(_recipes_by_chunk(job, folder)):
        checksums = {path: checksum for line in lines for path, checksum in json.loads(line)["checksums"].items()}
        if len(lines) < len(job.indexes(chunk)) or not all((folder / path).is_file() for path in checksums):
            edited += changed_files(folder, checksums)
    return edited


def _recipes_by_chunk(job: MixJob, folder: Path) -> Iterator[list[str]]:
    with (folder / card.RECIPES).open(encoding="utf-8", newline="\n") as file:
        yield from iter(lambda: list(islice(file, job.chunk_size)), [])


def check_disk(job: MixJob, folder: Path, missing: int) -> None:
    """Refuse a job whose settings cannot be met, or whose `missing` items do not fit the disk."""
    settings, sample = job.planner.settings, [job.recipe(index) for index in range(min(job.count, ITEMS_SAMPLED))]
    events = [event for recipe in sample for event in recipe.events]
    stems = {"none": 0, "trimmed": sum(e.length for e in events), "full": len(events) * job.planner.length}
    samples = job.planner.length * (1 if settings.stems == "none" else 2) + stems[settings.stems] / len(sample)
    needed = missing * (samples * BYTES_A_SAMPLE[settings.audio_format] + TABLE_BYTES_AN_ITEM)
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
    (folder / card.CARD).unlink(missing_ok=True)  # after a kill, new tables beside an old card would seem edited
    with (
        table_writer(folder / "events.tsv", EVENT_COLUMNS) as add_events,
        table_writer(folder / "captions.tsv", ("filename", "caption")) as add_captions,
        table_writer(folder / "stems.tsv", card.STEM_COLUMNS) as add_stems,
        replacing(folder / card.RECIPES) as draft,
        draft.open("wb") as recipes,
        hub.described(folder, description) as add_to_hub_files,
    ):
        for part in parts:
            recipes.write(lines := part.read_bytes())
            for entry in map(json.loads, lines.splitlines()):
                name = entry["filename"]
                add_events(event_rows(name, [Event(*event) for event in entry["events"]]))
                add_to_hub_files(entry)
                add_captions([(name, entry["caption"])])
                add_stems((name, *stem) for stem in entry["stems"])
                classes.update(event[2] for event in entry["events"])
                origins.update(source["origin"] for source in entry["sources"])
                kinds[entry["recipe"]["kind"]] += 1
    counts = {"items": kinds.total(), "kinds": kinds, "classes": dict(sorted(classes.items())), "origins": origins}
    checksums = {name: digest_file(folder / name) for name in TABLES if (folder / name).is_file()}
    write_json(folder / card.CARD, HEADER | counts | {"checksums": checksums} | description)
    shutil.rmtree(folder / card.UNFINISHED)


def _reason_not_to_go_on(job: MixJob, folder: Path, earlier: dict[str, Any], description: dict[str, Any]) -> str | None:
    if earlier.get("fingerprint") != description["fingerprint"] or earlier["items"] > job.count:
        return f"{folder}: holds a corpus with other sources, settings or seed, or with more items"
    if earlier.get("format_version") != card.FORMAT_VERSION:
        return f"{folder}: holds a corpus in an earlier format, which cannot grow"
    if edited := _edited_files(job, folder, description):
        return f"{edited[0]}: was edited after the corpus was made, and would be written again"
    return None


def _clear(folder: Path) -> None:
    write_json(folder / card.UNFINISHED / STATE, {"fingerprint": None, "items": 0})
    for path in [*visible_files(folder), *(folder / card.UNFINISHED).glob("*.jsonl")]:
        path.unlink()


def write_corpus(job: MixJob, folder: Path, run: Runner, *, overwrite: bool = False) -> None:
    """Write, finish or enlarge a corpus. Another or an edited one needs `overwrite`; other files are never lost."""
    description, earlier = job.description(), earlier_run(folder)
    reason = earlier and _reason_not_to_go_on(job, folder, earlier, description)
    if reason and not overwrite:
        raise InputError(f"{reason}; give a new folder, or --overwrite to replace the corpus")
    check_disk(job, folder, job.count - (earlier.get("items", 0) if earlier else 0))
    if reason:
        _clear(folder)
    store = _ItemStore(folder / card.UNFINISHED, folder, job.settings)
    was_finished = earlier and not (folder / card.UNFINISHED).exists()
    state = HEADER | {"fingerprint": description["fingerprint"], "items": job.count}
    write_json(folder / card.UNFINISHED / STATE, state)
    if was_finished:  # it hands its items back to their chunks
        for chunk, lines in enumerate(_recipes_by_chunk(job, folder)):
            store.mark_done(chunk, lines)
    wanted = {"audio": True, "stems": job.settings.stems != "none", "jams": job.settings.jams}
    for name in [name for name, used in wanted.items() if used and not store.sharded]:
        (folder / name).mkdir(exist_ok=True)
    chunks = range(math.ceil(job.count / job.chunk_size))
    store.fill(job, [len(job.indexes(chunk)) for chunk in chunks], run, "Mixing")
    _finish(folder, map(store.part, chunks), description)
