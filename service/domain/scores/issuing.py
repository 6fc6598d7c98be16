"""From stored records to decisions: reading their past, and scoring those that need it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.records import queries
from ogive.service.domain.records.rows import StoredRecord
from ogive.service.domain.records.tables import records
from ogive.service.domain.scores import ledger
from ogive.service.domain.scores.decisions import Decision, Needs, Occasion, Past, decide
from ogive.service.domain.scores.schemas import IssuedScore
from ogive.service.domain.scores.tables import scores
from ogive.service.domain.scoring import stops
from ogive.service.domain.scoring.cache import Scorers
from ogive.service.domain.scoring.counting import Settled
from ogive.service.domain.scoring.schemas import Part, Score
from ogive.service.domain.scoring.scorer import VersionScorer
from ogive.service.domain.versions import versions
from ogive.service.kit.bulk import is_among
from ogive.service.kit.database import Row

WITH_CURRENT_SCORE = records.outerjoin(
    scores, (scores.c.record_number == records.c.number) & scores.c.current
)
IS_SCORED = (scores.c.revision == records.c.revision) & (
    scores.c.score["items_scored"].as_integer() > 0
)
_WAS_SCORED = sa.exists().where(
    scores.c.record_number == records.c.number, scores.c.score["items_scored"].as_integer() > 0
)


class Case(NamedTuple):
    record: StoredRecord
    past: Past
    then: StoredRecord  # the revision that `past.last` was for
    entry: int | None  # the number of its current entry in the ledger
    shown: Score | None  # that entry's score


class Issuer:
    """For one transaction on one bank."""

    def __init__(self, connection: sa.Connection, scorers: Scorers, bank: Bank) -> None:
        self._connection, self._scorers, self._bank = connection, scorers, bank
        self._excluded: dict[int, list[str]] = {}

    def case(self, record: StoredRecord, history: Sequence[IssuedScore] | None = None) -> Case:
        if history is None:
            history = ledger.history(self._connection, record.number)
        past, then = Past(record.voided, record.held, record.pinned_version), record
        if scored := [entry for entry in history if entry.score and entry.score["items_scored"]]:
            last = scored[-1]
            then = queries.revision(self._connection, record, last.revision)
            past = past._replace(
                last=last.score,
                same_paper=_paper(then) == _paper(record),
                same_pin=then.pinned_version == record.pinned_version,
                is_current=last.current and last.revision == record.revision,
                first=next((e.score for e in scored if e.revision == record.revision), None),
            )
        latest = history[-1] if history else None
        return Case(
            record, past, then, latest.number if latest else None, latest.score if latest else None
        )

    def cases(self, selected: sa.Select[Any]) -> Iterator[list[Case]]:
        """A part at a time. Only a record that was withdrawn or replaced has its history read."""
        columns = scores.c.number.label("entry"), scores.c.revision.label("scored"), scores.c.score
        query = selected.select_from(WITH_CURRENT_SCORE).add_columns(*columns)
        for rows in queries.in_parts(self._connection, query.order_by(records.c.number)):
            part = []
            for *fields, entry, revision, score in rows:
                record = StoredRecord._make(fields)
                if entry is None:
                    part.append(self.case(record, ()))
                elif score and score["items_scored"] and revision == record.revision:
                    past = Past(
                        record.voided, record.held, record.pinned_version, score, is_current=True
                    )
                    part.append(Case(record, past, record, entry, score))
                else:
                    part.append(self.case(record))
            yield part

    def decide(self, cases: Sequence[Case], occasion: Occasion) -> list[Decision]:
        fresh: list[dict[int, Score]] = [{} for _ in cases]
        decisions: dict[int, Decision] = {}
        undecided: Sequence[int] = range(len(cases))
        while undecided:
            needs = defaultdict(list)
            for at in undecided:
                found = decide(cases[at].past, occasion, fresh[at])
                if isinstance(found, Needs):
                    needs[found.version].append(at)
                else:
                    decisions[at] = found
            for version, places in needs.items():
                scorer = self._scorers.get(self._connection, self._bank, version)
                due = [cases[at] for at in places]
                for at, score in zip(
                    places, self.score(scorer, due, occasion.recount), strict=True
                ):
                    fresh[at][version] = score
            undecided = [at for places in needs.values() for at in places]
        return [decisions[at] for at in range(len(cases))]

    def score(
        self, scorer: VersionScorer, cases: Sequence[Case], recount: bool = False
    ) -> list[Score]:
        stored, settled = [case.record for case in cases], list(map(self._settled, cases))
        sheets = queries.sheets_of(stored)
        ended = {
            at: has_ended
            for at in scorer.adaptive.among(sheets.form_ids)
            if (has_ended := _settled_stop(cases[at])) is not None
        }
        found = stops.as_pinned(self._connection, self._scorers, self._bank, stored, ended)
        return scorer.score_stored(sheets, settled, recount=recount, stops=found)

    def explain(self, entries: Sequence[IssuedScore | Row], include: Collection[Part]) -> None:
        """Add explanations to issued scores, from the responses and the version that each had."""
        scored = [(entry, entry.score) for entry in entries if entry.score and include]
        latest = queries.by_number(self._connection, [entry.record_number for entry, _ in scored])
        self.explain_scores(
            [
                (
                    queries.revision(self._connection, latest[entry.record_number], entry.revision),
                    score,
                )
                for entry, score in scored
            ],
            include,
        )

    def explain_scores(
        self, issued: Sequence[tuple[StoredRecord, Score]], include: Collection[Part]
    ) -> None:
        by_version = defaultdict(list)
        for record, score in issued if include else ():
            by_version[score["version"]].append((record, score))
        for version, pairs in by_version.items():
            scorer = self._scorers.get(self._connection, self._bank, version)
            sheets = queries.sheets_of([record for record, _ in pairs])
            settled = [Settled(self._seeds(score)) for _, score in pairs]
            explained = scorer.score_stored(sheets, settled, include=include)
            for (_, score), fresh in zip(pairs, explained, strict=True):
                score.update({part: fresh[part] for part in include})  # type: ignore[typeddict-item]

    def _settled(self, case: Case) -> Settled | None:
        """Nothing is settled once the sender has named another form, or other seeds."""
        record, past, then = case[:3]
        if past.last is None:
            return None
        if _paper(then) == _paper(record):
            return Settled(self._seeds(past.last))
        before, after = (queries.sheets_of([each]) for each in (then, record))
        if (then.form_id, before.seeds) != (record.form_id, after.seeds):
            return None
        return Settled(self._seeds(past.last), before.slot.tolist())

    def _seeds(self, score: Score) -> frozenset[str]:
        """An excluded item was meant to count, so restoring it counts it again."""
        if not (unscored := frozenset(score["unscored_items"])):
            return unscored
        if (number := score["version"]) not in self._excluded:
            self._excluded[number] = versions.summary(
                self._connection, self._bank, number
            ).excluded_items
        return unscored.difference(score.get("excluded_items", self._excluded[number]))


def _paper(record: StoredRecord) -> tuple[object, ...]:
    return record.responses, record.answers, record.form_id, record.pinned_version


def _settled_stop(case: Case) -> bool | None:
    """Whether an adaptive sitting reached a stop, if its last score still says so.

    No correction changes that, and no mended answer takes a stop away from one who reached it.
    """
    record, past, then = case[:3]
    if not past.last or (then.form_id, past.same_pin) != (record.form_id, True):
        return None
    had_ended = "incomplete" not in past.last["flags"]
    if past.same_paper:
        return had_ended
    before, after = (queries.sheets_of([each]).slot.tolist() for each in (then, record))
    return True if had_ended and before == after else None


def mark_unscored(
    connection: sa.Connection, bank: Bank, ids: Sequence[str], *, pin: int | None, hold: bool
) -> None:
    """A pin takes on a record that was never scored, and a hold on a revision that was not."""
    if not (ids and (pin or hold)):
        return
    named = records.update().where(queries.named(bank.uuid, ids))
    if pin:
        connection.execute(named.where(~_WAS_SCORED), {"pinned_version": pin})
    if hold:
        this_revision = _WAS_SCORED.where(scores.c.revision == records.c.revision)
        connection.execute(named.where(~this_revision), {"held": True})


def release(connection: sa.Connection, numbers: Sequence[int]) -> None:
    if numbers:
        released = records.update().where(is_among(records.c.number, numbers))
        connection.execute(released, {"held": False})
