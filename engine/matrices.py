"""Reading examinees × items matrices and data frames, in which NaN means not given."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ogive.engine.arrays import Floats, Indices, Mask
from ogive.engine.errors import InvalidResponses
from ogive.engine.items import MAX_OPTIONS
from ogive.engine.parallel import parallel_map
from ogive.engine.points import MAX_SCORE, TOLERANCE, TWELFTHS, in_parts, written

_CELLS_AT_ONCE = 1 << 19

Given = Mask | np.bool
Named = TypeVar("Named")


def item_names(
    correct: ArrayLike, counts: ArrayLike | None, items: Iterable[Named] | None
) -> list[Named] | list[str] | None:
    """Return `items`, or else a data frame's column names, or else None.

    Columns that have the right names in another order are refused, since they would be scored as
    other items.
    """
    labels, others = (list(getattr(frame, "columns", ())) for frame in (correct, counts))
    named = None if items is None else list(items)
    ids = [getattr(item, "id", item) for item in named or ()]
    for order in (others, ids):
        own, theirs = list(map(str, labels)), list(map(str, order))
        if own != theirs and sorted(own) == sorted(theirs):
            raise InvalidResponses(
                "The columns of correct are in another order than scheduled_options or items."
            )
    if named is not None or labels == list(range(len(labels))):
        return named
    if not all(isinstance(label, str) for label in labels):
        raise InvalidResponses("Numbers as column names could be ids or positions. Pass items.")
    return labels


def marks(correct: ArrayLike) -> tuple[NDArray[np.uint8], Given]:
    """Read a right-or-wrong matrix as zeros and ones, with a mask of the cells that were given.

    The mask is a single True if all were.
    """
    cells = _matrix(correct, "correct")
    right, step = np.empty(cells.shape, bool), 1 + _CELLS_AT_ONCE // max(cells.shape[1], 1)

    def read(start: int) -> int:
        piece = cells[start : start + step]
        ones = np.equal(piece, 1, out=right[start : start + step])
        return int(np.count_nonzero(ones) + np.count_nonzero(piece == 0))

    answers = sum(parallel_map(read, range(0, len(cells), step)))
    if answers == cells.size:
        return right.view(np.uint8), np.True_
    given = ~np.isnan(cells)
    if answers < np.count_nonzero(given):
        rule = "correct must be 0, 1 or NaN, unless its Item has a max_score"
        refuse(given & ~right & (cells != 0), cells, rule)
    return right.view(np.uint8), given


def points(correct: ArrayLike, scores: Sequence[tuple[float, ...]]) -> tuple[Indices, Given]:
    """Read points as twelfths, checking each column against its `scores`. Also return the mask."""
    cells = _matrix(correct, "correct")
    if cells.shape[1] != len(scores):
        raise InvalidResponses(f"There are {len(scores)} items for {cells.shape[1]} columns.")
    given = ~np.isnan(cells)
    filled = np.where(given, cells, 0).astype(float, copy=False)
    twelfths = in_parts(filled.clip(0, MAX_SCORE), TWELFTHS)
    legal = np.zeros((len(scores), TWELFTHS * MAX_SCORE + 1), bool)
    for own, row in zip(scores, legal, strict=True):
        row[in_parts(own, TWELFTHS)] = True
    bad = ~legal[np.arange(len(scores)), twelfths]
    bad |= np.abs(twelfths / TWELFTHS - filled) > TOLERANCE
    if bad.any():
        own = scores[int(bad.argmax()) % len(scores)]
        refuse(bad, cells, f"that item's scores are {', '.join(map(written, own))}")
    return twelfths, given


def counts(
    scheduled_options: ArrayLike | None, shape: tuple[int, ...], given: Given
) -> NDArray[np.uint8]:
    """Read a matrix of scheduled counts, with 0 wherever there is none."""
    if scheduled_options is None:
        return np.zeros(shape, np.uint8)
    found = _matrix(scheduled_options, "scheduled_options")
    if found.shape != shape:
        raise InvalidResponses(
            f"scheduled_options has the shape {found.shape}, but correct has {shape}."
        )
    found = np.where(given & ~np.isnan(found), found, 0.0)
    refuse(
        found != np.clip(np.round(found), 0, MAX_OPTIONS),
        found,
        f"scheduled_options must be a whole number from 1 to {MAX_OPTIONS}",
    )
    return found.astype(np.uint8)


def refuse(bad: Mask, values: Floats | NDArray[np.uint8], rule: str) -> None:
    """Raise if any cell is `bad`, naming the first one and the rule that it breaks."""
    if bad.any():
        row, column = np.unravel_index(bad.argmax(), bad.shape)
        raise InvalidResponses(
            f"Row {row}, column {column} (counting from 0) holds {values[row, column]:g}, "
            f"but {rule}."
        )


def _matrix(values: ArrayLike, name: str) -> NDArray[Any]:
    """Whole numbers are left as they are, since a copy in floats takes longer than scoring them."""
    try:
        matrix: Any = np.ma.asarray(values)
        if matrix.dtype.kind not in "biu" or np.ma.is_masked(matrix):
            matrix = matrix.astype(float, copy=False).filled(np.nan)
    except (TypeError, ValueError) as error:
        raise InvalidResponses(f"{name} must be a matrix of numbers: {error}") from None
    if matrix.ndim != 2:
        raise InvalidResponses(f"{name} must have a row per examinee and a column per item.")
    return np.asarray(matrix)
