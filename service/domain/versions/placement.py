"""Placing each cut on a version's scale, from the way in which it was stated."""

from collections.abc import Mapping
from dataclasses import replace
from math import ceil, inf

from ogive.engine import EngineError
from ogive.engine.points import as_step
from ogive.engine.scoring.conversion import Conversion
from ogive.engine.scoring.reporting import THETA_DECIMALS
from ogive.service.domain.versions import raw_cuts
from ogive.service.domain.versions.counted_forms import CountedForms
from ogive.service.domain.versions.panels import RatedTest
from ogive.service.domain.versions.reporting import FARTHEST_CUT, NewCut, StoredCut, StoredReporting
from ogive.service.domain.versions.schemas import Version
from ogive.service.kit.errors import Invalid

# What a raw cut shows only while its test counts the items that it was stated on.
_NO_RAW_SCORE = dict.fromkeys(("raw_score", "exact_raw_score", "form_id", "disagreement"))


class Placer:
    """Places cuts on the scale that `reporting` has when the placer is made, or else on θ.

    A cut in `pins` goes at that score. With `keeps_scale_scores`, so does an inherited cut that is
    not a raw cut: at the score that it had.
    """

    def __init__(
        self,
        forms: CountedForms,
        reporting: StoredReporting,
        parent: Version | None,
        pins: Mapping[str, float] | None = None,
        keeps_scale_scores: bool = False,
    ) -> None:
        self._forms, self._parent, self._method = forms, parent, reporting.method
        self._pins, self._keeps_scale_scores = pins or {}, keeps_scale_scores
        self._scale, self._has_scale = reporting.for_engine().scale, bool(reporting.scale)
        self._conversions: dict[frozenset[str], Conversion] = {}

    def place(self, cut: NewCut | StoredCut, position: int) -> StoredCut:
        """Place a new or an inherited cut. Errors name its `position` among the cuts."""
        path = f"reporting.cuts[{position}]"
        if isinstance(cut, StoredCut):
            return self._inherit(cut, path)
        if cut.is_raw:
            return self._state_raw(cut, path)
        theta, score = cut.theta or 0, cut.scale_score
        if score is not None:
            if not self._has_scale or round(score, self._scale.decimals) != score:
                message = (
                    "A cut can be given as a scale_score only if the version has a scale, and can "
                    "report that score without rounding it. If the scale is pinned to this cut, "
                    "give the cut as a raw_score or a theta."
                )
                raise Invalid.at(f"{path}.scale_score", "cut_off_the_scale", message)
            theta = self._scale.theta(score)
        return self._within_reach(self._at(cut.label, theta, path), path)

    def _state_raw(self, cut: NewCut, path: str) -> StoredCut:
        test = raw_cuts.out_of(cut, self._forms, path)
        field = "ratings" if cut.ratings else "raw_score"
        rated = cut.ratings and RatedTest(cut.ratings, test, self._forms, f"{path}.ratings")
        raw_score = rated.mean if rated else cut.raw_score
        rule = NewCut(label=cut.label, raw_score=raw_score, items=test.counted)
        placed = self._by_raw_score(rule, path, field)
        placed.raw_rule, placed.raw_excluded, placed.keeps_fraction = rule, test.excluded, True
        placed.form_id = placed.raw_form_id = test.form_id
        placed.panel = rated.panel(placed.theta) if rated else None
        return placed

    def _inherit(self, cut: StoredCut, path: str) -> StoredCut:
        """Carry a cut over. A raw cut is placed again, and any other keeps its reported score.

        "18 of these 20" is placed on all 20 even if some are excluded, so that it makes no
        difference whether a new key came before the exclusion or after it. A link that moves
        their curves keeps the cut's θ instead.
        """
        assert self._parent
        rule, theta = cut.raw_rule, cut.theta
        if rule and not raw_cuts.is_placed_again(rule, self._parent, self._forms.version):
            rule = None
        if rule:
            whole = rule.model_copy(update={"raw_score": ceil(rule.raw_score or 0)})
            placed = self._by_raw_score(rule if cut.keeps_fraction else whole, path, "raw_score")
            placed.form_id = cut.raw_form_id
        else:
            if self._keeps_scale_scores and cut.scale_score is not None:
                theta = self._scale.theta(cut.scale_score)
            placed = self._at(cut.label, theta, path)
        if not (rule and raw_cuts.still_holds(cut, self._forms)):
            placed = self._within_reach(placed.model_copy(update=_NO_RAW_SCORE), path)
        moved = placed.model_dump(include={"scale_score", "theta", *_NO_RAW_SCORE})
        set_in = cut.set_in_version or self._parent.version
        return cut.model_copy(update=moved | {"raw_rule": rule, "set_in_version": set_in})

    def _by_raw_score(self, rule: NewCut, path: str, field: str) -> StoredCut:
        stated = rule.raw_score or 0
        try:
            conversion = self._conversion(rule.items or [])
            raw = conversion.place(stated)
        except EngineError as error:
            raise Invalid.at(f"{path}.{field}", "cut_off_the_scale", str(error)) from None
        cut = self._at(rule.label, self._scale.theta(self._pins.get(rule.label, raw.score)), path)
        cut.raw_score, cut.disagreement = raw.raw_score, round(raw.disagreement, 4)
        cut.exact_raw_score = None if as_step(stated, conversion.parts) else stated
        return cut

    def _at(self, label: str, theta: float, path: str) -> StoredCut:
        """Make a cut at the reported score of this θ, which must be on the scale."""
        score = replace(self._scale, min=-inf, max=inf).score(theta)
        if not self._scale.min < score <= self._scale.max:
            message = (
                f"The cut {label!r} falls at {score:g}, which is outside the scale. A cut must be "
                "above the scale's min, and not above its max."
            )
            raise Invalid.at(path, "cut_off_the_scale", message)
        theta = round(self._scale.theta(score), THETA_DECIMALS + 4)
        if abs(theta) > FARTHEST_CUT:
            message = (
                f"The cut {label!r} stands for θ = {theta:g}, which is beyond ±{FARTHEST_CUT}. "
                "Check it against the scale's slope and intercept."
            )
            raise Invalid.at(path, "cut_off_the_scale", message)
        scale_score = score if self._has_scale else None
        return StoredCut(
            label=label, scale_score=scale_score, theta=theta, accuracy=0, consistency=0
        )

    def _within_reach(self, cut: StoredCut, path: str) -> StoredCut:
        """Return the cut, unless a perfect paper would miss it on every test."""
        score, highest = self._scale.score(cut.theta), []
        for items in self._forms.highest_scoring():
            highest.append(self._conversion(items).highest)
            if highest[-1] >= score:
                return cut
        if highest:
            message = (
                f"No one can reach the cut {cut.label!r} at {score:g}: a perfect paper scores "
                f"{max(highest):g}. State a lower cut."
            )
            raise Invalid.at(path, "cut_out_of_reach", message)
        return cut

    def _conversion(self, items: list[str]) -> Conversion:
        if (key := frozenset(items)) not in self._conversions:
            form = self._forms.parameters.only(items)
            self._conversions[key] = Conversion(form, self._method, self._scale)
        return self._conversions[key]
