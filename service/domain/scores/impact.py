"""What a version that is not yet stored would make of the stored records."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import sqlalchemy as sa

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.records import queries
from ogive.service.domain.records.rows import StoredRecord
from ogive.service.domain.records.tables import records
from ogive.service.domain.scores.issuing import Issuer
from ogive.service.domain.scores.schemas import LevelChange, Standing
from ogive.service.domain.scoring.cache import Scorers
from ogive.service.domain.scoring.schemas import Score
from ogive.service.domain.scoring.scorer import VersionScorer
from ogive.service.domain.versions.reporting import StoredReporting
from ogive.service.domain.versions.schemas import Impact, TriedVersion, Version

LISTED_CHANGES = 100


@dataclass
class Trial:
    version: TriedVersion
    # How many records would have each level and reported score.
    scores: Counter[tuple[str | None, float]]
    # Of the complete records with the commonest form and length, how many have each raw score.
    raw_scores: Counter[int]
    moves: Counter[tuple[str | None, str | None]]  # from an issued level to another
    changes: list[LevelChange]  # the first few of those


def of(connection: sa.Connection, scorers: Scorers, bank: Bank, version: Version) -> Trial:
    issuer = Issuer(connection, scorers, bank)
    scorer = VersionScorer(version, scorers.catalogue(connection, bank))
    reporting = StoredReporting.model_validate(scorer.reporting, from_attributes=True)
    levels = reporting.levels if reporting.cuts else []
    counts, spread = Counter[str | None](), Counter[tuple[str | None, float]]()
    moves, changes = Counter[tuple[str | None, str | None]](), list[LevelChange]()
    raw_by_form = defaultdict[object, Counter[int]](Counter)
    raw_cuts = [
        (cut, cut.raw_rule.items or (), levels[at:], list[bool]())
        for at, cut in enumerate(reporting.cuts, 1)
        if cut.raw_rule and cut.raw_score
    ]
    for cases in issuer.cases(queries.select(bank, ~records.c.voided)):
        for case, score in zip(cases, issuer.score(scorer, cases), strict=True):
            level, reported = score.get("level"), score.get("scale_score", score["theta"])
            counts[level] += 1
            if reported is not None:
                spread[level, reported] += 1
            if level or not score["flags"]:
                raw_by_form[case.record.form_id, score["items_scored"]][score["raw_score"]] += 1
            if case.shown and case.shown.get("level") != level:
                moves[case.shown.get("level"), level] += 1
                if len(changes) < LISTED_CHANGES:
                    changes.append(_change(case.record, case.shown, score))
            for cut, items, reaching, differs in raw_cuts:
                is_on_it = case.record.form_id in (None, cut.form_id) and score[
                    "items_scored"
                ] == len(items)
                if is_on_it and score.get("level"):
                    differs.append(
                        (score["raw_score"] >= (cut.raw_score or 0)) != (score["level"] in reaching)
                    )
    judged = counts.total() - counts[None]
    impact = Impact(
        records=counts.total(),
        levels={level: counts[level] for level in levels},
        without_level=counts[None],
        pass_rates={
            level: _share(sum(counts[higher] for higher in levels[at:]), judged)
            for at, level in enumerate(levels[1:], 1)
        },
        disagreements={
            cut.label: _share(sum(differs), len(differs)) for cut, *_, differs in raw_cuts
        },
        levels_changed=moves.total(),
    )
    tried = TriedVersion(**dict(version) | {"active": False, "activated_at": None}, impact=impact)
    raw_scores = max(raw_by_form.values(), key=Counter.total, default=Counter[int]())
    return Trial(tried, spread, raw_scores, moves, changes)


def _change(record: StoredRecord, before: Score, after: Score) -> LevelChange:
    return LevelChange(
        record_number=record.number,
        record_id=record.id,
        examinee_id=record.examinee_id,
        before=Standing.model_validate(before),
        after=Standing.model_validate(after),
        kept=False,
    )


def _share(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None
