"""The fields that a response may have beside its item, its outcome and its DOMC log.

Each is declared here, and in the `Response` schema. JSON, long files, the validator and the export
carry whatever is in `EXTRAS`, so a new one needs only a place in packing.py besides.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive.service.domain.records.schemas import Seconds

UNTIMED = 2**32 - 1  # in place of milliseconds

# By each field's `kept_as`, an array with an entry per response. Absent if no response states it.
Extras = dict[str, NDArray[Any]]


class Extra(NamedTuple):
    name: str  # in JSON, and of its column in a long file
    shape: Any  # the type of a value: bool, or else a number
    kept_as: str
    encode: Callable[[Sequence[Any]], NDArray[Any]]  # from the values sent, or None for each gap
    decode: Callable[[Any], Any]  # from one entry, or to None if it says nothing


def _milliseconds(seconds: Sequence[float | None]) -> NDArray[np.uint32]:
    return np.array([UNTIMED if s is None else round(s * 1000) for s in seconds], np.uint32)


def _seeds(counted: Sequence[bool | None]) -> NDArray[np.bool_]:
    return np.array([each is False for each in counted], bool)


EXTRAS = [
    Extra("counted", bool, "is_seed", _seeds, lambda is_seed: False if is_seed else None),
    Extra(
        "seconds",
        Seconds,
        "milliseconds",
        _milliseconds,
        lambda t: None if t == UNTIMED else t / 1000,
    ),
]


def take(extras: Extras, entries: Any) -> Extras:
    """Select some responses' entries, or put them in another order."""
    return {name: values[entries] for name, values in extras.items()}
