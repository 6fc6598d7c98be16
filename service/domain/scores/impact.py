"""What a version that is not yet stored would make of the stored records."""

from collections import Counter

import sqlalchemy as sa

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.records import queries
from ogive.service.domain.records.tables import records
from ogive.service.domain.scores.issuing import Issuer
from ogive.service.domain.scoring.cache import Scorers
from ogive.service.domain.scoring.scorer import VersionScorer
from ogive.service.domain.versions.reporting import StoredReporting
from ogive.service.domain.versions.schemas import Impact, Version


def of(connection: sa.Connection, scorers: Scorers, bank: Bank, version: Version) -> Impact:
    issuer = Issuer(connection, scorers, bank)
    scorer = VersionScorer(version, scorers.catalogue(connection, bank))
    reporting = StoredReporting.model_validate(scorer.reporting, from_attributes=True)
    levels = reporting.levels if reporting.cuts else []
    counts, changed = Counter[str | None](), 0
    raw_cuts = [
        (cut, cut.raw_rule.items or (), levels[at:], list[bool]())
        for at, cut in enumerate(reporting.cuts, 1)
        if cut.raw_rule and cut.raw_score
    ]
    for cases in issuer.cases(queries.select(bank, ~records.c.voided)):
        for case, score in zip(cases, issuer.score(scorer, cases), strict=True):
            counts[score.get("level")] += 1
            changed += bool(case.shown and case.shown.get("level") != score.get("level"))
            for cut, items, reaching, differs in raw_cuts:
                is_on_it = case.record.form_id in (None, cut.form_id) and score[
                    "items_scored"
                ] == len(items)
                if is_on_it and score.get("level"):
                    differs.append(
                        (score["raw_score"] >= (cut.raw_score or 0)) != (score["level"] in reaching)
                    )
    judged = counts.total() - counts[None]
    return Impact(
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
        levels_changed=changed,
    )


def _share(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None
