"""How the service's codes and numbers are put to a reader. Templates have this module as `say`."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from ogive import engine
from ogive.engine.points import written
from ogive.service.domain.banks.schemas import Item
from ogive.service.domain.calibrations.findings import Difference
from ogive.service.domain.job_kinds import KINDS
from ogive.service.domain.versions.reporting import BELOW, Cut, Scale
from ogive.service.domain.versions.schemas import VersionSummary

# A model's name is an acronym, unless it is spelt out here.
MODELS = {name: name.upper() for name in engine.MODELS} | {
    "rasch": "Rasch",
    "pcm": "Partial credit",
    "gpcm": "Generalised partial credit",
    "graded": "Graded response",
}
ESTIMATORS = {
    "map": "Marginal likelihood with weak priors",
    "ml": "Marginal maximum likelihood",
    "mcmc": "MCMC",
}
METHODS = {
    "eap": "Pattern of responses (EAP)",
    "map": "Pattern of responses (MAP)",
    "wle": "Pattern of responses (WLE)",
    "ml": "Pattern of responses (ML)",
    "summed_eap": "Raw score (summed EAP)",
    "tcc": "Raw score (test characteristic curve)",
}
LINKS = {
    "fixed": "Hold the anchors' curves fixed",
    "stocking_lord": "Stocking and Lord's method",
    "haebara": "Haebara's method",
}
JOBS = {name: kind.title for name, kind in KINDS.items()}
REASONS = {
    "submitted": "Scored on submission",
    "scoring_run": "Scored by a run",
    "released": "Released",
    "marked": "Scored on its last mark",
    "pending": "Withdrawn, as it waits for a mark",
    "replaced": "Scored again, as the record was replaced",
    "rescored": "Rescored",
    "kept": "Pass kept in a rescore",
    "held": "Held",
    "restored": "Restored, as an upload was undone",
    "voided": "Voided",
    "reinstated": "Reinstated",
    "deleted": "Deleted",
}
FLAGS = {
    "incomplete": "The sitting has too few items to be complete, so it gets no result.",
    "no_form": "The sitting names no form, so it gets no result.",
    "too_few_items_left": "Most of the sitting's items were excluded, so it gets no result.",
    "missing_domain": "Too little counts in a domain that has a minimum, so there is no result.",
    "uncalibrated_items": "The version lacks some of the sitting's items.",
    "no_finite_estimate": "The scoring method gives no finite score for these responses.",
    "no_scored_items": "None of the responses counts.",
    "influential_response": "One response moves this score unusually far.",
}
PASSED_OVER = {
    "unchanged": "Need no new score",
    "held": "Are held",
    "pending": "Are waiting for marks",
    "voided": "Are voided",
    "pinned": "Were pinned to another version",
    "other_form": "Keep their score, as no version in force has the items that they took",
    "uncalibrated": "Get no score, as no version in force has the items that they took",
    "changed_meanwhile": "Were changed by someone else during the run",
}
SCOPES = {
    "report": "Report: see issued scores and reports, and make links to them",
    "read": "Read: see everything, and change nothing",
    "admin": "Admin: see and do everything",
    "submit": "Submit: for a platform that sends sittings",
    "score": "Score: for a platform that may also replace them",
}
# What a page says after a change, by the `done` of its address. {n} is a number.
DONE = {
    "bank": "The bank is ready. Add its items or its responses next.",
    "saved": "Your changes are saved.",
    "deleted": "It has been deleted.",
    "records": "Records stored: {n}. No score has been issued or changed.",
    "marks": "The marks are stored. Scores issued: {n}.",
    "items": "Items added or changed: {n}.",
    "published": "Version {n} is published. It scores nothing until it is activated.",
    "activated": "Version {n} is now active. Scores that were issued earlier have not changed.",
    "in_force": "Version {n} is in force for its edition. Issued scores have not changed.",
    "held": "The record is held.",
    "changed": "Records changed: {n}.",
    "undone": "The upload is undone.",
    "voided": "The record is voided.",
    "reinstated": "The record is reinstated.",
    "released": "The record is released.",
    "erased": "Records erased: {n}.",
    "withdrawn": "Every link to this report has stopped working.",
    "revoked": "The key is revoked.",
}


def number(value: float | None, decimals: int = 2) -> str:
    """Write a number with grouped thousands and a true minus sign, or a dash for None."""
    return "–" if value is None else f"{value:z,.{decimals}f}".replace("-", "−")


def percent(share: float | None, decimals: int = 1) -> str:
    """Write a share as a percentage, or a dash for None. A half rounds up, as in a spreadsheet."""
    if share is None:
        return "–"
    return f"{Decimal(str(share)).scaleb(2).quantize(Decimal(10) ** -decimals, ROUND_HALF_UP)}%"


def exact(value: float) -> str:
    """Write a number to ten significant digits, with no trailing zeros."""
    return f"{value:z.10g}".replace("-", "−")


def points(value: float | None) -> str:
    """Write a raw score or an item's points, as in 18, 17.5 and 0.33."""
    return "–" if value is None else written(value)


def moment(at: datetime | None) -> str:
    """Write a time to the minute with its zone, or a dash for None."""
    return f"{at:%Y-%m-%d %H:%M %Z}" if at else "–"


def count(n: int, one: str, many: str = "") -> str:
    """Write a count with its noun, as in "1 record" or "2,000 records"."""
    return f"{n:,} {one if n == 1 else many or one + 's'}"


