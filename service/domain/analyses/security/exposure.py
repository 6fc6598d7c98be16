"""The test on exposed items, and the score on the other items of each sitting that it names."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict

import numpy as np

from ogive import engine
from ogive.engine.analysis.security.exposed_items import find_advantages
from ogive.engine.calibration.progress import Progress
from ogive.service.domain.analyses.security.schemas import Advantage, Leak, PartScore
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.calibrations.baseline import Baseline
from ogive.service.domain.records import queries
from ogive.service.domain.records.rows import StoredRecord
from ogive.service.domain.records.sheets import AnswerSheets
from ogive.service.domain.scoring.scorer import VersionScorer
from ogive.service.domain.versions.schemas import Version

_LEAST_COVERED = 0.9  # of the responses to scored items, for a version's curves to serve


def test(
    rows: Sequence[StoredRecord],
    catalogue: Catalogue,
    version: Version | None,
    exposed: list[str],
    numbers: Iterator[int],
    progress: Progress,
) -> Leak:
    """Name the records that did much better on the exposed items than on the rest.

    With no version, or one that lacks these records' items, as it does before a new form's link is
    published, a 2PL is fitted to the records themselves.
    """
    sheets = queries.sheets_of(rows)
    if version and _covers(version, catalogue, sheets):
        base = Baseline(version, catalogue)
        responses = sheets.mark(base.marking()).only(version.counted_items())
        parameters = base.parameters_for(responses)
    else:
        responses, version = sheets.mark(catalogue), None
        options = {"forms": sheets.form_ids, "progress": progress}
        parameters = engine.calibrate(responses, "2pl", standard_errors=False, **options).parameters
    advantages = find_advantages(parameters, responses, exposed)
    found = advantages.found
    whole: Sequence[PartScore | None] = [None] * len(found)
    rest = [PartScore(theta=each.rest_theta, se=each.rest_se) for each in found]
    if version and found:
        scorer, theirs = VersionScorer(version, catalogue), [rows[each.record] for each in found]
        whole, rest = _scores(scorer, theirs, ()), _scores(scorer, theirs, exposed)
    candidates = [
        Advantage(
            number=next(numbers),
            record_id=rows[each.record].id,
            score=score,
            rest_score=rest_score,
            **asdict(each),
        )
        for each, score, rest_score in zip(found, whole, rest, strict=True)
    ]
    return Leak(
        exposed_items=exposed,
        version=version and version.version,
        records_tested=advantages.tested,
        candidates=candidates,
    )


def _covers(version: Version, catalogue: Catalogue, sheets: AnswerSheets) -> bool:
    given = np.bincount(sheets.slot, minlength=len(catalogue.items))
    known = catalogue.among([*version.countable_items(), *version.excluded_items])
    meant = catalogue.among(item.id for item in catalogue.items if item.status != "pretest")
    return bool(given[meant & known].sum() >= _LEAST_COVERED * given[meant].sum())


def _scores(
    scorer: VersionScorer, rows: Sequence[StoredRecord], without: Collection[str]
) -> list[PartScore]:
    """Score records as the version does, but without some items."""
    sheets = queries.sheets_of(rows)
    cuts, levels = scorer.reporting.for_engine(), scorer.reporting.levels
    found = []
    for score in scorer.score_stored(sheets.without(scorer.catalogue.among(without)[sheets.slot])):
        value = score.get("scale_score", score["theta"])
        reaches = levels[cuts.reached(value)] if cuts.scores and value is not None else None
        found.append(PartScore.model_validate({**score, "reaches": reaches}))
    return found
