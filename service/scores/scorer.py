"""A version made ready to score, and the cache that keeps it so."""

from collections.abc import Collection
from dataclasses import replace
from threading import Lock
from typing import Any

import numpy as np
import sqlalchemy as sa

from ogive.engine import Outcome, Responses
from ogive.engine.scoring.assessment import Assessment, Assessor
from ogive.service.banks import items
from ogive.service.banks.catalogue import Catalogue
from ogive.service.banks.schemas import Bank
from ogive.service.errors import Conflict
from ogive.service.records.sheets import Sheets
from ogive.service.records.submission import CHOSEN
from ogive.service.scores.explanations import Explainer
from ogive.service.scores.numbers import estimates, listed
from ogive.service.scores.schemas import Part, Score, ScoreOptions
from ogive.service.versions import versions
from ogive.service.versions.reporting import Reporting
from ogive.service.versions.schemas import Version

CACHED = 64
AS_ISSUED = ScoreOptions()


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
        self._excluded = self.catalogue.among(version.excluded_items)
        self._credited = self.catalogue.among(version.credited_items)
        self._cuts = reporting.for_engine()
        self._scale = self._cuts.scale if reporting.scale else None
        self.assessor = Assessor(
            version.parameters().only(counted), self.catalogue.engine_items, self._cuts.thresholds
        )

    def score(self, sheets: Sheets, options: ScoreOptions = AS_ISSUED) -> list[Score]:
        """Score sheets that were checked against this scorer's catalogue."""
        responses = self.mark(sheets)
        method = options.method or self.reporting.method
        assessed = self.assessor.assess(responses)
        found = assessed.scores if method == "eap" else self.assessor.estimate(responses, method)
        head = {"version": self.version.version, "model": self.version.model, "method": method}
        scores: list[Any] = [
            head | estimate | {"unscored_items": [], "flags": []}
            for estimate in estimates(found, self._scale)
        ]
        lengths = found.items_scored.tolist()
        for record, slot in self._uncounted_responses(sheets):
            scores[record]["unscored_items"].append(self.catalogue.items[slot].id)
            lengths[record] += self._excluded[slot]  # excluding an item shortens no record
        for score, length, swayed in zip(scores, lengths, assessed.swayed.tolist(), strict=True):
            if score["theta"] is None:
                score["flags"].append(
                    "no_finite_estimate" if score["items_scored"] else "no_scored_items"
                )
            if length < (self.reporting.min_items or 0):
                score["flags"].append("incomplete")
            if swayed:
                score["flags"].append("influential_response")
        if self.reporting.cuts:
            self._add_levels(scores, assessed)
        if options.include:
            explainer = Explainer(self.assessor, self.catalogue, responses, assessed.scores.theta)
            explainer.add(scores, options.include, method, self._scale)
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

    def _uncounted_responses(self, sheets: Sheets) -> list[tuple[int, int]]:
        entries = self._uncounted[sheets.slot].nonzero()[0]
        if not len(entries):
            return []
        records = sheets.offsets.searchsorted(entries, "right") - 1
        return list(zip(records.tolist(), sheets.slot[entries].tolist(), strict=True))

    def _add_levels(self, scores: list[Any], assessed: Assessment) -> None:
        shown = "scale_score" if self._scale else "theta"
        reached = self._cuts.levels(np.array([score[shown] for score in scores], float)).tolist()
        bounds = np.ones((len(scores), len(self._cuts.scores) + 2))
        bounds[:, 1:-1], bounds[:, -1] = assessed.above, 0
        chances = listed(np.maximum(bounds[:, :-1] - bounds[:, 1:], 0).clip(max=1), 4)
        levels = self.reporting.levels
        for score, level, chance in zip(scores, reached, chances, strict=True):
            is_official = score["method"] == self.reporting.method and score["theta"] is not None
            has_level = is_official and "incomplete" not in score["flags"]
            score["level"] = levels[level] if has_level else None
            score["level_probabilities"] = (
                dict(zip(levels, chance, strict=True)) if has_level else None
            )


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
