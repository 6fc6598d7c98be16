"""An assessmentResult, as a sitting with an attempt at each item."""

import posixpath
import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from hashlib import sha256
from sys import intern
from typing import Any, NamedTuple

from ogive.service.domain.files.qti import answers
from ogive.service.domain.files.qti.documents import (
    Document,
    Element,
    attribute,
    children,
    descendants,
    name,
    values,
)
from ogive.service.domain.files.responses import moments
from ogive.service.domain.records.from_json import MAX_ANSWER
from ogive.service.kit.errors import Faults
from ogive.service.kit.files import cells
from ogive.service.kit.schema import composed

_NO_SCORE_YET = ("pendingExternalScoring", "pendingResponseProcessing")
_CHOICES = ("identifier", "pair", "directedPair")
_DURATION = re.compile(r"P(?=T?\d)(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?")
_ANY_RESULT = re.compile(r"(assessment|test|qti)?[-_ ]?results?", re.IGNORECASE)


class Attempt(NamedTuple):
    item_id: str
    line: int
    parts: int  # how many response variables it has
    answer: str  # empty if none was given; cut short past the longest that can be kept
    is_choice: bool
    score: float | None  # None until the platform has scored it
    maximum: float | None
    awaits_mark: bool
    seconds: float | None
    key: tuple[str, ...]  # if a choice says what was right: its marking, and then its keys


class Sitting(NamedTuple):
    member: str
    line: int
    session: str
    examinee: str
    test: str
    time: str
    time_line: int
    attempts: list[Attempt]

    @property
    def names(self) -> dict[str, str]:
        """What its record's id can be made of, as `id_columns` calls each."""
        steps = [posixpath.splitext(step)[0] for step in self.member.split("/")]
        own = [step for step in steps if not _ANY_RESULT.fullmatch(step)]
        stated = {part: getattr(self, part) for part in ("session", "examinee", "test", "time")}
        return stated | {"file": "".join(own[-1:]), "path": ":".join(own)}

    @property
    def digest(self) -> str:
        """A name for a sitting that has none. It is the same however the file is laid out."""
        said = [(each.item_id, each.answer, each.score, each.seconds) for each in self.attempts]
        return sha256(repr((self.test, self.time, said)).encode()).hexdigest()[:16]


def read(document: Document, faults: Faults) -> Iterator[Sitting]:
    """Read each assessmentResult in a document."""
    for result in descendants(document.root, "assessmentResult"):
        contexts, tests = children(result, "context"), children(result, "testResult")
        sessions = [s for context in contexts for s in children(context, "sessionIdentifier")]
        entries = children(result, "itemResult")
        dated = [each for each in tests if attribute(each, "datestamp")]
        timed = dated[0] if dated else min(entries, key=_when, default=result)
        yield Sitting(
            document.member,
            result.sourceline,
            _first(sessions, "identifier"),
            _first(contexts, "sourcedId"),
            _first(tests, "identifier"),
            attribute(timed, "datestamp"),
            timed.sourceline,
            _attempts(document, entries, faults),
        )


def _first(elements: list[Element], field: str) -> str:
    """Platforms name people and sessions by URIs, whose last step is enough and has no slash."""
    found = attribute(elements[0], field) if elements else ""
    return composed(re.split("[/#]", found.rstrip("/"))[-1] if "://" in found else found)


def _when(entry: Element) -> datetime:
    moment = moments.as_written(attribute(entry, "datestamp"), None) or datetime.min
    return moment.replace(tzinfo=moment.tzinfo or UTC)


def _attempts(document: Document, entries: list[Element], faults: Faults) -> list[Attempt]:
    """List an attempt for each item, in the order shown."""
    positions = [cells.number(attribute(entry, "sequenceIndex")) for entry in entries]
    if None not in positions:
        entries = [
            entries[at] for _, at in sorted(zip(positions, range(len(entries)), strict=True))
        ]
    by_item: dict[str, list[Element]] = {}
    for entry in entries:
        by_item.setdefault(intern(composed(attribute(entry, "identifier"))), []).append(entry)
    return [_attempt(document, item_id, own, faults) for item_id, own in by_item.items()]


def _attempt(document: Document, item_id: str, entries: list[Element], faults: Faults) -> Attempt:
    """An item is listed again when it is retried or marked. The latest word on each thing holds."""
    if len(entries) > 1:
        entries = sorted(entries, key=_when)
    outcomes, responses = {}, {}
    for entry in entries:
        for variable in entry:
            if (kind := name(variable)) == "outcomeVariable":
                outcomes[variable.get("identifier")] = variable
            elif kind == "responseVariable":
                responses[variable.get("identifier")] = variable

    def number(variable: Element, under: str | None, parse: Callable[[str], Any]) -> float | None:
        if variable is None or not (found := values(variable, under)):
            return None
        if (parsed := parse(found[0])) is None or abs(parsed) == float("inf"):
            message = f"The {variable.get('identifier')} {found[0][:50]!r} is not a number."
            faults.add("invalid_value", message, document.place(variable))
            return None
        return float(parsed)

    seconds = number(responses.pop("duration", None), "candidateResponse", _seconds)
    responses.pop("numAttempts", None)
    parts, score = list(responses.values()), outcomes.get("SCORE")
    awaits_mark = attribute(entries[-1], "sessionStatus") in _NO_SCORE_YET
    maximum = number(outcomes.get("MAXSCORE"), None, cells.number)
    if maximum is None and score is not None:
        maximum = cells.number(attribute(score, "normalMaximum"))
    is_choice = bool(parts) and all(attribute(part, "baseType") in _CHOICES for part in parts)
    key: tuple[str, ...] = ()
    if is_choice and len(parts) == 1 and (right := values(parts[0], "correctResponse")):
        fields = answers.key_fields(parts[0], right)
        key = tuple(map(intern, (fields["marking"], *fields["answer_keys"]))) if fields else ()
    return Attempt(
        item_id,
        entries[-1].sourceline,
        len(parts),
        intern(" ".join(filter(None, map(answers.given, parts)))[: MAX_ANSWER + 1]),
        is_choice,
        None if awaits_mark else number(score, None, cells.number),
        maximum,
        awaits_mark,
        seconds,
        key,
    )


def _seconds(text: str) -> float | None:
    """Read a duration, which the standard gives in seconds, and TAO as PT1M3.5S."""
    if not (match := _DURATION.fullmatch(text[:50])):
        return cells.number(text)
    units = zip(match.groups(), (86400, 3600, 60, 1), strict=True)
    return sum(float(count or 0) * seconds for count, seconds in units)
