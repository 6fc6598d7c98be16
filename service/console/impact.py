"""A trial of a version, as someone who is setting a cut wants to see it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ogive.engine.points import exact, parts_of
from ogive.service.console import charts, words
from ogive.service.console.plots import Plot, round_step
from ogive.service.console.visits import Visit
from ogive.service.domain.analyses.actions import get_doubts_on_keys
from ogive.service.domain.analyses.distributions import finest_step, metric_of
from ogive.service.domain.calibrations.warnings import FitWarning
from ogive.service.domain.results.impact import Trial
from ogive.service.domain.scoring.needed import Needed
from ogive.service.domain.versions.actions import get_raw_needed
from ogive.service.domain.versions.changes import Change, changes
from ogive.service.domain.versions.schemas import Version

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
    needed: list[Needed]
    item_changes: list[Change]  # of a correction
    doubts: list[FitWarning]  # of its new keys


def show(visit: Visit, trial: Trial, parent: Version | None) -> Shown:
    """Plot a trial's scores, and gather what would show it to be a mistake."""
    version, asking = trial.version, (visit.services, visit.bank.id)
    is_correction = parent and version.source.from_version
    differences = changes(parent, version) if parent and is_correction else ()
    needed = get_raw_needed(*asking, version)
    return Shown(
        trial,
        charts.distribution(trial.scores, version) if trial.scores else None,
        *_near_the_cut(trial, needed),
        needed,
        [each for each in differences if each.item_id],
        get_doubts_on_keys(*asking, version),
    )


def _near_the_cut(trial: Trial, needed: list[Needed]) -> tuple[str, list[Alternative]]:
    """List the pass rates at cuts near the chosen one, and name what those are stated in."""
    version = trial.version
    first = next(iter(words.cuts_of(version)), None)
    # Most records may have taken another form than the one on which the cut was stated.
    own = next((each for each in needed if each.form_id == trial.raw_form_id), None)
    is_raw = first and version.reporting and (first.raw_score or version.reporting.method == "tcc")
    chosen = own.raw_score if own and is_raw else None
    if trial.raw_scores and (first is None or chosen):
        step = 1 / parts_of([*trial.raw_scores, chosen or 0])
        near = _alternatives(trial.raw_scores, trial.barred_raw_scores, chosen, step, is_raw=True)
        return "Raw score", near
    judged = Counter[float]()
    for (level, score), count in trial.scores.items():
        if level or first is None:
            judged[score] += count
    cut = next(iter(charts.cut_scores(version).values()), None)
    metric = "Scale score" if metric_of(version) == "scale_score" else "θ"
    near = _alternatives(judged, trial.barred_scores, cut, finest_step(version))
    return metric, near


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
