"""Declaring forms, what a version makes of one, and the next item of an adaptive one."""

import logging
from threading import Event, Thread

import sqlalchemy as sa

from ogive.service.domain.access import audit
from ogive.service.domain.access.caller import Caller
from ogive.service.domain.banks import banks, items
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.delivery import adaptive, next_items, tuning_job, tunings
from ogive.service.domain.delivery.next_items import NextItem, NextItemRequest
from ogive.service.domain.delivery.tuning_job import BankRevision, TuningJob, TuningRequest
from ogive.service.domain.forms import forms
from ogive.service.domain.forms.schemas import (
    ConversionQuery,
    ConversionTable,
    Form,
    NewForm,
    RatedForm,
)
from ogive.service.domain.records import queries
from ogive.service.domain.scoring import conversion
from ogive.service.domain.scoring.scorer import VersionScorer
from ogive.service.domain.services import Services
from ogive.service.domain.versions import activation, link_errors, versions
from ogive.service.domain.versions.schemas import Version
from ogive.service.kit.errors import Conflict, Invalid, Problem, Unavailable
from ogive.service.kit.paging import Page, Paging

WATCH_SECONDS = 1

log = logging.getLogger(__name__)


def save_form(
    services: Services, caller: Caller, bank_id: str, form_id: str, new: NewForm
) -> tuple[Form, bool]:
    """Declare or change a form, and say whether it is new.

    What a sitting depends on cannot change once a stored record names the form.
    """
    form = forms.declared(form_id, new)
    with services.changing(bank_id) as (connection, bank):
        forms.check(form, items.catalogue(connection, bank))
        earlier = forms.get(connection, bank, form_id)
        if earlier and _substance(earlier) != _substance(form):
            _require_unused(connection, bank, form_id)
        if form != earlier:
            forms.save(connection, bank, form)
            audit.record(connection, caller.key_id, "form.saved", bank.id, **form.model_dump())
    return form, earlier is None


def _substance(form: Form) -> tuple[object, ...]:
    return {*form.items}, {*form.pretest}, form.adaptive


def delete_form(services: Services, caller: Caller, bank_id: str, form_id: str) -> None:
    """Delete a form that no stored record names."""
    with services.changing(bank_id) as (connection, bank):
        forms.find(connection, bank, form_id)
        _require_unused(connection, bank, form_id)
        forms.delete(connection, bank, form_id)
        tunings.delete(connection, bank, form_id)
        audit.record(connection, caller.key_id, "form.deleted", bank.id, id=form_id)


def _require_unused(connection: sa.Connection, bank: Bank, form_id: str) -> None:
    if queries.names_form(connection, bank, form_id):
        raise Conflict(
            f"The form {form_id!r} cannot change, because a stored record names it. Declare a new "
            "form, or exclude a faulty item by a correction."
        )


def list_forms(services: Services, bank_id: str, paging: Paging) -> Page[Form]:
    """Read a page of a bank's forms."""
    with services.reading(bank_id) as (connection, bank):
        return forms.page(connection, bank, paging)


def get_declared_form(services: Services, bank_id: str, form_id: str) -> Form:
    """Read a form as it was declared, without the figures that a version gives it."""
    with services.reading(bank_id) as (connection, bank):
        return forms.find(connection, bank, form_id)


def get_form(services: Services, bank_id: str, form_id: str, number: int | None) -> RatedForm:
    """Read a form with its figures under a version, by default the active one."""
    return _rated(services, bank_id, form_id, number)[0]


def get_form_and_table(
    services: Services, bank_id: str, form_id: str, number: int | None
) -> tuple[RatedForm, ConversionTable | None]:
    """Read a form with its figures, and its conversion table if the version can give one."""
    found, version = _rated(services, bank_id, form_id, number)
    if version is None or found.max_score is None or found.adaptive:
        return found, None
    return found, conversion.table(found, version, None)


