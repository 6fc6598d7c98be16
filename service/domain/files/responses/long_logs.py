"""The columns of a long file that tell how an item was delivered."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive.service.domain.banks.answer_keys import JOINER
from ogive.service.domain.banks.schemas import MAX_OPTIONS
from ogive.service.domain.files.items.cells import read_option_ids
from ogive.service.domain.files.responses import entries
from ogive.service.domain.records.option_logs import Log
from ogive.service.domain.records.schemas import Seconds
from ogive.service.domain.records.submission import Coded, milliseconds
from ogive.service.kit.errors import Cure, Refusal
from ogive.service.kit.files import cells
from ogive.service.kit.files.table import Column, Table, grouped
from ogive.service.kit.schema import adapter

_FLAGS = {"TRUE": "Y", "FALSE": "N", "YES": "Y", "NO": "N", "T": "Y", "F": "N"}


@dataclass
class Delivery:
    table: Table
    schedule: Column | None
    order: Column | None
    answers: Column | None
    counted: Column | None
    seconds: Column | None
    position: Column | None

    @classmethod
    def of(cls, table: Table) -> "Delivery":
        """`order` is a common name for other things, so it counts only beside `answers`."""
        order = table.find(["order"])
        is_numbering = order and order.matches(r"\d*").all() and not order.is_empty
        plans = ["schedule", *([] if is_numbering else ["order"])]
        has_log = bool(table.find(["answers"]) and table.find(plans))
        return cls(
            table,
            table.take(["schedule"] * has_log),
            table.take(plans[1:] * has_log),
            table.take(["answers"] * has_log),
            *(table.take([name]) for name in ("counted", "seconds", "item_position")),
        )

    def logs(self) -> Coded | None:
        table, readers = self.table, (_flags, _flags, _order)
        columns = (self.schedule, self.answers, self.order)
        filled = [column for column in columns if column and not column.is_empty]
        if not filled:
            return None
        kind, firsts = grouped([(column.codes, len(column.texts)) for column in filled])

        def texts(column: Column | None, read: Any) -> list[str]:
            if column is None:
                return [""] * len(firsts)
            parsed = table.parse(column, read)
            return [parsed[code] or "" for code in column.codes[firsts].tolist()]

        logs = list(map(Log, *map(texts, columns, readers)))
        table.refuse_rows(
            np.array([bool(log.answers and not (log.schedule or log.order)) for log in logs])[kind],
            self.schedule or self.order or filled[0],
            "missing",
            "This row has DOMC answers, so it also needs their schedule or order.",
        )
        return entries.texts_among(
            [log.text if log.schedule or log.order else None for log in logs], kind
        )

    def is_seed(self, rows: Any) -> NDArray[np.bool_] | None:
        found = self._parsed(self.counted, _is_seed)
        return None if found is None else np.array(found[0], bool)[found[1][rows]]

    def milliseconds(self, rows: Any) -> NDArray[np.uint32] | None:
        found = self._parsed(self.seconds, _seconds)
        return None if found is None else milliseconds(found[0])[found[1][rows]]

    def shown(self, rows: Any) -> NDArray[Any] | bool:
        """Without a column of positions, the order of the rows is the order shown."""
        if (found := self._parsed(self.position, _position)) is None:
            return True
        positions = np.array([np.inf if at is None else at for at in found[0]])
        return np.asarray(np.unique(positions, return_inverse=True)[1][found[1][rows]])

    def _parsed(self, column: Column | None, read: Any) -> tuple[list[Any], Any] | None:
        if column is None or column.is_empty:
            return None
        return self.table.parse(column, cells.optional(read)), column.codes


def _is_seed(text: str) -> bool:
    if text.upper() not in (*_FLAGS, *"YN01"):
        raise ValueError(
            "Write false or 0 for an item that must not count, and true, 1 or nothing for any "
            "other."
        )
    return _FLAGS.get(text.upper(), text.upper()) in ("N", "0")


def _seconds(text: str) -> float:
    seconds: float = adapter(Seconds).validate_python(_position(text))
    return seconds


def _position(text: str) -> float:
    if (number := cells.number(text)) is None:
        cure = Cure("ignore", None, "to leave the column out, if it means something else")
        raise Refusal("This cell must hold a number.", cure)
    return number


def _order(text: str) -> str | None:
    return JOINER.join(read_option_ids(text) or ()) or None


def _flags(text: str) -> str | None:
    """Not 0110, whose leading zero a spreadsheet would drop."""
    if cells.is_missing(text):
        return None
    words = re.findall(r"TRUE|FALSE|YES|NO|[^\s,;|\[\]]", text[:1000].upper())
    letters = "".join(_FLAGS.get(word, word) for word in words)
    if letters.strip("YN") or len(letters) > MAX_OPTIONS:
        raise ValueError(f"Write Y or N for each of up to {MAX_OPTIONS} options, as in NYYN.")
    return letters or None
