"""Reliability and the quality of decisions: by form, by domain, and over all the sittings.

Every figure is of the report's own examinees. Each is given plausible abilities, and sits their own
items again in simulation. So a path through a multistage test is rated on those who were sent
down it.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import ceil
from typing import Any

import numpy as np

from ogive.engine import Population, Responses
from ogive.engine.adaptive.form import PoolExhausted
from ogive.engine.adaptive.study import retest
from ogive.engine.analysis.dif.shifts import locate_forms
from ogive.engine.analysis.plausible_values import PlausibleValues
from ogive.engine.analysis.reliability import (
    coefficient_alpha,
    conditional_se,
    reliability_as_taken,
)
from ogive.engine.arrays import Floats, Indices
from ogive.engine.calibration.checks import MIN_RECORDS
from ogive.engine.calibration.progress import Progress
from ogive.engine.scoring.classification import classification
from ogive.engine.scoring.minimums import true_thresholds
from ogive.service.domain.analyses.administration import Administration, TakenForm
from ogive.service.domain.analyses.technical_reports.schemas import (
    CutPrecision,
    DomainPrecision,
    ExamPrecision,
    FormReport,
)
from ogive.service.domain.delivery.adaptive import method_under
from ogive.service.domain.delivery.tunings import Tuning
from ogive.service.domain.forms.schemas import Form
from ogive.service.domain.scoring import conversion
from ogive.service.domain.scoring.explanations import NO_DOMAIN
from ogive.service.domain.versions.link_errors import Chain
from ogive.service.domain.versions.reporting import Reporting
from ogive.service.domain.versions.schemas import Version
from ogive.service.kit.errors import Conflict

MAX_FORMS = 20
_STAND_INS = 500  # records that are simulated for all the others
_ITEM_SETS = 50
_DRAWS = 100  # of each one's ability
_ADAPTIVE_EXAMINEES = 5000  # which gives a rate a standard error of 0.007 at most


class Rater:
    """Rates one administration. `cohort` is where its examinees lie on the version's scale."""

    def __init__(
        self, taken: Administration, cohort: Population, tunings: Mapping[str, Tuning | None]
    ) -> None:
        self._tunings = tunings  # of each adaptive form
        self._taken, self._version = taken, _as_taken(taken)
        self._reporting = taken.version.reporting or Reporting()
        self._sections = taken.scorer.minimums.sections
        self._scores = taken.column("theta")
        self.parameters = self._version.parameters()
        # A credited item is right for all, and so measures nothing.
        self.measuring = taken.responses.only(
            self._version.countable_items().difference(taken.version.credited_items)
        )
        located = replace(self.parameters, population=cohort)
        self._abilities = PlausibleValues(
            located, self.measuring, locate_forms(located, self.measuring)
        )
        self._forms = [f for f in taken.commonest_forms(MAX_FORMS) if len(f.records) >= MIN_RECORDS]

    def forms(self, chains: Mapping[int, Chain], tick: Callable[[], None]) -> Iterator[FormReport]:
        """Report on each form that enough records took, the named ones first.

        `chains` has one for each version, by its number.
        """
        for form in sorted(self._forms, key=lambda form: (not form.form_id, form.form_id or "")):
            tick()
            yield self._form(form, chains[form.version])

    def overall(self, forms: Sequence[FormReport], progress: Progress) -> ExamPrecision:
        """Rate all the sittings, by averaging over `forms`, the adaptive forms and the rest."""
        rates = [np.array([(cut.accuracy, cut.consistency) for cut in f.cuts]) for f in forms]
        weights = [form.records for form in forms]
        is_other = self._taken.column("is_complete") > 0
        for form in self._forms:
            is_other[form.records] = False
        for own, rate in self._adaptive_rates(progress) if self._reporting.cuts else ():
            rates.append(rate)
            weights.append(len(own))
            is_other[own] = False
        if self._reporting.cuts and (is_other.any() or not rates):
            others = np.flatnonzero(is_other if is_other.any() else ~is_other)
            rates.append(self._rates(others))
            weights.append(len(others))
        everyone = np.arange(len(self.measuring))
        cuts = self._cuts(everyone, np.average(rates, 0, weights)) if self._reporting.cuts else []
        return ExamPrecision(**self._precision(self.measuring, everyone, self._forms), cuts=cuts)

    def domains(self) -> Iterator[DomainPrecision]:
        """Rate each domain on its own items, among the examinees who had any."""
        members = defaultdict(list)
        for item in self._version.items:
            members[item.domain or NO_DOMAIN].append(item.id)
        if list(members) == [NO_DOMAIN]:
            return
        max_scores = np.array([item.max_score for item in self.measuring.items])
        for domain in sorted(members, key=lambda name: (name == NO_DOMAIN, name)):
            own = self.measuring.only(members[domain])
            if len(own.item):
                share = float(own.points.sum() / max_scores[own.item].sum())
                figures = self._precision(own, np.flatnonzero(own.lengths), self._forms)
                yield DomainPrecision(domain=domain, p_value=share, **figures)

    def _form(self, form: TakenForm, chain: Chain) -> FormReport:
        as_declared = Form(id=form.form_id or "", items=form.item_ids, pretest=[])
        version = _with_only(self._taken.versions[form.version], set(form.item_ids))
        rated = conversion.rated(as_declared, version)
        cuts = self._cuts(form.records, self._rates(form.records)) if rated.cuts else []
        for cut in cuts:
            if own := next((each for each in rated.cuts if each.label == cut.label), None):
                cut.raw_score, cut.minimums = own.raw_score, own.minimums
        chain.add_errors(cuts, form.item_ids)
        raw = self._taken.column("raw_score")[form.records]
        return FormReport(
            **self._precision(self.measuring, form.records, [form]),
            cuts=cuts,
            form_id=form.form_id,
            max_score=rated.max_score or 0,
            raw_mean=float(raw.mean()),
            raw_sd=float(raw.std(ddof=1)),
            raw_counts=Counter(np.sort(raw).tolist()),
            conversion=conversion.table(as_declared, version, None),
        )

    def _precision(
        self, responses: Responses, records: Indices, forms: Sequence[TakenForm]
    ) -> dict[str, Any]:
        alphas = [(coefficient_alpha(responses.take(f.records)), len(f.records)) for f in forms]
        known = [(alpha, weight) for alpha, weight in alphas if alpha is not None]
        own, theta = responses.take(records), self._abilities.draw(self._stand_ins(records), _DRAWS)
        theirs = self.parameters.population.moved(float(theta.mean()), float(theta.std()))
        count = int(np.count_nonzero(own.lengths))
        return {
            "records": count,
            "items": len(own.item) / max(count, 1),
            "alpha": sum(a * n for a, n in known) / sum(n for _, n in known) if known else None,
            "marginal_reliability": reliability_as_taken(
                replace(self.parameters, population=theirs), own
            )
            if len(own.reached().item)
            else None,
        }

    def _adaptive_rates(self, progress: Progress) -> Iterator[tuple[Indices, Floats]]:
        """Each adaptive form's complete records, and its rates, if it can still be given.

        Its sittings' own items would do less well, since where it stops depends on the responses.
        """
        taken, method = self._taken, method_under(self._reporting)
        form_ids = np.array([s.form_id if s.is_complete else None for s in taken.sittings], object)
        for form_id in sorted({*form_ids.tolist()}.intersection(taken.adaptive_forms)):
            with suppress(Conflict, PoolExhausted):
                form, obstacles = taken.scorer.adaptive.as_given(form_id, self._tunings[form_id])
                if not obstacles:
                    some = self._stand_ins(own := np.flatnonzero(form_ids == form_id))
                    theta = self._abilities.draw(some, _ADAPTIVE_EXAMINEES // len(some)).ravel()
                    yield own, np.transpose(retest(form, method, theta, progress, self._sections))

    def _rates(self, records: Indices) -> Floats:
        """Accuracy and consistency, if these examinees sat their own items again: (cuts, 2)."""
        some, taken, reporting = self._stand_ins(records), self._taken, self._reporting
        # Neighbours in score share one's items, since many sets of items are slow to score.
        step = ceil(len(some) / _ITEM_SETS)
        forms = [own for at in some[::step] for own in [taken.item_ids(at)] * step][: len(some)]
        is_adaptive = any(taken.sittings[at].form_id in taken.adaptive_forms for at in some)
        rates = classification(
            self.parameters.only({item_id for form in forms for item_id in form}),
            reporting.for_engine(),
            forms,
            method_under(reporting) if is_adaptive else reporting.method,
            partial(self._abilities.draw, some),
            self._version.credited_items,
            self._sections,
        )
        return np.transpose(rates)

    def _cuts(self, records: Indices, rates: Floats) -> list[CutPrecision]:
        reporting, sittings = self._reporting, self._taken.sittings
        judged = self._stand_ins(records[[bool(sittings[at].level) for at in records]])
        level = np.array([reporting.levels.index(sittings[at].level or "") for at in judged])
        theta, own = self._abilities.draw(judged, _DRAWS), self.measuring.take(records)
        found, thresholds = [], true_thresholds(reporting.for_engine().thresholds, self._sections)
        for at, (cut, (accuracy, consistency)) in enumerate(
            zip(reporting.cuts, rates, strict=True)
        ):
            is_right = (theta >= thresholds[at]) == (level > at)
            found.append(
                CutPrecision(
                    label=cut.label,
                    se=conditional_se(self.parameters, own, cut.theta, reporting.method),
                    accuracy=round(float(accuracy), 3),
                    consistency=round(float(consistency), 3),
                    sample_accuracy=round(float(is_right.mean()), 3) if len(judged) else None,
                )
            )
        return found

    def _stand_ins(self, records: Indices) -> Indices:
        """Some of the records, evenly spread from the lowest score to the highest."""
        count = min(len(records), _STAND_INS)
        places = ((np.arange(count) + 0.5) * len(records) / max(count, 1)).astype(np.intp)
        return records[np.argsort(self._scores[records], kind="stable")[places]]


def _as_taken(taken: Administration) -> Version:
    """The version with only the items that counted for someone, however large the bank is."""
    ids = {taken.responses.items[at].id for at in np.flatnonzero(np.bincount(taken.responses.item))}
    return _with_only(taken.version, ids)


def _with_only(version: Version, ids: set[str]) -> Version:
    part = {
        "items": [item for item in version.items if item.id in ids],
        "curves": [curve for curve in version.curves if curve.item_id in ids],
    }
    return version.model_copy(update=part)
