"""A bank's current scores, counted by the database."""

from collections import Counter
from dataclasses import dataclass, field

import sqlalchemy as sa

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.results.tables import scores
from ogive.service.domain.versions import versions
from ogive.service.domain.versions.reporting import BELOW
from ogive.service.domain.versions.scales import report_alike
from ogive.service.domain.versions.schemas import VersionSummary

STEPS_PER_POINT = 100


@dataclass
class ScoreCounts:
    """A bank's issued scores, counted by version, by level and by score."""

    by_version: Counter[int] = field(default_factory=Counter)
    levels: Counter[str | None] = field(default_factory=Counter)
    # The rest is of the scores on one version's scale, since no others can be set beside them.
    scale_of: VersionSummary | None = None
    scores: Counter[tuple[str | None, float]] = field(default_factory=Counter)  # level and score
    total: float = 0
    kept: int = 0  # passes that stand against a lower due score

    @property
    def scored(self) -> int:
        """How many records have an issued score."""
        return self.levels.total()

    @property
    def judged(self) -> int:
        """How many of the scores have a level."""
        return self.scored - self.levels[None]

    @property
    def passed(self) -> int:
        """How many of the scores reached a cut."""
        return self.judged - self.levels[BELOW]

    @property
    def mean(self) -> float | None:
        """The mean of the scores on the scale of `scale_of`, or None if there are none."""
        return self.total / self.scores.total() if self.scores else None


def count(connection: sa.Connection, bank: Bank) -> ScoreCounts:
    """Count the issued scores, rounded down to a hundredth so that θ too makes few groups."""
    current = scores.c.bank == bank.uuid, scores.c.current, scores.c.version.is_not(None)
    # SQLite has no floor of its own. A little under a half keeps 0.29 × 100 from falling short.
    step = sa.func.round(sa.func.coalesce(scores.c.reported, 0) * STEPS_PER_POINT - 0.499999)
    keys = scores.c.version, scores.c.level, step.label("step")
    counted = sa.func.count(), sa.func.count(scores.c.reported), sa.func.sum(scores.c.reported)
    kept = sa.func.count(scores.c.kept_against).label("kept")
    rows = connection.execute(
        sa.select(*keys, *counted, kept).where(*current).group_by(*keys)
    ).all()
    counts = ScoreCounts(kept=sum(row.kept for row in rows))
    for number, level, _, n, *_ in rows:
        counts.by_version[number] += n
        counts.levels[level] += n
    if not rows:
        return counts

    used = {number: versions.summary(connection, bank, number) for number in counts.by_version}
    active = bank.active_version and versions.summary(connection, bank, bank.active_version)
    fits_active = active and any(report_alike(active, each) for each in used.values())
    counts.scale_of = active if active and fits_active else used[max(used)]
    alike = {number for number, each in used.items() if report_alike(each, counts.scale_of)}
    for number, level, at, _, finite, total, _ in rows:
        if finite and number in alike:
            counts.scores[level, at / STEPS_PER_POINT] += finite
            counts.total += total
    return counts
