"""Taking a version's `reporting` back as it was shown.

A reply gives each cut in several ways at once, and a request must say which one rules. So what is
still as the parent version shows it is inherited, and a figure that was edited rules. Anything
else is taken only if all its figures agree in the new version.
"""

from collections.abc import Sequence
from math import isclose
from typing import TypeVar

from ogive.service.domain.versions import scales
from ogive.service.domain.versions.reporting import (
    NewCut,
    NewMinimum,
    NewReporting,
    NewScale,
    Scale,
    StoredCut,
    StoredMinimum,
    StoredReporting,
)
from ogive.service.domain.versions.schemas import Version
from ogive.service.kit.errors import Invalid

Part = TypeVar("Part", NewCut, NewMinimum)

# The ways to state a cut or a minimum. Where several are given, the first rules.
_WAYS = ("ratings", "exact_raw_score", "raw_score", "scale_score", "theta")


class Restatement:
    """Turns a request that may be as shown into `asked`, which states each thing one way."""

    def __init__(
        self, sent: NewReporting, inherited: StoredReporting, parent: Version | None
    ) -> None:
        self._inherited, self._parent = inherited, parent
        self._cuts: dict[str, tuple[int, NewCut]] = {}  # whose figures must all hold, by label
        self._minimums: dict[tuple[str, str], tuple[str, NewMinimum]] = {}  # likewise
        self._line: NewScale | None = None  # likewise
        cuts = sent.cuts and [self._restate_cut(cut, at) for at, cut in enumerate(sent.cuts)]
        scale = self._restate_scale(sent, cuts) if sent.pins else sent.scale
        self.asked = sent.model_copy(update={"cuts": cuts, "scale": scale})

    def check(self, settled: StoredReporting) -> None:
        """Refuse the request if the version that it made contradicts a figure in it."""
        for cut in settled.cuts:
            if cut.label in self._cuts:
                at, sent = self._cuts[cut.label]
                _require_agreement(sent, cut, f"reporting.cuts[{at}]")
            for minimum in cut.minimums:
                if found := self._minimums.get((cut.label, minimum.domain)):
                    _require_agreement(found[1], minimum, found[0])
        if self._line and settled.scale and not _is_line_of(self._line, settled.scale):
            message = (
                "In this version, the pins give another line than this slope and intercept. Leave "
                "out pins to use that line, or state the scale by its `pin`."
            )
            raise Invalid.at("reporting.pins", "conflicting_fields", message)

    def _restate_cut(self, cut: NewCut, position: int) -> NewCut:
        if not (cut.is_shown or any(each.is_shown for each in cut.minimums or ())):
            return cut
        own = next((each for each in self._inherited.cuts if each.label == cut.label), None)
        restated = cut.model_copy()
        if not (cut.form_id or cut.items):
            restated.form_id = next(filter(None, (x.form_id for x in cut.minimums or ())), None)
            restated.items = None if restated.form_id else self._listed_items(own)
        restated.minimums = self._restate_minimums(restated, own, f"reporting.cuts[{position}]")
        if not cut.is_shown:
            return restated
        if cut.keep or (own and not _edited(cut, own)):
            return restated.model_copy(update=dict.fromkeys(_WAYS) | {"keep": True})
        if not (way := _ruling_edit(cut, own)):
            self._cuts[cut.label] = position, cut
        return _stated_by(restated, way)

    def _restate_minimums(
        self, cut: NewCut, own: StoredCut | None, cut_path: str
    ) -> list[NewMinimum] | None:
        """Restate a cut's minimums, or give None if they are the inherited ones."""
        if not cut.minimums:
            return cut.minimums
        earlier = {each.domain: each for each in own.minimums} if own else {}
        if earlier.keys() == {each.domain for each in cut.minimums} and not any(
            _edited(each, earlier[each.domain]) for each in cut.minimums
        ):
            return None
        restated = []
        for at, each in enumerate(cut.minimums):
            path = f"{cut_path}.minimums[{at}]"
            if each.raw_score and each.form_id not in (None, cut.form_id):
                message = "A minimum that is stated again must be out of its cut's test."
                raise Invalid.at(f"{path}.form_id", "conflicting_fields", message)
            if not (way := _ruling_edit(each, earlier.get(each.domain))):
                self._minimums[cut.label, each.domain] = path, each
            restated.append(_stated_by(each, way))
        return restated

    def _listed_items(self, own: StoredCut | None) -> list[str] | None:
        """Give the items that an inherited cut was stated on, since a reply does not show them."""
        if own is None or self._parent is None:
            return None
        rules = [each.raw_rule for each in (own, *own.minimums) if not each.raw_form_id]
        items = [*dict.fromkeys(item for rule in rules if rule for item in rule.items or ())]
        is_all = len(items) == len(self._parent.counted_items()) <= (self._inherited.min_items or 0)
        return None if is_all or not items else items

    def _restate_scale(self, sent: NewReporting, cuts: Sequence[NewCut] | None) -> NewScale | None:
        """Restate a scale that was shown with its pins, or give None if it is the inherited one."""
        own = self._inherited.scale
        scale = sent.scale or (NewScale(**dict(own)) if own else None)
        if scale is None or scale.pin or not sent.pins:
            return sent.scale
        if own and _is_line_of(scale, own):
            is_same = dict(own).items() <= dict(scale).items() and sent.pins == self._inherited.pins
            return None if is_same else scales.pinned_again(scale, sent.pins)
        if all(cut.is_raw or cut.keep for cut in cuts or () if cut.label in sent.pins):
            self._line = scale
            return scales.pinned_again(scale, sent.pins)
        return scale  # only a raw cut could ever move away from its pin


