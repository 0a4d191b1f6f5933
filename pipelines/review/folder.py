"""A review on disk: its answers in a hidden file, and the data set that is written from them."""

import io
import json
import os
import shutil
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from diffcrnn.corpus import spans
from diffcrnn.corpus.dataset import EVENT_COLUMNS, REJECTED, Event, event_rows
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import (
    digest,
    digest_file,
    read_versioned,
    replacing,
    visible_files,
    write_rows,
    write_text,
)
from diffcrnn.corpus.support.locking import take_lock
from diffcrnn.detect.outputs import TABLE_COLUMNS
from diffcrnn.pipelines.review.answers import Answer, Labels, by_class, covered_share

KIND = "review"
FORMAT_VERSION = 1
STATE = ".review"
# In the order of writing: after a kill between two, events.tsv must not claim more than the others allow.
HEADERS = {
    "metadata.csv": ("filename", "split", "group", "cut_from", "cut_at"),
    "reviewed.tsv": EVENT_COLUMNS,
    "events.tsv": TABLE_COLUMNS,  # its empty confidences say that a model chose these events, so none is held out
}


def _text(table: str, rows: Iterable[Sequence[object]]) -> str:
    buffer = io.StringIO()
    write_rows(buffer, rows, "," if table.endswith(".csv") else "\t")
    return buffer.getvalue()


def _rows_of_file(answers: list[Answer], labels: Labels) -> dict[str, Sequence[Sequence[object]]]:
    """Each table's rows for one audio file, from its answers and the labels of the recording that it was cut from."""
    first, heard = answers[0], by_class(span for answer in answers for span in answer.heard)
    start = first.audio_span[0]

    def rows(events: Iterable[Event]) -> Sequence[Sequence[object]]:
        return event_rows(first.audio, sorted(Event(e.onset - start, e.offset - start, e.label) for e in events))

    reviewed = [Event(*span, label) for label, of_class in heard.items() for span in of_class]
    events = [
        Event(*part, span.label)
        for span in reviewed
        for part in spans.clip(labels.events.get(span.label, []), span.onset, span.offset)
    ]
    asked = [answer.candidate for answer in answers]
    false_alarms = [e._replace(label=REJECTED + e.label) for e in asked if not covered_share(labels.events, e)]
    group = first.group or f"recording {first.recording[:12]}"
    return {
        "metadata.csv": [(first.audio, "train", group, first.name, f"{start:g}")],
        "reviewed.tsv": rows(reviewed),
        "events.tsv": [(*row, "") for row in rows(events + false_alarms)],
    }


class ReviewFolder:
    """One process at a time may have it open."""

    def __init__(self, path: Path, *, overwrite: bool) -> None:
        self.path, self.state = path.absolute(), path.absolute() / STATE
        if path.is_file() or (not self.state.is_dir() and visible_files(path)):
            raise InputError(f"{path}: exists, and is not a review; give a new folder")
        self.state.mkdir(parents=True, exist_ok=True)
        self._lock = take_lock(self.state / "lock", path)
        self.answers: list[Answer] = []
        self._by_recording: dict[str, list[Answer]] = defaultdict(list)
        self._texts: dict[str, dict[str, str]] = {}  # of each recording's rows in each table
        self._written: list[str] = []  # digests of the tables, before and after the last change
        try:
            self._resume(overwrite)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._lock.release()

    def _resume(self, overwrite: bool) -> None:
        file = self.state / "answers.json"
        if file.exists():
            saved = read_versioned(file, KIND, FORMAT_VERSION)
            try:
                self.answers, self._written = [Answer.from_json(row) for row in saved["answers"]], saved["tables"]
            except (KeyError, TypeError) as error:
                raise InputError(f"{file}: damaged ({error!r}); restore it, or give a new folder") from None
        elif visible_files(self.path):
            raise InputError(f"{file}: missing, so the review cannot go on; restore it, or give a new folder")
        for answer in self.answers:
            self._by_recording[answer.recording].append(answer)
        for recording in self._by_recording:
            self._render(recording)
        if not overwrite:
            self._refuse_edits()
        write_text(self.state / ".gitignore", "/lock\n/scans/\n")
        self._save()

    def _refuse_edits(self) -> None:
        for table in (self.path / name for name in HEADERS):
            if table.is_file() and digest_file(table) not in self._written:
                raise InputError(
                    f"{table}: was edited since the review wrote it; go on in a new folder, or give --overwrite to "
                    "write it again from the answers"
                )

    def of_recording(self, recording: str) -> list[Answer]:
        return self._by_recording.get(recording, [])

    def _render(self, recording: str) -> None:
        answers, by_file = self.of_recording(recording), defaultdict(list)
        for answer in answers:
            if not answer.skipped:
                by_file[answer.audio].append(answer)
        labels = Labels.of(answers)
        files = [_rows_of_file(of_file, labels) for of_file in by_file.values()]
        self._texts[recording] = {name: "".join(_text(name, rows[name]) for rows in files) for name in HEADERS}

    def _save(self) -> None:
        """The answers first, and through to the disk: the tables can always be written again from them."""
        tables = {
            name: _text(name, [header]) + "".join(texts[name] for texts in self._texts.values())
            for name, header in HEADERS.items()
        }
        on_disk = [digest_file(self.path / name) for name in HEADERS if (self.path / name).is_file()]
        self._written = on_disk + [digest(text.encode()) for text in tables.values()]
        saved = {"kind": KIND, "format_version": FORMAT_VERSION, "tables": self._written}
        with replacing(self.state / "answers.json") as draft, draft.open("wb") as file:
            file.write(json.dumps(saved | {"answers": [vars(answer) for answer in self.answers]}).encode())
            file.flush()
            os.fsync(file.fileno())
        for name, text in tables.items():
            write_text(self.path / name, text)

    def _change_to(self, answers: list[Answer], recording: str) -> None:
        """If saving fails, what is in memory stays as it was."""

        def hold(held: list[Answer]) -> None:
            self.answers = held
            self._by_recording[recording] = [answer for answer in held if answer.recording == recording]
            self._render(recording)

        before = self.answers
        hold(answers)
        try:
            self._save()
        except OSError:
            hold(before)
            raise

    def add(self, answer: Answer, sound: Path | bytes | None) -> None:
        """`sound` is the content of the answer's audio file, unless the data set has that already."""
        self._refuse_edits()
        if sound is not None:
            with replacing(self.path / "audio" / answer.audio) as draft:
                if isinstance(sound, Path):
                    shutil.copyfile(sound, draft)
                else:
                    draft.write_bytes(sound)
        self._change_to([*self.answers, answer], answer.recording)

    def undo(self) -> Answer:
        if not self.answers:
            raise InputError("there is no answer to undo")
        self._refuse_edits()
        last = self.answers[-1]
        self._change_to(self.answers[:-1], last.recording)
        if last.audio and all(answer.audio != last.audio for answer in self.answers):
            (self.path / "audio" / last.audio).unlink(missing_ok=True)
        return last
