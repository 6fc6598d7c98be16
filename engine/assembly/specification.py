"""What forms must be, by id and then as arrays over the pool. F counts forms, and I items."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ogive.engine.arrays import Indices, Mask
from ogive.engine.errors import EngineError, listed
from ogive.engine.pool import PoolContent, Shortfall, stratum_name


class CannotAssemble(EngineError):
    """The pool cannot meet the specification. `shortfalls` says where."""

    code = "cannot_assemble"

    def __init__(self, shortfalls: Sequence[Shortfall]) -> None:
        super().__init__(shortfalls)
        self.shortfalls = list(shortfalls)

    def __str__(self) -> str:
        return " ".join(shortfall.message for shortfall in self.shortfalls)


@dataclass(frozen=True, eq=False)
class FormSpecification:
    """How many forms to assemble, and the rules that they must meet."""

    forms: int
    length: int
    blueprint: Mapping[str, int] = field(default_factory=dict)  # the rest is for other domains
    max_overlap: int = 0  # between any two forms, and with `like`; anchors are not counted
    anchors: Collection[str] = ()  # on every form
    like: Collection[str] = ()  # the items of a form to match
    tolerance: float = 0.05


class Constraints:
    """A `FormSpecification` as arrays over the items of a pool."""

    def __init__(
        self, asked: FormSpecification, item_ids: Sequence[str], content: PoolContent
    ) -> None:
        if strangers := set(asked.anchors).difference(item_ids):
            raise EngineError(f"These anchors are not in the pool: {listed(sorted(strangers))}.")
        self.asked, self.item_ids = asked, item_ids
        self.strata = content.strata(item_ids, asked.blueprint)
        self.quotas: Indices = np.array(
            [*asked.blueprint.values(), asked.length - sum(asked.blueprint.values())]
        )
        if self.quotas.min() < 0:
            raise EngineError(
                f"The blueprint asks for more than the form's length of {asked.length} items."
            )
        self.enemies = content.enemy_pairs(item_ids)
        self.is_anchor: Mask = np.isin(item_ids, list(asked.anchors))
        # Forms that exist, and limit the overlap as new ones do: (0 or 1, I).
        self.existing: Mask = np.isin(item_ids, list(asked.like))[None][: len(asked.like)]

    def name(self, stratum: int) -> str:
        """Name a stratum, to start a message."""
        return stratum_name(list(self.asked.blueprint), stratum)

    def count(self, chosen: Mask) -> Indices:
        """Count the chosen items in each stratum."""
        return np.bincount(self.strata[chosen], minlength=len(self.quotas))

    def overlaps(self, forms: Mask) -> Indices:
        """Count the items, anchors aside, that each form shares with each other: (F, F + existing).

        The diagonal is 0.
        """
        every = np.vstack([forms, self.existing]) & ~self.is_anchor
        shared = every[: len(forms)].astype(np.intp) @ every.T
        np.fill_diagonal(shared, 0)
        return np.asarray(shared)

    def keeps_apart(self, forms: Mask) -> bool:
        """Tell whether no form has two enemies, and no two forms overlap too far."""
        has_enemies = forms[:, self.enemies].all(axis=2).any()
        return not has_enemies and self.overlaps(forms).max() <= self.asked.max_overlap

    def evident_shortfalls(self) -> list[Shortfall]:
        """List the shortfalls that counting alone shows, with no search."""
        found = [
            Shortfall(
                "anchors",
                1,
                f"The anchors {one} and {other} are enemies, so they cannot both be on every "
                "form. Drop one of them.",
            )
            for pair in self.enemies[self.is_anchor[self.enemies].all(axis=1)]
            for one, other in [[self.item_ids[at] for at in pair]]
        ]
        for stratum, quota in enumerate(self.quotas.tolist()):
            found += self._lacks(self.name(stratum), self.strata == stratum, quota)
        return found or self._lacks("The pool", self.strata >= 0, self.asked.length)

    def _lacks(self, name: str, members: Mask, quota: int) -> list[Shortfall]:
        forms, overlap, free = self.asked.forms, self.asked.max_overlap, members & ~self.is_anchor
        anchors = int(np.count_nonzero(members & self.is_anchor))
        if anchors > quota:
            message = (
                f"{name} has {anchors} anchors, which is {anchors - quota} more than a form takes "
                "from it. Name fewer anchors."
            )
            return [Shortfall("anchors", anchors - quota, message)]
        # Each form can share so many with each form before it, and the rest must be new.
        needed = sum(max(quota - anchors - overlap * before, 0) for before in range(forms))
        taken = max(int(np.count_nonzero(self.existing & free)) - forms * overlap, 0)
        if (short := needed - (has := int(np.count_nonzero(free)) - taken)) <= 0:
            return []
        message = (
            f"{name} is {short} short. To fill {forms} × {quota} places with an overlap of at "
            f"most {overlap} takes {needed} items{' besides the anchors' * bool(anchors)}, and it "
            f"has {has}{' that are not taken by the form to match' * bool(taken)}. Add items, "
            "allow more overlap, or ask for fewer forms."
        )
        return [Shortfall("length" if members.all() else "blueprint", short, message)]