def _given(part: NewCut | NewMinimum) -> list[str]:
    return [way for way in _WAYS if getattr(part, way, None) is not None]


def _edited(part: NewCut | NewMinimum, own: StoredCut | StoredMinimum) -> list[str]:
    """List the figures of a cut or a minimum that differ from the inherited one's."""
    is_on_another_test = part.form_id not in (None, own.form_id) or getattr(part, "items", None)
    return [
        way
        for way in _given(part)
        if getattr(part, way) != getattr(own, way, None)
        or (way == "raw_score" and is_on_another_test)
    ]


def _ruling_edit(part: NewCut | NewMinimum, own: StoredCut | StoredMinimum | None) -> str | None:
    """Name the one figure that was edited, unless ogive itself could have made the difference.

    The reply may be from before a correction. One that excludes an item hides a raw score, and
    one that changes a key moves a raw score's θ.
    """
    if own is None or len(edited := _edited(part, own)) != 1:
        return None
    (way,) = edited
    is_hidden = way.endswith("raw_score") and own.raw_score is None
    return None if is_hidden or (way == "theta" and part.raw_score) else way


def _stated_by(part: Part, way: str | None) -> Part:
    """Keep one figure of a cut or a minimum, by default the first."""
    way = way or _given(part)[0]
    value = {way.removeprefix("exact_"): getattr(part, way)}
    return part.model_copy(update=dict.fromkeys(_given(part)) | value)


def _is_line_of(sent: NewScale, scale: Scale) -> bool:
    pairs = (sent.slope or 0, scale.slope), (sent.intercept or 0, scale.intercept)
    return all(isclose(*pair, abs_tol=1e-6) for pair in pairs)


def _require_agreement(
    sent: NewCut | NewMinimum, placed: StoredCut | StoredMinimum, path: str
) -> None:
    ruling, *others = _given(sent)
    for way in others:
        found = getattr(placed, way, None)
        if found is None or not isclose(getattr(sent, way), found, abs_tol=1e-6):
            message = (
                f"In this version, this {way} and the {ruling} are not the same standard. Send "
                "only the one that you mean."
            )
            raise Invalid.at(f"{path}.{way}", "conflicting_fields", message)
