"""Scorers and catalogues, kept ready."""

from collections.abc import Callable
from dataclasses import dataclass
from threading import RLock
from time import monotonic
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import sqlalchemy as sa

from ogive.service.domain.banks import items
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.forms import forms
from ogive.service.domain.scoring.scorer import VersionScorer
from ogive.service.domain.versions import versions

T = TypeVar("T", Catalogue, VersionScorer)

BYTES_PER_ITEM, BYTES_PER_CURVE = 2000, 3000  # as measured, without a scorer's tables
TRIM_SECONDS = 1  # between looks, since those tables grow as it is used


@dataclass(slots=True)
class _Kept:
    value: Any
    used_at: float

    @property
    def size(self) -> int:
        if isinstance(self.value, Catalogue):
            return BYTES_PER_ITEM * len(self.value.items)
        scorer: VersionScorer = self.value
        return BYTES_PER_CURVE * len(scorer.version.curves) + scorer.assessor.table_bytes


class Scorers:
    """A cache of scorers and catalogues.

    Nothing in it goes stale: a version never changes, and each key holds the items' revision.
    """

    def __init__(self, max_bytes: int = 2**29) -> None:
        self._max_bytes = max_bytes
        self._kept: dict[tuple[str, int, int | None], _Kept] = {}
        self._keeping, self._trimmed_at = RLock(), monotonic()
        self._making = WeakValueDictionary[str, Any]()

    def ready(self, bank: Bank, number: int) -> VersionScorer | None:
        """Give a version's scorer if it is in the cache, or else None. It never queries."""
        scorer: VersionScorer | None = self._ready(bank, number)
        return scorer

    def _ready(self, bank: Bank, number: int | None) -> Any:
        if kept := self._kept.get((bank.uuid, bank.items_revision, number)):
            kept.used_at = monotonic()
            if kept.used_at > self._trimmed_at + TRIM_SECONDS:
                self._trim(bank)
            return kept.value
        return None

    def get(self, connection: sa.Connection, bank: Bank, number: int) -> VersionScorer:
        """Give a version's scorer, making it if it is not in the cache."""

        def make() -> VersionScorer:
            bank_items = items.with_room(self.catalogue(connection, bank))
            return VersionScorer(versions.get(connection, bank, number), bank_items)

        return self._get(bank, number, make)

    def catalogue(self, connection: sa.Connection, bank: Bank) -> Catalogue:
        """Give a bank's items and forms, reading them if they are not in the cache.

        Do not call it in a transaction that has changed the items, since that may yet roll back.
        """
        return self._get(bank, None, lambda: forms.catalogue(connection, bank))

    def _get(self, bank: Bank, number: int | None, make: Callable[[], T]) -> T:
        value: T | None = self._ready(bank, number)
        if value is None:
            with self._keeping:
                making = self._making.setdefault(bank.uuid, RLock())
            with making:  # or each request that missed it would make its own
                if (value := self._ready(bank, number)) is None:
                    value = make()
                    with self._keeping:
                        key = bank.uuid, bank.items_revision, number
                        self._kept[key] = _Kept(value, monotonic())
                        self._trim(bank)
        return value

    def _trim(self, bank: Bank) -> None:
        """Drop what the bank's edits have made obsolete, and then the least recently used."""
        with self._keeping:
            latest_first = sorted(self._kept.items(), key=lambda pair: -pair[1].used_at)
            room, self._trimmed_at = self._max_bytes, monotonic()
            for rank, (key, kept) in enumerate(latest_first):
                is_obsolete = key[0] == bank.uuid and key[1] < bank.items_revision
                room -= 0 if is_obsolete else kept.size
                # However large, one scorer stays, with its catalogue.
                if is_obsolete or (room < 0 and rank > 1):
                    del self._kept[key]
