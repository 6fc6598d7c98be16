"""Due scores, plans and applying them: the one way from a stored record to its result.

A sitting's due score is by the version in force of its edition. A PUT, a release, a run and every
preview all ask an `Issuer` for a plan, and those that change something then apply it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.delivery import stops
from ogive.service.domain.records import holds, queries
from ogive.service.domain.records.rows import StoredRecord
from ogive.service.domain.results import cases, ledger
from ogive.service.domain.results.cases import Case, paper
from ogive.service.domain.results.decisions import (
    WITHHELD,
    Decision,
    Due,
    Intent,
    decide,
    needs_due,
)
from ogive.service.domain.results.schemas import IssuedScore, LevelChange
from ogive.service.domain.scoring.cache import Scorers
from ogive.service.domain.scoring.counting import NO_SEEDS, Settled
from ogive.service.domain.scoring.schemas import Part, Score
from ogive.service.domain.scoring.scorer import VersionScorer
from ogive.service.domain.versions import editions, versions
from ogive.service.domain.versions.schemas import Version
from ogive.service.domain.webhooks.outbox import Outbox
from ogive.service.kit.database import Row
from ogive.service.kit.errors import Conflict


class Change(NamedTuple):
    """All of a plan that it takes to apply it."""

    record_number: int
    entry: ledger.Entry | None
    supersedes: int | None  # the number of the record's current entry
    released: frozenset[str]


class Plan(NamedTuple):
    """What is to become of one record."""

    case: Case
    decision: Decision

    @property
    def change(self) -> Change:
        case, (_, result, reason, released, _) = self
        entry = reason and ledger.entry(case.record, None if reason in WITHHELD else result, reason)
        return Change(case.record.number, entry, case.entry, released)

    @property
    def level_change(self) -> LevelChange | None:
        """How its level would differ from the one that it was last issued."""
        case, (outcome, result, reason, _, _) = self
        if not (result and reason and outcome in ("issued", "kept")):
            return None
        whose = case.record.number, case.record.id, case.record.examinee_id
        return LevelChange.between(*whose, case.issued, result.score, result.in_place_of)


def apply(
    connection: sa.Connection,
    outbox: Outbox,
    bank: Bank,
    changes: Sequence[Change],
    note: str | None = None,
    run: str | None = None,
) -> None:
    """Write the changes' entries in the ledger and release their holds, in a locked bank."""
    entries = [change.entry for change in changes if change.entry]
    are_first = not any(change.supersedes for change in changes)
    ledger.append(connection, outbox, bank, entries, note, run, are_first=are_first)
    for reason in {reason for change in changes for reason in change.released}:
        freed = [change.record_number for change in changes if reason in change.released]
        holds.release(connection, freed, reason)