def sentence(code: str) -> str:
    """Put a code such as `version.activated` or `possible_miskey` into words."""
    text = code.replace("_", " ").replace(".", " ").replace("dif run", "DIF analysis")
    return text[:1].upper() + text[1:]


def score(found: Any) -> str:
    """Write the `scale_score` of a score or a cut or, if it has none, its `theta`."""
    fields = found if isinstance(found, Mapping) else dict(found)
    if fields.get("scale_score") is not None:
        return exact(fields["scale_score"])
    return "–" if fields["theta"] is None else f"θ = {number(fields['theta'], 3)}"


def level(label: str | None) -> str:
    """Name a score's result for a reader."""
    return "No result" if label is None else "Below the cut" if label == BELOW else label


def cuts_of(version: VersionSummary | None) -> list[Cut]:
    """List a version's cuts, which is empty if it has none or there is no version."""
    return version.reporting.cuts if version and version.reporting else []


def pass_rates(version: VersionSummary, levels: Mapping[str, int]) -> dict[str, float | None]:
    """Work out the share that reaches each cut. A reply's own is rounded, and would round twice."""
    labels, total = [cut.label for cut in cuts_of(version)], sum(levels.values())
    return {
        label: sum(levels.get(higher, 0) for higher in labels[at:]) / total if total else None
        for at, label in enumerate(labels)
    }


def value(found: Any) -> str:
    """Put any part of a request or of an audit entry into words. A long list is cut short."""
    match found:
        case None | [] | "":
            return "none"
        case bool():
            return "yes" if found else "no"
        case float():
            return exact(found)
        case {"label": label, "domain": domain, "theta": _}:
            return f"{score(found)} in {domain} for {label}"
        case {"label": label, "theta": _} if not found.get("minimums"):
            return f"{label} at {score(found)}"
        case Mapping():
            stated = ((name, part) for name, part in found.items() if part not in (None, [], {}))
            return "; ".join(f"{name.replace('_', ' ')}: {value(part)}" for name, part in stated)
        case list():
            first = (
                each.get("id", each) if isinstance(each, dict) else each for each in found[:12]
            )
            more = f" and {len(found) - 12:,} more" * (len(found) > 12)
            return ", ".join(map(value, first)) + more
    return str(found)


def model(name: str) -> str:
    """Give the name by which readers know a model."""
    return MODELS[name]


def formula(scale: Scale) -> str:
    """Write a scale as a formula in θ, with its limits."""
    line = f"{scale.slope:.7g} × θ {'−' if scale.intercept < 0 else '+'} {abs(scale.intercept):.7g}"
    limits = (("from", scale.min), ("up to", scale.max))
    return " ".join([line, *(f"{word} {exact(end)}" for word, end in limits if end is not None)])


def _in_points(value: float) -> str:
    return f"{points(value)} {'point' if value == 1 else 'points'}"


def kind_of(item: Item) -> str:
    """Describe how an item is scored: its DOMC options, its keys and its points."""
    keys = (" and " if item.marking == "all" else " or ").join(item.answer_keys or ())
    parts = (
        item.domc and f"DOMC, {count(item.domc.keys, 'key')} of {item.domc.options}",
        keys and f"Key {keys}",
        item.has_points
        and (
            "Up to " * (len(item.possible_scores) > 2 and item.max_score == 1)
            + _in_points(item.max_score)
        ),
    )
    return ", ".join(part for part in parts if part) or "Right or wrong"


def response(given: Mapping[str, Any]) -> str:
    """Describe one stored response, such as "skipped", "2 points" or the answer given."""
    if "pending" in given:
        return "not yet marked"
    if "unanswered" in given:
        return "skipped" if given["unanswered"] == "omitted" else "not reached"
    if "score" in given:
        return _in_points(given["score"])
    return str(given.get("answer") or ("right" if given.get("correct") else "wrong"))


def by_direction(differences: Iterable[Difference]) -> list[tuple[str, bool, list[Difference]]]:
    """Gather items' differences by their group, and by whether the item is harder for it."""
    found = defaultdict(list)
    for each in differences:
        found[each.group, each.shift > 0].append(each)
    return [(group, is_harder, own) for (group, is_harder), own in found.items()]


def job_title(kind: str, request: Mapping[str, Any]) -> str:
    """Title a job by its kind and, where that matters, by what it was asked to do."""
    if kind == "scoring_run":
        what = "rescore" if request.get("rescore") else "scoring run"
        return f"Preview of a {what}" if request.get("dry_run") else what.capitalize()
    if kind == "calibration" and request.get("link"):
        return "Linked calibration"
    if kind == "dif_run" and request.get("against_version"):
        return "Drift analysis"
    return JOBS[kind]


def job_gist(request: Mapping[str, Any]) -> str:
    """Word the few settings that tell a job from others of its kind."""
    models = [each["model"] for each in request.get("models", ())] or [request.get("model")]
    groups, version = request.get("attribute") or request.get("period"), request.get("version")
    parts = (
        request.get("title"),
        ", ".join(MODELS[model] for model in models if model),
        groups and f"by {groups}",
        request.get("forms") and f"forms {value(request['forms'])}",
        request.get("form_id") and f"form {request['form_id']}",
        request.get("where") and value(request["where"]),
        version and f"version {version}",
    )
    return " · ".join(filter(None, parts))


FILTERS: dict[str, Callable[..., str]] = {
    each.__name__: each
    for each in (number, percent, exact, points, moment, sentence, score, level, value, model)
}
