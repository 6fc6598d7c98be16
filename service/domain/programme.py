"""A programme over the years: each form's cut with its link's error, and how each cohort did."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from pydantic import BaseModel, Field

from ogive.service.domain.analyses import cohorts
from ogive.service.domain.analyses.cohorts import Cohort, Describer, Period, Results, Tally
from ogive.service.domain.banks.schemas import RawScore
from ogive.service.domain.forms import forms
from ogive.service.domain.scoring import needed
from ogive.service.domain.services import Services
from ogive.service.domain.versions import link_errors, versions
from ogive.service.domain.versions.schemas import VersionSummary
from ogive.service.kit import folding
from ogive.service.kit.paging import Page, Paging
from ogive.service.kit.schema import Schema


class ProgrammeQuery(Schema):
    period: Period = Field("year", description="The length of a cohort.")


class AppliedCut(BaseModel):
    """A cut on one form. An adaptive or a drawn form has no raw scores."""

    label: str
    scale_score: float | None
    theta: float
    raw_score: RawScore | None = Field(None, description="Also null if it is out of reach.")
    max_score: RawScore | None = None
    exact: bool | None = Field(None, description="Whether the raw score alone decides the level.")
    link_se: float | None = Field(None, description="In raw points, as on the form itself.")


class FormUse(Results):
    """A form in an edition that scored it or, if nobody has sat it, in the active one."""

    form_id: str | None = Field(description="Null for the sittings that name no form.")
    version: int = Field(description="The latest that scored it, whose cuts these are.")
    by_earlier_versions: int = Field(description="How many of its scores another version gave.")
    first_month: str | None = Field(description="Of `taken_at`, in UTC, as in 2027-03.")
    last_month: str | None
    cuts: list[AppliedCut]


class Programme(BaseModel):
    forms: list[FormUse] = Field(description="The latest edition's first, and then by date.")
    cohorts: list[Cohort] = Field(description="The latest first.")


class _Use(NamedTuple):
    form_id: str | None
    version: VersionSummary
    tallies: list[Tally]
    months: list[str]

    @property
    def place(self) -> tuple[int, bool, list[str], str, int]:
        """Its place in time. A form that nobody has sat is still to come."""
        name, edition = folding.sort_key(self.form_id or ""), self.version.edition or 0
        return edition, not self.tallies, self.months[:1], name, self.version.version


def get_programme(services: Services, bank_id: str, period: Period) -> Programme:
    """Describe each form and each cohort by the scores that are issued now."""
    page, by_period = get_programme_page(services, bank_id, period, None)
    return Programme(forms=page.items, cohorts=by_period)


def get_programme_page(
    services: Services, bank_id: str, period: Period, paging: Paging | None
) -> tuple[Page[FormUse], list[Cohort]]:
    """Describe each cohort, and one page of the forms or, with no `paging`, all."""
    with services.reading(bank_id) as (connection, bank):
        tallies, active = cohorts.tallies(connection, bank), bank.active_version
        numbers = {each.version for each in tallies}.union([active] if active else [])
        known = {number: versions.summary(connection, bank, number) for number in numbers}
        declared = forms.by_id(connection, bank)
    describer = Describer(known)
    fixed = {form_id: active for form_id, form in declared.items() if active and not form.rules}
    uses = _uses(tallies, known, describer.scale_of, fixed)
    page = (paging or Paging(len(uses))).take(uses)
    wanted = defaultdict(list)
    for use in page.items:
        wanted[use.version.version].append(use.form_id)
    state = bank.id, bank.uuid, bank.items_revision
    cuts = {n: _cuts(services, *state, n, frozenset(form_ids)) for n, form_ids in wanted.items()}
    described = [
        FormUse(
            form_id=form_id,
            version=version.version,
            by_earlier_versions=sum(each.n for each in own if each.version != version.version),
            first_month=min(months, default=None),
            last_month=max(months, default=None),
            cuts=cuts[version.version][form_id],
            **dict(describer.results(own, version.version)),
        )
        for form_id, version, own, months in page.items
    ]
    return page.with_items(described), describer.cohorts(tallies, period)


def _uses(
    tallies: Sequence[Tally],
    known: Mapping[int, VersionSummary],
    scale_of: Mapping[int, int],
    if_unused: Mapping[str, int],
) -> list[_Use]:
    """Pair each form with each edition that scored it, the latest first.

    By version, the passes that a rescore kept would be counted apart from the other candidates.
    """
    groups = defaultdict(list)
    for each in tallies:
        groups[each.form_id, known[each.version].edition, scale_of[each.version]].append(each)
    uses = [
        _Use(
            form_id,
            known[max(each.version for each in own)],
            own,
            sorted({each.month for each in own if each.month}),
        )
        for (form_id, *_), own in groups.items()
    ]
    used = {use.form_id for use in uses}
    uses += (_Use(name, known[n], [], []) for name, n in if_unused.items() if name not in used)
    return sorted(uses, key=lambda use: use.place, reverse=True)


@lru_cache(256)
def _cuts(
    services: Services,
    bank_id: str,
    _uuid: str,
    _items_revision: int,
    number: int,
    form_ids: frozenset[str | None],
) -> dict[str | None, list[AppliedCut]]:
    """Place a version's cuts on these forms. That takes a simulation for each, so it is kept.

    A version never changes, and a form only with the bank's `items_revision`.
    """
    with services.reading(bank_id) as (connection, bank):
        version = versions.get(connection, bank, number)
        every = needed.tests(connection, bank, version)
        tests = {form_id: items for form_id, items in every if form_id in form_ids}
        chain = link_errors.chain(connection, bank, version)
    stated = version.reporting.cuts if version.reporting else []
    cuts = {
        form_id: {
            cut.label: AppliedCut(label=cut.label, scale_score=cut.scale_score, theta=cut.theta)
            for cut in stated
        }
        for form_id in form_ids
    }
    for each in needed.on_tests(version, tests.items()):
        cut = cuts[each.form_id][each.label]
        cut.raw_score, cut.max_score, cut.exact = each.raw_score, each.max_score, each.is_exact
    for label, errors in chain.errors(list(tests.values())).items():
        for form_id, error in zip(tests, errors, strict=True):
            cuts[form_id][label].link_se = error
    return {form_id: list(own.values()) for form_id, own in cuts.items()}
