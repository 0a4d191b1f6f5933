"""Small sets, written from a description, and what the reader makes of them."""

import io
import json
from functools import cache

import soundfile
from builders import noise

from diffcrnn.corpus.formats.options import read_options
from diffcrnn.corpus.formats.reader import read_dataset

RATE = 4000
RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\t"
TWO = {"a.wav": 10, "b.wav": 10}
SITES = {"north/a.wav": 10, "south/b.wav": 10}


@cache
def wav(seconds):
    file = io.BytesIO()
    soundfile.write(file, noise(seconds, rate=RATE), RATE, format="WAV")
    return file.getvalue()


def write_set(folder, files):
    """Each file is text, bytes, a list as JSON, or a number of seconds of noise."""
    for name, content in files.items():
        content = json.dumps(content) if isinstance(content, list) else content
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(
            wav(content) if isinstance(content, int) else content.encode() if isinstance(content, str) else content
        )
    return folder


def read_set(folder, files, **settings):
    return read_dataset(write_set(folder, files), options=read_options(settings))


def errors(dataset):
    return "\n".join(str(problem) for problem in dataset.problems if problem.fatal)


def labels(dataset):
    """Events or tags, by recording."""
    assert not errors(dataset)
    return {r.name: [(round(a, 6), round(b, 6), c) for a, b, c in r.events] or list(r.tags) for r in dataset.recordings}


def textgrid(**tiers):
    """In Praat's long form. Each tier has one labelled interval."""
    text = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\nxmin = 0\nxmax = 10\ntiers? <exists>\n'
    text += f"size = {len(tiers)}\nitem []:\n"
    for number, (name, label) in enumerate(tiers.items(), 1):
        text += f'    item [{number}]:\n        class = "IntervalTier"\n        name = "{name}"\n'
        text += "        xmin = 0\n        xmax = 10\n        intervals: size = 3\n"
        for place, (start, end, mark) in enumerate([(0, 1, ""), (1, 2.5, label), (2.5, 10, "")], 1):
            text += f"        intervals [{place}]:\n            xmin = {start}\n            xmax = {end}\n"
            text += f'            text = "{mark}"\n'
    return text


def workbook(**sheets):
    import openpyxl

    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def task(audio, *annotations):
    """Of Label Studio. Each annotation is the label of one region, or None for none."""

    def result(label):
        value = {"start": 1, "end": 2.5, "channel": 0, "labels": [label]}
        return [{"from_name": "sound", "to_name": "audio", "type": "labels", "value": value}] if label else []

    done = [{"result": result(label), "was_cancelled": False} for label in annotations]
    return {"id": 1, "annotations": done, "predictions": [{"result": result("guess")}], "data": {"audio": audio}}