class Issuer:
    """Works out results within one transaction on one bank. `tried` is a version not yet stored.

    If `brief`, its scores are as `VersionScorer.brief` gives them, and must not be issued.
    """

    def __init__(
        self,
        connection: sa.Connection,
        scorers: Scorers,
        bank: Bank,
        tried: Version | None = None,
        *,
        brief: bool = False,
    ) -> None:
        self._connection, self._scorers, self._bank = connection, scorers, bank
        self._is_brief = brief
        self._excluded: dict[int, list[str]] = {}
        self._tried, unstored = {}, []
        if tried:
            self._tried[tried.version] = VersionScorer(tried, scorers.catalogue(connection, bank))
            unstored.append(editions.Member(tried.version, tried.edition or tried.version))
        self.editions = editions.load(connection, bank, *unstored)

    def read(self, stored: Sequence[StoredRecord], new: Collection[int] = ()) -> list[Case]:
        """Read these records' histories. Those whose numbers are in `new` are known to
        have none.
        """
        return cases.read(self._connection, self.editions, stored, new)

    def cases(self, selected: sa.Select[Any]) -> Iterator[list[Case]]:
        """Read the records of a query with their histories, a part at a time."""
        return cases.in_parts(self._connection, self.editions, selected)

    def plan(self, chosen: Sequence[Case], intent: Intent) -> list[Plan]:
        """Decide what becomes of each record, and change nothing."""
        asked = [at for at, case in enumerate(chosen) if needs_due(case.past, intent)]
        due = dict(zip(asked, self.due([chosen[at] for at in asked], intent), strict=True))
        return [
            Plan(case, decide(case.past, intent, due.get(at))) for at, case in enumerate(chosen)
        ]

    def due(self, chosen: Sequence[Case], intent: Intent) -> list[Due | None]:
        """Score each record by the version in force of its edition, or of the one asked for.

        A record that has no edition, or whose own lacks its items, falls to the active one.
        """
        found: list[Due | None] = [None] * len(chosen)
        named = intent.version and self.editions.edition_of(intent.version)
        own = [named or case.past.edition for case in chosen]
        active = None if named else self.editions.active
        for wanted in (own, [active if edition != active else None for edition in own]):
            by_edition = defaultdict(list)
            for at, edition in enumerate(wanted):
                if edition and found[at] is None:
                    by_edition[edition].append(at)
            for edition, places in by_edition.items():
                given = self._due_in(edition, [chosen[at] for at in places], intent.recount)
                for at, due in zip(places, given, strict=True):
                    found[at] = due
        return found

    def _due_in(self, edition: int, chosen: Sequence[Case], recount: bool) -> list[Due | None]:
        scorer = self.scorer(self.editions.in_force(edition))
        levels = scorer.reporting.levels
        try:
            scores = self.score(scorer, chosen, recount)
        except Conflict:  # one record fails them all, and is forgiven if its result is withheld
            if len(chosen) > 1:
                return [due for case in chosen for due in self._due_in(edition, [case], recount)]
            if (past := chosen[0].past).voided or past.holds or past.pending:
                return [None]
            raise
        return [
            Due(score, edition, levels) if _has_its_items(score, case) else None
            for case, score in zip(chosen, scores, strict=True)
        ]

    def scorer(self, version: int) -> VersionScorer:
        """Make a version ready to score."""
        return self._tried.get(version) or self._scorers.get(self._connection, self._bank, version)

    def score(
        self, scorer: VersionScorer, chosen: Sequence[Case], recount: bool = False
    ) -> list[Score]:
        """Score records by one version, counting the items that counted when they were taken."""
        stored = [case.record for case in chosen]
        unpromoted = {
            pin: self._unpromoted(pin, scorer)
            for pin in {record.pinned_version for record in stored}
        }
        settled = [
            self._settled(case)
            if case.past.last or case.record.form_id
            else unpromoted[case.record.pinned_version]
            for case in chosen
        ]
        sheets = queries.sheets_of(stored)
        ended = {
            at: has_ended
            for at in scorer.adaptive.among(sheets.form_ids)
            if (has_ended := _settled_stop(chosen[at])) is not None
        }
        found = stops.as_pinned(
            self._connection, self._scorers, self._bank, stored, scorer.version.version, ended
        )
        scorer = scorer.brief() if self._is_brief else scorer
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
        """Add explanations to the scores of these revisions."""
        by_version = defaultdict(list)
        for record, score in issued if include else ():
            by_version[score["version"]].append((record, score))
        for version, pairs in by_version.items():
            sheets = queries.sheets_of([record for record, _ in pairs])
            settled = [Settled(self._seeds(score)) for _, score in pairs]
            explained = self.scorer(version).score_stored(sheets, settled, include=include)
            for (_, score), fresh in zip(pairs, explained, strict=True):
                score.update({part: fresh[part] for part in include})  # type: ignore[typeddict-item]

    def _settled(self, case: Case) -> Settled | None:
        """Find which items a record's last score was meant to count.

        Nothing is settled once the sender has named another form, or other seeds.
        """
        if (past := case.past).last is None:
            return None
        seeds = self._seeds(past.last.score)
        if past.same_paper:
            return Settled(seeds) if seeds else NO_SEEDS
        then, record = case.then, case.record
        before, after = (queries.sheets_of([each]) for each in (then, record))
        if (then.form_id, before.seeds) != (record.form_id, after.seeds):
            return None
        return Settled(seeds, before.slot.tolist())

    def _unpromoted(self, pin: int | None, scorer: VersionScorer) -> Settled | None:
        """Keep out of a late arrival the items that its edition has promoted since it was given."""
        if not pin or pin == (number := scorer.version.version):
            return None
        if self.editions.members[pin].edition != self.editions.members[number].edition:
            return None
        seeds = {item.id for item in self.scorer(pin).version.items if item.status == "pretest"}
        return Settled(frozenset(seeds), [scorer.catalogue.slots[item_id] for item_id in seeds])

    def _seeds(self, score: Score) -> frozenset[str]:
        """List a score's uncounted items, less the excluded ones, which count again if restored."""
        if not (unscored := score["unscored_items"]):
            return NO_SEEDS.seeds
        if (number := score["version"]) not in self._excluded:
            self._excluded[number] = versions.summary(
                self._connection, self._bank, number
            ).excluded_items
        return frozenset(unscored).difference(score.get("excluded_items", self._excluded[number]))


def _has_its_items(score: Score, case: Case) -> bool:
    """Whether the version that gave this score can judge the sitting."""
    if not (flags := score["flags"]):
        return True
    if "no_scored_items" in flags or "uncalibrated_items" in flags:
        return False
    if not (case.past.last and case.past.same_paper):
        return True
    # With no form, a lack of items shows only in that the sitting has become incomplete.
    before, excluded = case.past.last.score, score.get("excluded_items", ())
    gained = {"incomplete", "no_form"}.intersection(flags).difference(before["flags"])
    return not (
        gained and set(score["unscored_items"]).difference(before["unscored_items"], excluded)
    )


def _settled_stop(case: Case) -> bool | None:
    """Whether an adaptive sitting reached a stop, if its last score still says so.

    No correction changes that, and no mended answer takes a stop away from one who reached it.
    """
    record, past, then = case[:3]
    if not past.last or paper(then)[2:] != paper(record)[2:]:  # its form and its pin
        return None
    had_ended = "incomplete" not in past.last.score["flags"]
    if past.same_paper:
        return had_ended
    before, after = (queries.sheets_of([each]).slot.tolist() for each in (then, record))
    return True if had_ended and before == after else None
