"""Scorers and catalogues, kept ready."""

from threading import Lock
from typing import Any

import sqlalchemy as sa

from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.forms import forms
from ogive.service.domain.scoring.scorer import VersionScorer
from ogive.service.domain.versions import versions

CACHED = 64


class Scorers:
    """Nothing here goes stale: a version never changes, and each key holds the items' revision."""

    def __init__(self) -> None:
        self._ready: dict[tuple[str, int, int | None], Any] = {}
        self._lock = Lock()

    def ready(self, bank: Bank, number: int) -> VersionScorer | None:
        return self._ready.get((bank.uuid, bank.items_revision, number))

    def get(self, connection: sa.Connection, bank: Bank, number: int) -> VersionScorer:
        if (scorer := self.ready(bank, number)) is None:
            version = versions.get(connection, bank, number)
            scorer = VersionScorer(version, self.catalogue(connection, bank))
            self._keep(bank, number, scorer)
        return scorer

    def catalogue(self, connection: sa.Connection, bank: Bank) -> Catalogue:
        """Not for a transaction that has changed the items, since it may yet roll back."""
        catalogue: Catalogue | None = self._ready.get((bank.uuid, bank.items_revision, None))
        if catalogue is None:
            catalogue = forms.catalogue(connection, bank)
            self._keep(bank, None, catalogue)
        return catalogue

    def _keep(self, bank: Bank, number: int | None, value: object) -> None:
        with self._lock:
            self._ready[bank.uuid, bank.items_revision, number] = value
            if len(self._ready) > CACHED:
                del self._ready[next(iter(self._ready))]
