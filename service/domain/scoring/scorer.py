"""A version made ready to score."""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import replace
from operator import sub
from typing import Any, Self, cast

import numpy as np

from ogive.engine import Responses
from ogive.engine.adaptive.drawn import DrawnForm
from ogive.engine.arrays import Indices
from ogive.engine.responses import is_score
from ogive.engine.scoring.assessment import Assessment, Assessor
from ogive.engine.scoring.minimums import Minimums
from ogive.engine.scoring.reporting import Scale
from ogive.service.domain.banks.answer_keys import Key
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.schemas import Item
from ogive.service.domain.delivery.adaptive import AdaptiveForms, method_under
from ogive.service.domain.records.sheets import AnswerSheets
from ogive.service.domain.records.submission import CHOSEN
from ogive.service.domain.scoring.counting import Counting, Settled, Tally
from ogive.service.domain.scoring.explanations import Explainer
from ogive.service.domain.scoring.minimums import Verdict, verdicts
from ogive.service.domain.scoring.numbers import estimate
from ogive.service.domain.scoring.schemas import Part, Score, ScoreOptions
from ogive.service.domain.versions.minimums import sections_of
from ogive.service.domain.versions.reporting import Method, Reporting
from ogive.service.domain.versions.schemas import Version
from ogive.service.kit.errors import Conflict

AS_ISSUED = ScoreOptions()
_CHANCE = Scale(min=0.0, max=1.0, decimals=4)


def _taking_all(item: Item, bank_items: Catalogue) -> Item:
    """Give a version's item the bank's `marking: all`, where that changes no mark.

    With one key, `all` marks as `any` does. It only lets an answer be several options.
    """
    key = bank_items.keys[bank_items.slots[item.id]]
    if key.needs_all and key.marks == Key.parse(item.answer_keys, item.marking).marks:
        return item.model_copy(update={"marking": "all"})
    return item


