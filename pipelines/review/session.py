"""A review under way: the questions that are next, and the answers to them."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from diffcrnn.corpus import audio
from diffcrnn.corpus.dataset import REJECTED, Event
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.units import Samples, Seconds, Span
from diffcrnn.detect.extracts import audible, file_name_part
from diffcrnn.pipelines.review.answers import Answer, Labels, overlap
from diffcrnn.pipelines.review.candidates import Candidates, Source
from diffcrnn.pipelines.review.choosing import Choice, Chooser, Precision, Status, choice_named
from diffcrnn.pipelines.review.excerpts import Excerpt, read_excerpt, surroundings
from diffcrnn.pipelines.review.folder import ReviewFolder

QUEUE_LENGTH = 3  # the page loads the sounds of those after the first ahead of time
COPIED_WHOLE: Seconds = 30  # of longer recordings, the data set gets only the surroundings of each answer
SHORTEST_EVENT: Seconds = 0.001
LONGEST_CLASS_NAME = 200


@dataclass(frozen=True)
class Question:
    """Is the candidate an event of its class? Times are those of the whole recording."""

    number: int
    filename: str
    candidate: Event
    confidence: float
    threshold: float
    view: Span  # the candidate with its context
    detected: list[Event]  # the other detections in the view that nobody has judged
    confirmed: list[Event]  # the events in it that earlier answers gave


def _class_name(typed: str) -> str:
    name = typed.strip()
    if not (0 < len(name) <= LONGEST_CLASS_NAME and name.isprintable()) or name.startswith(REJECTED):
        raise InputError(f"a class's name is one line of at most {LONGEST_CLASS_NAME} characters, without a first `!`")
    return name


class Review:
    """Questions and answers. Each answer is on disk when its call returns."""

    def __init__(
        self,
        candidates: Candidates,
        folder: ReviewFolder,
        *,
        detector: str,
        rate: int,
        context: Seconds,
        wanted: Sequence[str],
        seed: int,
    ) -> None:
        self.candidates, self.folder, self.rate, self.choice = candidates, folder, rate, Choice.TEACH
        self._detector, self._context, self._chooser = detector, context, Chooser(candidates, wanted, seed)
        self._sources = {source.digest: source for source in candidates.sources}
        self._modified = {source.digest: source.file.stat().st_mtime_ns for source in candidates.sources}
        self._queue: list[int] = []
        answered = [source for source in candidates.sources if folder.of_recording(source.digest)]
        for source in answered:
            earlier = [answer for answer in folder.of_recording(source.digest) if answer.detector != detector]
            self._chooser.update(source, Labels.of(earlier))
        self._chooser.leave_settled_out_of_sample()
        for source in answered:
            self._chooser.update(source, self._labels(source))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.folder.close()

    def _labels(self, source: Source) -> Labels:
        return Labels.of(self.folder.of_recording(source.digest))

    def _source(self, number: int) -> Source:
        if not 0 <= number < len(self.candidates.rows):
            raise InputError(f"there is no candidate {number}")
        return self.candidates.sources[self.candidates.rows["recording"][number]]

    def _view(self, number: int) -> Span:
        source, (onset, offset, _) = self._source(number), self._chooser.event(number)
        return round(max(0.0, onset - self._context), 6), round(min(source.duration, offset + self._context), 6)

    @property
    def classes(self) -> list[str]:
        """The detector's, and then those that answers have added."""
        added = (event.label for answer in self.folder.answers for event in answer.events)
        return list(dict.fromkeys([*self.candidates.classes, *added]))

    def choose(self, choice: Choice | str, example: NDArray[np.floating] | None = None) -> None:
        """Change the way in which candidates are chosen. `example` is the embedding for `like`."""
        if example is not None:
            self._chooser.similarity = self.candidates.similarity(example)
        self.choice, self._queue = choice_named(choice, has_example=self._chooser.similarity is not None), []

    def more_like(self, number: int) -> None:
        """After this candidate, ask about those that sound most like it."""
        self._source(number)
        self.choose(Choice.LIKE, self.candidates.embeddings[number])
        self._queue = [number]

    def question(self, number: int) -> Question:
        source, view, chooser = self._source(number), self._view(number), self._chooser
        row, rows = self.candidates.rows[number], self.candidates.rows[source.rows]
        unjudged = rows["detected"] & np.isin(chooser.status[source.rows], (Status.OPEN, Status.SKIPPED))
        near = source.rows.start + np.flatnonzero(unjudged & (rows["offset"] > view[0]) & (rows["onset"] < view[1]))
        others = [chooser.event(other) for other in near if other != number]
        return Question(
            number,
            source.name,
            chooser.event(number),
            float(row["confidence"]),
            float(self.candidates.thresholds[row["label"]]),
            view,
            [Event(max(event.onset, view[0]), min(event.offset, view[1]), event.label) for event in others],
            self._labels(source).within(view),
        )

    def questions(self) -> list[Question]:
        """The next few, or none when every candidate is settled."""
        self._queue = [number for number in self._queue if self._chooser.status[number] == Status.OPEN]
        while len(self._queue) < QUEUE_LENGTH:
            if (number := self._chooser.next(self.choice, self.folder.answers, self._queue)) is None:
                break
            self._queue.append(number)
        return [self.question(number) for number in self._queue]

    def _unchanged(self, source: Source) -> Path:
        if not source.file.is_file() or source.file.stat().st_mtime_ns != self._modified[source.digest]:
            raise InputError(f"{source.name}: changed or went missing during the review; skip it, or start again")
        return source.file

    def _excerpt(self, number: int) -> Excerpt:
        source = self._source(number)
        return read_excerpt(self._unchanged(source), source.digest, surroundings(self._view(number), source.duration))

    def samples(self, number: int) -> tuple[Samples, int]:
        """A question's view, and its rate."""
        excerpt = self._excerpt(number)
        return excerpt.part(self._view(number)), excerpt.rate

    def _checked(self, events: Iterable[tuple[float, float, str]], view: Span) -> tuple[Event, ...]:
        """Cut to the view. A class that differs from a known one only in case is that one."""
        known, checked = self.classes, []
        spellings = {label.casefold(): label for label in known}
        for onset, offset, label in events:
            if not (math.isfinite(onset + offset) and overlap((onset, offset), view) >= SHORTEST_EVENT):
                raise InputError(f"an event must lie in the view, from {view[0]} to {view[1]} s, and have a length")
            name = label if label in known else spellings.setdefault(label.strip().casefold(), _class_name(label))
            checked.append(Event(round(max(onset, view[0]), 6), round(min(offset, view[1]), 6), name))
        return tuple(checked)

    def _blank_answer(self, number: int) -> Answer:
        source = self._source(number)
        if self._chooser.status[number] != Status.OPEN:
            raise InputError("this candidate has been answered already")
        candidate, view = self._chooser.event(number), self._view(number)
        return Answer(source.digest, source.name, source.group, candidate, view, self._detector, self.choice.value)

    def _free_name(self, stem: str, suffix: str) -> str:
        """Without folders, whose names could be read as classes or as a split."""
        taken, stem = (
            {Path(answer.audio).stem.casefold() for answer in self.folder.answers},
            file_name_part(stem) or "_",
        )
        while stem.casefold() in taken:
            stem += "+"
        return stem + suffix

    def _with_audio(self, answer: Answer, number: int) -> tuple[Answer, Path | bytes | None]:
        """The answer with the data set's file that holds its view, and that file's content if it is new."""
        source = self._source(number)
        for earlier in self.folder.of_recording(source.digest):
            if (
                earlier.audio
                and earlier.audio_span[0] <= answer.view[0]
                and answer.view[1] <= earlier.audio_span[1] + 1e-6
            ):
                return replace(answer, audio=earlier.audio, audio_span=earlier.audio_span), None
        name = Path(source.name)
        stem = name.with_suffix("").as_posix()
        if source.duration <= COPIED_WHOLE and audio.is_audio(source.name):
            whole = replace(answer, audio=self._free_name(stem, name.suffix), audio_span=(0.0, source.duration))
            return whole, self._unchanged(source)
        excerpt = self._excerpt(number)
        cut = replace(answer, audio=self._free_name(f"{stem}_{excerpt.span[0]}s", ".wav"), audio_span=excerpt.span)
        return cut, audible(excerpt.samples, excerpt.rate)

    def answer(self, number: int, events: Iterable[tuple[float, float, str]], *, complete: bool = False) -> None:
        """Give the events that are really there: the candidate to confirm it, and none to reject it.

        That labels the candidate's span for its class, and each event's span for its own. With `complete`, these and
        the ones already confirmed are all the events in the view, of any class.
        """
        answer = self._blank_answer(number)
        answer = replace(answer, events=self._checked(events, answer.view))
        if complete:
            classes = [*self.classes, *(event.label for event in answer.events)]
            answer = replace(answer, complete_for=tuple(dict.fromkeys(classes)))
        self.folder.add(*self._with_audio(answer, number))
        self._changed(answer)

    def skip(self, number: int) -> None:
        """It stays unreviewed, and is not asked about again."""
        answer = replace(self._blank_answer(number), skipped=True)
        self.folder.add(answer, None)
        self._changed(answer)

    def undo(self) -> None:
        """Take back the last answer, and ask its question again."""
        answer = self.folder.undo()
        if source := self._changed(answer):
            again = [
                n for n in range(source.rows.start, source.rows.stop) if self._chooser.event(n) == answer.candidate
            ]
            self._queue = list(dict.fromkeys(again + self._queue))[:QUEUE_LENGTH]

    def _changed(self, answer: Answer) -> Source | None:
        if source := self._sources.get(answer.recording):
            self._chooser.update(source, self._labels(source))
        return source

    def counts(self) -> dict[str, int]:
        """How many candidates were confirmed, rejected and skipped."""
        verdicts = Counter(answer.verdict for answer in self.folder.answers)
        return {verdict: verdicts[verdict] for verdict in ("confirmed", "rejected", "skipped")}

    def precision(self) -> dict[str, Precision]:
        """From the `random` sample, if there is one: overall under the empty name, and for each class."""
        sampled = any(a.choice == Choice.RANDOM and a.detector == self._detector for a in self.folder.answers)
        return self._chooser.precision() if sampled else {}
