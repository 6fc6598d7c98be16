"""Chosen records with their due scores, or with those of a version that is named."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import compress, starmap
from typing import Any, NamedTuple, TypeVar

import numpy as np
import sqlalchemy as sa

from ogive.engine import Responses
from ogive.engine.arrays import Floats, Indices, Mask
from ogive.engine.blocks import ItemSets
from ogive.engine.calibration.progress import Progress, unwatched
from ogive.engine.errors import TooLittleData
from ogive.service.domain.analyses.distributions import Scores
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.calibrations.schemas import Sample
from ogive.service.domain.records import queries
from ogive.service.domain.records.selection import conditions, require_matches
from ogive.service.domain.records.tables import records
from ogive.service.domain.results import ledger
from ogive.service.domain.results.cases import Case
from ogive.service.domain.results.decisions import Intent
from ogive.service.domain.results.issuing import Issuer
from ogive.service.domain.scoring.cache import Scorers
from ogive.service.domain.scoring.schemas import Score
from ogive.service.domain.scoring.scorer import VersionScorer
from ogive.service.domain.versions import versions
from ogive.service.domain.versions.editions import Editions
from ogive.service.domain.versions.scales import report_alike
from ogive.service.domain.versions.schemas import Version

T = TypeVar("T")


class Sitting(NamedTuple):
    form_id: str | None
    version: int
    theta: float
    score: float  # as it is reported
    raw_score: float
    is_complete: bool
    level: str | None
    is_issued: bool
    issued_level: str | None


class TakenForm(NamedTuple):
    """Records that name one form, or none, and on which one version counts the same items."""

    form_id: str | None
    item_ids: list[str]
    version: int  # that scored them
    records: Indices


@dataclass(frozen=True)
class Administration:
    scorer: VersionScorer  # of the latest edition among the records
    versions: dict[int, Version]  # that gave the scores
    is_scored: Mask  # of each chosen record; the rest of these fields have only those that are
    sittings: list[Sitting]
    responses: Responses  # those that count

    @property
    def version(self) -> Version:
        return self.scorer.version

    @property
    def adaptive_forms(self) -> Collection[str]:
        return self.scorer.catalogue.adaptive_forms

    def column(self, field: str) -> Floats:
        """Gather one numeric field of `Sitting`, with a value for each scored record."""
        return np.array([getattr(sitting, field) for sitting in self.sittings], float)

    def among_scored(self, by_record: Sequence[T]) -> list[T]:
        """Keep the scored records' entries, of a list that has one for each chosen record."""
        return list(compress(by_record, self.is_scored))

    @property
    def scores(self) -> Scores:
        """The scores and levels as `summarise` takes them, all under the latest version."""
        number = np.full(len(self.sittings), self.version.version)
        return Scores(number, self.column("score"), [sitting.level for sitting in self.sittings])

    def commonest_forms(self, most: int) -> list[TakenForm]:
        """List up to `most` forms that complete records took, the largest first.

        A named form appears once, with the items that most of its complete records had.

        One draw, or one path through an adaptive test, is no form, however many took it.
        """
        sets = ItemSets.from_responses(self.responses).number.tolist()
        keys = [
            (sitting.form_id, number, sitting.version)
            if sitting.is_complete and sitting.form_id not in self.scorer.catalogue.pooled_forms
            else None
            for sitting, number in zip(self.sittings, sets, strict=True)
        ]
        found: list[TakenForm] = []
        for key, _ in Counter(filter(None, keys)).most_common():
            if len(found) < most and not (key[0] and key[0] in (f.form_id for f in found)):
                own = np.flatnonzero([each == key for each in keys])
                found.append(TakenForm(key[0], self.item_ids(int(own[0])), key[2], own))
        return found

    def item_ids(self, record: int) -> list[str]:
        """List the items that count in one scored record, given by its position."""
        return [self.responses.items[at].id for at in self.responses.take([record]).item]