def _rated(
    services: Services, bank_id: str, form_id: str, number: int | None
) -> tuple[RatedForm, Version | None]:
    """Rate a form, and also return the version with only its items, which saves much work."""
    with services.reading(bank_id) as (connection, bank):
        form = forms.find(connection, bank, form_id)
        if (number := number or bank.active_version) is None:
            return RatedForm(**dict(form)), None
        version = versions.get(connection, bank, number)
        bank_items = services.scorers.catalogue(connection, bank)
        chain = link_errors.chain(connection, bank, version)
    obstacles, named = adaptive.obstacles(version, bank_items, form_id), set(form.items)
    version.items = [item for item in version.items if item.id in named]
    version.curves = [curve for curve in version.curves if curve.item_id in named]
    found = conversion.rated(form, version)
    found.obstacles = obstacles
    chain.add_errors(found.cuts, form.items)
    return found, version


def get_conversion_table(
    services: Services, bank_id: str, form_id: str, query: ConversionQuery
) -> ConversionTable:
    """Convert each raw score on a form to a score, under the named or the active version."""
    with services.reading(bank_id) as (connection, bank):
        form = forms.find(connection, bank, form_id)
        version = versions.get(connection, bank, versions.chosen(bank, query.version))
    return conversion.table(form, version, query.method)


async def next_item(
    services: Services,
    caller: Caller,
    bank_id: str,
    form_id: str,
    sent: NextItemRequest,
    version: int | None = None,
) -> NextItem:
    """Give an adaptive sitting its next item, or its stop.

    It nearly always needs no query or thread, and never waits for a lock or a tuning.
    """
    if version and sent.get("version") not in (None, version):
        raise Invalid.at(
            "version", "conflicting_fields", "The body and the query name two versions."
        )
    bank = await services.leased_banks.get(bank_id)
    number = versions.chosen(bank, version or sent.get("version"))
    scorer = services.scorers.ready(bank, number)
    is_published = scorer and (number == bank.active_version or scorer.version.activated_at)
    if not (scorer and is_published and form_id in scorer.adaptive.ready):
        scorer = await services.helpers.run(0, _readied, caller, bank_id, form_id, number)
    if (delivery := scorer.adaptive.ready[form_id]).needs_tuning:
        delivery.adopt(await services.leased_tunings.get((bank.uuid, number, form_id)))
        # Workers watch only active versions. Another is tuned when a sitting begins on it.
        begins_elsewhere = number != bank.active_version and not sent.get("responses")
        if delivery.needs_tuning and begins_elsewhere and not delivery.has_asked_for_tuning:
            delivery.has_asked_for_tuning = True

            def ask() -> None:
                delivery.has_asked_for_tuning = request_tuning(services, bank.uuid, number)

            Thread(target=ask, daemon=True).start()
    return next_items.step(scorer, form_id, sent)


def _readied(
    services: Services, caller: Caller, bank_id: str, form_id: str, number: int
) -> VersionScorer:
    with services.reading(bank_id) as (connection, bank):
        if number != bank.active_version:
            activation.check_pin(connection, bank, caller, number)
        scorer = services.scorers.get(connection, bank, number)
    scorer.adaptive.make_ready(form_id)
    return scorer


def request_tuning(services: Services, bank_uuid: str, number: int) -> bool:
    """Start a job if any form is due a tuning under the version. False means ask again later."""
    try:
        with services.database.read() as connection:
            bank = banks.get(connection, bank_uuid)
            if tuning_job.is_under_way(connection, bank):  # perhaps of an earlier pool
                return False
            if not tuning_job.due(connection, bank, number):
                return True
        with services.database.write() as connection:
            bank = banks.get(connection, bank_uuid, lock=True)
            if tuning_job.is_under_way(connection, bank):
                return False
            services.queue.submit(connection, TuningJob, bank, TuningRequest(version=number))
    except Problem:  # the database is away, the bank has gone, or its queue is full
        return False
    return True


def request_due_tunings(services: Services, settled: set[BankRevision]) -> set[BankRevision]:
    """Request tunings for the banks whose items, forms or active version have changed.

    It returns the states that need no second look, which the next call takes as `settled`.
    """
    with services.database.read() as connection:
        states = tuning_job.bank_states(connection)
    return {
        state
        for state in states
        if state in settled or request_tuning(services, state.uuid, state.active_version)
    }


def keep_forms_tuned(services: Services, stopping: Event) -> None:
    """Request tunings as they fall due, until the worker stops."""
    settled: set[BankRevision] = set()
    while not stopping.wait(WATCH_SECONDS):
        try:
            settled = request_due_tunings(services, settled)
        except Unavailable:
            pass  # the worker reports it
        except Exception:
            log.exception("looking for forms to tune failed")
