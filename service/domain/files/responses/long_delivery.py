"""The columns of a long file that tell how an item was delivered: DOMC logs, order and times."""

import re
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive.service.domain.banks.answer_keys import JOINER
from ogive.service.domain.banks.schemas import MAX_OPTIONS
from ogive.service.domain.files.items.list_cells import read_option_ids
from ogive.service.domain.records.option_logs import Log
from ogive.service.domain.records.response_fields import EXTRAS, Extras
from ogive.service.domain.records.submission import Coded
from ogive.service.kit.errors import Cure
from ogive.service.kit.files import cells
from ogive.service.kit.files.table import Column, Table, grouped
from ogive.service.kit.schema import adapter

_FLAGS = {"TRUE": "Y", "FALSE": "N", "YES": "Y", "NO": "N", "T": "Y", "F": "N"}


class DeliveryColumns:
    def __init__(self, table: Table) -> None:
        # `order` is a common name for other things, so it counts only beside `answers`.
        order = table.find(["order"])
        is_numbering = order and order.matches(r"\d*").all() and not order.is_empty
        plans = ["schedule", *([] if is_numbering else ["order"])]
        has_log = bool(table.find(["answers"]) and table.find(plans))
        self.table = table
        self.plans = {name: table.take([name] * has_log) for name in plans}
        self.answers = table.take(["answers"] * has_log)
        self._extras = [(extra, table.take([extra.name])) for extra in EXTRAS]
        self.pending = table.take(["pending"])
        self._position = table.take(["item_position"])

    def logs(self) -> Coded | None:
        """Read each row's DOMC log, or give None if no row has one."""
        columns = (self.plans["schedule"], self.answers, self.plans.get("order"))
        filled = [column for column in columns if column and not column.is_empty]
        if not filled:
            return None
        kind, firsts = grouped([(column.codes, len(column.texts)) for column in filled])

        def texts(column: Column | None, read: Any) -> list[str]:
            if column is None:
                return [""] * len(firsts)
            parsed = self.table.parse(column, cells.optional(read))
            return [parsed[code] or "" for code in column.codes[firsts].tolist()]

        logs = list(map(Log, *map(texts, columns, (_flags, _flags, _order))))
        planned = [log.text if log.schedule or log.order else None for log in logs]
        lacking = np.array([bool(log.answers) for log in logs]) & [not each for each in planned]
        message = "This row has DOMC answers, so it also needs their schedule or order."
        plan = columns[0] or columns[2] or filled[0]
        self.table.refuse_rows(lacking[kind], plan, "missing", message)
        return Coded.from_texts(planned, kind)

    def extras(self, rows: Any) -> Extras:
        """Read the fields of response_fields.py, such as `seconds`, in these rows."""
        return {
            extra.kept_as: extra.encode(self._values(column, extra.shape))[column.codes[rows]]
            for extra, column in self._extras
            if column and not column.is_empty
        }

    def is_pending(self, column: Column) -> NDArray[np.bool_]:
        """Read whether each row's mark is still to come."""
        return np.array(list(map(bool, self._values(column, bool))))[column.codes]

    def shown(self, rows: Any) -> NDArray[Any] | bool:
        """Rank these rows by their positions. With no such column, they are in the order shown."""
        if (column := self._position) is None or column.is_empty:
            return True
        positions = np.array([np.inf if at is None else at for at in self._values(column, float)])
        return np.asarray(np.unique(positions, return_inverse=True)[1][column.codes[rows]])

    def _values(self, column: Column, shape: Any) -> list[Any]:
        unread = column.ignoring("if the column means something else")
        return self.table.parse(column, cells.optional(partial(_value, shape, unread)))


def _value(shape: Any, cure: Cure, text: str) -> Any:
    if shape is not bool:
        return adapter(shape).validate_python(cells.required_number(text, cure))
    if text.upper() not in (*_FLAGS, *"YN01"):
        raise ValueError("Write true or 1, false or 0, or nothing.")
    return _FLAGS.get(text.upper(), text.upper()) in ("Y", "1")


def _order(text: str) -> str:
    return JOINER.join(read_option_ids(text))


def _flags(text: str) -> str:
    """Read a flag for each option, as letters. A spreadsheet would drop the first 0 of 0110."""
    words = re.findall(r"TRUE|FALSE|YES|NO|[^\s,;|\[\]]", text[:1000].upper())
    letters = "".join(_FLAGS.get(word, word) for word in words)
    if letters.strip("YN") or len(letters) > MAX_OPTIONS:
        raise ValueError(f"Write Y or N for each of up to {MAX_OPTIONS} options, as in NYYN.")
    return letters
