"""A version's curves, as something to set newer responses against."""

from collections import Counter

import numpy as np
import sqlalchemy as sa

from ogive import engine
from ogive.service.domain.banks import items
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.versions import versions
from ogive.service.domain.versions.schemas import Version


class Baseline:
    """A version beside the bank's items, which may have been edited since it was made."""

    def __init__(self, version: Version, catalogue: Catalogue) -> None:
        self.version, self.catalogue = version, catalogue
        then = Catalogue(version.items)
        self.reshaped: set[str] = set()
        self.rekeyed: set[str] = set()
        for item, keys in zip(then.items, then.answer_keys, strict=True):
            slot = catalogue.slots[item.id]
            if item.for_engine() != catalogue.engine_items[slot]:
                self.reshaped.add(item.id)
            # Keys that were only added or taken away mark no answer differently.
            elif keys and catalogue.keyed[slot] and keys != catalogue.answer_keys[slot]:
                self.rekeyed.add(item.id)

    def parameters(self) -> engine.Parameters:
        """Give the version's curves, but not for items whose DOMC shape or scores changed."""
        same = {item.id for item in self.version.items} - self.reshaped
        return self.version.parameters().only(same)

    def parameters_for(self, responses: engine.Responses) -> engine.Parameters:
        """Return only the curves that these responses use.

        An analysis lays every curve that it is given out on a grid, several times over. So with
        the whole version, its memory and time would follow the size of the bank.
        """
        taken = np.flatnonzero(np.bincount(responses.item)).tolist()
        return self.parameters().only(responses.items[at].id for at in taken)

    def marking(self) -> Catalogue:
        """The bank's items, with the keys by which the version marks."""
        return self.catalogue.with_keys(i for i in self.version.items if i.id in self.rekeyed)

    def calibrated_on(self) -> Counter[str]:
        """Count the responses that each item's curves were fitted to, where the curves say."""
        responses: Counter[str] = Counter()
        for curve in self.version.curves:
            responses[curve.item_id] += max(curve.n or 0, 0)
        return responses


def read(connection: sa.Connection, bank: Bank, number: int | None) -> Baseline:
    """Read a version, by default the active one, beside the bank's items as they are now."""
    version = versions.get(connection, bank, versions.chosen(bank, number))
    return Baseline(version, items.catalogue(connection, bank))
