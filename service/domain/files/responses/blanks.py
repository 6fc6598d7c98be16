"""What a blank cell means. Read as not given, a skipped item would cost its examinee nothing."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ogive.engine.responses import Outcome
from ogive.service.domain.banks.catalogue import ABSENT, COUNTED, PRETEST, Catalogue, FormItems
from ogive.service.domain.files.responses.cell_codes import NOT_GIVEN
from ogive.service.domain.files.responses.cell_refusals import declaring
from ogive.service.kit.errors import Faults, Place
from ogive.service.kit.files.table import Column
from ogive.service.kit.schema import Schema

_FEWEST_IN_BOOKLET = 3
_MOST_BOOKLETS = 500
_SPARSE = 4  # blanks for each response: more than skipping could explain
_FEWEST_DRAWN = 10  # records, for equal lengths to be no accident

Entries = tuple[NDArray[Any], Any]  # records, and their slots or their one slot
Where = Callable[[int, int], tuple[str, Place]]  # a record's cell for a slot, and its place


class BlankText(NamedTuple):
    code: int  # in its column
    times: int
    meaning: int
    is_open: bool


class BlankCounts(Schema):
    """How the responses that were empty, `NA` or the like were read."""

    not_given: int = Field(0, description="These count for nothing.")
    omitted: int = Field(0, description="These score as wrong.")
    not_reached: int = 0


class Blanks:
    """Reads a file's blank cells by their records' forms, and counts how it read them."""

    def __init__(
        self, catalogue: Catalogue, form_ids: Sequence[str | None], faults: Faults
    ) -> None:
        self._record_count, self._faults = len(form_ids), faults
        self._forms = catalogue.role_table(form_ids) if any(form_ids) else None
        surest = {name: _last_sure_role(form) for name, form in catalogue.forms.items()}
        named = form_ids if self._forms else ()
        self._last_sure = np.array([surest.get(name or "", ABSENT) for name in named], np.int8)
        self._read_as: Counter[int] = Counter()
        # As functions, since most of a sparse file's are never needed.
        self._unexplained: list[Callable[[], Entries]] = []

    def settle(
        self, outcome: NDArray[np.int16], is_open: Any, record: NDArray[Any], slot: Any
    ) -> Any:
        """Give some blank cells their outcomes: omitted if the record's form always gives the item.

        `is_open` is true where the query gives the cell no meaning.
        """
        if self._forms is not None:
            roles, forms = self._forms
            role = roles[forms[record], slot]
            was_given = (role > ABSENT) & (role <= self._last_sure[record])
            outcome = np.where(is_open & was_given, Outcome.OMITTED, outcome)
            outcome[role == ABSENT] = NOT_GIVEN
            is_open = is_open & (role < 0)
        for meaning in (NOT_GIVEN, Outcome.OMITTED, Outcome.NOT_REACHED):
            self._read_as[meaning] += int(np.count_nonzero(outcome == meaning))
        if is_open.any():
            slots = np.broadcast_to(slot, len(record))
            self._unexplained.append(lambda: (record[is_open], slots[is_open]))
        return outcome

    def settle_column(
        self, outcome: Any, column: Column, blank: list[BlankText], slot: int
    ) -> None:
        """Settle the blank cells of an item's column in a wide file. It changes `outcome`."""
        for code, times, meaning, is_open in blank:

            def entries(code: int = code) -> Entries:
                return np.flatnonzero(column.codes == code), slot

            if self._forms is not None:
                rows = entries()[0]
                outcome[rows] = self.settle(outcome[rows], np.full(len(rows), is_open), rows, slot)
            else:
                self._read_as[meaning] += times
                self._unexplained += [entries] * is_open

    @property
    def counts(self) -> BlankCounts:
        """How many blanks were read in each way."""
        return BlankCounts(
            not_given=self._read_as[NOT_GIVEN],
            omitted=self._read_as[Outcome.OMITTED],
            not_reached=self._read_as[Outcome.NOT_REACHED],
        )

    def ask_if_scattered(
        self, given: NDArray[Any], is_taken: NDArray[np.bool_], where: Where
    ) -> None:
        """Add a fault if the blanks that nothing explains look like skips, and not booklets.

        `given` is the record of each response, and `is_taken` says by slot whether any is to that
        item.
        """
        if not self._unexplained:
            return
        sat = np.zeros(self._record_count, bool)
        sat[given] = True
        parts, count = [], 0
        for record, slot in (entries() for entries in self._unexplained):
            kept = sat[record] & is_taken[slot]  # an absence or an unused item is no skip
            parts.append((record[kept], np.broadcast_to(slot, len(record))[kept]))
            if (count := count + len(parts[-1][0])) > _SPARSE * len(given):
                return
        if not count:
            return
        record, slot = map(np.concatenate, zip(*parts, strict=True))
        if (odd := _out_of_pattern(record, slot, sat)) is None:
            return
        text, place = where(odd, int(slot[record == odd][0]))
        message = (
            f"The file has blank responses ({count:,} in all), and they do not fall in a pattern "
            "of booklets. If some are skipped items and others were not on the form, declare the "
            "forms, and give each record its form."
        )
        omitted, not_given, _ = declaring(text)
        self._faults.add("ambiguous_blanks", message, place, omitted, not_given)
        self._faults.advise(omitted)


def _last_sure_role(form: FormItems) -> int:
    """Every sitting of the form was given the items that have this role, or an earlier one."""
    return ABSENT if form.rules else PRETEST if form.former_pretest is None else COUNTED


def _out_of_pattern(record: NDArray[Any], slot: NDArray[Any], sat: NDArray[np.bool_]) -> int | None:
    """A record whose blanks look like skips: few share them, or another's differ by one or two."""
    sizes = np.bincount(record, minlength=len(sat))
    if sat.sum() >= _FEWEST_DRAWN and np.ptp(sizes[sat]) == 0:
        return None  # each examinee was drawn as many items
    weights = np.random.default_rng(0).integers(2**38, size=slot.max() + 1)  # sums stay exact
    patterns = np.bincount(record, weights[slot], len(sat))[sat]
    _, firsts, times = np.unique(patterns, return_index=True, return_counts=True)
    examples = np.flatnonzero(sat)[firsts]
    is_odd = (times < _FEWEST_IN_BOOKLET) | (len(times) > _MOST_BOOKLETS)
    if not (is_odd := is_odd & (sizes[examples] > 0)).any():
        row = np.full(len(sat), -1)
        row[examples] = np.arange(len(examples))
        blank = np.zeros((len(examples), len(weights)), np.float32)
        shown = row[record] >= 0
        blank[row[record[shown]], slot[shown]] = 1
        size = sizes[examples]
        more = size[:, None] - size
        is_odd = ((blank @ blank.T == size) & (more > 0) & (more <= 2)).any(axis=1)
    return int(examples[is_odd].min()) if is_odd.any() else None