class VersionScorer:
    def __init__(self, version: Version, bank_items: Catalogue) -> None:
        self.version = version
        self.reporting = reporting = version.reporting or Reporting()
        # The version's own copies decide, so that editing an item changes no score.
        self.catalogue = bank_items.overlaid(
            _taking_all(item, bank_items) for item in version.items if item.status != "pretest"
        )
        self._bank_items = bank_items.engine_items
        pairs = zip(self.catalogue.engine_items, self._bank_items, strict=True)
        self._reshaped = np.array(
            [(a.domc, a.max_score) != (b.domc, b.max_score) for a, b in pairs]
        )
        self._counting = Counting(version, self.catalogue, bank_items)
        self._credited = self.catalogue.among(version.credited_items)
        self._cuts = reporting.for_engine()
        self._levels = reporting.levels
        self._scale = self._cuts.scale if reporting.scale else None
        self.assessor = Assessor(
            version.parameters().only(version.countable_items()),
            self.catalogue.engine_items,
            self._cuts.thresholds,
        )
        self._assess = self.assessor.assess
        self.minimums = Minimums(
            sections_of(version), self.assessor.parameters, self.catalogue.engine_items
        )
        self._explainer = Explainer(self.assessor, self.catalogue, self._scale)
        self.adaptive = AdaptiveForms(version, self.assessor.parameters, self.catalogue, bank_items)
        self.drawn: dict[str, DrawnForm] = {}  # by id, the forms that have been drawn from

    def brief(self) -> Self:
        """A quicker scorer, for counting results. It gives no chances or influential responses."""
        twin = copy(self)
        twin._assess = self.assessor.assess_briefly
        return twin

    def score(
        self,
        sheets: AnswerSheets,
        options: ScoreOptions = AS_ISSUED,
        settled: Sequence[Settled | None] = (),
        recount: bool = False,
        stops: Mapping[int, bool] | None = None,
    ) -> list[Score]:
        """Score sheets that were checked against this scorer's catalogue.

        `stops` says whether some adaptive sittings reached one. This version judges the rest.
        """
        (marked, undecided), adaptive = self._marked(sheets), self.adaptive.among(sheets.form_ids)
        stopped = self.adaptive.stopped(marked, adaptive, stops or {}) if adaptive else ()
        counts, tallies = self._counting.count(sheets, settled, recount, stopped)
        if adaptive:
            counts &= ~self.adaptive.out_of_time(marked, adaptive)
        scores = self._by_form(marked.without(~counts), adaptive, tallies, options)
        for entry in undecided.tolist():
            if counts[entry]:
                score = scores[sheets.offsets.searchsorted(entry, "right") - 1]
                item = self.catalogue.items[sheets.slot[entry]]
                score.setdefault("undecided_items", []).append(item.id)
        return scores

    def _by_form(
        self,
        responses: Responses,
        adaptive: Collection[int],
        tallies: Sequence[Tally],
        options: ScoreOptions,
    ) -> list[Score]:
        """Score records, with the adaptive sittings by their own method if that differs."""
        if not adaptive:
            return self._by_method(self.reporting.method, responses, tallies, options)
        scores: dict[int, Score] = {}
        fixed = [at for at in range(len(responses)) if at not in adaptive]
        for own, places in (
            (self.reporting.method, fixed),
            (method_under(self.reporting), [*adaptive]),
        ):
            if places:
                part = responses.take(places), [tallies[at] for at in places]
                scores.update(zip(places, self._by_method(own, *part, options), strict=True))
        return [scores[at] for at in range(len(responses))]

    def stops(self, sheets: AnswerSheets) -> dict[int, bool]:
        """Of the adaptive sittings whose items this version has, whether each reached a stop."""
        tallies, adaptive = self._counting.count(sheets)[1], self.adaptive.among(sheets.form_ids)
        stopped = self.adaptive.stopped(self.mark(sheets), adaptive, {})
        return {
            at: at in stopped for at in adaptive if "uncalibrated_items" not in tallies[at].flags
        }

    def _by_method(
        self, own: Method, responses: Responses, tallies: Sequence[Tally], options: ScoreOptions
    ) -> list[Score]:
        """Score records by the method asked for. Only their `own` method gives a level."""
        method = options.method or own
        assessments = self._assess(responses, method)
        judged = verdicts(self.minimums, responses, own)
        scores = [
            self._report(found, method, method == own, tally, verdict)
            for found, tally, verdict in zip(assessments, tallies, judged, strict=True)
        ]
        if options.include:
            theta = np.array([found.theta for found in assessments])
            self._explainer.add(scores, options.include, responses, theta)
        return scores

    def score_stored(
        self,
        sheets: AnswerSheets,
        settled: Sequence[Settled | None] = (),
        *,
        recount: bool = False,
        include: Collection[Part] = (),
        stops: Mapping[int, bool] | None = None,
    ) -> list[Score]:
        """Score sheets that were checked against the bank's items, which may have been edited."""
        ours, slot = self.catalogue, sheets.slot
        misfits = self._reshaped[slot] | ((sheets.outcome == CHOSEN) & ~ours.keyed[slot])
        if ours.engine_items != self._bank_items:  # which may have gained scores since
            misfits |= is_score(sheets.outcome) & ~ours.gives[slot, sheets.outcome]
        if (
            misfits.any()
            and (misfits := misfits & self._counting.count(sheets, settled, recount)[0]).any()
        ):
            raise Conflict(
                f"Version {self.version.version} cannot score these responses to "
                f"{ours.items[slot[misfits][0]].id!r}, because the item's domc, scores or "
                "answer_keys have changed since it was made. Make a version that has the item as "
                "it is now."
            )
        options = ScoreOptions(include=list(include)) if include else AS_ISSUED
        return self.score(sheets, options, settled, recount, stops)

    def mark(self, sheets: AnswerSheets) -> Responses:
        """Mark responses by the version's keys, with full marks for its credited items."""
        return self._marked(sheets)[0]

    def _marked(self, sheets: AnswerSheets) -> tuple[Responses, Indices]:
        """Mark responses, and also list those credited because their logs cannot decide them."""
        marked = sheets.mark_to_score(self.catalogue)
        return self._with_credit(marked.responses), marked.credited

    def _with_credit(self, responses: Responses) -> Responses:
        if not self.version.credited_items:
            return responses
        credited = self._credited[responses.item]
        # With no count it is credited at the easiest, so that not answering never pays.
        easiest = np.where(credited, self.catalogue.fewest[responses.item], 0)
        return replace(
            responses,
            outcome=np.where(
                credited, self.catalogue.full_marks[responses.item], responses.outcome
            ),
            scheduled=np.maximum(responses.scheduled, easiest),
        )

    def _report(
        self, found: Assessment, method: Method, is_own: bool, tally: Tally, verdict: Verdict | None
    ) -> Score:
        flags = tally.flags.copy()
        score: Any = {
            "version": self.version.version,
            "model": self.version.model,
            "method": method,
            **estimate(*found[:4], self._scale),
            "unscored_items": tally.unscored,
            "flags": flags,
        }
        if tally.excluded is not None:
            score["excluded_items"] = tally.excluded
        if score["theta"] is None:
            flags.insert(0, "no_finite_estimate" if found.items_scored else "no_scored_items")
        if self._cuts.scores:
            score["level"] = score["level_probabilities"] = None
            if verdict:
                score["missed_minimums"], score["minimums"] = None, verdict.shown(self._levels[1:])
                flags += ["missing_domain"] * verdict.lacks_section(tally.excluded or ())
            if not flags and is_own:
                reached = self._cuts.reached(score.get("scale_score", score["theta"]))
                above = found.above
                if verdict:
                    score["missed_minimums"] = verdict.missed(reached)
                    reached, above = verdict.limit(reached, above)
                score["level"] = self._levels[reached]
                if above:
                    chances = map(_CHANCE.score, map(sub, (1, *above), (*above, 0)))
                    score["level_probabilities"] = dict(zip(self._levels, chances, strict=True))
        if found.has_influential_response:
            flags.append("influential_response")
        return cast(Score, score)
