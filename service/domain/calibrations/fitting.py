"""The calibration job."""

from typing import Any

import sqlalchemy as sa

from ogive import engine
from ogive.engine.analysis.linking.design import cohorts_of
from ogive.engine.errors import listed
from ogive.engine.models import PARTIAL_CREDIT
from ogive.service.domain.banks import banks, items
from ogive.service.domain.banks.catalogue import Catalogue, unknown_item
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.calibrations import links, review, snapshot
from ogive.service.domain.calibrations.findings import Link
from ogive.service.domain.calibrations.results import result_of
from ogive.service.domain.calibrations.schemas import CalibrationRequest, CalibrationResult
from ogive.service.domain.forms import forms
from ogive.service.domain.jobs.work import Work
from ogive.service.domain.versions.designs import CohortCounts
from ogive.service.kit.errors import Faults


def prepare(
    connection: sa.Connection, bank: Bank, request: CalibrationRequest
) -> CalibrationRequest:
    """Refuse unknown items, unfit models or an impossible link, and settle a link's version."""
    catalogue = items.catalogue(connection, bank)
    snapshot.selected_items(catalogue, request)
    _check_models(request, catalogue)
    if request.link is None:
        return request
    base = links.base(connection, bank, request.link, catalogue)
    return links.settle(request, request.link, base)


def _check_models(request: CalibrationRequest, catalogue: Catalogue) -> None:
    faults = Faults()
    for item_id, model in request.item_models.items():
        place = {"path": f"item_models.{item_id}"}
        if item_id not in catalogue.slots:
            faults.add("unknown_item", unknown_item(item_id), place)
        elif (
            len(catalogue.items[catalogue.slots[item_id]].possible_scores) > 2
            and model not in PARTIAL_CREDIT
        ):
            message = (
                "This item gives partial credit, so its model must be one of "
                f"{listed(PARTIAL_CREDIT)}."
            )
            faults.add("model_mismatch", message, place)
    faults.raise_any()


def calibrate(work: Work, request: CalibrationRequest) -> CalibrationResult:
    """Fit the model to one snapshot of the records, on a version's scale if it is linked."""
    with work.database.read() as connection:
        bank = banks.get(connection, work.bank_uuid)
        catalogue = forms.catalogue(connection, bank)
        data = snapshot.take(connection, bank, request, catalogue)
        base = request.link and links.base(connection, bank, request.link, catalogue)
        if base:
            data = links.new_cohort(connection, bank, request, base, data)
    options: dict[str, Any] = request.engine_options(request.seed) | {
        "groups": data.groups,
        "forms": data.forms,
        "equivalent_groups": request.equivalent_groups,
        "standard_errors": request.standard_errors,
        "progress": work.progress,
    }
    if not (base and request.link):
        return describe(engine.calibrate(data.responses, **options), data)
    fit, link = links.calibrate(data, request.link, base, options)
    if link.leak:  # the fit is reviewed, and its error is counted, on the records that it used
        data = data.emptied(link.leak.left_out)
    return describe(fit, data).model_copy(
        update={"link": Link.model_validate(link, from_attributes=True)}
    )


def describe(fit: engine.Fit, data: snapshot.Snapshot) -> CalibrationResult:
    """Gather a fit with all that its report needs, since the records may be gone by then."""
    found = review.examine(data, fit.parameters, fit.warnings, fit.mixture)
    return CalibrationResult(
        **dict(result_of(fit, data.digest)) | dict(found),
        answer_keys=data.answer_keys,
        retired_items=[item.id for item in fit.parameters.items if item.id not in data.item_ids],
        cohorts=[CohortCounts(**vars(cohort)) for cohort in cohorts_of(fit, data.responses)],
    )