def load(
    connection: sa.Connection,
    scorers: Scorers,
    bank: Bank,
    number: int | None,
    sample: Sample,
    progress: Progress = unwatched,
) -> Administration:
    """Score the chosen records by a version or, with none, each by that of its own edition.

    Scores that cannot be set beside the latest edition's are left out.
    """
    issuer = Issuer(connection, scorers, bank, brief=True)
    chosen = queries.select(bank, ~records.c.voided, ~records.c.pending, *conditions(bank, sample))
    scorer = issuer.scorer(number or _latest_due(connection, issuer.editions, bank, chosen))
    lacked = ~scorer.catalogue.among(item.id for item in scorer.version.items)
    is_alike = cache(lambda other: _is_alike(issuer.scorer(other), scorer))
    is_scored, sittings, parts = list[bool](), list[Sitting](), []
    for cases in issuer.cases(chosen):
        due = (
            issuer.score(scorer, cases)
            if number
            else [each and each.score for each in issuer.due(cases, Intent("scoring_run"))]
        )
        scored = [(case, score) for case, score in zip(cases, due, strict=True) if score]
        counted = _counted(scorer, scored)
        unknown = set(np.arange(len(scored)).repeat(counted.lengths)[lacked[counted.item]].tolist())
        kept = [
            at not in unknown and is_alike(score["version"]) and _is_wanted(score, sample)
            for at, (_, score) in enumerate(scored)
        ]
        numbers = {case.record.number for case, _ in compress(scored, kept)}
        is_scored += (case.record.number in numbers for case in cases)
        sittings += starmap(_sitting, compress(scored, kept))
        parts.append(counted.take(np.array(kept, bool)))
        progress(len(is_scored) / bank.record_count)
    if not sittings:
        require_matches(connection, bank, sample)
        raise TooLittleData(
            f"Version {scorer.version.version} can score none of the {len(is_scored):,} records "
            "chosen. Choose other records, or a version that has their items."
        )
    used = {each: issuer.scorer(each).version for each in {s.version for s in sittings}}
    return Administration(scorer, used, np.array(is_scored), sittings, _joined(parts))


def _latest_due(
    connection: sa.Connection, known: Editions, bank: Bank, chosen: sa.Select[Any]
) -> int:
    """Find the version in force of the latest edition that any of the records belongs to."""
    belongs = sa.func.coalesce(ledger.LAST_EDITION, records.c.pinned_version)
    numbers = connection.scalars(chosen.with_only_columns(belongs).distinct()).all() or [None]
    due = {known.in_force(versions.chosen(bank, number)) for number in numbers}
    return max(due, key=lambda number: (known.members[number].edition, number))


def _is_alike(one: VersionScorer, latest: VersionScorer) -> bool:
    """Whether two versions report in the same units, and the latest has the other's levels."""
    has_its_levels = {*one.reporting.levels} <= {*latest.reporting.levels}
    return has_its_levels and report_alike(one.version, latest.version)


def _is_wanted(score: Score, sample: Sample) -> bool:
    """Tell whether a score belongs in the analysis.

    One that lacks some of its sitting's items does not, as it is never issued.
    """
    if score["theta"] is None or "uncalibrated_items" in score["flags"]:
        return False
    return bool(score["raw_score"]) or not sample.without_zero_scores


def _sitting(case: Case, score: Score) -> Sitting:
    theta, on_scale = score["theta"] or 0.0, score.get("scale_score")
    return Sitting(
        case.record.form_id,
        score["version"],
        theta,
        theta if on_scale is None else on_scale,
        score["raw_score"],
        not {"incomplete", "too_few_items_left", "missing_domain"}.intersection(score["flags"]),
        score.get("level"),
        case.shown is not None,
        case.shown.get("level") if case.shown else None,
    )


def _counted(scorer: VersionScorer, scored: Sequence[tuple[Case, Score]]) -> Responses:
    sheets, catalogue = queries.sheets_of([case.record for case, _ in scored]), scorer.catalogue
    width = len(catalogue.items)
    unscored = [
        record * width + catalogue.slots[item_id]
        for record, (_, score) in enumerate(scored)
        for item_id in score["unscored_items"]
    ]
    dropped = np.zeros(len(sheets.slot), bool)
    dropped[(sheets.record * width + sheets.slot).searchsorted(unscored)] = True
    return sheets.mark(catalogue).without(dropped)


def _joined(parts: Sequence[Responses]) -> Responses:
    lengths, *columns = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("lengths", "item", "scheduled", "outcome")
    )
    return Responses(parts[0].items, np.append(0, lengths.cumsum()), *columns)
