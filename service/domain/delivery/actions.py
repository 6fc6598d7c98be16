"""What a platform asks for while it gives a sitting, and keeping adaptive forms tuned."""

import logging
from functools import partial
from threading import Event, Thread

from ogive.service.domain.access.caller import Caller
from ogive.service.domain.banks import banks
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.delivery import (
    adaptive,
    draws,
    next_items,
    replays,
    schedules,
    starts,
    tuning_job,
)
from ogive.service.domain.delivery.draws import Draw, DrawRequest
from ogive.service.domain.delivery.next_items import NextItem, NextItemRequest
from ogive.service.domain.delivery.schedules import ScheduleRequest, Schedules
from ogive.service.domain.delivery.starts import Start, Terms
from ogive.service.domain.delivery.tuning_job import BankRevision, TuningJob, TuningRequest
from ogive.service.domain.scoring.scorer import VersionScorer
from ogive.service.domain.services import Services
from ogive.service.domain.versions import activation, versions
from ogive.service.kit.errors import Invalid, Problem, Unavailable

RECENT_STARTS = 20_000  # that a process keeps, so that a sitting's later calls need no query
WATCH_SECONDS = 1

log = logging.getLogger(__name__)


def draw_schedules(services: Services, bank_id: str, request: ScheduleRequest) -> Schedules:
    """Draw key positions for a form's DOMC items, which are balanced once there is a version."""
    with services.reading(bank_id) as (connection, bank):
        number = request.version or bank.active_version
        scorer = services.scorers.get(connection, bank, number) if number else None
        catalogue = scorer.catalogue if scorer else services.scorers.catalogue(connection, bank)
    return schedules.draw(catalogue, scorer, request)


async def draw_form(
    services: Services,
    caller: Caller,
    bank_id: str,
    form_id: str,
    sent: DrawRequest,
    version: int | None = None,
) -> Draw:
    """Give a sitting its items from a drawn form. Those that ask together share a commit."""
    draw_all = partial(_draw_forms, services, caller, bank_id, form_id, version)
    return await services.batcher.join(
        ("draws", bank_id, form_id, version, caller.may("admin")),
        lambda requests: services.helpers.in_thread(partial(draw_all, requests)),
        sent,
    )


def _draw_forms(
    services: Services,
    caller: Caller,
    bank_id: str,
    form_id: str,
    asked: int | None,
    requests: list[DrawRequest],
) -> list[Draw]:
    examinee_ids = {sent["record_id"]: sent.get("examinee_id") for sent in requests}
    found, new = {}, {}
    with services.reading(bank_id) as (connection, bank):
        for record_id, own in starts.find(connection, bank, form_id, [*examinee_ids]).items():
            if (start := starts.under(own, asked)) and start.drawn:
                found[record_id] = start
                del examinee_ids[record_id]
        number = versions.chosen(bank, asked)
        for used in {number, *(start.version for start in found.values())} - {bank.active_version}:
            activation.check_pin(connection, bank, caller, used)
        if examinee_ids:
            new = draws.draw(connection, services.scorers, bank, form_id, number, examinee_ids)
    if new:
        with services.database.write() as connection:
            found |= starts.begin(connection, bank, form_id, new)
    return [draws.as_reply(found[sent["record_id"]]) for sent in requests]


