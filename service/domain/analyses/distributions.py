"""Scores in groups: how they are spread, and how many reach each level."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from math import floor, log10
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from ogive.engine.arrays import Floats, Indices
from ogive.engine.errors import TooLarge
from ogive.service.domain.analyses.groupings import Labels
from ogive.service.domain.versions.reporting import Reporting
from ogive.service.domain.versions.scales import report_alike
from ogive.service.domain.versions.schemas import VersionSummary

MAX_GROUPS = 5000
_FEWEST_BARS, _MOST_BARS = 10, 30
_PERCENTILES = {
    "lowest": 0,
    "p10": 10,
    "p25": 25,
    "median": 50,
    "p75": 75,
    "p90": 90,
    "highest": 100,
}

Metric = Literal["scale_score", "theta"]


class Bars(BaseModel):
    """A bar holds the scores from its edge up to, but not including, the next."""

    edges: list[float]
    counts: list[int]


class GroupScores(BaseModel):
    """The figures of scores are null where the group's scores are on different scales."""

    group: dict[str, str | None] = Field(description="Null for the records that have no value.")
    n: int
    levels: dict[str, int] = Field(description="How many have each level.")
    without_level: int
    pass_rates: dict[str, float] = Field(
        description="For each cut, the share that reaches it, of those with a level."
    )
    metric: Metric | None = Field(None, description="What the figures below are of.")
    mean: float | None = None
    sd: float | None = None
    percentiles: dict[str, float] | None = None
    histogram: Bars | None = Field(None, description="Groups on one scale share their edges.")

    def row(self) -> dict[str, Any]:
        """Give the figures as a spreadsheet's row, with a column for each bar."""
        bars = self.histogram or Bars(edges=[], counts=[])
        names = (f"{low:.10g} to {high:.10g}" for low, high in pairwise(bars.edges))
        return self.model_dump() | {"histogram": dict(zip(names, bars.counts, strict=True))}


class Scores(NamedTuple):
    """An entry for each record."""

    version: Indices
    score: Floats  # on its version's scale, or else θ
    level: Sequence[str | None]


def metric_of(version: VersionSummary) -> Metric:
    """Name what a version reports: the scale score if it has a scale, and otherwise θ."""
    return "scale_score" if version.reporting and version.reporting.scale else "theta"


def round_values(scores: Floats, about: int, finest: float = 1e-6) -> Floats:
    """At most `about` even, round steps, from the lowest score or less to beyond the highest."""
    low, high = float(scores.min()), float(scores.max())
    rough = max((high - low) / about, finest)
    step = next(s for s in (m * 10.0 ** floor(log10(rough)) for m in (1, 2, 5, 10)) if s >= rough)
    first, last = (floor(round(end / step, 9)) for end in (low, high))
    return np.asarray((np.arange(first, last + 2) * step).round(9))


def finest_step(version: VersionSummary) -> float:
    """Give the smallest step between a version's scale scores, or 0.01 if it reports θ."""
    scale = version.reporting and version.reporting.scale
    return 10.0**-scale.decimals if scale else 0.01


def _bars(scores: Floats) -> int:
    """Choose the number of bars. Where few scores can occur, narrow bars would be ragged."""
    return min(max(len(np.unique(scores)) // 2, _FEWEST_BARS), _MOST_BARS)


def count_levels(
    counts: Mapping[tuple[int, str | None], int], versions: Mapping[int, VersionSummary]
) -> tuple[Counter[str], Counter[str], Counter[str]]:
    """From counts by version and level, count who has each level, reaches it, and is judged by it.

    Each score is judged by its own version's cuts, which need not be another's.
    """
    levels, reaching, judged = Counter[str](), Counter[str](), Counter[str]()
    for (number, level), n in counts.items():
        reporting = versions[number].reporting or Reporting()
        levels.update(dict.fromkeys(reporting.levels if reporting.cuts else (), 0))
        if level is not None:
            levels[level] += n
            judged.update(dict.fromkeys(reporting.levels[1:], n))
            reaching.update(
                dict.fromkeys(reporting.levels[1 : reporting.levels.index(level) + 1], n)
            )
    return levels, reaching, judged


def summarise(
    scores: Scores, versions: Iterable[VersionSummary], by: Mapping[str, Labels]
) -> list[GroupScores]:
    """Describe the scores of each combination of labels that occurs, or with no `by`, of all."""
    members = defaultdict(list)
    keys = zip(*by.values(), strict=True) if by else [()] * len(scores.score)
    for record, key in enumerate(keys):
        members[key].append(record)
    if len(members) > MAX_GROUPS:
        raise TooLarge(f"That makes {len(members):,} groups, and the limit is {MAX_GROUPS:,}.")
    summariser = _Summariser(scores, versions)
    return [
        summariser.describe(dict(zip(by, key, strict=True)), members[key])
        for key in sorted(members, key=lambda key: [(each is None, each or "") for each in key])
    ]


class _Summariser:
    def __init__(self, scores: Scores, versions: Iterable[VersionSummary]) -> None:
        self._scores, self._versions = scores, {each.version: each for each in versions}
        by_first = defaultdict[int, list[int]](list)
        for number, each in self._versions.items():
            alike = (first for first in by_first if report_alike(self._versions[first], each))
            by_first[next(alike, number)].append(number)
        self._scales = list(by_first.values())
        self._edges = [
            round_values(own, _bars(own), finest_step(self._versions[numbers[0]]))
            for numbers in self._scales
            for own in [scores.score[np.isin(scores.version, numbers)]]
        ]

    def describe(self, group: dict[str, str | None], records: list[int]) -> GroupScores:
        numbers, given = self._scores.version[records].tolist(), self._scores.level
        counts = Counter(zip(numbers, (given[record] for record in records), strict=True))
        found = GroupScores(group=group, n=len(records), **self._levels(counts))
        for scale, edges in zip(self._scales, self._edges, strict=True):
            if {number for number, _ in counts}.issubset(scale):
                own = self._scores.score[records]
                found.metric, found.mean = metric_of(self._versions[scale[0]]), float(own.mean())
                found.sd = float(own.std(ddof=1)) if len(own) > 1 else None
                places = np.percentile(own, list(_PERCENTILES.values())).tolist()
                found.percentiles = dict(zip(_PERCENTILES, places, strict=True))
                bars = np.histogram(own, edges)[0]
                found.histogram = Bars(edges=edges.tolist(), counts=bars.tolist())
        return found

    def _levels(self, counts: Counter[tuple[int, str | None]]) -> dict[str, Any]:
        levels, reaching, judged = count_levels(counts, self._versions)
        return {
            "levels": levels,
            "without_level": counts.total() - levels.total(),
            "pass_rates": {cut: round(reaching[cut] / n, 4) for cut, n in judged.items()},
        }
