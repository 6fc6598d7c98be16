"""Making, reading and activating versions."""

from collections.abc import Callable
from functools import partial

import sqlalchemy as sa
from pydantic import Field

from ogive.service.domain import workloads
from ogive.service.domain.access import audit
from ogive.service.domain.access.caller import Caller
from ogive.service.domain.banks import banks, items
from ogive.service.domain.banks.idempotency import Idempotent
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.calibrations import publishing, refits
from ogive.service.domain.files.parameters import curve_files
from ogive.service.domain.files.parameters.curve_files import ParameterSet
from ogive.service.domain.files.parameters.options import CurveFileOptions
from ogive.service.domain.forms import forms
from ogive.service.domain.scores import impact
from ogive.service.domain.scores.impact import Trial
from ogive.service.domain.services import Services
from ogive.service.domain.versions import corrections, drafts, versions
from ogive.service.domain.versions.activation import activate
from ogive.service.domain.versions.schemas import (
    Activation,
    Curve,
    NewVersion,
    Publication,
    Source,
    Version,
    VersionSummary,
)
from ogive.service.kit.database import Paging
from ogive.service.kit.errors import Invalid
from ogive.service.kit.files.options import FileReport
from ogive.service.kit.files.upload import Upload
from ogive.service.kit.schema import Page, VersionNumber

Drafter = Callable[[sa.Connection, Bank], drafts.Draft]


class ImportOptions(Publication, CurveFileOptions):
    same_scale_as: VersionNumber | None = Field(
        None, description="A version on whose scale the parameters are known to be."
    )
    dry_run: bool = Field(False, description="Report the curves as read, and make no version.")


class ImportedVersion(FileReport, Version):
    pass


class TriedImport(FileReport, ParameterSet):
    pass


async def create_version(
    services: Services, caller: Caller, bank_id: str, new: NewVersion, key: str | None
) -> Version:
    draft = await _drafter(services, bank_id, new, key)
    return await services.helpers.run(0, _publish, caller, bank_id, new, key, draft)


async def try_version(services: Services, caller: Caller, bank_id: str, new: NewVersion) -> Trial:
    """Everything that `create_version` does, undone, and what the version does to the records."""
    draft = await _drafter(services, bank_id, new, None)
    size = await workloads.EACH_RECORD.size(services, bank_id)
    return await services.helpers.run(size, _try, caller, bank_id, new, draft)


async def _drafter(services: Services, bank_id: str, new: NewVersion, key: str | None) -> Drafter:
    """Refitting is the slow part of a correction with `answer_keys`, so it is done first."""
    refitted = []
    if new.answer_keys:
        size = await workloads.EACH_RECORD.size(services, bank_id)
        refitted = await services.helpers.run(size, _refit_curves, bank_id, new, key)
    return partial(_draft, new, refitted)


def _refit_curves(
    services: Services, bank_id: str, new: NewVersion, key: str | None
) -> list[Curve]:
    with services.reading(bank_id) as (connection, bank):
        if Idempotent("version", key, new, Version).replay(connection, bank):
            return []
    return refits.curves(services.database, bank_id, new)


def import_version(
    services: Services,
    caller: Caller,
    bank_id: str,
    upload: Upload,
    options: ImportOptions,
    key: str | None,
) -> ImportedVersion | TriedImport:
    sent = curve_files.read(upload, options, services.settings.max_json_bytes)
    with services.reading(bank_id) as (connection, bank):
        sent.fit_to(items.catalogue(connection, bank))
    shared = options.model_dump(include={"same_scale_as", *Publication.model_fields})
    new = NewVersion(**dict(sent.parameters), **shared)
    draft = partial(_draft, new, [], place=sent.place)
    if options.dry_run:
        with services.reading(bank_id) as (connection, bank):
            sent.parameters.curves = draft(connection, bank).curves
        return TriedImport(**dict(sent.parameters), **dict(sent.report) | {"dry_run": True})
    version = _publish(services, caller, bank_id, new, key, draft)
    return ImportedVersion(**dict(version), **dict(sent.report))


