"""The order of a DOMC item's options, checked against the item."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive.engine.errors import listed
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.schemas import Item
from ogive.service.domain.records.option_logs import Log, letters
from ogive.service.domain.records.submission import Coded


def with_schedules(logs: Coded, slots: NDArray[Any], catalogue: Catalogue) -> tuple[Coded, Coded]:
    """Give each log a schedule, and also return what is wrong with any order.

    A log that has only its order is taken to have been delivered under the item's present keys.
    """
    logged = np.flatnonzero((logs.codes >= 0) & (slots >= 0))
    pairs, which = logs.pairs(slots, logged)
    texts, reasons = [], []
    for slot, text in pairs:
        log = Log.read(text)
        reasons.append(_fault(log, catalogue.items[slot]))
        if reasons[-1]:  # a harmless stand-in, so that nothing more is said of it
            log = Log(letters([True] * int(catalogue.fewest[slot])), "")
        texts.append(
            (log if log.schedule or not log.order else log.under(catalogue.keys[slot].options)).text
        )
    codes = np.full(len(slots), -1)
    codes[logged] = which
    is_faulty = np.array([*map(bool, reasons), False])[codes]
    return Coded(codes, texts), Coded(np.where(is_faulty, codes, -1), reasons)


def _fault(log: Log, item: Item) -> str:
    if not log.order:
        return ""
    if not item.option_ids:
        return (
            f"{item.id!r} has no option_ids, so this order cannot be read. Add them to the item. "
            "To score by a version, that version's copy of the item needs them too."
        )
    if sorted(log.options) != sorted(item.option_ids):
        return (
            f"The order must list each option of {item.id!r} once, whether or not it was shown: "
            f"{listed(item.option_ids)}."
        )
    if not (log.schedule or item.answer_keys):
        return (
            f"{item.id!r} has no answer_keys, so the order does not show where its keys were. "
            "Send schedule too, or give the item its keys."
        )
    if log.schedule and len(log.schedule) != len(log.options):
        return (
            "The schedule and the order must have the same length, with one entry for each option."
        )
    return ""
