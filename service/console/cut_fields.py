"""The fields in which a version's cuts and scale are set, and reading them into a request."""

from collections.abc import Sequence
from typing import Any

from ogive.service.console import panel_ratings, words
from ogive.service.console.fields import Field, Section, one_of
from ogive.service.console.forms import Form
from ogive.service.domain.overview import Choices
from ogive.service.domain.scoring.needed import Needed
from ogive.service.domain.versions.reporting import Cut, Ratings
from ogive.service.kit.errors import Invalid

SPARE_ROWS = 2
METRICS = {"raw_score": "A raw score", "scale_score": "A scale score", "theta": "An ability (θ)"}
MINIMUMS_HELP = "The raw score that is also needed in a domain. A line for each, as in Lab = 8."
DROP_MINIMUMS = Field(
    "drop_minimums",
    "Drop the present minimums",
    "check",
    "Otherwise a cut whose minimums you leave empty keeps them.",
    is_own=True,
)
SCALE = (
    Field("reporting.scale.slope", "Slope"),
    Field("reporting.scale.intercept", "Intercept"),
    Field("reporting.scale.min", "Lowest score"),
    Field("reporting.scale.max", "Highest score"),
    Field("reporting.scale.decimals", "Decimals", default=""),
    Field(
        "reporting.scale.pin",
        "Report the first cut as",
        "number",
        "Such as 700. It takes the place of the intercept.",
        is_own=True,
    ),
)
RULES = (
    Field(
        "reporting.min_items",
        "Items in a complete sitting",
        help="A record that names no form gets no result with fewer items that count.",
    ),
    Field(
        "reporting.method",
        "Scores come from",
        help="By default, the raw score if a cut is a raw score, and otherwise the pattern.",
        choices={"": "The default, or as before"} | words.METHODS,
    ),
)


def sections(present: Sequence[Cut], needed: Sequence[Needed], choices: Choices) -> list[Section]:
    """Lay out the form, with a row for each of the `present` cuts that says where it is now."""
    shown = max(len(present), 1)
    rows = [
        _row(at, present[at] if at < len(present) else None, needed)
        for at in range(shown + SPARE_ROWS)
    ]
    keeping = " A cut whose score you leave empty stays as it is." if present else ""
    drop = [DROP_MINIMUMS] * any(cut.minimums for cut in present)
    first = [*_out_of(present, choices), *sum(rows[:shown], ()), *drop]
    return [
        Section("Cut", first, f"The lowest score that passes.{keeping}"),
        *panel_ratings.SECTIONS,
        Section("More cuts", sum(rows[shown:], ()), is_folded=True),
        Section("Scale", SCALE, "The score is slope × θ + intercept.", is_folded=True),
        Section("Scoring rules", RULES, is_folded=True),
    ]


def _row(at: int, cut: Cut | None, needed: Sequence[Needed]) -> tuple[Field, ...]:
    label, now, minimums = "pass" if at == 0 else None, "", MINIMUMS_HELP if at == 0 else ""
    if cut:
        raw = [str(each._replace(minimums=[])) for each in needed if each.label == cut.label]
        label, now = cut.label, f"Now {', or '.join([*raw[:1], words.score(cut)])}."
    if cut and cut.minimums:
        minimums = f"Now {', '.join(map(str, cut.minimums))}. {MINIMUMS_HELP}"
    place, number = f"reporting.cuts.{at}", at + 1
    return (
        Field(f"label.{at}", f"Name of cut {number}", default=label, is_own=True),
        Field(place, f"Score of cut {number}", "number", now, is_own=True),
        Field(f"{place}.minimums", f"Minimums of cut {number}", "pairs", minimums, is_own=True),
    )


def _out_of(present: Sequence[Cut], choices: Choices) -> list[Field]:
    """Ask what the scores are. Of several forms, only the present cuts' own is chosen unasked."""
    forms = choices.fixed_forms
    usual = "scale_score" if choices.forms and not forms else "raw_score"
    metric = Field("metric", "Cuts are given as", "select", "", METRICS, usual, is_own=True)
    own = next(filter(None, (getattr(cut, "raw_form_id", None) for cut in present)), None)
    listed = one_of(forms, "Choose a form" if len(forms) > 1 else None)
    form = Field("form_id", "A raw score is out of form", "select", "", listed, own, is_own=True)
    return [metric, form] if forms else [metric]


def reporting(form: Form, present: Sequence[Cut], ratings: Ratings | None) -> dict[str, Any]:
    """Read the form's `reporting`. What it leaves out is inherited."""
    found: dict[str, Any] = form.data().get("reporting", {})
    labels = [cut.label for cut in present]
    if cuts := _cuts(form, labels, ratings):
        found["cuts"] = cuts
    if (pin := form.value("reporting.scale.pin")) is not None:
        if not (labels := [cut["label"] for cut in cuts] or labels):
            raise Invalid.at("reporting.scale.pin", "unknown_cut", "Set a cut first.")
        found.setdefault("scale", {}).pop("intercept", None)
        found["scale"]["pin"] = {labels[0]: pin}
    return found


def _cuts(form: Form, present: list[str], ratings: Ratings | None) -> list[dict[str, Any]]:
    """Read the form's cuts, or none if it changes none. One with no new score is kept."""
    rows = range(sum(name.startswith("label.") for name in form.fields))
    labels = [form.value(f"label.{row}") for row in rows]
    scores = [form.value(f"reporting.cuts.{row}") for row in rows]
    minimums = [_minimums(form, row) for row in rows]
    is_renamed = present and list(filter(None, labels)) != present
    if not (is_renamed or any(scores) or ratings or any(each is not None for each in minimums)):
        return []
    metric = form.text("metric") if form.text("metric") in METRICS else "raw_score"
    out_of = {"form_id": form.text("form_id") or None}
    stated = [
        score and {metric: score} | (out_of if metric == "raw_score" else {}) for score in scores
    ]
    if ratings:
        unscored = [row for row in rows if labels[row] and not scores[row]]
        if not unscored:
            raise Invalid.at("file", "missing", "Name the cut that it sets, and clear its score.")
        new = (row for row in unscored if labels[row] not in present)
        stated[next(new, unscored[0])] = {"ratings": ratings} | out_of
    filled = (row for row in rows if labels[row] or stated[row] or minimums[row])
    used = max(filled, default=0) + 1
    for row in range(used):
        if not labels[row]:
            raise Invalid.at(f"label.{row}", "missing", "Name this cut, or move the later ones up.")
        if not (stated[row] or labels[row] in present):
            message = "Give its score, or clear its name."
            raise Invalid.at(f"reporting.cuts.{row}", "missing", message)
    return [
        {"label": labels[row], "minimums": minimums[row]}
        | (stated[row] or {"keep": True})
        | (out_of if minimums[row] else {})
        for row in range(used)
    ]


def _minimums(form: Form, row: int) -> list[dict[str, Any]] | None:
    """Read one cut's minimums, or None if it is to keep those that it has."""
    if typed := form.value(f"reporting.cuts.{row}.minimums"):
        return [{"domain": domain, "raw_score": raw_score} for domain, raw_score in typed.items()]
    return [] if DROP_MINIMUMS.name in form.fields and form.value(DROP_MINIMUMS.name) else None
