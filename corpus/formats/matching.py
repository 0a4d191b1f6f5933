"""The rows of a label file under the recordings that they describe."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache, cached_property

from diffcrnn.corpus import audio
from diffcrnn.corpus.dataset import Event
from diffcrnn.corpus.formats.columns import setting
from diffcrnn.corpus.formats.layouts import Layout
from diffcrnn.corpus.formats.names import Names, base_name, could_be_one, tidy
from diffcrnn.corpus.formats.rows import LONGEST_EVENT, LabelFile, Row
from diffcrnn.corpus.formats.sides import HELD_OUT, side_within
from diffcrnn.corpus.support.errors import InputError, Problem

MISSING_AUDIO = "no audio file is called"
TRACK_SUFFIX = re.compile(r"(?i)(\.table\.\d+\.selections|\.birdnet\.[a-z.]+)?\.\w+$")


def track_stem(name: str) -> str:
    return TRACK_SUFFIX.sub("", name)


class Matcher:
    """Without `audio_required`, recordings are known by their names as written."""

    def __init__(self, layout: Layout, audio_required: bool) -> None:
        self.layout, self.audio_required, self.problems = layout, audio_required, layout.problems
        self.names = Names(layout.audio)
        self.duration = cache(lambda key: audio.duration(layout.audio[key]))

    def by_recording(self, table: LabelFile) -> dict[str, list[Row]]:
        self.problems += table.problems
        joined = self._of_track(table) if table.per_recording else self._of_table(table)
        for key, rows in joined.items() if table.in_samples else ():
            self._samples_to_seconds(table, key, rows)
        if table.kind == "strong" and table not in self.layout.reviewed:
            what = f"the event lasts over the limit of {LONGEST_EVENT:g} s; correct it, or set data.time_unit"
            lengths = ((row, row.event.offset - row.event.onset) for row in table.rows if row.event)
            self.problems += [Problem(row.where, what) for row, length in lengths if length > LONGEST_EVENT]
        return joined

    def _one(self, found: list[str], name: str, where: str) -> str | None:
        if len(found) > 1:
            self.problems.append(Problem(where, f"{name!r} could be {found[0]} or {found[1]}; name its folder"))
        return found[0] if len(found) == 1 else None

    def _missing(self, name: str, where: str) -> None:
        self.problems.append(Problem(where, f"{MISSING_AUDIO} {name!r}; restore it or delete its labels"))

    def _of_track(self, table: LabelFile) -> dict[str, list[Row]]:
        name = self.layout.name(table.path)
        if not self.audio_required:
            return {tidy(track_stem(name)): table.rows}
        found = self.names.find_owner(name)
        if not found and table.rows:
            self._missing(track_stem(name), table.source)
        elif not found:
            self.layout.leave_out(self.layout.name(table.path, table.sheet), "empty, and named after no recording")
        key = self._one(found, track_stem(name), table.source)
        return {key: table.rows} if key else {}

    @cached_property
    def _folder_names(self) -> set[str]:
        return {folder.casefold() for key in self.layout.audio for folder in tidy(key).split("/")[:-1]} - {"audio"}

    def _find(self, name: str, alias: str, near: str) -> list[str]:
        """A path from another machine is matched by its last part, unless it names one of this set's folders."""
        found = self.names.find(name, near)
        folder = base_name(tidy(name).rpartition("/")[0]).casefold() if alias and not found else ""
        return found or (self.names.find(alias, near) if alias and folder not in self._folder_names else [])

    def _of_table(self, table: LabelFile) -> dict[str, list[Row]]:
        written: dict[str, list[Row]] = defaultdict(list)
        for row in table.rows:
            written[row.file].append(row)
        joined: dict[str, list[Row]] = defaultdict(list)
        if not self.audio_required:
            aliases = Counter(rows[0].alias for rows in written.values())
            for name, rows in written.items():
                alias = rows[0].alias
                joined[tidy(alias if alias and aliases[alias] == 1 else name)] += rows
            return joined
        near = self.layout.name(table.path).rpartition("/")[0]
        first_names: dict[str, str] = {}
        unmatched, crossing = [], []
        for name, rows in written.items():
            found = self._find(name, rows[0].alias, near)
            if not found:
                unmatched.append(rows[0])
            elif key := self._one(found, name, rows[0].where):
                if (first := first_names.setdefault(key, name)) != name and not could_be_one(first, name):
                    what = f"{first!r} and {name!r} would both be {key}; restore the folders, or use one name"
                    self.problems.append(Problem(rows[0].where, what))
                joined[key] += rows
                crossing += [(key, row) for row in rows if row.end_file]
        for key, row in crossing:
            self._cut_in_two(key, row, near, joined)
        if table.kind:
            for row in unmatched:
                self._missing(row.file, row.where)
        elif unmatched:
            self._unmatched_metadata(table, unmatched, any_matched=len(unmatched) < len(written))
        return joined

    def _unmatched_metadata(self, table: LabelFile, rows: list[Row], any_matched: bool) -> None:
        name = self.layout.name(table.path, table.sheet)
        says_something = len(table.columns) + len(table.extra) > 1 or side_within(table.path.stem)[0] in HELD_OUT
        if any_matched:
            what = "no audio file has this name, so the row is not used; correct it or delete it"
            self.problems += [Problem(row.where, f"{row.file!r}: {what}", fatal=False) for row in rows]
        elif says_something:
            example = next(iter(self.layout.audio), "none")
            what = f"matches no audio file: it has {rows[0].file!r}, and the set has such as {example!r}"
            self.problems.append(Problem(table.source, f"{what}; correct the names, or {setting('ignore', name)}"))
        else:
            self.layout.leave_out(name, "lists no file of this set")

    def _cut_in_two(self, key: str, row: Row, near: str, joined: dict[str, list[Row]]) -> None:
        """An event that runs from the end of one recording into the next."""
        found = self._find(row.end_file, base_name(row.end_file), key.rpartition("/")[0] or near)
        if not found:
            self._missing(row.end_file, row.where)
        if not (following := self._one(found, row.end_file, row.where)) or not row.event:
            return
        try:
            end = self.duration(key)
        except InputError:
            return  # the inspection of the audio says what is wrong
        if row.event.offset > end:
            joined[following].append(replace(row, event=Event(0.0, row.event.offset - end, row.event.label)))
            row.event = row.event._replace(offset=end)

    def _samples_to_seconds(self, table: LabelFile, key: str, rows: list[Row]) -> None:
        try:
            if key not in self.layout.audio:
                raise InputError("its times are in samples, which needs the audio; give the folder that holds both")
            rate = audio.native_rate(self.layout.audio[key])
        except InputError as error:
            if (problem := Problem(table.source, str(error))) not in self.problems[-1:]:
                self.problems.append(problem)
            rate = 1
        for row in rows:
            row.event, row.reviewed = (
                span and Event(span.onset / rate, span.offset / rate, span.label) for span in (row.event, row.reviewed)
            )
