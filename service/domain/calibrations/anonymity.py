"""What a job's result may repeat of its records' own text.

A result outlives the erasure of a person. So it names an attribute's value, or an answer that was
typed, only if several people share it. People are counted and not records, since one person can
sit an exam many times.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

import numpy as np

from ogive.engine.arrays import Indices

FEWEST_PEOPLE = 5
SMALL_GROUPS = "(small groups)"

T = TypeVar("T", bound=Hashable)


def number_people(examinee_ids: Iterable[str | None]) -> Indices:
    """Number the person behind each record. A record that names no examinee counts as one."""
    first: dict[str, int] = {}
    numbers = (first.setdefault(name, at) if name else at for at, name in enumerate(examinee_ids))
    return np.fromiter(numbers, np.intp)


def shared(labels: Sequence[T], people: Indices) -> set[T]:
    """Return the labels that enough people have. Both arguments have an entry for each record."""
    sizes = Counter(label for label, _ in set(zip(labels, people.tolist(), strict=True)))
    return {label for label, size in sizes.items() if size >= FEWEST_PEOPLE}


def pooled(labels: Sequence[str | None], people: Indices) -> list[str | None]:
    """Return the labels, with one label for all of those that few people have."""
    large = shared(labels, people)
    return [label if label in large else SMALL_GROUPS for label in labels]


def group_labels(labels: Sequence[str | None], people: Indices) -> list[str | None]:
    """Return the labels, with None for any that only repeated sittings make look like a group.

    A label on just a few records stays, so that the engine can count it among the groups that
    are too small. It never names those.
    """
    allowed, records = shared(labels, people), Counter(labels)
    return [
        label if label in allowed or records[label] < FEWEST_PEOPLE else None for label in labels
    ]
