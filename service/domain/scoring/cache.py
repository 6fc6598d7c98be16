"""Scorers and catalogues, kept ready."""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Lock, RLock
from time import monotonic
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import sqlalchemy as sa

from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.forms import forms
from ogive.service.domain.scoring.scorer import VersionScorer
from ogive.service.domain.versions import versions

T = TypeVar("T", Catalogue, VersionScorer)

# Measured, with the tables that a scorer builds as it is used.
BYTES_PER_ITEM, BYTES_PER_CURVE = 2000, 8000


@dataclass(slots=True)
class _Kept:
    value: Any
    size: int
    used_at: float


class Scorers:
    """Nothing here goes stale: a version never changes, and each key holds the items' revision."""

    def __init__(self, max_bytes: int = 2**29) -> None:
        self._max_bytes = max_bytes
        self._kept: dict[tuple[str, int, int | None], _Kept] = {}
        self._keeping = Lock()
        self._making = WeakValueDictionary[str, Any]()

    def ready(self, bank: Bank, number: int) -> VersionScorer | None:
        scorer: VersionScorer | None = self._ready(bank, number)
        return scorer

    def _ready(self, bank: Bank, number: int | None) -> Any:
        if kept := self._kept.get((bank.uuid, bank.items_revision, number)):
            kept.used_at = monotonic()
            return kept.value
        return None

    def get(self, connection: sa.Connection, bank: Bank, number: int) -> VersionScorer:
        def make() -> VersionScorer:
            version = versions.get(connection, bank, number)
            return VersionScorer(version, self.catalogue(connection, bank))

        return self._get(bank, number, make)

    def catalogue(self, connection: sa.Connection, bank: Bank) -> Catalogue:
        """Not for a transaction that has changed the items, since it may yet roll back."""
        return self._get(bank, None, lambda: forms.catalogue(connection, bank))

    def _get(self, bank: Bank, number: int | None, make: Callable[[], T]) -> T:
        value: T | None = self._ready(bank, number)
        if value is None:
            with self._keeping:
                making = self._making.setdefault(bank.uuid, RLock())
            with making:  # or each request that missed it would make its own
                if (value := self._ready(bank, number)) is None:
                    self._keep(bank, number, value := make())
        return value

    def _keep(self, bank: Bank, number: int | None, value: Catalogue | VersionScorer) -> None:
        curves = len(value.version.curves) if isinstance(value, VersionScorer) else 0
        size = BYTES_PER_ITEM * bank.item_count + BYTES_PER_CURVE * curves
        with self._keeping:
            others = [
                ((uuid, revision, version), kept)
                for (uuid, revision, version), kept in self._kept.items()
                if uuid != bank.uuid or revision >= bank.items_revision
            ]
            others.sort(key=lambda pair: pair[1].used_at, reverse=True)
            kept, room = {}, self._max_bytes - size
            for key, other in others:
                room -= other.size
                # A scorer holds on to its catalogue, so dropping that would free nothing.
                if room >= 0 or key == (bank.uuid, bank.items_revision, None):
                    kept[key] = other
            kept[bank.uuid, bank.items_revision, number] = _Kept(value, size, monotonic())
            self._kept = kept
