"""Which of a version's items may anchor a calibration, and the calibration on them."""

from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from ogive import engine
from ogive.engine.analysis.dif.detection import MIN_ANCHORS
from ogive.engine.analysis.linking import link as linking
from ogive.engine.calibration.checks import MIN_RECORDS
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.calibrations import snapshot
from ogive.service.domain.calibrations.baseline import Baseline
from ogive.service.domain.calibrations.schemas import CalibrationRequest, LinkRequest
from ogive.service.domain.versions import versions
from ogive.service.kit.errors import Faults, Invalid


def base(
    connection: sa.Connection, bank: Bank, link: LinkRequest, catalogue: Catalogue
) -> Baseline:
    """Read the version that a link names, or the active one, with its corrections in force."""
    version = versions.as_corrected(connection, bank, versions.chosen(bank, link.version))
    return Baseline(version, catalogue)


def settle(request: CalibrationRequest, link: LinkRequest, base: Baseline) -> CalibrationRequest:
    """Refuse a link that cannot succeed, and fix its version against a later activation."""
    version, population = base.version, request.population
    if "family" not in population.model_fields_set:
        population = population.model_copy(update={"family": version.population.family})
    try:
        spec = engine.PopulationSpec(**dict(population))
        method = linking.linking_method(version.model, link.method, request.model, spec)
    except engine.EngineError as error:
        raise Invalid.at("population", "link_mismatch", str(error)) from None
    _check_anchors(link, base, set(snapshot.selected_items(base.catalogue, request)))
    link = link.model_copy(update={"version": link.version or version.version, "method": method})
    return request.model_copy(update={"link": link, "population": population})


def new_cohort(
    connection: sa.Connection,
    bank: Bank,
    request: CalibrationRequest,
    base: Baseline,
    data: snapshot.Snapshot,
) -> snapshot.Snapshot:
    """Leave out the records that predate the curves, unless the request chooses a cohort.

    They would hide the anchors' drift, and pull the cohort's mean and so the new items. Those that
    answer an item in need of a curve are kept, as a group of their own.
    """
    link, responses = request.link, data.responses
    if not link or request.model != base.version.model:  # under which every item needs a curve
        return data
    if (fresh := snapshot.fresh(connection, bank, request, base.version.version)).all():
        return data
    held = (
        set(link.anchors or (item.id for item in base.version.items)) - base.rekeyed - base.reshaped
    )
    others = responses.only(set(data.item_ids) - held)
    kept = fresh | (others.reached().lengths > 0)
    kept &= responses.reached().lengths > 0
    if kept.sum() < MIN_RECORDS:
        return data
    if fresh[kept].any() and not (fresh[kept].all() or request.group or request.equivalent_groups):
        pairs = zip(fresh.tolist(), data.forms or [None] * len(fresh), strict=True)
        labels = [(form or "new") if is_new else "stored earlier" for is_new, form in pairs]
        data = replace(data, groups=labels)
    return data.of_records(kept)


def calibrate(
    data: snapshot.Snapshot, link: LinkRequest, base: Baseline, options: dict[str, Any]
) -> tuple[engine.Fit, linking.Link]:
    """Fit the records on the version's scale, with warnings of whatever will change scores."""
    _check_anchors(link, base, set(base.catalogue.slots))  # items may have changed in the queue
    parameters, version = base.parameters(), base.version
    known = {item.id for item in parameters.items}
    fit, found = linking.calibrate_linked(
        data.responses,
        parameters.only(known - base.rekeyed),
        link.method,
        anchors=link.anchors,
        unfit=known.difference(data.item_ids).union(_barred(base)),
        cuts=[cut.theta for cut in version.reporting.cuts] if version.reporting else (),
        drop_drifted=link.drop_drifted,
        calibrated_on=base.calibrated_on(),
        **options,
    )
    message = (
        f"This item's answer keys have changed since version {version.version}. It was "
        "therefore not used as an anchor, and has a new curve, which will change scores."
    )
    warnings = [
        engine.FitWarning("keys_changed", item.id, message)
        for item in fit.parameters.items
        if item.id in base.rekeyed
    ]
    if (model := fit.parameters.model.name) != version.model:
        message = (
            f"Version {version.version} follows {version.model}, and this calibration {model}. "
            "The scale and the standard are kept, but every item here has a new curve, which "
            "will change scores. Compare the versions before you activate this one."
        )
        warnings.append(engine.FitWarning("model_changed", None, message))
    not_missed = known | _on_other_forms(data)
    warnings += [w for w in fit.warnings if w.code != "no_responses" or w.item_id not in not_missed]
    return replace(fit, warnings=tuple(warnings)), found


def _on_other_forms(data: snapshot.Snapshot) -> set[str]:
    """The items that are on declared forms, but on none that these records name."""
    items = {name: {*form.counted, *form.pretest} for name, form in data.catalogue.forms.items()}
    taken = (items[name] for name in items.keys() & set(data.forms or ()))
    return set[str]().union(*items.values()).difference(*taken)


def _barred(base: Baseline) -> dict[str, str]:
    """The version's items whose curves cannot be trusted to hold the scale, and why."""
    version = base.version
    reasons = {
        "has had its answer keys changed since": base.rekeyed,
        "has had its domc or scores changed since": base.reshaped,
        "is excluded in": version.excluded_items,
        "is credited in": version.credited_items,
    }
    return {item_id: reason for reason, item_ids in reasons.items() for item_id in item_ids}


def _check_anchors(link: LinkRequest, base: Baseline, selected: set[str]) -> None:
    barred, faults, number = _barred(base), Faults(), base.version.version
    known = {item.id for item in base.version.items}
    for position, item_id in enumerate(link.anchors or ()):
        place = {"path": f"link.anchors[{position}]"}
        if item_id not in known:
            faults.add("unknown_item", f"Version {number} has no item {item_id!r}.", place)
        elif item_id in barred:
            message = f"{item_id!r} {barred[item_id]} version {number}, so it cannot be an anchor."
            faults.add("unfit_anchor", message, place)
        elif item_id not in selected:
            message = (
                f"{item_id!r} is retired, or is not listed in items, so it cannot be an anchor."
            )
            faults.add("unfit_anchor", message, place)
    faults.raise_any()
    possible = set(link.anchors or (known & selected) - set(barred))
    if len(possible) < MIN_ANCHORS:
        message = (
            f"A link needs at least {MIN_ANCHORS} anchors, but only {len(possible)} can be used. "
            "Include more items that the version has."
        )
        raise Invalid.at("link.anchors", "too_few_anchors", message)
