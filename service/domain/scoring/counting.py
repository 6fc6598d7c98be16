"""Which of a record's responses count, and whether they are enough for a level.

The record's form says which items are meant to count. With no form, they are the version's scored
items, less any seeds. A record that has been scored keeps what was meant then. A sitting on
an adaptive form is complete if it reached a stop, and one on a drawn form if it has the length.
"""

from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ogive.engine.arrays import Indices, Mask
from ogive.service.domain.banks.catalogue import COUNTED, Catalogue
from ogive.service.domain.records.sheets import AnswerSheets
from ogive.service.domain.versions.reporting import Reporting
from ogive.service.domain.versions.schemas import FormParts, Version


class Settled(NamedTuple):
    """What an earlier score made of a sitting's items: all but the seeds were meant to count."""

    seeds: frozenset[str]
    slots: Collection[int] | None = None  # that it had then, if its responses have been replaced


NO_SEEDS = Settled(frozenset())


class Tally(NamedTuple):
    """Records that are alike share one, so its lists must not be changed."""

    unscored: list[str]
    excluded: list[str] | None  # those meant to count; None if it has no excluded item at all
    flags: list[str]  # each is a reason to give no level


# A response that does not count. It may have been meant to, or await a version that counts it.
_LEFT_OUT = np.dtype([("slot", "u2"), ("is_meant", "?"), ("awaits", "?")])


class Counting:
    def __init__(self, version: Version, catalogue: Catalogue, bank_items: Catalogue) -> None:
        self._version, self._catalogue = version, catalogue
        self._reporting = version.reporting or Reporting()
        self.countable = catalogue.among(version.countable_items())
        self._excluded = catalogue.among(version.excluded_items)
        self._scored = catalogue.among(version.counted_items())
        self._usually_meant = self._scored | self._excluded
        in_bank = catalogue.among(item.id for item in bank_items.items if item.status == "scored")
        self._awaited = in_bank & ~self.countable & ~self._excluded
        self._forms: dict[str, FormParts] = {}

    def count(
        self,
        sheets: AnswerSheets,
        settled: Sequence[Settled | None] = (),
        recount: bool = False,
        stopped: Collection[int] = (),
    ) -> tuple[Mask, list[Tally]]:
        """Whether each response counts, and each record's tally.

        `stopped` has the positions of the adaptive sittings that reached a stop.
        """
        slot, form_ids = sheets.slot, sheets.form_ids or [None] * len(sheets)
        meant = self._usually_meant.take(slot)
        if sheets.is_seed is not None:
            meant &= ~sheets.is_seed
        lengths = offsets = sheets.offsets
        if sheets.form_ids:
            roles = self._catalogue.roles_of(form_ids, sheets.record, slot)
            meant = np.where(roles < 0, meant, roles == COUNTED)
            on_form = (roles == COUNTED) & ~self._excluded.take(slot)
            lengths = np.flatnonzero(on_form).searchsorted(offsets)
        if any(settled):
            self._keep_as_settled(meant, sheets, settled)
        if recount:
            meant |= self._scored.take(slot)
        counts = meant & self.countable.take(slot)

        alike = list(
            zip(
                form_ids,
                (offsets[1:] - offsets[:-1]).tolist(),
                (lengths[1:] - lengths[:-1]).tolist(),
                map(stopped.__contains__, range(len(sheets))),
                self._left_out(sheets, meant, (~counts).nonzero()[0]),
                strict=True,
            )
        )
        tallies = {each: self._tally(*each) for each in set(alike)}
        return counts, [tallies[each] for each in alike]

    def _keep_as_settled(
        self, meant: Mask, sheets: AnswerSheets, settled: Sequence[Settled | None]
    ) -> None:
        among, offsets = lru_cache(64)(self._catalogue.among), sheets.offsets.tolist()
        meant |= np.repeat([then is NO_SEEDS for then in settled], np.diff(sheets.offsets))
        for record, then in enumerate(settled):
            if then is not None and then is not NO_SEEDS:
                own = slice(offsets[record], offsets[record + 1])
                had = True if then.slots is None else np.isin(sheets.slot[own], list(then.slots))
                np.copyto(meant[own], ~among(then.seeds).take(sheets.slot[own]), where=had)

    def _left_out(self, sheets: AnswerSheets, meant: Mask, entries: Indices) -> list[bytes]:
        """Pack each record's share of the `entries` that do not count, as `_LEFT_OUT`."""
        if not len(entries):
            return [b""] * len(sheets)
        found, slots = np.empty(len(entries), _LEFT_OUT), sheets.slot[entries]
        found["slot"], found["is_meant"] = slots, meant[entries]
        found["awaits"] = self._awaited.take(slots)
        if sheets.is_seed is not None:
            found["awaits"] &= ~sheets.is_seed[entries]
        packed, ends = found.tobytes(), entries.searchsorted(sheets.offsets) * _LEFT_OUT.itemsize
        return [packed[start:end] for start, end in pairwise(ends.tolist())]

    def _tally(
        self, form_id: str | None, length: int, on_form: int, has_stopped: bool, left_out: bytes
    ) -> Tally:
        """Tally a record of `length` responses. `on_form` of them count by its form."""
        unscored, excluded = list[str](), None
        awaits = lacks_curves = False
        for slot, is_meant, is_awaited in np.frombuffer(left_out, _LEFT_OUT).tolist():
            unscored.append(item_id := self._catalogue.items[slot].id)
            awaits |= is_awaited
            if self._excluded[slot]:
                excluded = (excluded or []) + [item_id] * is_meant
            else:
                lacks_curves |= is_meant
        counted, lost = length - len(unscored), len(excluded or ())
        if not form_id:
            flags = self._with_no_form(counted, lost, awaits)
        elif form_id in self._catalogue.pooled_forms:
            drawn = self._catalogue.forms[form_id].drawn
            is_complete = on_form + lost >= drawn.max_items if drawn else has_stopped
            flags = _flags(is_complete, lacks_curves, counted, lost)
        else:
            flags = self._on_form(form_id, on_form)
        return Tally(unscored, excluded, flags)

    def _on_form(self, form_id: str, given: int) -> list[str]:
        """Flag a record on a fixed form, which has `given` of its items that are not excluded."""
        if form_id not in self._forms:
            self._forms[form_id] = self._version.split(self._catalogue.forms[form_id].counted)
        counted, excluded, uncalibrated = map(len, self._forms[form_id])
        return _flags(given >= counted + uncalibrated, uncalibrated > 0, counted, excluded)

    def _with_no_form(self, counted: int, excluded: int, awaits: bool) -> list[str]:
        """Flag a record that names no form. Its excluded items still count towards its length."""
        flags, fewest = [], self._reporting.min_items
        if fewest is None and self._reporting.cuts:
            flags.append("no_form")
        elif counted + excluded < (fewest or 0):
            flags += ["incomplete", "uncalibrated_items"] if awaits else ["incomplete"]
        return flags + ["too_few_items_left"] * (counted < excluded)


def _flags(is_complete: bool, lacks_curves: bool, counted: int, excluded: int) -> list[str]:
    """List the reasons to give no level to a record that names a form."""
    flags = [] if is_complete else ["incomplete"]
    if lacks_curves:
        return [*flags, "uncalibrated_items"]
    return flags + ["too_few_items_left"] * (counted < excluded)
