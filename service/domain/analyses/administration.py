"""Chosen records as a version scores them, which is how a rescore would leave them."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple, TypeVar

import numpy as np
import sqlalchemy as sa

from ogive.engine import Responses
from ogive.engine.arrays import Floats, Indices, Mask
from ogive.engine.calibration.progress import Progress, unwatched
from ogive.engine.design import ItemSets
from ogive.engine.errors import TooLittleData
from ogive.service.domain.analyses.distributions import Scores
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.calibrations.schemas import Sample
from ogive.service.domain.records import queries
from ogive.service.domain.records.selection import conditions, require_matches
from ogive.service.domain.records.tables import records
from ogive.service.domain.scores.cases import Case
from ogive.service.domain.scores.issuing import Issuer
from ogive.service.domain.scoring.cache import Scorers
from ogive.service.domain.scoring.schemas import Score
from ogive.service.domain.scoring.scorer import VersionScorer
from ogive.service.domain.versions.schemas import Version

T = TypeVar("T")


class Sitting(NamedTuple):
    form_id: str | None
    theta: float
    score: float  # as it is reported
    raw_score: int
    is_complete: bool
    level: str | None
    is_issued: bool
    issued_level: str | None


class TakenForm(NamedTuple):
    """Records that name one form, or none, and on which the same items count."""

    form_id: str | None
    item_ids: list[str]
    records: Indices


@dataclass(frozen=True)
class Administration:
    scorer: VersionScorer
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
        return np.array([getattr(sitting, field) for sitting in self.sittings], float)

    def among_scored(self, by_record: Sequence[T]) -> list[T]:
        return list(compress(by_record, self.is_scored))

    @property
    def scores(self) -> Scores:
        number = np.full(len(self.sittings), self.version.version)
        return Scores(number, self.column("score"), [sitting.level for sitting in self.sittings])

    def commonest_forms(self, most: int) -> list[TakenForm]:
        """The largest first. A named form appears once, as most of its complete records took it.

        One path through an adaptive test is no form, however many took it.
        """
        sets = ItemSets.of(self.responses).number.tolist()
        keys = [
            (sitting.form_id, number)
            if sitting.is_complete and sitting.form_id not in self.adaptive_forms
            else None
            for sitting, number in zip(self.sittings, sets, strict=True)
        ]
        found: list[TakenForm] = []
        for key, _ in Counter(filter(None, keys)).most_common():
            if len(found) < most and not (key[0] and key[0] in (f.form_id for f in found)):
                own = np.flatnonzero([each == key for each in keys])
                found.append(TakenForm(key[0], self.item_ids(int(own[0])), own))
        return found

    def item_ids(self, record: int) -> list[str]:
        return [self.responses.items[at].id for at in self.responses.take([record]).item]


def of(
    connection: sa.Connection,
    scorers: Scorers,
    bank: Bank,
    number: int,
    sample: Sample,
    progress: Progress = unwatched,
) -> Administration:
    issuer, scorer = Issuer(connection, scorers, bank), scorers.get(connection, bank, number)
    is_scored, sittings, parts = list[bool](), list[Sitting](), []
    for cases in issuer.cases(queries.select(bank, ~records.c.voided, *conditions(bank, sample))):
        scores = issuer.score(scorer, cases)
        kept = [_is_wanted(score, sample) for score in scores]
        is_scored += kept
        sittings += (_sitting(*pair) for pair in compress(zip(cases, scores, strict=True), kept))
        parts.append(_counted(scorer, cases, scores).take(np.array(kept)))
        progress(len(is_scored) / bank.record_count)
    if not sittings:
        require_matches(connection, bank, sample)
        raise TooLittleData(
            f"Version {number} can score none of the {len(is_scored):,} records chosen. Choose "
            "other records, or a version that has their items."
        )
    return Administration(scorer, np.array(is_scored), sittings, _joined(parts))


def _is_wanted(score: Score, sample: Sample) -> bool:
    """A score that lacks some of the sitting's items is never issued."""
    if score["theta"] is None or "uncalibrated_items" in score["flags"]:
        return False
    return bool(score["raw_score"]) or not sample.without_zero_scores


def _sitting(case: Case, score: Score) -> Sitting:
    theta, on_scale = score["theta"] or 0.0, score.get("scale_score")
    return Sitting(
        case.record.form_id,
        theta,
        theta if on_scale is None else on_scale,
        score["raw_score"],
        not {"incomplete", "too_few_items_left"}.intersection(score["flags"]),
        score.get("level"),
        case.shown is not None,
        case.shown.get("level") if case.shown else None,
    )


def _counted(scorer: VersionScorer, cases: Sequence[Case], scores: Sequence[Score]) -> Responses:
    sheets, catalogue = queries.sheets_of([case.record for case in cases]), scorer.catalogue
    width = len(catalogue.items)
    unscored = [
        record * width + catalogue.slots[item_id]
        for record, score in enumerate(scores)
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
