"""What happened option by option in a DOMC item, as text.

"NYYN/NYN" is a schedule with keys second and third, then the answers no, yes, no. Where the
options' ids are known, a third part lists them in the order planned: "NYYN/NYN/c|a|d|b".
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive.engine.responses import Outcome
from ogive.service.domain.banks.answer_keys import JOINER, comparable


def letters(flags: Sequence[bool]) -> str:
    """Write flags as Y and N."""
    return "".join("NY"[flag] for flag in flags)


def flags(text: str) -> list[bool]:
    """Read Y and N as flags."""
    return [letter == "Y" for letter in text]


def have_orders(texts: Sequence[str]) -> NDArray[np.bool_]:
    """Tell for each log whether it lists its options. A last False serves the code -1."""
    return np.array([*(text.count("/") == 2 for text in texts), False])


class Log(NamedTuple):
    schedule: str  # as it was delivered; empty until it is worked out from `order`
    answers: str
    order: str = ""

    @classmethod
    def read(cls, text: str) -> "Log":
        """Parse a log's stored text."""
        return cls(*text.split("/", 2))

    @property
    def text(self) -> str:
        """The log as it is stored."""
        return "/".join(self if self.order else self[:2])

    @property
    def options(self) -> list[str]:
        """The options' ids, in the order planned."""
        return self.order.split(JOINER)

    @property
    def scheduled(self) -> int:
        """The position of the last key, from 1."""
        return self.schedule.rfind("Y") + 1

    @property
    def outcome(self) -> Outcome:
        """Right or wrong, or OMITTED if the answers stop before they decide the item."""
        deciding = self.answers[: self.scheduled]
        if not self.schedule.startswith(deciding):
            return Outcome.WRONG
        return Outcome.RIGHT if len(deciding) == self.scheduled else Outcome.OMITTED

    def under(self, keys: Collection[str]) -> "Log":
        """Give this log with the schedule that its order has under these keys."""
        return self._replace(schedule=letters([comparable(o) in keys for o in self.options]))

    def always_decides(self, other: "Log") -> bool:
        """Tell whether the item as delivered went on until `other` was decided, for any answers."""
        before_last = other.schedule[: other.scheduled - 1]
        return other.scheduled <= self.scheduled and self.schedule.startswith(before_last)
