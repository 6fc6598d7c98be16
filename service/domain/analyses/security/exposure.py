"""The test on exposed items, and the score on the other items of each sitting that it names."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, replace

import numpy as np

from ogive import engine
from ogive.engine.analysis.security import exposed_items
from ogive.engine.analysis.security.similarity import ALPHA
from ogive.engine.arrays import Indices, Mask
from ogive.engine.calibration.progress import Progress
from ogive.service.domain.analyses.security.schemas import Advantage, Exposure, PartScore
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.calibrations.baseline import Baseline
from ogive.service.domain.records import queries
from ogive.service.domain.records.rows import StoredRecord
from ogive.service.domain.records.sheets import AnswerSheets
from ogive.service.domain.scoring.scorer import VersionScorer
from ogive.service.domain.versions.schemas import Version

_LEAST_COVERED = 0.9  # of a sitting's items of one kind, for a version to serve


def find_leak(
    rows: Sequence[StoredRecord],
    catalogue: Catalogue,
    version: Version | None,
    exposed: list[str],
    numbers: Iterator[int],
    progress: Progress,
) -> Exposure:
    """Name the records that did much better on the exposed items than on the rest.

    A record is tested on the version's curves if it has them. It may not, before a new form's link
    is published or once the exposed items are excluded. A 2PL is then fitted to the records.
    """
    sheets = queries.sheets_of(rows)
    is_exposed = catalogue.among(exposed)
    is_other = catalogue.among(i.id for i in catalogue.items if i.status != "pretest") & ~is_exposed
    can_test = (_counts(sheets, is_exposed) > 0) & (_counts(sheets, is_other) > 0)
    can_score, has_curves = np.zeros((2, len(rows)), bool)
    tests = []
    if version:
        base = Baseline(version, catalogue)
        sound = set(version.counted_items()) - set(version.credited_items) - base.reshaped
        dealt_with = catalogue.among([*sound, *version.credited_items, *version.excluded_items])
        can_score = _covered(sheets, is_other, dealt_with)
        has_curves = can_test & can_score & _covered(sheets, is_exposed, catalogue.among(sound))
        responses = sheets.mark(base.marking()).only(sound)
        if has_curves.any():
            tests.append(_test(base.parameters_for(responses), responses, has_curves, exposed))
    if (lacks_curves := can_test & ~has_curves).any():
        responses = sheets.without(~(is_exposed | is_other)[sheets.slot]).mark(catalogue)
        parameters = _fitted(responses, sheets, np.flatnonzero(can_test), progress)
        tests.append(_test(parameters, responses, lacks_curves, exposed))

    tested = sum(each.tested for each in tests)
    found = [each for test in tests for each in test.found if each.p_value * tested <= ALPHA]
    found.sort(key=lambda each: each.p_value)
    scorable = [rows[each.record] for each in found if can_score[each.record]]
    scorer = VersionScorer(version, catalogue) if version and scorable else None
    whole, rest = (_scores(scorer, scorable, gone) if scorer else {} for gone in ((), exposed))
    candidates = [
        Advantage(
            number=next(numbers),
            record_id=(record_id := rows[each.record].id),
            score=whole.get(record_id),
            rest_score=rest.get(record_id) or PartScore(theta=each.rest_theta, se=each.rest_se),
            **asdict(each),
        )
        for each in found
    ]
    return Exposure(
        exposed_items=exposed,
        version=version.version if version else None,
        records_tested=tested,
        records_on_fitted_curves=tests[-1].tested if lacks_curves.any() else 0,
        candidates=candidates,
    )


def _counts(sheets: AnswerSheets, items: Mask) -> Indices:
    """Count each record's responses to these items."""
    return np.diff(np.flatnonzero(items[sheets.slot]).searchsorted(sheets.offsets))


def _covered(sheets: AnswerSheets, items: Mask, known: Mask) -> Mask:
    """Tell for each record whether nearly all that it has of these items are known."""
    return _counts(sheets, items & known) >= _LEAST_COVERED * _counts(sheets, items)


def _fitted(
    responses: engine.Responses, sheets: AnswerSheets, records: Indices, progress: Progress
) -> engine.Parameters:
    """Fit curves. The test stays within a sitting, so forms need no items in common."""
    return engine.calibrate(
        responses.take(records),
        "2pl",
        forms=sheets.form_ids and [sheets.form_ids[at] for at in records],
        equivalent_groups=True,
        standard_errors=False,
        progress=progress,
    ).parameters


def _test(
    parameters: engine.Parameters, responses: engine.Responses, chosen: Mask, exposed: list[str]
) -> exposed_items.Advantages:
    """Test the chosen records. Those that are found keep their places among all the records."""
    records = np.flatnonzero(chosen)
    test = exposed_items.find_advantages(parameters, responses.take(records), exposed, alpha=ALPHA)
    return replace(test, found=[replace(x, record=int(records[x.record])) for x in test.found])


def _scores(
    scorer: VersionScorer, rows: Sequence[StoredRecord], without: Collection[str]
) -> dict[str, PartScore]:
    """Score records as the version does, but without some items."""
    sheets = queries.sheets_of(rows)
    scores = scorer.score_stored(sheets.without(scorer.catalogue.among(without)[sheets.slot]))
    cuts, levels = scorer.reporting.for_engine(), scorer.reporting.levels
    found = {}
    for row, score in zip(rows, scores, strict=True):
        value = score.get("scale_score", score["theta"])
        reaches = levels[cuts.reached(value)] if cuts.scores and value is not None else None
        found[row.id] = PartScore.model_validate({**score, "reaches": reaches})
    return found
