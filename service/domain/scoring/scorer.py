"""A version made ready to score, and the cache that keeps it so."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise
from threading import Lock
from typing import Any, cast

import numpy as np
import sqlalchemy as sa

from ogive.engine import Outcome, Responses
from ogive.engine.scoring.assessment import Assessment, Assessor
from ogive.engine.scoring.reporting import Scale
from ogive.service.domain.banks import items
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.records.sheets import Sheets
from ogive.service.domain.records.submission import CHOSEN
from ogive.service.domain.scoring.explanations import Explainer
from ogive.service.domain.scoring.numbers import estimate
from ogive.service.domain.scoring.schemas import Part, Score, ScoreOptions
from ogive.service.domain.versions import versions
from ogive.service.domain.versions.reporting import Method, Reporting
from ogive.service.domain.versions.schemas import Version
from ogive.service.kit.errors import Conflict

CACHED = 64
AS_ISSUED = ScoreOptions()
_CHANCE = Scale(min=0.0, max=1.0, decimals=4)


class VersionScorer:
    def __init__(self, version: Version, bank_items: Catalogue) -> None:
        self.version = version
        self.reporting = reporting = version.reporting or Reporting()
        counted = set(version.counted_items())
        # The version's own copies decide, so that editing an item changes no score.
        self.catalogue = bank_items.overlaid(
            item for item in version.items if item.status == "scored"
        )
        self._bank_items = bank_items
        self._uncounted = ~self.catalogue.among(counted)
        self._excluded = {self.catalogue.slots[item_id] for item_id in version.excluded_items}
        self._credited = self.catalogue.among(version.credited_items)
        self._cuts = reporting.for_engine()
        self._levels = reporting.levels
        self._scale = self._cuts.scale if reporting.scale else None
        self.assessor = Assessor(
            version.parameters().only(counted), self.catalogue.engine_items, self._cuts.thresholds
        )
        self._explainer = Explainer(self.assessor, self.catalogue, self._scale)

    def score(self, sheets: Sheets, options: ScoreOptions = AS_ISSUED) -> list[Score]:
        """Score sheets that were checked against this scorer's catalogue."""
        responses = self.mark(sheets)
        method = options.method or self.reporting.method
        estimates = assessments = self.assessor.assess(responses)
        if method != "eap":
            other = self.assessor.score(responses, method)
            pairs = zip(assessments, other.theta.tolist(), other.se.tolist(), strict=True)
            estimates = [found._replace(theta=theta, se=se) for found, theta, se in pairs]
        uncounted = self._uncounted_slots(sheets)
        scores = [
            self._report(found, method, uncounted.get(record, ()))
            for record, found in enumerate(estimates)
        ]
        if options.include:
            self._explainer.add(
                scores, options.include, responses, np.array([a.theta for a in assessments])
            )
        return scores

    def score_stored(self, sheets: Sheets, include: Collection[Part] = ()) -> list[Score]:
        """Score sheets that were checked against the bank's items, which may have been edited."""
        ours, banks, slot = self.catalogue, self._bank_items, sheets.slot
        reshaped = (ours.fewest != banks.fewest) | (ours.most != banks.most)
        misfits = reshaped[slot] | ((sheets.outcome == CHOSEN) & ~ours.keyed[slot])
        if (misfits := misfits & ~self._uncounted[slot]).any():
            raise Conflict(
                f"Version {self.version.version} cannot score these responses to "
                f"{ours.items[slot[misfits][0]].id!r}: its copy has another domc, or no "
                "answer_keys. Make a version that has the item as it is now."
            )
        return self.score(sheets, ScoreOptions(include=list(include)) if include else AS_ISSUED)

    def mark(self, sheets: Sheets) -> Responses:
        responses = sheets.mark(self.catalogue)
        if not self.version.credited_items:
            return responses
        credited = self._credited[responses.item]
        # With no count it is credited at the easiest, so that not answering never pays.
        easiest = np.where(credited, self.catalogue.fewest[responses.item], 0)
        return replace(
            responses,
            outcome=np.where(credited, Outcome.RIGHT.value, responses.outcome),
            scheduled=np.maximum(responses.scheduled, easiest),
        )

    def _uncounted_slots(self, sheets: Sheets) -> dict[int, list[int]]:
        by_record: dict[int, list[int]] = {}
        if len(entries := self._uncounted.take(sheets.slot).nonzero()[0]):
            records = sheets.offsets.searchsorted(entries, "right") - 1
            for record, slot in zip(records.tolist(), sheets.slot[entries].tolist(), strict=True):
                by_record.setdefault(record, []).append(slot)
        return by_record

    def _report(self, found: Assessment, method: Method, uncounted: Sequence[int]) -> Score:
        flags: list[str] = []
        score: Any = {
            "version": self.version.version,
            "model": self.version.model,
            "method": method,
            **estimate(*found[:4], self._scale),
            "unscored_items": [self.catalogue.items[slot].id for slot in uncounted],
            "flags": flags,
        }
        if score["theta"] is None:
            flags.append("no_finite_estimate" if found.items_scored else "no_scored_items")
        # Excluding an item shortens no record.
        length = found.items_scored + len(self._excluded.intersection(uncounted))
        if length < (self.reporting.min_items or 0):
            flags.append("incomplete")
        if self._cuts.scores:
            score["level"] = score["level_probabilities"] = None
            if not flags and method == self.reporting.method:
                score["level"] = self._levels[
                    self._cuts.reached(score.get("scale_score", score["theta"]))
                ]
                score["level_probabilities"] = {
                    level: _CHANCE.score(higher - lower)
                    for level, (higher, lower) in zip(
                        self._levels, pairwise([1, *found.above, 0]), strict=True
                    )
                }
        if found.swayed:
            flags.append("influential_response")
        return cast(Score, score)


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
            catalogue = items.catalogue(connection, bank)
            self._keep(bank, None, catalogue)
        return catalogue

    def _keep(self, bank: Bank, number: int | None, value: object) -> None:
        with self._lock:
            self._ready[bank.uuid, bank.items_revision, number] = value
            if len(self._ready) > CACHED:
                del self._ready[next(iter(self._ready))]
