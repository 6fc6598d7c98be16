"""Settling a new version's reporting, from what was asked and what it inherits."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice, pairwise
from math import inf

from ogive.engine import EngineError, Parameters
from ogive.engine.errors import listed
from ogive.engine.scoring.classification import classification, random_forms
from ogive.engine.scoring.conversion import Conversion
from ogive.engine.scoring.reporting import THETA_DECIMALS
from ogive.service.domain.banks.catalogue import FormItems, unknown_form
from ogive.service.domain.versions import scales
from ogive.service.domain.versions.reporting import (
    BELOW,
    FARTHEST_CUT,
    NewCut,
    NewReporting,
    StoredCut,
    StoredReporting,
)
from ogive.service.domain.versions.schemas import Version
from ogive.service.kit.errors import Invalid

_RATED_FORMS = 8


def settle(
    version: Version,
    asked: NewReporting | None,
    parent: Version | None,
    forms: Mapping[str, FormItems],
) -> StoredReporting | None:
    if asked is None and not (parent and parent.reporting):
        return None
    asked = asked or NewReporting()
    inherited = StoredReporting(method_is_settled=False)
    if parent and parent.reporting:
        inherited = StoredReporting.model_validate(parent.reporting, from_attributes=True)
    has_raw_cut = any(cut.raw_score for cut in asked.cuts or ())
    # A shrunken score would move a raw cut's standard on a form of another length.
    by_default = "tcc" if has_raw_cut and not inherited.method_is_settled else inherited.method
    has_cuts = bool(inherited.cuts if asked.cuts is None else asked.cuts)
    reporting = StoredReporting(
        min_items=asked.min_items or inherited.min_items,
        method=asked.method or by_default,
        method_is_settled=bool(asked.method or has_cuts or inherited.method_is_settled),
    )
    _check_length(version, reporting, has_cuts, bool(forms))
    if parent and has_cuts and reporting.min_items and asked.min_items is None:
        _check_nothing_retired(version, parent)

    wanted: Sequence[NewCut | StoredCut] = inherited.cuts if asked.cuts is None else asked.cuts
    reporting.pins = asked.scale.pin if asked.scale else _pins_that_hold(inherited, wanted)
    # A pinned cut is placed on θ first, and the scale is then drawn through it.
    on_theta = _Placer(version, reporting, forms, parent)
    pinned = [
        on_theta.settle(cut, _path(at))
        for at, cut in enumerate(wanted)
        if cut.label in reporting.pins
    ]
    if asked.scale:
        reporting.scale = scales.through(asked.scale, pinned)
    elif inherited.scale and pinned and (asked.cuts or any(cut.raw_rule for cut in pinned)):
        reporting.scale = scales.through_again(inherited.scale, reporting.pins, pinned)
    else:
        reporting.scale = inherited.scale
    placer = _Placer(version, reporting, forms, parent, reporting.pins, not asked.scale)
    placed = [placer.settle(cut, _path(at)) for at, cut in enumerate(wanted)]
    reporting.cuts = sorted(placed, key=lambda cut: cut.theta)
    if len(set(reporting.levels)) < len(reporting.levels):
        message = (
            f"Each cut needs a label of its own. The label {BELOW!r} is reserved for scores that "
            "reach no cut."
        )
        raise Invalid.at("reporting.cuts", "duplicate_label", message)
    if any(lower.theta == upper.theta for lower, upper in pairwise(reporting.cuts)):
        raise Invalid.at(
            "reporting.cuts",
            "duplicate_cut",
            "Two cuts fall on the same score. Move one, or give the scale more decimals.",
        )
    if reporting.cuts:
        placer.rate()
    return reporting


def _pins_that_hold(
    inherited: StoredReporting, cuts: Sequence[NewCut | StoredCut]
) -> dict[str, float]:
    """Keep the inherited pins, unless a pinned cut is dropped or is now given as a scale score."""
    free = {cut.label for cut in cuts if isinstance(cut, StoredCut) or cut.scale_score is None}
    return inherited.pins if free.issuperset(inherited.pins) else {}


def _path(position: int) -> str:
    return f"reporting.cuts[{position}]"


def _check_length(
    version: Version, reporting: StoredReporting, has_cuts: bool, has_forms: bool
) -> None:
    if has_cuts and reporting.min_items is None and not has_forms:
        message = (
            "A version with cuts must be able to tell a complete record, or a few right answers "
            "alone could pass. Declare the bank's forms, or give the test's length as min_items."
        )
        raise Invalid.at("reporting.min_items", "missing", message)
    available = len(version.counted_items()) + len(version.excluded_items)
    if (reporting.min_items or 0) > available:
        message = (
            f"The version counts only {available} items, so no record could reach a min_items of "
            f"{reporting.min_items}. Lower min_items."
        )
        raise Invalid.at("reporting.min_items", "too_few_items", message)
    if has_cuts and reporting.method == "ml":
        message = (
            "The method ml gives a perfect record no score, so it could not pass. Use wle instead."
        )
        raise Invalid.at("reporting.method", "method_without_level", message)


def _check_nothing_retired(version: Version, parent: Version) -> None:
    withdrawn = {item.id for item in version.items if item.status != "scored"}
    if lost := sorted(withdrawn.intersection(parent.counted_items())):
        message = (
            f"These items no longer count: {listed(lost)}. A record that has one of them and "
            "names no form could fall short of the inherited min_items. State min_items again, "
            "or first exclude the items by a correction."
        )
        raise Invalid.at("reporting.min_items", "missing", message)


class _Placer:
    def __init__(
        self,
        version: Version,
        reporting: StoredReporting,
        forms: Mapping[str, FormItems],
        parent: Version | None,
        pins: Mapping[str, float] | None = None,
        keeps_scale_scores: bool = False,
    ) -> None:
        self._parent, self._pins, self._keeps_scale_scores = parent, pins or {}, keeps_scale_scores
        self.version, self.reporting = version, reporting
        self.forms = {name: form for name, form in forms.items() if not form.adaptive}
        self._adaptive = {name: form for name, form in forms.items() if form.adaptive}
        self.parameters, self.scale = version.parameters(), reporting.for_engine().scale
        self._conversions: dict[frozenset[str], Conversion] = {}

    def settle(self, cut: NewCut | StoredCut, path: str) -> StoredCut:
        if isinstance(cut, NewCut):
            return self._place(cut, path)
        assert self._parent
        inherited = self._inherit(cut, path, self._parent)
        inherited.set_in_version = cut.set_in_version or self._parent.version
        return inherited

    def _place(self, cut: NewCut, path: str) -> StoredCut:
        if cut.raw_score is not None:
            form_id, items = self._out_of(cut, path)
            rule = NewCut(label=cut.label, raw_score=cut.raw_score, items=items)
            return self._by_raw_score(rule, form_id, path)
        if cut.scale_score is None:
            return self._at(cut.label, cut.theta or 0, path)
        if (
            not self.reporting.scale
            or round(cut.scale_score, self.scale.decimals) != cut.scale_score
        ):
            message = (
                "A cut can be given as a scale_score only if the version has a scale, and can "
                "report that score without rounding it. If the scale is pinned to this cut, give "
                "the cut as a raw_score or a theta."
            )
            raise Invalid.at(f"{path}.scale_score", "cut_off_the_scale", message)
        return self._at(cut.label, self.scale.theta(cut.scale_score), path)

    def _inherit(self, cut: StoredCut, path: str, parent: Version) -> StoredCut:
        """Carry a cut over. A raw cut is placed again, and any other keeps its reported score.

        "18 of these 20" is placed on all 20 even if some are excluded, so that it makes no
        difference whether a new key came before the exclusion or after it. A link that moves
        their curves keeps the cut's θ instead: it is there to hold the cut on the scale.
        """
        rule, theta = cut.raw_rule, cut.theta
        if rule and self.version.source.kind != "correction":
            before, after = (v.parameters().only(rule.items or ()) for v in (parent, self.version))
            if (before.population, before.curves()) != (after.population, after.curves()):
                rule = None
        if rule:
            placed = self._by_raw_score(rule, cut.raw_form_id, path)
            if self.version.countable_items().issuperset(rule.items or ()):
                return placed
            theta = placed.theta
        elif self._keeps_scale_scores and cut.scale_score is not None:
            theta = self.scale.theta(cut.scale_score)
        kept = self._at(cut.label, theta, path)
        return kept.model_copy(update={"raw_rule": rule, "raw_form_id": cut.raw_form_id})

    def rate(self) -> None:
        """On the forms that the cuts were set on, or else the bank's, or else random ones."""
        cuts, counted = self.reporting.cuts, self.parameters.only(self.version.counted_items())
        forms = [cut.raw_rule.items or [] for cut in cuts if cut.raw_rule and cut.raw_score]
        forms = forms or list(islice(self._declared(), _RATED_FORMS))
        # Unlike the whole pool, random items do not flatter an adaptive form.
        forms = forms or next((random_forms(*pool) for pool in self._adaptive_pools()), [])
        if not forms:
            share = len(counted.items) / (len(counted.items) + len(self.version.excluded_items))
            length = round(self.reporting.min_items * share) if self.reporting.min_items else None
            forms = random_forms(counted, len(counted.items) if length is None else max(length, 1))
        used = self.parameters.only({item_id for form in forms for item_id in form})
        rates = classification(used, self.reporting.for_engine(), forms, self.reporting.method)
        for cut, accuracy, consistency in zip(cuts, *rates, strict=True):
            cut.accuracy, cut.consistency = round(float(accuracy), 3), round(float(consistency), 3)

    def _out_of(self, cut: NewCut, path: str) -> tuple[str | None, list[str]]:
        """The form and the items that a raw score is out of. An obvious one need not be named."""
        form_id, items = cut.form_id, cut.items
        if not (form_id or items):
            counted = self.version.counted_items()
            if len(counted) <= (self.reporting.min_items or 0):
                return None, counted
            if len(self.forms) != 1:
                message = (
                    "A raw_score needs a test to be out of. Name the form with form_id, or list "
                    "the test's items."
                )
                raise Invalid.at(f"{path}.items", "ambiguous_raw_score", message)
            (form_id,) = self.forms
        if form_id in self._adaptive:
            message = (
                "Each sitting on an adaptive form has its own items, so a raw score means nothing "
                "there. Set the cut on a fixed form, or as a scale_score or a theta."
            )
            raise Invalid.at(f"{path}.form_id", "adaptive_form", message)
        if form_id and form_id not in self.forms:
            raise Invalid.at(f"{path}.form_id", "unknown_form", unknown_form(form_id))
        parts = self.version.split(self.forms[form_id].counted if form_id else items or ())
        if strangers := parts.uncalibrated + parts.excluded * (not (form_id and parts.counted)):
            message = (
                "The raw score cannot be out of these items, because the version does not count "
                f"them: {listed(strangers)}. Choose another form, or other items."
            )
            raise Invalid.at(f"{path}.{'form_id' if form_id else 'items'}", "unknown_item", message)
        return form_id, list(dict.fromkeys(parts.counted))

    def _by_raw_score(self, rule: NewCut, form_id: str | None, path: str) -> StoredCut:
        try:
            raw = self._conversion(rule.items or []).place(rule.raw_score or 0)
        except EngineError as error:
            raise Invalid.at(f"{path}.raw_score", "cut_off_the_scale", str(error)) from None
        score = self._pins.get(rule.label, raw.score)
        cut = self._on_the_scale(rule.label, self.scale.theta(score), path)
        cut.raw_score, cut.disagreement = raw.raw_score, round(raw.disagreement, 4)
        cut.raw_rule, cut.raw_form_id, cut.form_id = rule, form_id, form_id
        return cut

    def _at(self, label: str, theta: float, path: str) -> StoredCut:
        cut, highest = self._on_the_scale(label, theta, path), []
        score = self.scale.score(cut.theta)
        for items in chain(self._pool(), self._declared(), self._hardest()):
            highest.append(self._conversion(items).highest)
            if highest[-1] >= score:
                return cut
        if highest:
            message = (
                f"No one can reach the cut {label!r} at {score:g}: a perfect paper scores "
                f"{max(highest):g}. State a lower cut."
            )
            raise Invalid.at(path, "cut_out_of_reach", message)
        return cut

    def _on_the_scale(self, label: str, theta: float, path: str) -> StoredCut:
        score = replace(self.scale, min=-inf, max=inf).score(theta)
        if not self.scale.min < score <= self.scale.max:
            message = (
                f"The cut {label!r} falls at {score:g}, which is outside the scale. A cut must be "
                "above the scale's min, and not above its max."
            )
            raise Invalid.at(path, "cut_off_the_scale", message)
        theta = round(self.scale.theta(score), THETA_DECIMALS + 4)
        if abs(theta) > FARTHEST_CUT:
            message = (
                f"The cut {label!r} stands for θ = {theta:g}, which is beyond ±{FARTHEST_CUT}. "
                "Check it against the scale's slope and intercept."
            )
            raise Invalid.at(path, "cut_off_the_scale", message)
        scale_score = score if self.reporting.scale else None
        return StoredCut(
            label=label, scale_score=scale_score, theta=theta, accuracy=0, consistency=0
        )

    def _conversion(self, items: list[str]) -> Conversion:
        if (key := frozenset(items)) not in self._conversions:
            form = self.parameters.only(items)
            self._conversions[key] = Conversion(form, self.reporting.method, self.scale)
        return self._conversions[key]

    def _declared(self) -> Iterator[list[str]]:
        """The items that count on each form that can give a level."""
        every = (self.version.split(form.counted) for form in self.forms.values())
        return (parts.counted for parts in every if parts.gives_levels)

    def _adaptive_pools(self) -> Iterator[tuple[Parameters, int]]:
        """With the length of the longest sitting on each."""
        for form in self._adaptive.values():
            pool = self.parameters.only(self.version.split(form.counted).counted)
            if form.adaptive and len(pool.items) >= form.adaptive.max_items:
                yield pool, form.adaptive.max_items

    def _hardest(self) -> Iterator[list[str]]:
        """About the items that a perfect adaptive sitting is given."""
        for pool, length in self._adaptive_pools():
            hardest = pool.functions.b[pool.index.first].argsort()[-length:]
            yield [pool.items[at].id for at in hardest]

    def _pool(self) -> list[list[str]]:
        """The longest record with no form, if such a record can have a level."""
        counted, fewest = self.version.counted_items(), self.reporting.min_items
        return [counted] if fewest and 2 * len(counted) >= fewest else []
