"""From a finished calibration to the draft of a version."""

from collections.abc import Collection

import sqlalchemy as sa

from ogive.engine.errors import listed
from ogive.service.domain.banks import items
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.calibrations import links
from ogive.service.domain.calibrations.baseline import Baseline
from ogive.service.domain.calibrations.schemas import Calibration, CalibrationResult
from ogive.service.domain.jobs import jobs
from ogive.service.domain.versions import drafts
from ogive.service.domain.versions.designs import Design
from ogive.service.domain.versions.schemas import Curve, Source
from ogive.service.kit.errors import Conflict


def draft(connection: sa.Connection, bank: Bank, calibration_id: str) -> drafts.Draft:
    """Draft the version that a calibration would make, with what it keeps of a linked one."""
    calibration = jobs.get(connection, Calibration, calibration_id, bank=bank)
    result, link = calibration.result, calibration.request.link
    if result is None:
        raise Conflict(
            "Only a calibration that has succeeded can be published, and this one's status is "
            f"{calibration.status}."
        )
    source = Source(kind="calibration", calibration_id=calibration_id)
    catalogue = items.catalogue(connection, bank)
    _require_same_keys(result, catalogue)
    if link is None:
        curves = [curve for curve in result.curves if curve.item_id not in result.retired_items]
        source.design = _design(result, ())
        return drafts.from_curves(source, result.model, result.population, curves, catalogue)
    base = links.base(connection, bank, link, catalogue)
    source.design = _design(result, base.version.credited_items)
    # The cohort's own mean, as a prior, would lift or lower every score.
    prior = base.version.population
    return drafts.from_curves(
        source, result.model, prior, _linked_curves(result, base), catalogue, base.version
    )


def _design(result: CalibrationResult, credited: Collection[str]) -> Design | None:
    """Without the items whose new curves are not published. Results of 0.2.0 have no cohorts."""
    unused, cohorts = {*result.retired_items, *credited}, []
    for cohort in result.cohorts:
        responses = {name: n for name, n in cohort.responses.items() if name not in unused}
        cohorts.append(cohort.model_copy(update={"responses": responses}))
    anchors = result.link.anchors if result.link else []
    return Design(cohorts=cohorts, anchors=anchors) if cohorts else None


def _fitted_items(result: CalibrationResult) -> set[str]:
    """Those whose curves were estimated, and are neither held as anchors nor retired."""
    held = result.link.anchors if result.link and result.link.method == "fixed" else []
    return {curve.item_id for curve in result.curves}.difference(held, result.retired_items)


def _require_same_keys(result: CalibrationResult, catalogue: Catalogue) -> None:
    fitted = _fitted_items(result)
    if changed := [
        item_id
        for item_id, keys in result.answer_keys.items()
        if item_id in fitted and catalogue.answer_keys[catalogue.slots[item_id]] != set(keys)
    ]:
        raise Conflict(
            "The answer keys of these items have changed since they were calibrated: "
            f"{listed(changed)}. Calibrate again."
        )


def _linked_curves(result: CalibrationResult, base: Baseline) -> list[Curve]:
    """The parent's curves stay, with their errors and counts, wherever there are no newer ones.

    A credited item's stay too: it counts as right for all, so a new curve would only move scores.
    """
    parent = base.version
    renewed = _fitted_items(result).difference(parent.credited_items)
    kept = {item.id for item in parent.items} - renewed - base.reshaped
    scored = {item.id for item in base.catalogue.items if item.status == "scored"}
    corrected = {*parent.excluded_items, *parent.credited_items}
    if stale := sorted((kept & base.rekeyed & scored) - corrected):
        raise Conflict(
            f"These items would keep their curves from version {parent.version}, but their answer "
            f"keys have changed since: {listed(stale)}. Calibrate again on records that include "
            "them, or put the old keys back. You can also correct that version with answer_keys, "
            "and activate the correction first."
        )
    return [
        *(curve for curve in parent.curves if curve.item_id in kept),
        *(curve for curve in result.curves if curve.item_id in renewed),
    ]
