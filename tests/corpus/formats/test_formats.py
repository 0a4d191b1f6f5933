import datetime

import pytest
from sets import RAVEN, SITES, TWO, errors, labels, read_set, task, textgrid, workbook

from diffcrnn.corpus import store
from diffcrnn.corpus.dataset import Box, Event

OWL = [(1, 2.5, "owl")]
REGION = '"[{""start"": 1, ""end"": 2.5, ""labels"": [""owl""]}]"'
HEADER = ("file", "start", "end", "species")
FORMATS = {
    "milliseconds": (TWO | {"t.csv": "file,startMs,End (ms),label,group\na.wav,1000,2500,owl,g\n"}, {"a.wav": OWL}),
    "samples": (TWO | {"t.csv": "file,start_sample,end_sample,label\na.wav,4000,10000,owl\n"}, {"a.wav": OWL}),
    "time and duration": (TWO | {"t.csv": "file,time,duration,label\na.wav,1,1.5,owl\n"}, {"a.wav": OWL}),
    "a list of tags": (
        TWO | {"t.csv": 'file,labels\na.wav,"[\'owl\', ""wren\'s, call""]"\nb.wav,[]\n'},
        {"a.wav": ["owl", "wren's, call"], "b.wav": []},
    ),
    "dates beside clips": (TWO | {"t.csv": "file,label,start_time\na.wav,owl,2024-05-01 06:00\n"}, {"a.wav": ["owl"]}),
    "quotes in a track": (
        TWO | {"a.txt": '1\t2\t"tu\n3\t4\twhoo"\n', "b.txt": '1\t2\t"kee" call\n'},
        {"a.wav": [(1, 2, '"tu'), (3, 4, 'whoo"')], "b.wav": [(1, 2, '"kee" call')]},
    ),
    "workbook": (
        {"north/11.wav": 10, "south/b.wav": 10}
        | {
            "t.xlsx": workbook(
                About=[("Survey of 2024",)],
                North=[(), HEADER, (11, 1, 2.5, 7)],
                South=[HEADER, ("b.wav", datetime.time(0, 0, 1), datetime.timedelta(seconds=2.5), "owl")],
            )
        },
        {"north/11.wav": [(1, 2.5, "7")], "south/b.wav": OWL},
    ),
    "TextGrid": (
        SITES
        | {
            "north/a.TextGrid": textgrid(calls="owl", notes=""),
            "south/b.TextGrid": textgrid(calls="é").encode("utf-16"),
        },
        {"north/a.wav": OWL, "south/b.wav": [(1, 2.5, "é")]},
    ),
    "Label Studio's JSON": (
        {"a b.wav": 10, "b.wav": 10, "c.wav": 10}
        | {"p.json": [task("/data/upload/3/0a1b2c3d-a%20b.wav", "owl"), task("s3://x/y/b.wav", None), task("c.wav")]},
        {"a b.wav": OWL, "b.wav": []},
    ),
    "Label Studio's JSON-MIN": (
        TWO
        | {"p.json": [{"audio": "a.wav", "annotation_id": 1, "label": [{"start": 1, "end": 2.5, "labels": ["owl"]}]}]},
        {"a.wav": OWL},
    ),
    "Label Studio's CSV": (
        SITES
        | {"p.csv": f"annotation_id,audio,id,label\n4,/data/local-files/?d=x/north/a.wav,1,{REGION}\n,b.wav,2,\n"},
        {"north/a.wav": OWL},
    ),
    "Label Studio's choices": (
        TWO | {"p.csv": 'annotation_id,audio,id,kind\n1,a.wav,1,owl\n2,b.wav,2,"{""choices"": [""owl"", ""wren""]}"\n'},
        {"a.wav": ["owl"], "b.wav": ["owl", "wren"]},
    ),
    "Kaleidoscope": (
        SITES
        | {
            "id.csv": "INDIR,FOLDER,IN FILE,OFFSET,DURATION,AUTO ID*,MANUAL ID\n"
            "C:\\x,north,a.wav,1,1.5,bat,owl\nC:\\x,south,b.wav,1,1.5,NoID,\nC:\\x,south,b.wav,3,1,bat,Noise\n"
        },
        {"north/a.wav": OWL, "south/b.wav": []},
    ),
    "BirdNET's table": (
        TWO
        | {
            "all.csv": "Start (s),End (s),Scientific name,Common name,Confidence,File\n"
            "1,2.5,Strix aluco,owl,0.8,/mnt/a.wav\n0,3,nocall,nocall,1.0,/mnt/b.wav\n"
        },
        {"a.wav": OWL, "b.wav": []},
    ),
    "BirdNET's folders": (
        {"owl/a.wav": 1, "owl,wren/b.wav": 1, "-owl/c.wav": 1, "Chirp, tweet/d.wav": 1},
        {
            "owl/a.wav": ["owl"],
            "owl,wren/b.wav": ["owl", "wren"],
            "-owl/c.wav": [],
            "Chirp, tweet/d.wav": ["Chirp, tweet"],
        },
    ),
    "AudioSet strong": (
        {"Yabcdefghijk_30.000_40.000.wav": 10, "Yabcdefghijk_50000.wav": 10}
        | {
            "t.tsv": "segment_id\tstart_time_seconds\tend_time_seconds\tlabel\tpresent\n"
            "abcdefghijk_30000\t1\t2.5\towl\tPRESENT\nabcdefghijk_50000\t1\t2\towl\tNOT_PRESENT\n"
        },
        {"Yabcdefghijk_30.000_40.000.wav": OWL, "Yabcdefghijk_50000.wav": []},
    ),
    "Raven across two files": (
        TWO
        | {
            "t.txt": RAVEN + "Begin File\tEnd File\tFile Offset (s)\tTag\n1\tS\t1\t19\t22\t0\t9\ta.wav\tb.wav\t9\towl\n"
        },
        {"a.wav": [(9, 10, "owl")], "b.wav": [(0, 2, "owl")]},
    ),
    "Raven with paths from another machine": (
        {"north/a.wav": 10, "south/a.wav": 10, "south/c.wav": 10}
        | {
            "t.txt": RAVEN + "Begin Path\tLocation\tSpecies\n"
            "1\tS\t1\t1\t2.5\t0\t9\tD:\\f\\south\\a.wav\tx\towl\n2\tS\t1\t1\t2.5\t0\t9\tE:\\card\\c.wav\tx\towl\n"
        },
        {"south/a.wav": OWL, "south/c.wav": OWL},
    ),
}


