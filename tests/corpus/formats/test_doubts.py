"""Where two readings are possible, the reader stops, and the setting that it names decides."""

import os
import shlex
import sys

import pytest
from builders import lines, run
from hypothesis import given, settings
from hypothesis import strategies as st
from sets import RAVEN, SITES, TWO, errors, labels, read_set, task, textgrid, write_set

import diffcrnn
from diffcrnn.corpus.formats.columns import setting
from diffcrnn.corpus.formats.headers import ROLE_OF
from diffcrnn.corpus.formats.options import DEFAULTS, read_options
from diffcrnn.corpus.formats.settings import ReadSettings
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.pipelines.params.file import parse_assignments

OWL, WREN = [(1, 2.5, "owl")], [(1, 2.5, "wren")]
BY_SITE = {"north/a.wav": ["north"], "south/b.wav": ["south"]}
EVENTS = "filename\tonset\toffset\tevent_label\na.wav\t1\t2.5\towl\n"
# The files, what the message names, the settings that decide, and the labels then.
DOUBTS = {
    "two columns of classes": (
        TWO | {"a.txt": RAVEN + "Species\tClass\n1\tS\t1\t1\t2.5\t0\t9\twren\towl\n"},
        ["'Species' or 'Class'", "data.columns.label=Species"],
        {"columns.label": "Class"},
        {"a.wav": OWL},
    ),
    "two columns of onsets": (
        TWO | {"t.csv": "file,start,begin,end,label\na.wav,0,1,2.5,owl\n"},
        ["'start' or 'begin'", "data.columns.onset"],
        {"columns.onset": "begin"},
        {"a.wav": OWL},
    ),
    "numbers that may be times": (
        TWO | {"t.csv": "file,von,bis,label\na.wav,1,2.5,owl\n"},
        ["data.columns.onset=von", "data.columns.offset=bis", "data.columns.onset=null"],
        {"columns": {"onset": "von", "offset": "bis"}},
        {"a.wav": OWL},
    ),
    "times in the source": (
        TWO | {"t.csv": "file,source_start,source_end,label\na.wav,100,110,owl\n"},
        ["data.columns.onset=null"],
        {"columns.onset": None},
        {"a.wav": ["owl"]},
    ),
    "headers in another language": (
        TWO | {"t.csv": "Datei;Art;Ort;Von;Bis\na.wav;owl;x;1000;2500\n"},
        ["data.columns"],
        {"columns": {"filename": "Datei", "onset": "Von", "offset": "Bis", "label": "Art"}, "time_unit": "ms"},
        {"a.wav": OWL},
    ),
    "a column beside folders": (
        SITES | {"metadata.csv": "filename,category\na.wav,bird\nb.wav,bird\n"},
        ["data.columns.label=category", "data.class_folders=true"],
        {"class_folders": True},
        BY_SITE,
    ),
    "labels without a known column": (
        SITES | {"labels.csv": "filename,Art\na.wav,owl\nb.wav,wren\n"},
        ["data.columns.label=Art"],
        {"columns.label": "Art"},
        {"north/a.wav": ["owl"], "south/b.wav": ["wren"]},
    ),
    "two levels of folders": (
        {"clips/owl/a.wav": 1, "clips/wren/b.wav": 1},
        ["clips/", "owl/", "data.class_folders=innermost"],
        {"class_folders": "innermost"},
        {"clips/owl/a.wav": ["owl"], "clips/wren/b.wav": ["wren"]},
    ),
    "a track beside a table": (
        TWO | {"events.tsv": EVENTS, "a.txt": "1\t2.5\twren\n"},
        ["a.txt", "data.ignore=events.tsv"],
        {"ignore": "events.tsv"},
        {"a.wav": WREN},
    ),
    "a table for each class": (
        TWO | {"owls.tsv": EVENTS, "wrens.tsv": EVENTS.replace("owl", "wren")},
        ["owls.tsv", "wrens.tsv", "data.merge_labels=true"],
        {"merge_labels": True},
        {"a.wav": OWL + WREN},
    ),
    "two annotators": (
        TWO | {"p.json": [task("a.wav", "owl", "wren")]},
        ["annotation 1", "annotation 2"],
        {"merge_labels": True},
        {"a.wav": OWL + WREN},
    ),
    "two tiers": (
        TWO | {"a.TextGrid": textgrid(night="owl", day="wren")},
        ["'night' or 'day'"],
        {"columns.label": "day"},
        {"a.wav": WREN},
    ),
    "unknown files beside recordings": (
        SITES | {"north/a.eaf": "<xml/>", "south/b.eaf": "<xml/>"},
        ["a.eaf", 'data.ignore="*.eaf"'],
        {"ignore": ["*.eaf"]},
        BY_SITE,
    ),
    "an unknown file that names the audio": (
        SITES | {"manifest.jsonl": '{"path": "north/a.wav", "text": "owl"}'},
        ["data.ignore=manifest.jsonl"],
        {"class_folders": True},
        BY_SITE,
    ),
    "metadata of other files": (
        SITES | {"metadata.csv": "filename,split\n11,test\n"},
        ["metadata.csv: matches no audio file"],
        {"ignore": "metadata.csv"},
        BY_SITE,
    ),
    "classes in the names": (
        {"owl_1.wav": 1, "wren_2.wav": 1},
        ["data.name_pattern"],
        {"name_pattern": "(?P<label>[a-z]+)_"},
        {"owl_1.wav": ["owl"], "wren_2.wav": ["wren"]},
    ),
}