def _try(
    services: Services, caller: Caller, bank_id: str, new: NewVersion, draft: Drafter
) -> Trial:
    version = _publish(services, caller, bank_id, new, None, draft, dry_run=True)
    with services.reading(bank_id) as (connection, bank):
        return impact.of(connection, services.scorers, bank, version)


def _publish(
    services: Services,
    caller: Caller,
    bank_id: str,
    new: NewVersion,
    key: str | None,
    draft: Drafter,
    dry_run: bool = False,
) -> Version:
    request = Idempotent("version", key, new, Version)

    def assembled(connection: sa.Connection, bank: Bank) -> Version:
        return versions.assemble(
            draft(connection, bank), new.reporting, forms.by_id(connection, bank)
        )

    # Cuts take a simulation to rate, so the version is made before the bank is locked.
    with services.reading(bank_id) as (connection, seen):
        if earlier := request.replay(connection, seen):
            return earlier
        foreseen = assembled(connection, seen)
    with services.database.write(dry_run=dry_run) as connection:
        bank = banks.get(connection, seen.uuid, lock=True)

        def create() -> Version:
            is_same = (bank.items_revision, bank.active_version) == (
                seen.items_revision,
                seen.active_version,
            )
            version = foreseen if is_same else assembled(connection, bank)
            versions.add(connection, bank, version)
            made = {
                "version": version.version,
                "source": version.source.model_dump(exclude_none=True),
            }
            audit.record(connection, caller.key_id, "version.created", bank.id, **made)
            if version.version == 1 if new.activate is None else new.activate:
                _activate(services, connection, caller, bank, version.version, new.new_scale)
            return versions.get(connection, bank, version.version)

        return request.once(connection, bank, create)


def _draft(
    new: NewVersion,
    refitted: list[Curve],
    connection: sa.Connection,
    bank: Bank,
    place: drafts.CurvePlace = drafts.in_json,
) -> drafts.Draft:
    if new.calibration_id is not None:
        return publishing.draft(connection, bank, new.calibration_id)
    if new.from_version is not None:
        return corrections.draft(
            versions.get(connection, bank, new.from_version),
            new,
            forms.catalogue(connection, bank),
            refitted,
        )
    if not (new.model and new.population and new.curves):
        missing = next(name for name in ("model", "population", "curves") if not getattr(new, name))
        message = (
            "A version needs a source. Send calibration_id to publish a calibration, from_version "
            "to correct a version, or model, population and curves to import one."
        )
        raise Invalid.at(missing, "missing", message)
    parent = (
        versions.as_corrected(connection, bank, new.same_scale_as) if new.same_scale_as else None
    )
    catalogue = items.catalogue(connection, bank)
    return drafts.from_curves(
        Source(kind="import"), new.model, new.population, new.curves, catalogue, parent, place
    )


def activate_version(
    services: Services, caller: Caller, bank_id: str, activation: Activation
) -> VersionSummary:
    with services.changing(bank_id) as (connection, bank):
        _activate(services, connection, caller, bank, activation.version, activation.new_scale)
        return versions.summary(connection, bank, activation.version)


def _activate(
    services: Services,
    connection: sa.Connection,
    caller: Caller,
    bank: Bank,
    number: int,
    new_scale: bool,
) -> None:
    if number == bank.active_version:
        return
    change = {"version": number, "previous_version": bank.active_version}
    activate(connection, bank, number, new_scale)
    audit.record(connection, caller.key_id, "version.activated", bank.id, **change)
    services.outbox.announce(connection, bank, "version.activated", **change)


def list_versions(services: Services, bank_id: str, paging: Paging) -> Page[VersionSummary]:
    with services.reading(bank_id) as (connection, bank):
        return versions.page(connection, bank, paging)


def get_version_summary(services: Services, bank_id: str, number: int) -> VersionSummary:
    with services.reading(bank_id) as (connection, bank):
        return versions.summary(connection, bank, number)


def get_version(services: Services, bank_id: str, number: int) -> Version:
    with services.reading(bank_id) as (connection, bank):
        return versions.get(connection, bank, number)
