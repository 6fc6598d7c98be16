"""A bank's issued scores by form and by period, from one count that the database makes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from math import sqrt
from typing import Literal, NamedTuple

import sqlalchemy as sa
from pydantic import BaseModel, Field

from ogive.service.domain.analyses import groupings
from ogive.service.domain.analyses.distributions import Metric, count_levels, metric_of
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.results.tables import scores
from ogive.service.domain.versions.scales import report_alike
from ogive.service.domain.versions.schemas import VersionSummary
from ogive.service.kit.database import month_of

Period = Literal["year", "quarter", "month"]


class Tally(NamedTuple):
    """The issued scores that share a form, a version, a month and a level."""

    form_id: str | None
    version: int
    month: str | None
    level: str | None
    n: int
    finite: int
    total: float | None
    total_of_squares: float | None


class Results(BaseModel):
    """Issued scores that are all on one scale."""

    n: int
    levels: dict[str, int] = Field(description="How many have each level.")
    without_level: int
    pass_rates: dict[str, float] = Field(
        description="For each cut, the share that reaches it, of those with a level."
    )
    pass_rate_se: dict[str, float] = Field(description="Binomial. It leaves out the link's error.")
    scale_of: int = Field(description="A version. Means compare only where this is the same.")
    metric: Metric
    mean: float | None
    sd: float | None
    mean_se: float | None = Field(description="From sampling. It leaves out the link's error.")


class Cohort(Results):
    """The sittings of one period. Scores on another scale make another cohort."""

    period: str | None = Field(description="In UTC; null for the records with no `taken_at`.")


def tallies(connection: sa.Connection, bank: Bank) -> list[Tally]:
    """Count the bank's issued scores, with what a mean and an SD need."""
    keys = scores.c.form_id, scores.c.version, month_of(scores.c.taken_at), scores.c.level
    score = scores.c.reported
    sums = sa.func.count(), sa.func.count(score), sa.func.sum(score), sa.func.sum(score * score)
    issued = scores.c.bank == bank.uuid, scores.c.current, scores.c.version.is_not(None)
    rows = connection.execute(sa.select(*keys, *sums).where(*issued).group_by(*keys))
    return list(map(Tally._make, rows))


class Describer:
    """Describes groups of the scores that these versions gave."""

    def __init__(self, versions: Mapping[int, VersionSummary]) -> None:
        self._versions = versions
        self.scale_of = {
            number: min(other for other in versions if report_alike(versions[other], version))
            for number, version in versions.items()
        }

    def results(self, own: Sequence[Tally], number: int) -> Results:
        """Add up tallies that are on the scale of this version."""
        counts = Counter[tuple[int, str | None]]()
        for each in own:
            counts[each.version, each.level] += each.n
        levels, reaching, judged = count_levels(counts, self._versions)
        rates = {cut: reaching[cut] / n for cut, n in judged.items()}
        n = sum(each.finite for each in own)
        mean = sum(each.total or 0 for each in own) / (n or 1)
        spread = sum(each.total_of_squares or 0 for each in own) - n * mean**2
        sd = sqrt(max(spread, 0) / (n - 1)) if n > 1 else None
        return Results(
            n=counts.total(),
            levels=levels,
            without_level=counts.total() - levels.total(),
            pass_rates=rates,
            pass_rate_se={cut: sqrt(p * (1 - p) / judged[cut]) for cut, p in rates.items()},
            scale_of=self.scale_of[number],
            metric=metric_of(self._versions[number]),
            mean=mean if n else None,
            sd=sd,
            mean_se=sd and sd / sqrt(n),
        )

    def cohorts(self, every: Iterable[Tally], length: Period) -> list[Cohort]:
        """Describe each period's scores, the latest first."""
        months = defaultdict(list)
        for each in every:
            months[each.month].append(each)
        groups = defaultdict(list)
        for month, own in months.items():
            start = month and datetime.strptime(month, "%Y-%m").replace(tzinfo=UTC)
            period = groupings.period(length, start) if start else ""
            for each in own:
                groups[period, self.scale_of[each.version]].append(each)
        return [
            Cohort(period=period or None, **dict(self.results(groups[period, number], number)))
            for period, number in sorted(groups, reverse=True)
        ]
