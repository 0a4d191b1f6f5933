"""Which column of a table has which role. Where two could, the user decides."""

import json
import re
import shlex
from collections.abc import Collection, Mapping
from itertools import combinations, islice, permutations

from diffcrnn.corpus.audio import is_audio
from diffcrnn.corpus.formats.headers import LAST_RESORT, ROLE_OF, SYNONYMS, name_and_unit
from diffcrnn.corpus.formats.options import ROLES, ReadOptions
from diffcrnn.corpus.formats.sides import side_of
from diffcrnn.corpus.formats.tables import Table
from diffcrnn.corpus.formats.times import BLANK, is_date, is_time, parse_seconds
from diffcrnn.corpus.support.errors import InputError, Problem

TIME_ROLES = ("onset", "offset", "duration")
OUR_LABEL_HEADERS = ("eventlabel", "eventlabels", "label", "labels")
# The other roles that a column is no longer looked for, once the user has named one or said that there is none.
DISPLACED: dict[str, tuple[str, ...]] = {"label": ("tags",), "tags": ("label",), "duration": ("offset",)}
DISPLACED_BY_NULL: dict[str, tuple[str, ...]] = {"label": ("tags",), "onset": TIME_ROLES}
SAMPLED_ROWS = 200
EPOCH_LIKE = 1e8
START_WORDS = re.compile(r"onset|start|begin|^from|^t_?0$")
END_WORDS = re.compile(r"offset|end(?!er)|stop|^to(?![a-z])|^t_?1$|dur|length")
NOT_TIMES = re.compile(
    r"id$|^id|index|^lat|^lon|^lng|rate|^sr$|channel|bit|size|byte|year|month|day|hour|date|hz|freq|db|gain|snr|level"
    r"|rating|score|quality|count|^num|age$|temp|humid|elev|alt|dist|seed|take|target|salience|varies"
)


def setting(key: str, value: str) -> str:
    """An option as it is typed on the command line, where its value is YAML."""
    as_yaml = value if re.fullmatch(r"\w[\w./ ()-]*", value) else json.dumps(value, ensure_ascii=False)
    return f"--set {shlex.quote(f'data.{key}={as_yaml}')}"


def is_confidence(cell: str) -> bool:
    return is_time(cell.removesuffix("%"))


