"""What a raw cut is out of, and whether it still describes that test in a later version."""

from collections.abc import Set
from typing import NamedTuple

from ogive.engine.errors import listed
from ogive.service.domain.banks.catalogue import unknown_form
from ogive.service.domain.versions.counted_forms import CountedForms
from ogive.service.domain.versions.reporting import NewCut, RawStatement
from ogive.service.domain.versions.schemas import Version
from ogive.service.kit.errors import Invalid


class OutOf(NamedTuple):
    """The test on which a raw cut is stated."""

    form_id: str | None
    counted: list[str]
    excluded: list[str]  # these are on the test, but the raw score leaves them out


def out_of(cut: NewCut, forms: CountedForms, path: str) -> OutOf:
    """Find the test that a raw score or a panel's ratings are on. An obvious one needs no name."""
    version, form_id, items = forms.version, cut.form_id, cut.items
    if not (form_id or items):
        fixed = [name for name, form in forms.declared.items() if not form.rules]
        if len(version.counted_items()) <= (forms.min_items or 0):
            return OutOf(None, version.counted_items(), version.excluded_items)
        if len(fixed) == 1:
            (form_id,) = fixed
        elif cut.ratings:
            items = [item_id for own in cut.ratings.values() for item_id in own]
        else:
            message = (
                "A raw_score needs a test to be out of. Name the form with form_id, or list the "
                "test's items."
            )
            raise Invalid.at(f"{path}.items", "ambiguous_raw_score", message)
    if form_id:
        if form_id not in forms.declared:
            raise Invalid.at(f"{path}.form_id", "unknown_form", unknown_form(form_id))
        if forms.declared[form_id].adaptive:
            message = (
                "Each sitting on an adaptive form has its own items, so a raw score means nothing "
                "there. Set the cut on a fixed form, or as a scale_score or a theta."
            )
            raise Invalid.at(f"{path}.form_id", "adaptive_form", message)
        if forms.declared[form_id].drawn:
            message = (
                "Each sitting on a drawn form has its own items. Set the cut on the whole pool or "
                "a part of it, by listing the items. Or set it on a fixed form, or as a "
                "scale_score or a theta."
            )
            raise Invalid.at(f"{path}.form_id", "drawn_form", message)
        items = forms.declared[form_id].counted
    parts = version.split(list(dict.fromkeys(items or ())))
    if strangers := parts.uncalibrated + parts.excluded * (not (form_id and parts.counted)):
        message = (
            "The raw score cannot be out of these items, because the version does not count "
            f"them: {listed(strangers)}. Choose another form, or other items."
        )
        field = "form_id" if form_id else "items" if cut.items else "ratings"
        raise Invalid.at(f"{path}.{field}", "unknown_item", message)
    return OutOf(form_id, parts.counted, parts.excluded)


def is_placed_again(rule: NewCut, parent: Version, version: Version) -> bool:
    """Tell whether a raw score is placed again in a new version, or else keeps its θ.

    A link that moves the curves of its items is there to hold the standard on the scale.
    """
    if version.source.kind == "correction":
        return True
    before, after = (each.parameters().only(rule.items or ()) for each in (parent, version))
    return (before.population, before.curves()) == (after.population, after.curves())


def still_holds(cut: RawStatement, forms: CountedForms, within: Set[str] | None = None) -> bool:
    """Tell whether a raw score's test, or its part `within` a domain, counts the same items."""
    stated = (cut.raw_rule and cut.raw_rule.items) or []
    form = forms.declared.get(cut.raw_form_id or "")
    test = form.counted if form else [*stated, *cut.raw_excluded]
    counted = set(forms.version.split(test).counted)
    return (counted if within is None else counted & within) == set(stated)
