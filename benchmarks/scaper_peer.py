"""URBAN-SED's recipe in Scaper. Runs in Scaper's own environment: see docs/benchmarks.md.

scaper_peer.py CLIPS BACKGROUNDS OUT COUNT plain|transformed
"""

import os
import sys
import warnings
from pathlib import Path

import numpy as np
import scaper


def main(clips: str, backgrounds: str, out: str, count: str, mode: str) -> None:
    warnings.simplefilter("ignore")
    (Path(out) / "audio").mkdir(parents=True)
    rng, maker = np.random.RandomState(0), scaper.Scaper(10.0, clips, backgrounds, random_state=0)
    maker.ref_db, maker.sr = -50, 44100
    pitch, stretch = (("uniform", -3, 3), ("uniform", 0.8, 1.2)) if mode == "transformed" else (None, None)
    started, rows = sum(os.times()[:4]), ["filename\tonset\toffset\tevent_label\n"]
    for index in range(int(count)):
        maker.reset_fg_event_spec()
        maker.reset_bg_event_spec()
        maker.add_background(("choose", []), ("choose", []), ("const", 0))
        for _ in range(rng.randint(1, 10)):
            times = ("const", 0), ("uniform", 0, 10), ("uniform", 0.5, 4)
            maker.add_event(("choose", []), ("choose", []), *times, ("uniform", 6, 30), pitch, stretch)
        events = maker.generate(f"{out}/audio/{index}.wav", disable_sox_warnings=True, fix_clipping=True)[2]
        rows += [f"{index}.wav\t{onset:.3f}\t{offset:.3f}\t{label}\n" for onset, offset, label in events]
    (Path(out) / "events.tsv").write_text("".join(rows))
    (Path(out) / "cpu_seconds").write_text(str(sum(os.times()[:4]) - started))


main(*sys.argv[1:])
