"""A version made ready to score, and the cache that keeps it so."""

from collections import OrderedDict
from threading import Lock

import numpy as np
import sqlalchemy as sa

from ogive import engine
from ogive.service.banks import items
from ogive.service.banks.catalogue import Catalogue
from ogive.service.banks.schemas import Bank
from ogive.service.records.sheets import Sheets
from ogive.service.scores.schemas import Score
from ogive.service.versions import versions
from ogive.service.versions.schemas import Version

# Far finer than a score's accuracy, and hides the last bits, which vary with the size of a batch.
DECIMALS = 9
CACHED_VERSIONS = 64


class VersionScorer:
    def __init__(self, version: Version, bank_items: Catalogue) -> None:
        self.version = version
        # The version's own copies decide, so that editing an item changes no score.
        self.catalogue = bank_items.overlaid(version.items)
        counted = {item.id for item in version.items if item.status == "scored"}
        self._uncounted = np.array([item.id not in counted for item in self.catalogue.items])
        self._scorer = engine.Scorer(
            version.parameters().only(counted), self.catalogue.engine_items
        )

    def score(self, sheets: Sheets) -> list[Score]:
        """Score sheets that were checked against this scorer's catalogue."""
        found = self._scorer.score(sheets.mark(self.catalogue))
        columns = (found.theta, found.se, found.items_scored, found.raw_score)
        scores: list[Score] = [
            {
                "version": self.version.version,
                "model": self.version.model,
                "method": "eap",
                "theta": round(theta, DECIMALS) if count else None,
                "se": round(se, DECIMALS) if count else None,
                "items_scored": count,
                "raw_score": raw_score,
                "unscored_items": [],
                "flags": [] if count else ["no_scored_items"],
            }
            for theta, se, count, raw_score in zip(*(c.tolist() for c in columns), strict=True)
        ]
        entries = self._uncounted[sheets.slot].nonzero()[0]
        if len(entries):
            records = sheets.offsets.searchsorted(entries, "right") - 1
            for record, slot in zip(records.tolist(), sheets.slot[entries].tolist(), strict=True):
                scores[record]["unscored_items"].append(self.catalogue.items[slot].id)
        return scores


class Scorers:
    """Nothing here goes stale: a version never changes, and the key holds the items' revision."""

    def __init__(self) -> None:
        self._ready: OrderedDict[tuple[str, int, int], VersionScorer] = OrderedDict()
        self._lock = Lock()

    def ready(self, bank: Bank, number: int) -> VersionScorer | None:
        return self._ready.get((bank.uuid, bank.items_revision, number))

    def get(self, connection: sa.Connection, bank: Bank, number: int) -> VersionScorer:
        if scorer := self.ready(bank, number):
            return scorer
        version = versions.get(connection, bank, number)
        scorer = VersionScorer(version, items.catalogue(connection, bank))
        with self._lock:
            self._ready[bank.uuid, bank.items_revision, number] = scorer
            if len(self._ready) > CACHED_VERSIONS:
                self._ready.popitem(last=False)
        return scorer
