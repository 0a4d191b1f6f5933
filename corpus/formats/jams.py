"""JAMS, as Scaper and soundata write it."""

from pathlib import Path

from diffcrnn.corpus.formats.options import ReadOptions
from diffcrnn.corpus.formats.rows import LabelFile, Row, checked_event, unnamed_events
from diffcrnn.corpus.formats.tables import clean
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.files import read_json


def read(path: Path, options: ReadOptions) -> LabelFile:
    rows = []
    try:
        for annotation in read_json(path)["annotations"]:
            for number, observation in enumerate(annotation["data"], 1):
                value, onset = observation["value"], float(observation["time"])
                if isinstance(value, dict):  # Scaper's namespace, where the background is listed too
                    if value.get("role") == "background":
                        continue
                    value = value["label"]
                label = "" if value is None else clean(str(value)).strip()
                event = checked_event(onset, onset + float(observation["duration"]), label)
                rows.append(Row(f"{path}, observation {number}", "", event))
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not a JAMS file of labelled events ({error!r})") from None
    return LabelFile(path, "JAMS", "strong", rows, per_recording=True, problems=unnamed_events(rows))