@pytest.mark.parametrize("name", DOUBTS)
def test_it_stops_until_a_setting_decides(tmp_path, name):
    files, named, deciding, expected = DOUBTS[name]
    message = errors(read_set(tmp_path, files))
    assert [part for part in named if part not in message] == [], message
    assert labels(read_set(tmp_path, {}, **deciding)) == expected


@pytest.mark.parametrize("value", ["*.eaf", "Begin Time (s)", "it's: #1", "[a]"])
def test_a_printed_setting_can_be_pasted(value):
    _, assignment = shlex.split(setting("ignore", value))
    assert read_options(parse_assignments([assignment])).ignore == [value]


def test_two_paths_do_not_land_on_one_recording(tmp_path):
    table = "file,start,end,label\ns1/a.wav,1,2,owl\ns2/a.wav,1,5,wren\n"
    assert "would both be a.wav" in errors(read_set(tmp_path, TWO | {"t.csv": table}))


@pytest.mark.parametrize(
    "table",
    [
        "filename,label,lat,lon,sample_rate,duration\na.wav,owl,1.5,5.2,4000,10\n",
        "filename,label,loudness,duration\na.wav,owl,0.3,10\n",
        "filename,path,label,category\na.wav,/mnt/a.wav,owl,bird\n",
        "filename,Annotation,Species,time\na.wav,,owl,06:30\n",
    ],
)
def test_ordinary_metadata_raises_no_doubt(tmp_path, table):
    assert labels(read_set(tmp_path, TWO | {"t.csv": table})) == {"a.wav": ["owl"]}


def test_unknown_labels_unlisted_recordings_and_groups_in_names(tmp_path):
    files = {"s1_a.wav": 10, "s2_b.wav": 10, "t.csv": "file,start,end,label\ns1_a.wav,1,2,?\ns1_a.wav,3,4,owl\n"}
    first, second = read_set(
        tmp_path, files, unknown_labels="?", unlisted="no_events", name_pattern="^(?P<group>[^_]+)"
    ).recordings
    assert (first.labels, first.reviewed_spans("owl")[0], first.group) == (["owl"], (0, 1), "s1")
    assert (second.kind, second.events, second.reviewed, second.group) == ("strong", (), None, "s2")


@pytest.mark.parametrize(
    ("given_settings", "message"),
    [
        ({"data.columns.label": "Speceis"}, "no label file has a column 'Speceis'"),
        ({"data.columns.lable": "x"}, "'lable' is no role"),
        ({"data.name_pattern": "(?P<group>zz)"}, "matches the name of no audio file"),
        ({"data.name_pattern": "(a"}, "not a regular expression"),
        ({"data.time_unit": "days"}, "data.time_unit"),
        ({"mix.count": 3}, "not a setting for reading"),
    ],
)
def test_a_setting_that_does_nothing_is_refused(tmp_path, given_settings, message):
    with pytest.raises(InputError, match=message):
        diffcrnn.check(write_set(tmp_path, TWO | {"events.tsv": EVENTS}), settings=given_settings)


def test_the_settings_default_to_the_options():
    assert {name: value or None for name, value in vars(ReadSettings().options()).items()} == {
        name: value or None for name, value in vars(DEFAULTS).items()
    }


