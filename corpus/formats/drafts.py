"""All that is said of one recording, and the Recording that comes of it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from diffcrnn.corpus.dataset import EVERY_CLASS, FOREVER, REJECTED, Box, Event, Kind, Recording
from diffcrnn.corpus.formats import tut
from diffcrnn.corpus.formats.columns import setting
from diffcrnn.corpus.formats.matching import track_stem
from diffcrnn.corpus.formats.options import ReadOptions
from diffcrnn.corpus.formats.rows import LabelFile, Row
from diffcrnn.corpus.spans import clip, gaps, merge
from diffcrnn.corpus.support.errors import Problem

WHOLE = Event(0.0, FOREVER, EVERY_CLASS)


@dataclass(slots=True)
class Source:
    """The labels that one file, or one person in it, gives a recording."""

    name: str  # within the set
    file: LabelFile
    rows: list[Row]

    @property
    def tags(self) -> list[str]:
        return [tag for row in self.rows for tag in row.tags]

    @property
    def untouched(self) -> bool:
        """Whether a model wrote all of it."""
        marks = (not row.unconfirmed or row.event.label.startswith(REJECTED) for row in self.rows if row.event)
        return self.file.by_model and not any(marks)

    def agrees_with(self, other: "Source") -> bool:
        tracks = self.file.per_recording and other.file.per_recording
        if tracks and track_stem(self.file.path.name) != track_stem(other.file.path.name):
            return False  # one of them may be of a recording that is missing
        events = (
            {(round(row.event[0], 3), round(row.event[1], 3), row.event[2]) for row in source.rows if row.event}
            for source in (self, other)
        )
        return next(events) == next(events) and set(self.tags) == set(other.tags)


@dataclass(slots=True)
class Draft:
    sources: list[Source] = field(default_factory=list)  # of events or tags
    kind: Kind | None = None  # what it is without such sources
    tags: tuple[str, ...] = ()  # from its folder or name
    absent: tuple[str, ...] = ()  # the classes that are all that its folder speaks of, and denies
    captions: list[str] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)
    extra: dict[str, str] = field(default_factory=dict)
    sides: list[str] = field(default_factory=list)  # by the names of the files that list it
    reviewed: list[Event] | None = None

    def add(self, name: str, table: LabelFile, rows: list[Row]) -> None:
        if table.format == tut.FOLD_LIST or (table.kind == "caption" and not self.kind):
            self.kind = table.kind
        elif table.kind not in (None, "caption"):
            annotations = dict.fromkeys(row.annotation for row in rows) if rows and rows[0].annotation else ()
            self.sources += [Source(name, table, [r for r in rows if r.annotation == a]) for a in annotations] or [
                Source(name, table, rows)
            ]
        for row in rows:
            if row.caption:
                self.captions.append(row.caption)
            if row.facts or row.extra:
                self.facts |= row.facts
                self.extra |= row.extra

    def settle(self, key: str, options: ReadOptions) -> Iterator[Problem]:
        """Keep the sources that the labels come from. A person outranks a model, and times outrank tags."""
        if len(self.sources) < 2:
            return
        by_people = [source for source in self.sources if options.confirmed or not source.untouched] or self.sources
        kept = [source for source in by_people if source.file.kind == "strong"] or by_people
        heard = {row.event.label for source in kept for row in source.rows if row.event}
        for source in self.sources:
            outranked = not any(source is other for other in kept)
            if outranked and (source.file.by_model or not heard.issuperset(source.tags)):
                what = f"what it says of {key!r} is not used, since {kept[0].name!r} labels that recording"
                yield Problem(source.file.source, f"{what}; list it in data.ignore if that is right", fatal=False)
        first = kept[0]
        if not options.merge_labels and (second := next((s for s in kept[1:] if not s.agrees_with(first)), None)):
            if first.file is second.file:
                where, other, remedy = second.rows[0].where, first.rows[0].where, "delete one annotation"
            else:
                where, other = second.file.source, first.name
                remedy = f"leave one out, as with {setting('ignore', second.name)}"
            what = (
                f"{key} already has the labels in {other}; {remedy}, or use both with {setting('merge_labels', 'true')}"
            )
            yield Problem(where, what)
        self.sources = kept if options.merge_labels else [first]

    def _event_rows(self) -> list[Row]:
        """An event that a second source repeats counts once."""
        rows = [row for source in self.sources[:1] for row in source.rows if row.event]
        for source in self.sources[1:]:
            seen = {row.event for row in rows}
            rows += [row for row in source.rows if row.event and row.event not in seen]
        return rows

    def labelled(self, name: str, options: ReadOptions) -> Recording | None:
        """The recording with its labels alone, or None if it has none."""
        kinds = {source.file.kind for source in self.sources}
        if "strong" in kinds or self.kind == "strong":
            return self._timed(name, options)
        written = dict.fromkeys([tag for source in self.sources for tag in source.tags] or self.tags)
        tags = tuple(tag for tag in written if tag not in options.unknown_labels)
        if self.absent and not written:
            spans = tuple(WHOLE._replace(label=label) for label in self.absent)
            return Recording(name, "strong", reviewed=spans, train_only=True)
        if written and not tags:
            return None
        if kinds or tags:
            return Recording(name, "clip" if len(written) == 1 and kinds != {"weak"} else "weak", tags=tags)
        return Recording(name, self.kind) if self.kind else None

    def _timed(self, name: str, options: ReadOptions) -> Recording:
        by_model = not options.confirmed and any(source.file.by_model for source in self.sources)
        heard, rejected, unknown = [], [], []
        for row in self._event_rows():
            assert row.event
            if not row.event.label and self.tags:  # the file's name gives the class
                row.event = row.event._replace(label=self.tags[0])
            label = row.event.label
            if not label or label in options.unknown_labels:
                unknown.append(row.event[:2])
            elif label[0] == REJECTED:
                rejected.append(row.event._replace(label=label[1:].strip()))
            else:
                heard.append(row)
        reviewed = [] if by_model and self.reviewed is None else self.reviewed
        if unknown:
            unknown, spans = merge(unknown), [WHOLE] if reviewed is None else reviewed
            reviewed = [Event(*part, span.label) for span in spans for part in gaps(unknown, span.onset, span.offset)]
            if self.reviewed is None:
                reviewed += [row.reviewed for source in self.sources for row in source.rows if row.reviewed]
        recording = Recording(
            name,
            "strong",
            events=tuple([row.event for row in heard if row.event]),
            reviewed=None if reviewed is None else tuple(reviewed),
            rejected=tuple(rejected),
            boxes=() if by_model else tuple([Box(*row.event, *row.band) for row in heard if row.band and row.event]),
            rows=tuple([row.where for row in heard]),
        )
        return _as_far_as_judged(recording, heard) if by_model else recording


def _as_far_as_judged(recording: Recording, heard: list[Row]) -> Recording:
    """A model's output, of which so far only what reviewed.tsv lists is reviewed.

    A detection that stands in a listed span is confirmed. A row that a person has judged is reviewed for its class.
    """
    listed = {label: recording.reviewed_spans(label) for label in set(recording.labels)}
    pending = [row.event for row in heard if row.event and row.unconfirmed]
    judged = [*(row.event for row in heard if row.event and not row.unconfirmed), *recording.rejected]
    inside = set(recording.within_reviewed(judged))
    outside = [event for event in judged if event not in inside]
    spans = recording.reviewed or ()
    return replace(
        recording,
        unconfirmed=tuple(event for event in pending if not clip(listed[event.label], event.onset, event.offset)),
        reviewed=(*spans, *outside),
        train_only=bool(outside) or not any(span.label == EVERY_CLASS for span in spans),
    )
