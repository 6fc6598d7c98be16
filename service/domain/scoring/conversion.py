"""A form under a version: its raw cuts, its precision and its conversion table."""

from ogive.engine.analysis.precision import marginal_reliability
from ogive.engine.errors import listed
from ogive.engine.scoring.classification import classification
from ogive.engine.scoring.conversion import Conversion
from ogive.engine.scoring.minimums import missing_sections
from ogive.engine.scoring.scorer import NUMBER_CORRECT
from ogive.service.domain.banks.schemas import MAX_RESPONSES
from ogive.service.domain.forms.schemas import (
    ConversionRow,
    ConversionTable,
    Form,
    FormCut,
    RatedForm,
)
from ogive.service.domain.scoring import minimums
from ogive.service.domain.scoring.numbers import estimate
from ogive.service.domain.versions.minimums import sections_of
from ogive.service.domain.versions.reporting import Reporting, StoredCut
from ogive.service.domain.versions.schemas import Version
from ogive.service.kit.errors import Conflict


def own_test(version: Version) -> Form:
    """Give the test of a sitting that names no form: a raw cut's items, or else all that count."""
    reporting = version.reporting or Reporting()
    rules = (
        cut.raw_rule for cut in reporting.cuts if isinstance(cut, StoredCut) and not cut.raw_form_id
    )
    stated = next((rule.items for rule in rules if rule), None)
    items = stated or [*version.counted_items(), *version.excluded_items]
    if len(items) > MAX_RESPONSES or (reporting.cuts and not reporting.min_items):
        raise Conflict(
            f"Under version {version.version}, what a raw score is worth depends on the form."
        )
    return Form(id="", items=items, pretest=[])


def rated(form: Form, version: Version) -> RatedForm:
    """Work out a form's raw cuts, reliability and rates of right decisions under a version.

    A figure that the version cannot give for this form is left empty.
    """
    parts, reporting = version.split(form.items), version.reporting or Reporting()
    found = RatedForm(
        **dict(form),
        version=version.version,
        uncalibrated_items=parts.uncalibrated,
        excluded_items=parts.excluded,
    )
    sections = sections_of(version)
    found.missing_domains = [] if parts.uncalibrated else missing_sections(sections, form.items)
    if form.rules or parts.uncalibrated or not parts.counted:
        return found
    parameters, cuts = version.parameters().only(parts.counted), reporting.for_engine()
    conversion = Conversion(parameters, reporting.method, cuts.scale)
    found.max_score, found.reliability = conversion.max_score, marginal_reliability(parameters)
    if found.missing_domains or not (cuts.scores and parts.gives_levels):
        return found
    rates = classification(parameters, cuts, [parts.counted], reporting.method, sections=sections)
    needs = minimums.on_form(sections, parameters, reporting)
    for cut, score, needed, accuracy, consistency in zip(
        reporting.cuts, cuts.scores, needs, *rates, strict=True
    ):
        raw = conversion.raw_cut(score)
        found.cuts.append(
            FormCut(
                **cut.model_dump(include={"label", "scale_score", "theta"}),
                raw_score=raw.raw_score if raw else None,
                disagreement=round(raw.disagreement, 4) if raw else None,
                accuracy=round(accuracy, 3),
                consistency=round(consistency, 3),
                minimums=needed,
            )
        )
    return found


def table(form: Form, version: Version, method: str | None) -> ConversionTable:
    """Convert each raw score on a form to a score, and refuse a form that has no such table."""
    if form.rules:
        raise Conflict(
            f"This form is {form.kind}, so it has no conversion table. Each sitting has its own "
            "items, and a raw score stands for no one score."
        )
    parts, reporting = version.split(form.items), version.reporting or Reporting()
    if parts.uncalibrated or not parts.counted:
        raise Conflict(
            f"Version {version.version} does not count these items of the form: "
            f"{listed(parts.uncalibrated or parts.excluded)}."
        )
    method = method or (reporting.method if reporting.method in NUMBER_CORRECT else "summed_eap")
    cuts, is_own = reporting.for_engine(), method == reporting.method
    conversion = Conversion(version.parameters().only(parts.counted), method, cuts.scale)
    found, rows, sections = conversion.table, [], sections_of(version)
    gives_levels = parts.gives_levels and not missing_sections(sections, form.items)
    for theta, se, raw_score in zip(
        *(c.tolist() for c in (found.theta, found.se, found.raw_score)), strict=True
    ):
        row = estimate(
            theta, se, len(parts.counted), raw_score, cuts.scale if reporting.scale else None
        )
        score = row.get("scale_score", row["theta"])
        rows.append(ConversionRow(**row, level=None))
        if cuts.scores and is_own and gives_levels and score is not None:
            level = reporting.levels[reached := cuts.reached(score)]
            rows[-1].level = level if reached <= reporting.cuts_without_minimums else None
            rows[-1].level_with_minimums = level if sections else None
    return ConversionTable(
        version=version.version, method=method, exact=is_own and conversion.is_exact, items=rows
    )
