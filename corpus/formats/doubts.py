"""Where a set could be read in two ways. Each finding names both, and the setting that decides."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice

from diffcrnn.corpus.audio import is_audio
from diffcrnn.corpus.formats.columns import ask_about_times, setting
from diffcrnn.corpus.formats.drafts import Draft
from diffcrnn.corpus.formats.headers import ROLE_OF, plain
from diffcrnn.corpus.formats.layouts import Layout
from diffcrnn.corpus.formats.matching import Matcher
from diffcrnn.corpus.formats.rows import LabelFile, Row
from diffcrnn.corpus.formats.times import is_time, parse_seconds
from diffcrnn.corpus.support.errors import InputError, Problem
from diffcrnn.corpus.support.files import visible_files
from diffcrnn.corpus.units import Seconds

NAMED_AS_LABELS = re.compile(r"(?i)label|annot|event|select")
VAGUE_HEADERS = ("category", "event", "sound", "tag", "annotation")
NEVER_CLASSES = re.compile(
    r"(?i)site|place|locat|device|record|author|user|source|url|date|time|lat|lon|rate|channel|dur|length|note|comment"
)
ROUNDING: Seconds = 0.25
SNIFFED_BYTES = 4096
MEASURED_RECORDINGS = 5
BY_FOLDERS, NOT_BY_FOLDERS = setting("class_folders", "true"), setting("class_folders", "false")


def is_metadata(table: LabelFile) -> bool:
    return table.path.stem.lower() == "metadata"


def untimed_table(table: LabelFile, joined: Mapping[str, list[Row]], matcher: Matcher) -> Iterator[Problem]:
    """Two numeric columns stop the reading if they could be seconds within the recordings."""
    first, second = table.possible_times
    fit, are_lengths = True, matcher.audio_required and ROLE_OF.get(plain(second)) == "duration"
    for key, rows in islice(joined.items(), MEASURED_RECORDINGS) if matcher.audio_required else ():
        starts, ends = ({row.extra.get(header, "") for row in rows} for header in (first, second))
        last = max((parse_seconds(cell) for cell in starts | ends if is_time(cell)), default=0.0)
        try:
            duration = matcher.duration(key)
        except InputError:
            continue  # the inspection of the audio says what is wrong
        fit &= len(starts) > 1 or last <= duration + ROUNDING
        are_lengths &= all(is_time(cell) and abs(parse_seconds(cell) - duration) <= ROUNDING for cell in ends)
    if not are_lengths:
        yield Problem(table.source, ask_about_times(first, second), fatal=fit)


def _names_audio(layout: Layout, name: str) -> bool:
    if not (layout.root / name).is_file():
        return False
    with (layout.root / name).open("rb") as file:
        return any(is_audio(suffix.decode()) for suffix in re.findall(rb"\w(\.\w{2,4})\b", file.read(SNIFFED_BYTES)))


def strangers(layout: Layout, matcher: Matcher, drafts: Mapping[str, Draft], by_folders: bool) -> Iterator[Problem]:
    """Files that were not read, and may hold the labels that are now missing or taken from folders."""
    for name, why in layout.strangers.items():
        where, ignore = str(layout.root / name), setting("ignore", name)
        owners = matcher.names.find_owner(name)
        if owners and not (owners[0] in drafts and drafts[owners[0]].sources):
            suffix = "*." + name.rpartition(".")[2]
            what = f"may hold the labels of {owners[0]}, but {why}; export them in another format"
            yield Problem(where, f"{what}, or if such files hold none, {setting('ignore', suffix)}")
        elif by_folders and (NAMED_AS_LABELS.search(name.rpartition("/")[2]) or _names_audio(layout, name)):
            yield Problem(
                where, f"the classes could be in this file or be the folders, but {why}; if not here, {ignore}"
            )
        elif by_folders or name.endswith((".csv", ".tsv", ".xlsx")):
            yield Problem(where, f"not used: {why}; if it holds no labels, {ignore}", fatal=False)


def folders_as_classes(
    layout: Layout, levels: Mapping[str, list[str]], drafts: Mapping[str, Draft]
) -> Iterator[Problem]:
    """`levels` has the folders of each recording that could be its class, and the first is taken."""
    outer_of_inner = defaultdict(set)
    for names in levels.values():
        if len(names) > 1:
            outer_of_inner[names[-1]].add(names[0])
    outer = {names[0] for names in levels.values() if names}
    if len(outer_of_inner) > 1 and (len(outer) == 1 or any(len(above) > 1 for above in outer_of_inner.values())):
        what = f"the classes could be folders such as {min(outer)}/ or the {min(outer_of_inner)}/ within them"
        remedy = f"say which with {BY_FOLDERS} or {setting('class_folders', 'innermost')}"
        yield Problem(str(layout.root), f"{what}; {remedy}", fatal=len(outer) == 1)
    classes = {key: names[0] for key, names in levels.items() if names and key in drafts}
    for table in (table for table in layout.tables if table.kind is None and table.rows):
        named_as_labels = bool(NAMED_AS_LABELS.search(table.path.name))
        candidates = [header for header in table.extra if not (is_metadata(table) and NEVER_CLASSES.search(header))]
        agreeing = (
            all(drafts[key].extra.get(header) == name for key, name in classes.items()) for header in candidates
        )
        if candidates and not any(agreeing):
            what = (
                f"the classes could be its column {candidates[0]!r}, and are taken to be folders such as {min(outer)}/"
            )
            remedy = f"say which with {BY_FOLDERS} or {setting('columns.label', candidates[0])}"
            yield Problem(table.source, f"{what}; {remedy}", fatal=named_as_labels)


def empty_classes(layout: Layout) -> Iterator[Problem]:
    for folder in layout.empty_folders:
        what = "this class has no audio files; add some or remove the folder"
        yield Problem(str(folder), what, fatal=not visible_files(folder))


def tables_over_folders(
    layout: Layout, levels: Mapping[str, list[str]], drafts: Mapping[str, Draft]
) -> Iterator[Problem]:
    """Tags or captions that displace folders which could be classes."""
    folders = {names[0] for names in levels.values() if names}
    said: dict[LabelFile, dict[str, set[frozenset[str]]]] = defaultdict(lambda: defaultdict(set))
    for key, names in levels.items():
        for source in drafts[key].sources if names and key in drafts else ():
            if source.file.kind != "strong":
                said[source.file][names[0]].add(frozenset(source.tags))
    if len(folders) < 2:
        return
    for table, by_folder in said.items():
        one_to_a_folder = all(len(tags) == 1 for tags in by_folder.values())
        named_alike = any(tags & folders for of_folder in by_folder.values() for tags in of_folder)
        # Any one of these is usual enough in a table of labels; two make it as likely that it holds something else.
        signs = (one_to_a_folder, plain(table.guessed_label) in VAGUE_HEADERS, is_metadata(table))
        header = table.columns.get("label") or table.columns.get("tags", "")
        what = f"the classes could be its column {header!r} or folders such as {min(folders)}/"
        if table.guessed_label and sum(signs) > 1:
            yield Problem(table.source, f"{what}; say which with {setting('columns.label', header)} or {BY_FOLDERS}")
        elif (one_to_a_folder or named_alike) and table.format == "table":
            remedy = f"the column is used; to confirm that, {NOT_BY_FOLDERS}, or else {BY_FOLDERS}"
            yield Problem(table.source, f"{what}, and {remedy}", fatal=False)
    if not any(draft.sources for draft in drafts.values()):
        what = f"folders such as {min(folders)}/ are not taken for classes, since a table labels the set"
        yield Problem(str(layout.root), f"{what}; if they are, {BY_FOLDERS}", fatal=False)
