"""A bank's items by slot, and its forms, as checking and marking responses need them."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive.engine.adaptive.rules import Rules
from ogive.engine.responses import codes_of
from ogive.service.domain.banks.answer_keys import Key
from ogive.service.domain.banks.schemas import Item
from ogive.service.kit.errors import Faults
from ogive.service.kit.schema import composed

# What a form makes of each of the bank's items.
ABSENT, COUNTED, PRETEST = range(3)


class FormItems(NamedTuple):
    counted: list[str]  # on an adaptive or drawn form, the pool
    pretest: list[str]
    adaptive: Rules | None = None
    secret: bytes = b""
    drawn: Rules | None = None
    former_pretest: list[str] | None = None  # None unless its pretest items have changed

    @property
    def rules(self) -> Rules | None:
        """Those by which each sitting gets its own items from the pool; None on a fixed form."""
        return self.adaptive or self.drawn


def vacancy(slot: int) -> Item:
    """Make the stand-in for a deleted item's slot, under an id that no item can have."""
    return Item.model_construct(id=f"/{slot}", status="retired")


class Catalogue:
    def __init__(self, items: Iterable[Item], forms: Mapping[str, FormItems] | None = None) -> None:
        self.items, self.forms = tuple(items), forms or {}
        self.adaptive_forms = {name for name, form in self.forms.items() if form.adaptive}
        self.pooled_forms = {name for name, form in self.forms.items() if form.rules}
        self.slots = {item.id: slot for slot, item in enumerate(self.items) if item.id[0] != "/"}
        self._roles: dict[str, NDArray[np.int8]] = {}
        self.engine_items = tuple(item.for_engine() for item in self.items)
        self.keys = [Key.parse(item.answer_keys, item.marking) for item in self.items]
        self.answer_keys = [key.marks for key in self.keys]
        self.keyed = np.array([bool(keys) for keys in self.answer_keys], bool)
        # The range of scheduled counts; 0 to 0 on a standard item.
        ranges = [
            (item.domc.keys, item.domc.options) if item.domc else (0, 0) for item in self.items
        ]
        self.fewest, self.most = np.array(ranges, np.uint8).reshape(-1, 2).T.copy()
        self.keyed_domc = self.keyed & (self.most > 0)
        self.has_keyed_domc = bool(self.keyed_domc.any())
        # The outcome code of full marks, and whether any item has another than RIGHT.
        self.full_marks = codes_of([item.max_score for item in self.items])
        self.has_points = any(item.has_points for item in self.items)

    @cached_property
    def gives(self) -> NDArray[np.bool_]:
        """By slot and outcome code, whether the item can give that score."""
        table = np.zeros((len(self.items), 256), bool)
        for slot, item in enumerate(self.engine_items):
            table[slot, codes_of(item.scores)] = True
        return table

    def overlaid(self, items: Iterable[Item]) -> "Catalogue":
        """This catalogue with `items` in place of their namesakes, and new ones at the end."""
        return Catalogue({item.id: item for item in (*self.items, *items)}.values(), self.forms)

    def with_keys(self, items: Iterable[Item]) -> "Catalogue":
        """Copy this catalogue, with the answer keys and marking that these items have."""
        return self.overlaid(
            self.items[self.slots[item.id]].model_copy(
                update={"answer_keys": item.answer_keys, "marking": item.marking}
            )
            for item in items
        )

    def slots_of(self, item_ids: Sequence[str]) -> NDArray[np.intp]:
        """Find each item's slot, or -1. Ids are normalised only once one has not been found."""
        try:
            return np.fromiter(map(self.slots.__getitem__, item_ids), np.intp, len(item_ids))
        except KeyError:
            return np.array([self.slots.get(composed(name), -1) for name in item_ids], np.intp)

    def among(self, item_ids: Iterable[str]) -> NDArray[np.bool_]:
        """By slot, whether the item is one of those named."""
        named = set(item_ids)
        return np.array([item.id in named for item in self.items], bool)

    def roles(self, form_id: str) -> NDArray[np.int8]:
        """Give each slot's role on a form: ABSENT, COUNTED or PRETEST."""
        if form_id not in self._roles:
            roles, form = np.full(len(self.items), ABSENT, np.int8), self.forms[form_id]
            if form.former_pretest:
                roles[self.among(form.former_pretest)] = PRETEST
            roles[self.slots_of(form.counted)] = COUNTED
            roles[self.slots_of(form.pretest)] = PRETEST
            self._roles[form_id] = roles
        return self._roles[form_id]

    def roles_of(
        self, form_ids: Sequence[str | None], record: NDArray[Any], slot: NDArray[Any]
    ) -> NDArray[np.int8]:
        """Give each response's role on its record's form, or -1 if it has no known form."""
        if len(set(form_ids)) == 1 and (only := form_ids[0] or "") in self.forms:
            return self.roles(only).take(slot)
        table, rows = self.role_table(form_ids)
        return np.asarray(table[rows[record], slot])

    def role_table(self, form_ids: Sequence[str | None]) -> tuple[NDArray[np.int8], NDArray[Any]]:
        """Stack the named forms' `roles`, and a row of -1 for no form. Also give each id's row."""
        known = {form_id: at for at, form_id in enumerate(self.forms.keys() & set(form_ids))}
        table = np.stack([*map(self.roles, known), np.full(len(self.items), -1, np.int8)])
        return table, np.array([known.get(name or "", -1) for name in form_ids])

    def require(self, item_ids: Sequence[str], path: str) -> list[Item]:
        """Find the named items, and refuse any that the bank lacks.

        `path` is where the request names each, with {} for its position.
        """
        faults = Faults()
        for position, item_id in enumerate(item_ids):
            if item_id not in self.slots:
                faults.add("unknown_item", unknown_item(item_id), {"path": path.format(position)})
        faults.raise_any()
        return [self.items[self.slots[item_id]] for item_id in dict.fromkeys(item_ids)]


def unknown_form(form_id: str) -> str:
    """Word the error for a form that the bank lacks."""
    return f"The bank has no form {form_id!r}. Check the spelling, or declare the form first."


def unknown_item(item_id: str) -> str:
    """Word the error for an item that the bank lacks."""
    return f"The bank has no item {item_id[:200]!r}. Check the spelling, or add the item first."
