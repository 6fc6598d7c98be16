"""A cut's minimums: placing them on θ, carrying them to a later version, and reading them back."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from math import inf

from ogive.engine import EngineError
from ogive.engine.errors import listed
from ogive.engine.points import total
from ogive.engine.scoring import minimums as engine
from ogive.service.domain.versions import raw_cuts
from ogive.service.domain.versions.counted_forms import CountedForms
from ogive.service.domain.versions.reporting import (
    NewCut,
    NewMinimum,
    Reporting,
    StoredCut,
    StoredMinimum,
)
from ogive.service.domain.versions.schemas import Version
from ogive.service.kit.errors import Invalid


def sections_of(version: Version, reporting: Reporting | None = None) -> list[engine.Section]:
    """List the domains that have a minimum, with what each cut needs: its own, or a lower cut's."""
    cuts = (reporting or version.reporting or Reporting()).cuts
    stated = [{each.domain: each.theta for each in cut.minimums} for cut in cuts]
    excluded = set(version.excluded_items)
    return [
        engine.Section(
            domain,
            frozenset(_items_of(version, domain)),
            tuple(accumulate((own.get(domain, -inf) for own in stated), max)),
            frozenset(i.id for i in version.items if i.domain == domain and i.id in excluded),
        )
        for domain in dict.fromkeys(domain for own in stated for domain in own)
    ]


def settle(
    wanted: Sequence[NewCut | StoredCut],
    earlier: Sequence[StoredCut],
    forms: CountedForms,
    parent: Version | None,
) -> Iterator[list[StoredMinimum]]:
    """Yield each wanted cut's minimums. A cut that states none keeps its earlier namesake's."""
    inherited = {cut.label: cut.minimums for cut in earlier if cut.minimums}
    _refuse_to_lose(wanted, inherited)
    for position, cut in enumerate(wanted):
        path = f"reporting.cuts[{position}]"
        if isinstance(cut, NewCut) and cut.minimums is not None:
            yield [_state(each, at, cut, forms, path) for at, each in enumerate(cut.minimums)]
        else:
            own = enumerate(inherited.get(cut.label, ()))
            yield [_inherit(each, forms, parent, f"{path}.minimums[{at}]") for at, each in own]


def _refuse_to_lose(
    wanted: Sequence[NewCut | StoredCut], inherited: Mapping[str, list[StoredMinimum]]
) -> None:
    """Renaming a cut must not let through everyone whom its minimums held back."""
    lost = inherited.keys() - {cut.label for cut in wanted}
    if lost and wanted and all(cut.minimums is None for cut in wanted):
        message = (
            f"These cuts have minimums, which would be lost with their labels: "
            f"{listed(sorted(lost))}. State the minimums again, or send an empty list of minimums "
            "to drop them."
        )
        raise Invalid.at("reporting.cuts[0].minimums", "lost_minimums", message)


def _state(
    minimum: NewMinimum, position: int, cut: NewCut, forms: CountedForms, cut_path: str
) -> StoredMinimum:
    path, domain = f"{cut_path}.minimums[{position}]", minimum.domain
    if not (own := _items_of(forms.version, domain)):
        named = sorted({item.domain for item in forms.version.items if item.domain})
        message = (
            f"The version counts no item of the domain {domain!r}. "
            + (f"Its domains are: {listed(named)}. " if named else "")
            + "A version keeps the domains that its items had when it was published or imported, "
            "so after editing them, publish or import it again."
        )
        raise Invalid.at(f"{path}.domain", "unknown_domain", message)
    if minimum.theta is not None:
        return StoredMinimum(domain=domain, theta=minimum.theta)
    test = raw_cuts.out_of(cut, forms, cut_path)
    if not (items := sorted(own.intersection(test.counted))):
        message = f"The test that this cut is out of counts no item of the domain {domain!r}."
        raise Invalid.at(f"{path}.domain", "unknown_domain", message)
    rule = NewCut(label=domain, raw_score=minimum.raw_score, items=items)
    stated = StoredMinimum(
        domain=domain, theta=0, raw_rule=rule, raw_form_id=test.form_id, raw_excluded=test.excluded
    )
    return _placed(stated, forms, path)


def _inherit(
    minimum: StoredMinimum, forms: CountedForms, parent: Version | None, path: str
) -> StoredMinimum:
    """Carry a minimum over as a raw cut is: placed again on its own items, or else at its θ."""
    assert parent
    if not _items_of(forms.version, minimum.domain):
        message = (
            f"The version would count no item of the domain {minimum.domain!r}, so no one could "
            "meet its minimum. State the cuts again, with the minimums that still apply."
        )
        raise Invalid.at(f"{path}.domain", "unknown_domain", message)
    if minimum.raw_rule and raw_cuts.is_placed_again(minimum.raw_rule, parent, forms.version):
        return _placed(minimum, forms, path)
    return StoredMinimum(domain=minimum.domain, theta=minimum.theta)


def _placed(minimum: StoredMinimum, forms: CountedForms, path: str) -> StoredMinimum:
    """Place a raw minimum on all the items that it was stated on, even excluded ones."""
    rule = minimum.raw_rule
    assert rule
    section = forms.parameters.only(rule.items or ())
    try:
        theta, raw_score = engine.place(section, rule.raw_score or 0)
    except EngineError as error:
        message = f"In the domain {minimum.domain!r}: {error}"
        raise Invalid.at(f"{path}.raw_score", "cut_off_the_scale", message) from None
    holds = raw_cuts.still_holds(minimum, forms, _items_of(forms.version, minimum.domain))
    shown = {
        "raw_score": raw_score,
        "max_score": total(item.max_score for item in section.items),
        "form_id": minimum.raw_form_id,
    }
    return StoredMinimum(
        **dict(minimum) | (shown if holds else dict.fromkeys(shown)) | {"theta": theta}
    )


def _items_of(version: Version, domain: str) -> set[str]:
    return version.countable_items().intersection(i.id for i in version.items if i.domain == domain)
