"""A trial of a version, as someone who is setting a cut wants to see it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ogive.engine.points import exact, parts_of
from ogive.service.console import charts, words
from ogive.service.console.plots import Plot, round_step
from ogive.service.domain.analyses.distributions import finest_step, metric_of
from ogive.service.domain.results.impact import Trial

REACH = 5  # rows to either side of the cut
STEPS_NEAR_A_CUT = 60  # across all the scores


class Alternative(NamedTuple):
    cut: float
    passed: int
    share: float
    is_chosen: bool


@dataclass(frozen=True)
class Shown:
    trial: Trial
    plot: Plot | None
    metric: str  # of the alternatives
    alternatives: list[Alternative]


def show(trial: Trial) -> Shown:
    """Plot a trial's scores, and list the pass rates at cuts near the chosen one."""
    version = trial.version
    plot = charts.distribution(trial.scores, version) if trial.scores else None
    first = next(iter(words.cuts_of(version)), None)
    if trial.raw_scores and (first is None or first.raw_score):
        chosen = first.raw_score if first else None
        step = 1 / parts_of([*trial.raw_scores, chosen or 0])
        near = _alternatives(trial.raw_scores, trial.barred_raw_scores, chosen, step, is_raw=True)
        return Shown(trial, plot, "Raw score", near)
    judged = Counter[float]()
    for (level, score), count in trial.scores.items():
        if level or first is None:
            judged[score] += count
    cut = next(iter(charts.cut_scores(version).values()), None)
    metric = "Scale score" if metric_of(version) == "scale_score" else "θ"
    near = _alternatives(judged, trial.barred_scores, cut, finest_step(version))
    return Shown(trial, plot, metric, near)


def _alternatives(
    counts: Mapping[float, int],
    barred: Counter[float],
    chosen: float | None,
    finest: float,
    is_raw: bool = False,
) -> list[Alternative]:
    """List cuts near the chosen one or, if there is none yet, across all the scores.

    The `barred` are those among the `counts` who miss a minimum.
    """
    if not counts:
        return []
    low, high, total = min(counts), max(counts), sum(counts.values())
    cuts: Iterable[float]
    if chosen is None:
        step = round_step(max((high - low) / (3 * REACH), finest))
        step = 1 if is_raw and step < 1 else step
        cuts = (step * n for n in range(int(low // step) + 1, int(high // step) + 1))
    else:
        step = finest if is_raw else round_step(max((high - low) / STEPS_NEAR_A_CUT, finest))
        cuts = (chosen + step * n for n in range(-REACH, REACH + 1))
    found = []
    for cut in (exact(cut) if is_raw else round(cut, 9) for cut in cuts):
        is_chosen = chosen is not None and abs(cut - chosen) < step / 2
        passed = sum(count - barred[score] for score, count in counts.items() if score >= cut)
        if is_chosen or low <= cut <= high:
            found.append(Alternative(cut, passed, passed / total, is_chosen))
    return found
