"""What a version that is not yet stored would make of the stored records."""

from collections import Counter

import sqlalchemy as sa

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.records import queries
from ogive.service.domain.records.tables import records
from ogive.service.domain.scores.issuing import Issuer
from ogive.service.domain.scoring.scorer import Scorers, VersionScorer
from ogive.service.domain.versions.schemas import Impact, Version


def of(connection: sa.Connection, scorers: Scorers, bank: Bank, version: Version) -> Impact:
    issuer = Issuer(connection, scorers, bank)
    scorer = VersionScorer(version, scorers.catalogue(connection, bank))
    counts, changed = Counter[str | None](), 0
    for cases in issuer.cases(queries.select(bank, ~records.c.voided)):
        for case, score in zip(cases, issuer.score(scorer, cases), strict=True):
            counts[score.get("level")] += 1
            changed += bool(case.shown and case.shown.get("level") != score.get("level"))
    levels = scorer.reporting.levels if scorer.reporting.cuts else []
    judged = counts.total() - counts[None]
    return Impact(
        records=counts.total(),
        levels={level: counts[level] for level in levels},
        without_level=counts[None],
        pass_rates={
            level: round(sum(counts[higher] for higher in levels[at:]) / judged, 4)
            if judged
            else None
            for at, level in enumerate(levels[1:], 1)
        },
        levels_changed=changed,
    )
