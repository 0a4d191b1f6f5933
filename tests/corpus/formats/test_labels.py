import csv
import io
import json

import pytest
from builders import HEADER, write_text
from conftest import SHARED, needs_shared
from hypothesis import given
from hypothesis import strategies as st

import diffcrnn
from diffcrnn.corpus.dataset import Event
from diffcrnn.corpus.formats.reader import read_dataset

CLEAN = HEADER + "my café.wav\t0.5\t1.25\tNA\nb.wav\t2\t3\t007\nempty.wav\t\t\t\n"
EXPECTED = {"my café.wav": (Event(0.5, 1.25, "NA"),), "b.wav": (Event(2, 3, "007"),), "empty.wav": ()}
AS_SAVED = {
    "clean": CLEAN,
    "commas": CLEAN.replace("\t", ","),
    "commas and spaces": CLEAN.replace("\t", ", "),
    "semicolons and decimal commas": CLEAN.replace("\t", ";").replace("0.5", "0,5").replace("1.25", "1,25"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "index column": "".join(f"{n or ''}\t{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "column order": "".join("\t".join(line.split("\t")[::-1]) + "\n" for line in CLEAN.splitlines()),
    "header case": CLEAN.replace(HEADER, "File Name\tOnset (s)\tOFFSET\tEvent Label\n"),
    "empty rows": "\n\n" + CLEAN.replace("\n", "\n\t\t\t\n\n"),
    "title": "Labels, kitchen; March\n\n" + CLEAN,
    "no header": CLEAN.removeprefix(HEADER),
    "title and no header": "Kitchen\n" + CLEAN.removeprefix(HEADER),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "no-break spaces": CLEAN.replace(" ", "\xa0"),
    "clock times": CLEAN.replace("0.5", "0:00.5"),
    "durations": CLEAN.replace("offset", "duration").replace("1.25", "0.75").replace("\t3\t", "\t1\t"),
}


def read(path):
    dataset = read_dataset(path, audio_required=False)
    assert not [problem for problem in dataset.problems if problem.fatal]
    return {recording.name: recording.events for recording in dataset.recordings}


@pytest.mark.parametrize("form", AS_SAVED)
def test_tables_as_people_save_them(tmp_path, form):
    assert read(write_text(tmp_path / "labels.csv", AS_SAVED[form])) == EXPECTED


@given(
    st.lists(st.text("ab ,;\"'#é0", min_size=1).map(str.strip).filter(bool), min_size=1, max_size=4),
    st.sampled_from("\t,;"),
)
def test_any_class_name_survives_any_separator(tmp_path_factory, labels, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([HEADER.split(), *(("a.wav", 0, 1, label) for label in labels)])
    path = write_text(tmp_path_factory.mktemp("table") / "a.csv", text.getvalue())
    assert [event.label for event in read(path)["a.wav"]] == labels


def test_every_bad_row_is_reported_at_once(tmp_path):
    rows = "a.wav\t2\t1\tdog\na.wav\tsoon\t1\tdog\n\na.wav\t-1\t1\tdog\na.wav\t0\t1\tdog\tcat\n"
    rows += "a.wav\t0\t1\tDog\nb.wav\t0\t1\tdog"
    errors = diffcrnn.check(write_text(tmp_path / "a.tsv", HEADER + rows))["errors"]
    expected = [
        "row 2: offset 1 is before",
        "row 3: onset is 'soon'",
        "row 5: onset -1",
        "row 6: 5 cells",
        "only in case",
    ]
    assert [part in error for part, error in zip(expected, errors, strict=True)] == [True] * 5


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("utf-16"), "UTF-8"),
        (CLEAN.encode("cp1252"), "UTF-8"),
        (b"filename,onset,offset,label\na.wav,1,2,dog\nTotal,1,2,\n", "row 3: 'Total' is not"),
        (b"a;b\n1;2\n", "no label columns"),
        (b"filename,start_frame,end_frame,label\na.wav,100,200,dog\n", "start_frame and end_frame"),
        (b"filename,onset,label\na.wav,1,dog\n", "none for offsets"),
        (b"filename,onset,offset,label\na.wav,1,5,2,5,dog\n", "6 cells under 4"),
        (b"filename;onset;offset;label\na.wav;0.5;1,234;dog\na.wav;0.5;1.5;dog\n", "ambiguous"),
        (b'filename,onset,offset,label\na.wav,1,2,"dog\nb.wav,1,2,cat\n', "row 2: a quotation mark"),
    ],
)
def test_what_cannot_be_read_safely_names_its_cause(tmp_path, content, message):
    (tmp_path / "a.csv").write_bytes(content)
    assert message in diffcrnn.check(tmp_path / "a.csv")["errors"][0]


