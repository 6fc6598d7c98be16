"""What a blank cell means. Read as not given, a skipped item would cost its examinee nothing."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ogive.engine.responses import Outcome
from ogive.service.domain.banks.catalogue import ABSENT, COUNTED, PRETEST, Catalogue, FormItems
from ogive.service.domain.files.responses.cell_codes import NOT_GIVEN, declaring
from ogive.service.kit.errors import Faults, Place
from ogive.service.kit.schema import Schema

_FEWEST_IN_BOOKLET = 3
_MOST_BOOKLETS = 500
_SPARSE = 4  # blanks for each response: so many that most are not skips
_FEWEST_DRAWN = 10  # records, for equal lengths to be no accident

Where = Callable[[int, int], tuple[str, Place]]  # a record's cell for a slot, and its place


class BlankCounts(Schema):
    """How the responses that were empty, `NA` or the like were read."""

    not_given: int = Field(0, description="These count for nothing.")
    omitted: int = Field(0, description="These score as wrong.")
    not_reached: int = 0


class Blanks:
    """Reads a file's blank cells by their records' forms, and counts how it read them."""

    def __init__(self, bank: Catalogue, form_ids: Sequence[str | None], faults: Faults) -> None:
        self._faults = faults
        self._forms = bank.role_table(form_ids) if any(form_ids) else None
        surest = {name: _last_sure_role(form) for name, form in bank.forms.items()}
        named = form_ids if self._forms else ()
        self._last_sure = np.array([surest.get(name or "", ABSENT) for name in named], np.int8)
        self.counts = BlankCounts()
        self._unexplained = np.full(len(form_ids), -1)  # by record, the slot of one such blank

    def settle(self, outcome: Any, is_open: Any, record: Any, slot: Any, is_taken: Any) -> Any:
        """Give some blank cells their outcomes: omitted if the record's form always gives the item.

        `is_open` is true where the query gives the cell no meaning, and `is_taken` where someone
        has a response to the item.
        """
        if self._forms is not None:
            roles, forms = self._forms
            role = roles[forms[record], slot]
            was_given = (role > ABSENT) & (role <= self._last_sure[record])
            outcome = np.where(is_open & was_given, Outcome.OMITTED, outcome)
            outcome[role == ABSENT] = NOT_GIVEN
            is_open = is_open & (role < 0)
        self.counts.not_given += int(np.count_nonzero(outcome == NOT_GIVEN))
        self.counts.omitted += int(np.count_nonzero(outcome == Outcome.OMITTED))
        self.counts.not_reached += int(np.count_nonzero(outcome == Outcome.NOT_REACHED))
        is_open = is_open & is_taken
        self._unexplained[record[is_open]] = slot[is_open] if np.ndim(slot) else slot
        return outcome

    def ask_if_scattered(self, record: NDArray[Any], slot: NDArray[Any], where: Where) -> None:
        """Add a fault if the blanks that nothing explains could be skips, and not booklets.

        `record` and `slot` are those of each response.
        """
        is_open = self._unexplained >= 0
        if not is_open.any() or (odd := _out_of_pattern(record, slot, is_open)) is None:
            return
        text, place = where(odd, int(self._unexplained[odd]))
        count = self.counts.not_given
        message = (
            f"The file has blank responses ({count:,} in all), and they do not fall in a pattern "
            "of booklets. If some are skipped items and others were not on the form, declare the "
            "forms, and give each record its form."
        )
        omitted, not_given, _ = declaring(text)
        self._faults.add("ambiguous_blanks", message, place, omitted, not_given)
        self._faults.advise(not_given if count > _SPARSE * len(record) else omitted)


def _last_sure_role(form: FormItems) -> int:
    """Every sitting of the form was given the items that have this role, or an earlier one."""
    return ABSENT if form.rules else PRETEST if form.former_pretest is None else COUNTED


def _out_of_pattern(record: Any, slot: Any, is_open: NDArray[np.bool_]) -> int | None:
    """Find a record that may have skipped: few have its items, or another has one or two more."""
    sizes = np.bincount(record, minlength=len(is_open))
    sat = np.flatnonzero(sizes)  # an absence is no skip
    if not len(sat) or (len(sat) >= _FEWEST_DRAWN and np.ptp(sizes[sat]) == 0):
        return None  # each examinee was drawn as many items
    weights = np.random.default_rng(0).integers(2**38, size=slot.max() + 1)  # sums stay exact
    patterns = np.bincount(record, weights[slot], len(sizes))[sat]
    _, firsts, kind, times = np.unique(patterns, True, True, True)
    is_odd = (times < _FEWEST_IN_BOOKLET) | (len(times) > _MOST_BOOKLETS)
    if len(times) <= _MOST_BOOKLETS:
        row = np.full(len(sizes), -1, np.int16)
        row[sat[firsts]] = np.arange(len(firsts))
        given, shown = np.zeros((len(firsts), len(weights)), np.float32), row[record] >= 0
        given[row[record[shown]], slot[shown]] = 1
        size = sizes[sat[firsts], None]
        fewer = size.T - size
        is_odd |= ((given @ given.T == size) & (fewer > 0) & (fewer <= 2)).any(axis=1)
    return next(map(int, sat[is_odd[kind] & is_open[sat]]), None)