class Columns:
    """`fixed` has the places that a format knows by itself. It finds the roles in `open_roles` by their headers."""

    def __init__(
        self,
        table: Table,
        options: ReadOptions,
        fixed: Mapping[str, int] | None = None,
        open_roles: Collection[str] = ROLES,
    ) -> None:
        self.table, self.places = table, {**table.places, **(fixed or {})}
        self.problems: list[Problem] = []
        self.guessed_label = ""
        self.decided = {*self.places, *(role for role in ROLES if role not in open_roles)}
        self._follow(options.columns)
        if not self.decided & {"label", "tags"}:
            self._find_classes()
        for role in ROLES:
            if role not in self.decided and role not in ("label", "tags"):
                self._find(role)

    @classmethod
    def published(cls, table: Table, options: ReadOptions, names: Mapping[str, str]) -> "Columns | None":
        """For a table that has all of a published set's headers, each of which has a known role."""
        if not set(names.values()) <= set(table.names):
            return None
        return cls(table, options, {role: table.names.index(name) for role, name in names.items()}, ("split",))

    @property
    def extra(self) -> list[int]:
        return [place for place, name in enumerate(self.table.header) if name and place not in self.places.values()]

    def _follow(self, wanted: Mapping[str, str | None]) -> None:
        for role, header in wanted.items():
            place = None if header is None else self._place_of(header)
            if header is not None and place is None:
                continue  # it is meant for another table
            displaced = (DISPLACED_BY_NULL if header is None else DISPLACED).get(role, ())
            replaced = tuple(other for other in displaced if not wanted.get(other))
            self.decided |= {role, *replaced}
            self.places = {r: p for r, p in self.places.items() if r not in (role, *replaced) and p != place}
            if place is not None:
                self.places[role] = place

    def _place_of(self, header: str) -> int | None:
        if not self.table.header:
            return int(header) - 1 if header.isdecimal() and 0 < int(header) < 100 else None
        if header in self.table.header:
            return self.table.header.index(header)
        spelt = [name_and_unit(cell) for cell in self.table.header]
        return spelt.index(name_and_unit(header)) if name_and_unit(header) in spelt else None

    def _named(self, *roles: str) -> list[int]:
        """The free columns whose headers suit a role, best first."""
        names, free = self.table.names, self.extra
        ordinary = [name for role in roles for name in SYNONYMS[role].split()]
        for synonyms in (ordinary, LAST_RESORT.get(roles[0], ())):
            if found := [place for place in free if names[place] in synonyms]:
                return sorted(found, key=lambda place: synonyms.index(names[place]))
        return []

    def _sample(self, place: int) -> list[str]:
        return list(islice((cell for cell in self.table.values(place) if cell.lower() not in BLANK), SAMPLED_ROWS))

    def _rivals(self, places: list[int]) -> list[int]:
        """Without the columns that are empty, or the same as an earlier one."""
        if len(places) < 2:
            return places
        contents = {tuple(self.table.column(place)): place for place in reversed(places)}
        return [p for p in places if p in contents.values() and any(self.table.column(p))] or places[:1]

    def _choose(self, role: str, places: list[int], first_wins: bool) -> None:
        if len(places) > 1:
            first, second = (self.table.header[place] for place in places[:2])
            if not first_wins or self.table.names[places[0]] == self.table.names[places[1]]:
                remedy = f"say which with {setting(f'columns.{role}', first)}" if first != second else "rename one"
                raise InputError(f"{self.table.source}: the {role} could be in {first!r} or {second!r}; {remedy}")
            what = f"the {role} is read from {first!r}, not {second!r}; to change that, set data.columns.{role}"
            self.problems.append(Problem(self.table.source, what, fatal=False))
        if places:
            self.places[role] = places[0]

    def _find_classes(self) -> None:
        names = self.table.names
        ours = [place for name in OUR_LABEL_HEADERS for place in self.extra if names[place] == name]
        places = self._rivals(list(dict.fromkeys(ours + self._named("label", "tags"))))
        if not places:
            return
        name = names[places[0]]
        # A `label` beside its own coarser grouping, or another spelling of it, is plainly the class.
        first_wins = name.startswith("eventlabel") or (
            places[0] in ours and all(self._determines(places[0], other) for other in places[1:])
        )
        self._choose(ROLE_OF[name], places, first_wins)
        self.guessed_label = "" if places[0] in ours or name == "tags" else self.table.header[places[0]]

    def _determines(self, place: int, other: int) -> bool:
        pairs = set(zip(self.table.column(place), self.table.column(other), strict=True))
        return len(pairs) == len(dict(pairs))

    def _find(self, role: str) -> None:
        if role == "split":
            places = self._splits()
        elif role == "filename":
            places = self._files()
        elif role == "confidence":
            places = [place for place in self._named(role) if "onset" in self.places and self._by_model(place)][:1]
        elif role in TIME_ROLES:
            places = self._times(role)
        else:  # a fold that is called train or test is a split
            places = [p for p in self._named(role) if role != "fold" or not self._holds_sides(p)][:1]
        self._choose(role, places, bool(places) and self.table.names[places[0]] == role)

    def _files(self) -> list[int]:
        named = self._named("filename")
        if len(named) == 1 and self.table.names[named[0]] not in LAST_RESORT["filename"]:
            return named
        of_audio = [place for place in named if any(map(is_audio, self._sample(place)))]
        if not of_audio:
            return [] if "onset" in map(ROLE_OF.get, self.table.names) and len(named) == 1 else named[:1]
        for first, second in combinations(list(of_audio), 2):  # of a name and its path, the path says more
            pairs = list(zip(self.table.column(first), self.table.column(second), strict=True))
            if all(name.endswith(other) for name, other in pairs):
                of_audio = [place for place in of_audio if place != second]
            elif all(other.endswith(name) and not re.match(r"[/\\]|\w+:", other) for name, other in pairs):
                of_audio = [place for place in of_audio if place != first]
            elif all(other.endswith(name) for name, other in pairs):
                of_audio = [place for place in of_audio if place != second]  # a path on another machine
        return of_audio

    def _times(self, role: str) -> list[int]:
        if role == "duration" and "offset" in self.places:
            return []
        places = [place for place in self._named(role) if not self._holds_dates(place)]
        if role == "onset" and places and self.table.names[places[0]] in LAST_RESORT["onset"]:
            of_events = self._named("offset", "duration") or self.places.keys() & {"label", "tags"}
            return places[:1] if of_events and not self._holds_clock(places[0]) else []
        in_seconds = [place for place in places if name_and_unit(self.table.header[place])[1] in ("", "s")]
        return self._rivals(in_seconds or places[:1])

    def _holds_dates(self, place: int) -> bool:
        first = next(self.table.values(place), "")
        return is_date(first) and all(map(is_date, self._sample(place)))

    def _holds_clock(self, place: int) -> bool:
        """A `time` of 06:30, or of seconds since 1970, says when a recording was made. An empty one says nothing."""
        cells = self._sample(place)
        return not cells or any(":" in cell or not is_time(cell) or parse_seconds(cell) > EPOCH_LIKE for cell in cells)

    def _by_model(self, place: int) -> bool:
        """A person's confidence is a word or a whole number on a scale, and a model's is a fraction."""
        cells = self._sample(place)
        numbers = [parse_seconds(cell.removesuffix("%")) for cell in cells if is_confidence(cell)]
        if any(number % 1 for number in numbers) or any(cell.endswith("%") for cell in cells):
            return True
        return self.table.names[place] == "confidence" and (not cells or (bool(numbers) and max(numbers) <= 1))

    def _holds_sides(self, place: int) -> bool:
        values: set[str] = set()
        for cell in self.table.values(place):
            values.add(cell)
            if len(values) > 8:
                return False
        sides = set(map(side_of, values))
        if self.table.names[place] in ("subset", "set", "partition", "part"):
            return bool(sides - {""})
        return len(sides - {""}) > 1 or sides in ({"test"}, {"validation"})  # `train` alone may be the vehicle

    def _splits(self) -> list[int]:
        named = self._named("split")
        places = named + [place for place in self.extra if place not in named and self._holds_sides(place)]
        declared = {tuple(map(side_of, self.table.column(place))) for place in places} if len(places) > 1 else ()
        return places if len(declared) > 1 else places[:1]

    def _unexplained(self) -> tuple[dict[int, list[float | None]], list[int]]:
        """The first values of each column of numbers that could be times, and the columns of dates or clock times."""
        numbers, dates = {}, []
        for place in (*self.extra, *(place for role, place in self.places.items() if role == "duration")):
            name = self.table.header[place].lower()
            named_as_time = (START_WORDS.search(name) or END_WORDS.search(name)) and not re.search("freq|hz", name)
            if self._holds_dates(place):
                dates.append(place)
            elif named_as_time or not NOT_TIMES.search(name):
                cells = list(islice(self.table.column(place), SAMPLED_ROWS))
                if any(cells) and all(not cell or (is_time(cell) and cell[0] != "-") for cell in cells):
                    numbers[place] = [parse_seconds(cell) if cell else None for cell in cells]
        return numbers, dates

    def possible_times(self) -> tuple[str, ...]:
        """For a table without times: two columns that may be times after all. Raises if their headers say so."""
        header, (numbers, dates) = self.table.header, self._unexplained()
        for places in (numbers, dates) if self.places.keys() & {"label", "tags"} else ():
            starts = [place for place in places if START_WORDS.search(header[place].lower())]
            ends = [place for place in places if END_WORDS.search(header[place].lower()) and place not in starts]
            if starts and ends:
                raise InputError(f"{self.table.source}: {ask_about_times(header[starts[0]], header[ends[0]])}")
            for place in places if "filename" in self.places else ():
                timed = place in starts or "time" in header[place].lower()
                if timed and not self._determines(self.places["filename"], place):
                    raise InputError(
                        f"{self.table.source}: {header[place]} differs between the rows of a recording, as "
                        f"times of events would; give onset and offset, or {setting('columns.onset', 'null')}"
                    )
        for first, second in permutations(numbers, 2):
            pairs = zip(numbers[first], numbers[second], strict=True)
            rises = [start < end for start, end in pairs if start is not None and end is not None]
            if rises and first in self.extra and (all(rises) or second not in self.extra):
                return header[first], header[second]
        return ()


def ask_about_times(first: str, second: str) -> str:
    end = "duration" if re.search("dur|len", second.lower()) else "offset"
    return (
        f"are {first} and {second} times of events within the files? If so, {setting('columns.onset', first)} "
        f"{setting(f'columns.{end}', second)}, with data.time_unit unless they are seconds; "
        f"if not, {setting('columns.onset', 'null')}"
    )