def test_check_accounts_for_every_file_and_counts_repeated_warnings(tmp_path):
    rows = [("a.wav", 0, 1, "owl", 3), *(("a.wav", n, n + 1, "", 3) for n in range(2, 6))]
    rows += [("a.wav", 7, 8, "wren", 3), ("a.wav", 8, 9, "wren", 3), ("a.wav", 9, 10, "!owl", 3)]
    table = "file,start,end,Species,wind\n" + lines(rows, ",")
    write_set(tmp_path, TWO | {"t.csv": table, "map.png": b"", "old/t.csv": table})
    done = run("diffcrnn", "check", tmp_path, "--set", "data.ignore=old/")
    assert "Read t.csv as table: filename=file, onset=start, offset=end, label=Species; extra: wind" in done.stdout
    assert "10.0 s of audio, of which 6.0 s reviewed" in done.stdout
    assert [line.split() for line in done.stdout.splitlines()[-2:]] == [
        ["wren", "2", "1", "2.0", "0"],
        ["owl", "1", "1", "1.0", "1"],
    ]
    assert done.stderr.count("has no label,") == 1
    assert "and 3 more" in done.stderr
    summary = diffcrnn.check(tmp_path, settings={"ignore": "old"})
    assert sum("has no label," in warning for warning in summary["warnings"]) == 4
    assert summary["reading"]["not_used"].keys() == {"b.wav", "map.png", "old/t.csv"}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems hold names as Unicode")
def test_a_name_that_is_not_utf_8(tmp_path):
    name = os.fsdecode(b"m\xe9sange/caf\xe9")
    write_set(tmp_path, {f"{name}.wav": 1, f"{name}.png": b""})
    assert "m%E9sange" in run("diffcrnn", "check", tmp_path).stdout
    assert labels(read_set(tmp_path, {f"{name}.txt": "0\t1\towl\n"})) == {"m%E9sange/caf%E9.wav": [(0, 1, "owl")]}


TIMED = {
    "filename": ["a.wav", "a.wav", "b.wav"],
    "start": [1, 4, 2],
    "end": [2, 6, 3],
    "species": ["owl", "wren", "owl"],
}
CLIPS = {"filename": ["a.wav", "b.wav"], "species": ["owl", "wren"]}
FACTS = {"filename": ["a.wav", "b.wav"], "group": ["g", "h"]}
HEADERS = st.sampled_from([*ROLE_OF, "x", "Art", "start_ms", "Begin Time (min)", "selection"])
CELLS = st.sampled_from(
    [(0, 0, 0), (0.5, 0.25, 1), (7, 8, 9), ("u", "v", "w"), ("b.wav", "a.wav", "a.wav"), ("", "", "")]
)


OTHER_MEANINGS = {
    ("end", "duration"),
    ("start", "start_ms"),
    ("start", "Begin Time (min)"),
    *(("species", role) for role in ("group", "fold", "licence")),
}


def messages(dataset):
    return {*(problem.what for problem in dataset.problems), *dataset.reading.notes}


def as_table(columns):
    return lines([list(columns), *zip(*columns.values(), strict=False)], ",")


@st.composite
def changed_sets(draw):
    """A set that reads without a message, and the same set after one change."""
    columns = draw(st.sampled_from([TIMED, CLIPS, FACTS]))
    name, header = "metadata.csv" if columns is FACTS else "t.csv", draw(HEADERS.filter(lambda h: h not in columns))
    table, renamed = as_table(columns), draw(st.sampled_from(list(columns)))
    stem = draw(st.sampled_from(["north/a", "a", "t", "x", "events", "metadata", "notes"]))
    other = stem + draw(st.sampled_from([".csv", ".txt", ".json", ".xml", ".bak", ".xlsx", ".TextGrid"]))
    content = draw(st.sampled_from([as_table(TIMED).replace("owl", "bat"), as_table(CLIPS), "1\t3\tbat\n", "", "text"]))
    # A header that gives its column another meaning, such as `duration` for `end`, asks for other labels.
    new_name = renamed if (renamed, ROLE_OF.get(header, header)) in OTHER_MEANINGS else header
    changes = [
        {name: as_table({new_name if key == renamed else key: cells for key, cells in columns.items()})},
        {name: as_table(columns | {header: draw(CELLS)})},
        {name: as_table({header: draw(CELLS)} | columns)},
        {other: table},
        {other: content, name: table},
    ]
    return {name: table}, draw(st.sampled_from(changes))


@settings(max_examples=300, deadline=None, derandomize=True)
@given(changed_sets())
def test_renaming_or_adding_a_column_or_a_file_never_changes_the_labels_without_a_message(tmp_path_factory, pair):
    folder = write_set(tmp_path_factory.getbasetemp() / "changed", SITES)
    readings = []
    for files in pair:
        readings.append(read_set(folder, files))
        for name in files:
            (folder / name).unlink()
    before, after = readings
    assert not errors(before)
    if messages(after) <= messages(before):
        assert labels(after) == labels(before), pair[1]
        assert [r.reviewed for r in after.recordings] == [r.reviewed for r in before.recordings]
