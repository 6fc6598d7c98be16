"""Stored records as the answers that the engine compares."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive.engine import Responses
from ogive.engine.analysis.security.answers import NO_OPTION, Answers, answers_of, comparable
from ogive.engine.arrays import Mask
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.records import queries
from ogive.service.domain.records.rows import StoredRecord
from ogive.service.domain.records.sheets import AnswerSheets
from ogive.service.domain.records.submission import CHOSEN


class Compared(NamedTuple):
    """Some records' marked responses, each with its chosen option and whether it is compared."""

    responses: Responses
    options: NDArray[np.int32]
    is_compared: Mask

    def answers(self) -> Answers:
        """Number the answers that are compared."""
        return answers_of(*self)


def read(rows: Sequence[StoredRecord], catalogue: Catalogue) -> Compared:
    """Mark these records, and work out which of their responses can be compared."""
    sheets = queries.sheets_as_sent(rows)
    responses, options = sheets.mark(catalogue), _options(sheets, catalogue)
    return Compared(responses, options, comparable(responses, options, sheets.as_shown))


def _options(sheets: AnswerSheets, catalogue: Catalogue) -> NDArray[np.int32]:
    """Code each chosen answer, with one code for all the ways of writing it.

    A DOMC item has none. How it went wrong depends on its order, and on a habit of saying yes or
    no that two honest people can share.
    """
    options = np.full(len(sheets.slot), NO_OPTION, np.int32)
    if sheets.detail is not None:
        is_chosen = sheets.outcome == CHOSEN
        pairs, which = sheets.detail.pairs(sheets.slot, is_chosen)
        known: dict[frozenset[str], int] = {}
        codes = [known.setdefault(catalogue.keys[at].chosen(x), len(known)) for at, x in pairs]
        options[is_chosen] = np.array(codes, np.int32)[which]
    return options
