"""What a study of DIF or drift finds."""

from dataclasses import dataclass

from ogive.engine.analysis.dif.mantel_haenszel import Severity
from ogive.engine.errors import FitWarning

_DOUBTFUL_SHARE = 0.25  # of a group's items


@dataclass(frozen=True, slots=True)
class Group:
    """One group in a study of DIF or drift.

    `mean` and `sd` are of ability, with the items that differ set aside.
    """

    label: str
    records: int
    items_compared: int
    mean: float
    sd: float
    mean_on_all_items: float
    anchors: tuple[str, ...] = ()  # the items that the others were judged against


@dataclass(frozen=True, slots=True)
class Difference:
    """How one item works in one group, compared with the reference."""

    item_id: str
    group: str
    n: int
    shift: float  # in θ; positive means harder for this group
    shift_se: float
    slope_change: float | None
    mean_difference: float  # in the share of the item's points, over this group's abilities
    rms_difference: float
    p_value: float
    q_value: float = 1.0
    flagged: bool = False
    # Between groups only. A negative delta means harder for this group.
    mh_delta: float | None = None
    mh_delta_se: float | None = None
    mh_p_value: float | None = None
    severity: Severity | None = None


@dataclass(frozen=True)
class Dif:
    """The result of `dif` or `drift`."""

    reference: str | None  # None where it is the curves themselves
    groups: list[Group]
    records_left_out: int  # in no group, in one that is too small, or with nothing to use
    items: list[Difference]  # the flagged ones first, then by severity and size

    @property
    def flagged(self) -> list[str]:
        """The ids of the items that are flagged in any group."""
        return list(dict.fromkeys(each.item_id for each in self.items if each.flagged))

    @property
    def anchors(self) -> list[str]:
        """The items that were anchors in every group in which they were compared."""
        of_group = {group.label: set(group.anchors) for group in self.groups}
        left_out = {each.item_id for each in self.items if each.item_id not in of_group[each.group]}
        every = dict.fromkeys(item_id for group in self.groups for item_id in group.anchors)
        return [item_id for item_id in every if item_id not in left_out]

    @property
    def warnings(self) -> list[FitWarning]:
        """A warning for each group in which so many items differ that the anchors are in doubt."""
        base = next((group.mean for group in self.groups if group.label == self.reference), None)
        found = []
        for group in self.groups:
            own = [each for each in self.items if each.group == group.label]
            differing = sum(each.flagged or each.severity in ("B", "C") for each in own)
            if differing > _DOUBTFUL_SHARE * len(own):
                what = "its mean" if base is None else f"its gap from {self.reference}"
                on_anchors, on_all = (
                    m - (base or 0) for m in (group.mean, group.mean_on_all_items)
                )
                message = (
                    f"{differing} of {len(own)} items work differently for the group "
                    f"{group.label}. That is too many to tell which items are sound, so {what} is "
                    f"in doubt. It is {on_anchors:+z.2f} in θ on the anchors, and {on_all:+z.2f} "
                    "on all the items. Other anchors or another model could flag other items. "
                    "Name anchors that content experts trust."
                )
                found.append(FitWarning("uncertain_gap", None, message))
        return found
