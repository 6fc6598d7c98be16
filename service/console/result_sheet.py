"""The spreadsheet of results that staff hand on.

It has only issued scores, and of a candidate's attributes only the name and those that the bank
reports. The API's export is the one with every column.
"""

from codecs import BOM_UTF8
from collections.abc import Iterator
from typing import Any

from ogive.service.console import words
from ogive.service.domain.access.caller import Caller
from ogive.service.domain.candidates import find_all_candidates
from ogive.service.domain.results.candidates import Candidate, Narrowing
from ogive.service.domain.scoring.schemas import Score
from ogive.service.domain.services import Services
from ogive.service.kit.files import writing
from ogive.service.kit.paging import Paging

COLUMNS = "Candidate", "Name", "Result", "Score", "Raw score", "Form", "Taken", "Record", "Note"
THETA_DECIMALS = 3


def export(
    services: Services, caller: Caller, bank_id: str, paging: Paging, among: Narrowing
) -> Iterator[bytes]:
    """Write the results of those whom a search finds, in its order, as CSV."""
    reported = services.get_bank(bank_id).reported_attributes
    own = set(map(str.casefold, COLUMNS))
    # Without the mark, Excel would take the file for Latin-1, and spoil every accent.
    yield BOM_UTF8 + writing.header(
        [*COLUMNS, *(f"{name} (as sent)" if name.casefold() in own else name for name in reported)]
    )
    for part in find_all_candidates(services, caller, bank_id, paging, among):
        if rows := [_row(each, each.score, reported) for each in part if each.score]:
            yield writing.lines(list(zip(*rows, strict=True)))


def _row(candidate: Candidate, score: Score, reported: list[str]) -> tuple[Any, ...]:
    theta = score["theta"] and round(score["theta"], THETA_DECIMALS)
    attributes = {name.casefold(): text for name, text in candidate.attributes.items()}
    return (
        candidate.examinee_id or candidate.record_id,
        candidate.name,
        words.level(score.get("level")),
        score.get("scale_score", theta),
        score["raw_score"],
        candidate.form_id,
        candidate.taken_at and candidate.taken_at.date().isoformat(),
        candidate.record_id,
        " ".join(_notes(candidate, score)) or None,
        *(attributes.get(name.casefold()) for name in reported),
    )


def _notes(candidate: Candidate, score: Score) -> Iterator[str]:
    """Say whatever the score alone would not explain about the result."""
    if candidate.is_outdated:
        yield "Outdated: a rescore may change this."
    if missed := score.get("missed_minimums"):
        yield f"Missed the minimum in {', '.join(missed)}."
    if score.get("level") is None:
        yield from (words.FLAGS[flag] for flag in score["flags"] if flag in words.FLAGS)
