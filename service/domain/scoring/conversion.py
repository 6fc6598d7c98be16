"""A form under a version: its raw cuts, its precision and its conversion table."""

from ogive.engine.analysis.precision import marginal_reliability
from ogive.engine.errors import listed
from ogive.engine.scoring.classification import classification
from ogive.engine.scoring.conversion import Conversion
from ogive.engine.scoring.scorer import NUMBER_CORRECT
from ogive.service.domain.forms.schemas import (
    ConversionRow,
    ConversionTable,
    Form,
    FormCut,
    RatedForm,
)
from ogive.service.domain.scoring.numbers import estimate
from ogive.service.domain.versions.reporting import Reporting
from ogive.service.domain.versions.schemas import Version
from ogive.service.kit.errors import Conflict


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
    if form.adaptive or parts.uncalibrated or not parts.counted:
        return found
    parameters, cuts = version.parameters().only(parts.counted), reporting.for_engine()
    conversion = Conversion(parameters, reporting.method, cuts.scale)
    found.max_score, found.reliability = conversion.max_score, marginal_reliability(parameters)
    if not (cuts.scores and parts.gives_levels):
        return found
    rates = classification(parameters, cuts, [parts.counted], reporting.method)
    for cut, score, accuracy, consistency in zip(reporting.cuts, cuts.scores, *rates, strict=True):
        raw = conversion.raw_cut(score)
        found.cuts.append(
            FormCut(
                **cut.model_dump(include={"label", "scale_score", "theta"}),
                raw_score=raw.raw_score if raw else None,
                disagreement=round(raw.disagreement, 4) if raw else None,
                accuracy=round(accuracy, 3),
                consistency=round(consistency, 3),
            )
        )
    return found


def table(form: Form, version: Version, method: str | None) -> ConversionTable:
    """Convert each raw score on a form to a score, and refuse a form that has no such table."""
    if form.adaptive:
        raise Conflict(
            "An adaptive form has no conversion table. Each sitting has its own items, so a raw "
            "score stands for no one score."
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
    found, rows = conversion.table, []
    for theta, se, raw_score in zip(
        *(c.tolist() for c in (found.theta, found.se, found.raw_score)), strict=True
    ):
        row = estimate(
            theta, se, len(parts.counted), raw_score, cuts.scale if reporting.scale else None
        )
        score = row.get("scale_score", row["theta"])
        has_level = cuts.scores and is_own and parts.gives_levels and score is not None
        rows.append(
            ConversionRow(**row, level=reporting.levels[cuts.reached(score)] if has_level else None)
        )
    return ConversionTable(
        version=version.version, method=method, exact=is_own and conversion.is_exact, items=rows
    )
