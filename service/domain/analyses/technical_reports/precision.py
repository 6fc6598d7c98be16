"""Reliability and the quality of decisions: by form, by domain, and over all the sittings."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ogive.engine import Responses
from ogive.engine.adaptive.form import PoolExhausted
from ogive.engine.adaptive.study import retest
from ogive.engine.analysis.reliability import (
    coefficient_alpha,
    conditional_se,
    reliability_as_taken,
)
from ogive.engine.arrays import Floats, Indices
from ogive.engine.calibration.checks import MIN_RECORDS
from ogive.engine.calibration.progress import Progress
from ogive.engine.scoring.classification import classification
from ogive.service.domain.analyses.administration import Administration, TakenForm
from ogive.service.domain.analyses.technical_reports.schemas import (
    CutPrecision,
    DomainPrecision,
    ExamPrecision,
    FormReport,
)
from ogive.service.domain.forms.schemas import Form
from ogive.service.domain.scoring import conversion
from ogive.service.domain.scoring.adaptive import method_under
from ogive.service.domain.scoring.explanations import NO_DOMAIN
from ogive.service.domain.versions.reporting import Reporting
from ogive.service.kit.errors import Conflict

MAX_FORMS = 20
_OTHER_SITTINGS = 40  # simulated, to stand for those on no common form


class Rater:
    def __init__(self, taken: Administration) -> None:
        self._taken, self._version = taken, taken.version
        self._reporting = taken.version.reporting or Reporting()
        self._parameters = taken.version.parameters()
        # A credited item is right for all, and so measures nothing.
        self.measuring = taken.responses.only(
            taken.version.countable_items().difference(taken.version.credited_items)
        )
        self._forms = [f for f in taken.commonest_forms(MAX_FORMS) if len(f.records) >= MIN_RECORDS]

    def forms(self, tick: Callable[[], None]) -> Iterator[FormReport]:
        for form in sorted(self._forms, key=lambda form: (not form.form_id, form.form_id or "")):
            tick()
            yield self._form(form)

    def overall(self, forms: Sequence[FormReport], progress: Progress) -> ExamPrecision:
        """Decisions are rated on `forms`, on adaptive forms and on the rest, and then averaged."""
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
            rates.append(self._rates_of_some(others))
            weights.append(len(others))
        everyone = np.arange(len(self.measuring))
        cuts = self._cuts(everyone, np.average(rates, 0, weights)) if self._reporting.cuts else []
        return ExamPrecision(**self._precision(self.measuring, self._forms), cuts=cuts)

    def domains(self) -> Iterator[DomainPrecision]:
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
                figures = self._precision(own, self._forms)
                yield DomainPrecision(domain=domain, p_value=share, **figures)

    def _form(self, form: TakenForm) -> FormReport:
        as_declared = Form(id=form.form_id or "", items=form.item_ids, pretest=[])
        rated = conversion.rated(as_declared, self._version)
        rates = np.array([(cut.accuracy, cut.consistency) for cut in rated.cuts])
        cuts = self._cuts(form.records, rates)
        for cut, on_form in zip(cuts, rated.cuts, strict=True):
            cut.raw_score = on_form.raw_score
        own, raw = self.measuring.take(form.records), self._taken.column("raw_score")[form.records]
        return FormReport(
            **self._precision(own, [form._replace(records=np.arange(len(own)))]),
            cuts=cuts,
            form_id=form.form_id,
            max_score=rated.max_score or 0,
            raw_mean=float(raw.mean()),
            raw_sd=float(raw.std(ddof=1)),
            raw_counts=Counter(np.sort(raw).astype(int).tolist()),
            conversion=conversion.table(as_declared, self._version, None),
        )

    def _precision(self, responses: Responses, forms: Sequence[TakenForm]) -> dict[str, Any]:
        alphas = [(coefficient_alpha(responses.take(f.records)), len(f.records)) for f in forms]
        known = [(alpha, weight) for alpha, weight in alphas if alpha is not None]
        records = int(np.count_nonzero(responses.lengths))
        return {
            "records": records,
            "items": len(responses.item) / max(records, 1),
            "alpha": sum(a * n for a, n in known) / sum(n for _, n in known) if known else None,
            "marginal_reliability": reliability_as_taken(self._parameters, responses)
            if len(responses.reached().item)
            else None,
        }

    def _adaptive_rates(self, progress: Progress) -> Iterator[tuple[Indices, Floats]]:
        """Each adaptive form's complete records, and its rates, if it can still be given.

        Rating its paths as fixed forms would give easy items to able examinees, as it never does.
        """
        taken, method = self._taken, method_under(self._reporting)
        form_ids = np.array([s.form_id if s.is_complete else None for s in taken.sittings], object)
        for form_id in sorted({*form_ids.tolist()}.intersection(taken.adaptive_forms)):
            with suppress(Conflict, PoolExhausted):
                form, obstacles = taken.scorer.adaptive.delivery(form_id, progress)
                if not obstacles:
                    rates = np.transpose(retest(form, method, progress))
                    yield np.flatnonzero(form_ids == form_id), rates

    def _rates_of_some(self, records: Indices) -> Floats:
        """Accuracy and consistency, on the items of a sample of these records: (cuts, 2)."""
        some = np.random.default_rng(0).permutation(records)[:_OTHER_SITTINGS]
        forms = [self._taken.item_ids(record) for record in some.tolist()]
        used = self._parameters.only({item_id for form in forms for item_id in form})
        reporting = self._reporting
        is_adaptive = any(
            self._taken.sittings[at].form_id in self._taken.adaptive_forms for at in some
        )
        method = method_under(reporting) if is_adaptive else reporting.method
        return np.transpose(classification(used, reporting.for_engine(), forms, method))

    def _cuts(self, records: Indices, rates: Floats) -> list[CutPrecision]:
        levels, method = self._reporting.levels, self._reporting.method
        judged = [s for s in map(self._taken.sittings.__getitem__, records.tolist()) if s.level]
        level = np.array([levels.index(sitting.level or "") for sitting in judged])
        chances = np.array([sitting.chances for sitting in judged]).reshape(-1, len(levels))
        own, found = self.measuring.take(records), []
        for place, (cut, rate) in enumerate(zip(self._reporting.cuts, rates, strict=False), 1):
            above = chances[:, place:].sum(axis=1)
            right = np.where(level >= place, above, 1 - above)
            found.append(
                CutPrecision(
                    label=cut.label,
                    se=conditional_se(self._parameters, own, cut.theta, method),
                    accuracy=round(float(rate[0]), 3),
                    consistency=round(float(rate[1]), 3),
                    sample_accuracy=round(float(right.mean()), 3) if judged else None,
                )
            )
        return found
