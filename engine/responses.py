"""Items, and the responses that examinees gave to them."""

from dataclasses import dataclass
from enum import IntEnum
from math import comb

import numpy as np
from numpy.typing import NDArray


class Outcome(IntEnum):
    """What became of an item on an examinee's form. Stored records hold these numbers."""

    WRONG = 0
    RIGHT = 1
    OMITTED = 2
    NOT_REACHED = 3


@dataclass(frozen=True, slots=True)
class Domc:
    """The shape of a discrete-option multiple-choice item."""

    keys: int
    options: int

    @property
    def counts(self) -> range:
        """The scheduled counts that can occur: the positions that the last key can take."""
        return range(self.keys, self.options + 1)

    @property
    def count_probabilities(self) -> NDArray[np.float64]:
        """P(k) for each of `counts`, when the options are shuffled."""
        orders = [comb(k - 1, self.keys - 1) for k in self.counts]
        return np.array(orders) / comb(self.options, self.keys)


@dataclass(frozen=True, slots=True)
class Item:
    """An item; one without `domc` is a standard right-or-wrong item."""

    id: str
    domc: Domc | None = None


@dataclass(frozen=True, eq=False)
class Responses:
    """The records of many examinees, one entry per response, laid out like a CSR matrix.

    Record r owns the entries `offsets[r]:offsets[r + 1]` of the last three arrays. The
    constructor trusts its arrays, since the service has checked them already.
    """

    items: tuple[Item, ...]
    offsets: NDArray[np.int64]
    item: NDArray[np.uint16]  # position in `items`; ascending within a record
    scheduled: NDArray[np.uint8]  # 0 on a standard item, or an unanswered one with no count
    outcome: NDArray[np.uint8]

    def __len__(self) -> int:
        return len(self.offsets) - 1