def test_raven_selections_count_once_and_follow_their_files(tmp_path):
    header = "Selection\tView\tBegin Time (s)\tEnd Time (s)\tBegin File\tFile Offset (s)\tAnnotation\n"
    rows = "".join(f"1\t{view} 1\t61\t63\tb.wav\t1\towl\n" for view in ("Waveform", "Spectrogram"))
    assert read(write_text(tmp_path / "a.txt", header + rows)) == {"b.wav": (Event(1, 3, "owl"),)}


def test_an_event_without_a_label_is_not_taken_for_silence(tmp_path):
    (recording,) = read_dataset(write_text(tmp_path / "a.txt", "0\t1\tdog\n2\t3\t\n"), audio_required=False).recordings
    assert recording.within_reviewed([Event(0, 5, "dog")]) == [Event(0, 2, "dog"), Event(3, 5, "dog")]


def test_jams(tmp_path):
    data = [{"time": 1, "duration": 2, "value": "dog"}, {"time": 0, "duration": 9, "value": {"role": "background"}}]
    assert read(write_text(tmp_path / "a.jams", json.dumps({"annotations": [{"data": data}]}))) == {
        "a": (Event(1, 3, "dog"),)
    }


@needs_shared
@pytest.mark.parametrize(
    ("name", "recordings", "events", "classes"),
    [
        ("formats/audacity/104588_labels.txt", 1, 2, 2),
        ("formats/audacity/a003_annotations_BD.txt", 1, 32, 10),
        ("formats/audacity/spinetail.txt", 1, 18, 2),
        ("formats/audiocaps/val.csv", 169, 0, 0),
        ("formats/audioset/eval_segments.csv", 197, 476, 241),
        ("formats/desed/validation.tsv", 1168, 4224, 10),
        ("formats/desed/weak.tsv", 1578, 2244, 10),
        ("formats/esc50/esc50.csv", 199, 199, 48),
        ("formats/raven/EmptyExample.Table.1.selections.txt", 1, 0, 0),
        ("formats/raven/Recording_1_Segment_01.Table.1.selections.txt", 1, 0, 0),
        ("formats/raven/MSD-0003_20180427_2minstart00.Table.1.selections.txt", 1, 9, 3),
        ("formats/tut2016/a001.ann", 1, 40, 4),
        ("formats/urban-sed", 6, 15, 7),
        ("formats/urbansound8k/UrbanSound8K.csv", 199, 199, 10),
        ("tut2017", 24, 659, 6),
    ],
)
def test_published_files(name, recordings, events, classes):
    found = diffcrnn.check(SHARED / name)
    assert (found["recordings"], found["events"], len(found["classes"]), found["errors"]) == (
        recordings,
        events,
        classes,
        [],
    )


@needs_shared
def test_urban_seds_jams_agree_with_its_text_files():
    paths = sorted((SHARED / "formats/urban-sed").rglob("*.jams"))
    assert len(paths) == 6
    for path in paths:
        (jams,), (text,) = read(path).values(), read(path.with_suffix(".txt")).values()
        assert [e.label for e in sorted(jams)] == [e.label for e in sorted(text)]
        assert [t for e in sorted(jams) for t in e[:2]] == pytest.approx(
            [t for e in sorted(text) for t in e[:2]], abs=1e-5
        )