@pytest.mark.parametrize("name", FORMATS)
def test_what_people_export(tmp_path, name):
    files, expected = FORMATS[name]
    assert labels(read_set(tmp_path, files)) == expected


def test_unk_in_a_few_shot_table_is_unreviewed_for_its_class_alone(tmp_path):
    table = "Audiofilename,Starttime,Endtime,WREN,OWL\na.wav,1,2,POS,NEG\na.wav,4,6,UNK,POS\n"
    (recording,) = read_set(tmp_path, {"a.wav": 10, "a.csv": table}).recordings
    assert recording.events == (Event(1, 2, "WREN"), Event(4, 6, "OWL"))
    everything = [Event(0, 10, "WREN"), Event(0, 10, "OWL")]
    assert recording.within_reviewed(everything) == [Event(0, 4, "WREN"), Event(6, 10, "WREN"), Event(0, 10, "OWL")]


def test_what_a_cut_off_textgrid_has_lost_is_not_reviewed(tmp_path):
    (recording,) = read_set(tmp_path, {"a.wav": 10, "a.TextGrid": textgrid(calls="owl")[:-90]}).recordings
    assert recording.within_reviewed([Event(0, 10, "owl")]) == [Event(0, 2.5, "owl")]


def test_a_negative_folder_denies_only_its_own_class(tmp_path):
    negative, _ = read_set(tmp_path, {"-owl/a.wav": 1, "owl/b.wav": 1}).recordings
    assert negative.within_reviewed([Event(0, 1, "owl"), Event(0, 1, "wren")]) == [Event(0, 1, "owl")]


def test_frequency_bounds_are_kept_and_stored(tmp_path):
    raven = RAVEN + "Species\n1\tSpectrogram 1\t1\t1\t2\t300\t900\towl\n"
    audacity = "1\t2\towl\n\\\t400\t800\n3\t4\twren\n\\\t-1\t-1\n"
    recordings = read_set(tmp_path / "set", TWO | {"a.Table.1.selections.txt": raven, "b.txt": audacity}).recordings
    assert [r.boxes for r in recordings] == [(Box(1, 2, "owl", 300, 900),), (Box(1, 2, "owl", 400, 800),)]
    store.save(recordings, tmp_path / "stored")
    assert [r.boxes[0].high_hz for r in store.load(tmp_path / "stored")] == [900, 800]


def test_a_manifest_from_before_boxes_and_distractors_loads(tmp_path):
    entry = '{"name": "a", "kind": "strong", "events": [[1, 2, "owl"]], "tags": [], "captions": [], "reviewed": null}'
    (tmp_path / store.MANIFEST).write_text(entry)
    assert [(r.labels, r.boxes, r.distractors) for r in store.load(tmp_path)] == [(["owl"], (), ())]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.TextGrid": textgrid(calls="owl")[:60]}, "a.TextGrid"),
        ({"t.csv": "file;start_ms;end_ms;label\na.wav;1.000;2.500;owl\n"}, "'1.000' is ambiguous"),
        ({"t.csv": "file,time,label\na.wav,1.5,owl\n"}, "none for offsets"),
        (
            {"t.csv": "file,timestamp,label\na.wav,2024-05-01 06:00,owl\na.wav,2024-05-01 06:01,bat\n"},
            "timestamp differs",
        ),
        ({"t.csv": "file,tags\na.wav,owl\nTotal,\n"}, "row 3: 'Total'"),
        ({"t.xlsx": b"PK not a workbook"}, "t.xlsx: not a readable workbook"),
        ({"t.csv": 'file,start_ms,end_ms,label\na.wav,"1,000","2,500",owl\n'}, "'1,000' is ambiguous"),
        ({"t.csv": "file,start,end,label\na.wav,0,1.9e8,owl\n"}, "row 2: the event lasts over the limit"),
    ],
)
def test_damaged_labels_are_refused_by_name(tmp_path, files, message):
    assert message in errors(read_set(tmp_path, TWO | files))