async def next_item(
    services: Services,
    caller: Caller,
    bank_id: str,
    form_id: str,
    sent: NextItemRequest,
    version: int | None = None,
) -> NextItem:
    """Give an adaptive sitting its next item, or its stop.

    The first call stores how the sitting began. The others nearly always need no query or thread.
    """
    if version and sent.get("version") not in (None, version):
        raise Invalid.at(
            "version", "conflicting_fields", "The body and the query name two versions."
        )
    bank, asked = await services.leased_banks.get(bank_id), version or sent.get("version")
    recent = services.recent_starts
    which = bank.uuid, bank.items_revision, form_id, sent["record_id"], asked
    # With no responses, it may be a new sitting under the id of one that has been erased.
    if not (sent.get("responses") and (start := recent.get(which))):
        start = await services.helpers.run(0, _find_start, bank, form_id, sent["record_id"], asked)
        start = recent[which] = start or await _begin(services, caller, bank, form_id, sent, asked)
        if len(recent) > RECENT_STARTS:
            recent.popitem(last=False)
    scorer = _published(services, bank, start.version)
    if not (scorer and (form_id, start.terms) in scorer.adaptive.frozen):
        scorer = await services.helpers.run(
            0, _readied, caller, bank_id, form_id, start.version, start
        )
    return next_items.step(scorer, form_id, start, sent)


def _find_start(
    services: Services, bank: Bank, form_id: str, record_id: str, version: int | None
) -> Start | None:
    with services.database.read() as connection:
        found = starts.find(connection, bank, form_id, [record_id])
    return starts.under(found.get(record_id, ()), version)


async def _begin(
    services: Services,
    caller: Caller,
    bank: Bank,
    form_id: str,
    sent: NextItemRequest,
    asked: int | None,
) -> Start:
    """Start a sitting on the form as it is now. Those that begin together share a commit."""
    number = versions.chosen(bank, asked)
    scorer = _published(services, bank, number)
    if not (scorer and form_id in scorer.adaptive.ready):
        scorer = await services.helpers.run(0, _readied, caller, bank.id, form_id, number)
    ready = scorer.adaptive.ready[form_id]
    if ready.obstacles and not sent.get("responses"):
        raise adaptive.cannot_give(scorer.version, form_id, ready.obstacles)
    if ready.needs_tuning:
        ready.adopt(await services.leased_tunings.get((bank.uuid, number, form_id)))
    # Workers watch only active versions. Another is tuned when a sitting begins on it.
    if ready.needs_tuning and number != bank.active_version and not ready.has_asked_for_tuning:
        ready.has_asked_for_tuning = True

        def ask() -> None:
            ready.has_asked_for_tuning = request_tuning(services, bank.uuid, number)

        Thread(target=ask, daemon=True).start()
    commit = partial(_store_starts, services, bank, form_id, number, ready.terms, scorer.catalogue)
    return await services.batcher.join(
        (bank.uuid, form_id, number, ready.terms.digest),
        lambda requests: services.helpers.in_thread(partial(commit, requests)),
        sent,
    )


def _store_starts(
    services: Services,
    bank: Bank,
    form_id: str,
    number: int,
    terms: Terms,
    catalogue: Catalogue,
    requests: list[NextItemRequest],
) -> list[Start]:
    examinee_ids = {sent["record_id"]: sent.get("examinee_id") for sent in requests}
    with services.database.write() as connection:
        earlier = starts.earlier_items(connection, bank, catalogue, examinee_ids)
        starts.keep_terms(connection, bank, form_id, terms)
        new = {record_id: Start(number, terms.digest, seen) for record_id, seen in earlier.items()}
        stored = starts.begin(connection, bank, form_id, new)
    return [stored[sent["record_id"]] for sent in requests]


def _published(services: Services, bank: Bank, number: int) -> VersionScorer | None:
    """The version's scorer, if it is at hand and any key may use it."""
    scorer = services.scorers.ready(bank, number)
    is_published = scorer and (number == bank.active_version or scorer.version.activated_at)
    return scorer if is_published else None


def _readied(
    services: Services,
    caller: Caller,
    bank_id: str,
    form_id: str,
    number: int,
    start: Start | None = None,
) -> VersionScorer:
    with services.reading(bank_id) as (connection, bank):
        if number != bank.active_version:
            activation.check_pin(connection, bank, caller, number)
        scorer = services.scorers.get(connection, bank, number)
        scorer.adaptive.make_ready(form_id)
        if start:
            replays.as_begun(connection, bank, scorer, form_id, start)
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
