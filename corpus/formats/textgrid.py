"""Praat's TextGrids: the labelled intervals of one tier."""

from pathlib import Path

from diffcrnn.corpus.dataset import Event
from diffcrnn.corpus.formats.columns import setting
from diffcrnn.corpus.formats.options import ReadOptions
from diffcrnn.corpus.formats.rows import LabelFile, Row, checked_event
from diffcrnn.corpus.formats.tables import clean
from diffcrnn.corpus.support.errors import InputError, Problem
from diffcrnn.corpus.units import Seconds

ROUNDING: Seconds = 0.01


def read(path: Path, options: ReadOptions) -> LabelFile:
    from praatio import textgrid
    from praatio.utilities.errors import PraatioException

    try:
        grid = textgrid.openTextgrid(str(path), True, reportingMode="silence", duplicateNamesMode="rename")
    except (PraatioException, ValueError, LookupError, AttributeError, TypeError) as error:
        raise InputError(f"{path}: not a TextGrid ({error}); save it from Praat as a text file") from None
    intervals = {tier.name: tier for tier in grid.tiers if isinstance(tier, textgrid.IntervalTier)}
    labelled = [tier.name for tier in grid.tiers if any(entry.label for entry in tier.entries)]
    wanted = options.columns.get("label")
    chosen: list[str] = [wanted] if wanted and wanted in intervals else [name for name in labelled if name in intervals]
    if len(chosen) > 1 and not options.merge_labels:
        raise InputError(
            f"{path}: the labels could be in tier {chosen[0]!r} or {chosen[1]!r}; say which with "
            f"{setting('columns.label', chosen[0])}, or use all with {setting('merge_labels', 'true')}"
        )
    if wanted and chosen != [wanted] and chosen and not options.merge_labels:
        raise InputError(f"{path}: has no tier {wanted!r}, which data.columns.label names; it has {chosen[0]!r}")
    if not intervals or (labelled and not chosen):
        raise InputError(f"{path}: has no labelled intervals, and points have no length; label an interval tier")
    try:
        rows = [
            Row(f"{path}, tier {name}, interval {number}", "", checked_event(start, end, clean(label)))
            for name in chosen
            for number, (start, end, label) in enumerate(intervals[name].entries, 1)
            if label
        ]
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    problems = []
    for name in chosen:  # Praat's intervals fill their tier
        if (end := max((entry.end for entry in intervals[name].entries), default=0.0)) < grid.maxTimestamp - ROUNDING:
            rows.append(Row(str(path), "", Event(end, grid.maxTimestamp, "")))
            what = f"tier {name!r} stops at {end:g} s, so the rest counts as not reviewed; save it again from Praat"
            problems.append(Problem(str(path), what, fatal=False))
    columns = {"label": ", ".join(chosen)} if chosen else {}
    others = [name for name in grid.tierNames if name not in chosen]
    return LabelFile(path, "TextGrid", "strong", rows, True, problems, columns=columns, extra=others)
