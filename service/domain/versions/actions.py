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
from ogive.service.domain.records import store
from ogive.service.domain.records.tables import records
from ogive.service.domain.results import impact, ledger, version_counts
from ogive.service.domain.results.impact import Trial
from ogive.service.domain.scoring import needed
from ogive.service.domain.services import Services, bank_query
from ogive.service.domain.versions import (
    activation,
    carried_corrections,
    corrections,
    drafts,
    editions,
    versions,
)
from ogive.service.domain.versions.corrections import Refit
from ogive.service.domain.versions.schemas import (
    Activation,
    CreatedVersion,
    NewVersion,
    OtherEdition,
    Publication,
    Source,
    Version,
    VersionSummary,
)
from ogive.service.domain.versions.tables import versions as version_rows
from ogive.service.kit.errors import Invalid
from ogive.service.kit.files.options import FileReport
from ogive.service.kit.files.upload import Upload
from ogive.service.kit.paging import Page, Paging
from ogive.service.kit.schema import VersionNumber

Drafter = Callable[[sa.Connection, Bank], drafts.Draft]


class ImportOptions(Publication, CurveFileOptions):
    same_scale_as: VersionNumber | None = Field(
        None, description="A version on whose scale the parameters are known to be."
    )
    dry_run: bool = Field(False, description="Report the curves as read, and make no version.")


class ImportedVersion(FileReport, CreatedVersion):
    pass


class TriedImport(FileReport, ParameterSet):
    pass


async def create_version(
    services: Services, caller: Caller, bank_id: str, new: NewVersion, key: str | None
) -> CreatedVersion:
    """Publish a calibration, import parameters, or correct a version."""
    draft = await _drafter(services, bank_id, new, key)
    return await services.helpers.run(0, _publish, caller, bank_id, new, key, draft)


async def try_version(services: Services, caller: Caller, bank_id: str, new: NewVersion) -> Trial:
    """Everything that `create_version` does, undone, and what the version does to the records."""
    draft = await _drafter(services, bank_id, new, None)
    size = await workloads.EACH_RECORD.size(services, bank_id)
    return await services.helpers.run(size, _try, caller, bank_id, new, draft)


async def _drafter(services: Services, bank_id: str, new: NewVersion, key: str | None) -> Drafter:
    """Make the function that drafts a version, after any refit that new keys need.

    Refitting is slow, so it is done once and before the bank is locked.
    """
    refit = None
    if new.answer_keys and new.from_version:
        size = await workloads.EACH_RECORD.size(services, bank_id)
        refit = await services.helpers.run(size, _refit_curves, bank_id, new, key)
    return partial(_draft, new, refit)


def _refit_curves(
    services: Services, bank_id: str, new: NewVersion, key: str | None
) -> Refit | None:
    with services.reading(bank_id) as (connection, bank):
        if Idempotent("version", key, new, CreatedVersion).replay(connection, bank):
            return None
    return refits.curves(services.database, bank_id, new)


def import_version(
    services: Services,
    caller: Caller,
    bank_id: str,
    upload: Upload,
    options: ImportOptions,
    key: str | None = None,
) -> ImportedVersion | TriedImport:
    """Make a version from a file of parameters, or in a dry run report how it reads."""
    sent = curve_files.read(upload, options, services.settings.max_json_bytes)
    with services.reading(bank_id) as (connection, bank):
        sent.fit_to(items.catalogue(connection, bank))
    shared = options.model_dump(include={"same_scale_as", *Publication.model_fields})
    new = NewVersion(**dict(sent.parameters), **shared)
    draft = partial(_draft, new, None, place=sent.place)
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
        return impact.try_on_records(connection, services.scorers, bank, version)


def _publish(
    services: Services,
    caller: Caller,
    bank_id: str,
    new: NewVersion,
    key: str | None,
    draft: Drafter,
    dry_run: bool = False,
) -> CreatedVersion:
    request = Idempotent("version", key, new, CreatedVersion)

    def assembled(connection: sa.Connection, bank: Bank) -> Version:
        return versions.assemble(
            draft(connection, bank), new.reporting, forms.by_id(connection, bank)
        )

    # Cuts take a simulation to rate, so the version is made before the bank is locked.
    with services.reading(bank_id) as (connection, seen):
        if earlier := request.replay(connection, seen):
            return earlier
        foreseen, basis = assembled(connection, seen), _basis(connection, seen)
    with services.database.write(dry_run=dry_run) as connection:
        bank = banks.get(connection, seen.uuid, lock=True)

        def create() -> CreatedVersion:
            is_same = _basis(connection, bank) == basis
            version = foreseen if is_same else assembled(connection, bank)
            versions.add(connection, bank, version)
            made = {
                "version": version.version,
                "source": version.source.model_dump(exclude_none=True),
            }
            audit.record(connection, caller.key_id, "version.created", bank.id, **made)
            others = _other_editions(connection, bank, version, new)
            if version.version == 1 if new.activate is None else new.activate:
                asked = Activation(version=version.version, new_scale=new.new_scale)
                _put_in_force(services, connection, caller, bank, asked)
            stored = versions.get(connection, bank, version.version)
            return CreatedVersion(**dict(stored), other_editions=others)

        return request.once(connection, bank, create)


def _basis(connection: sa.Connection, bank: Bank) -> object:
    """All of a bank's state that a new version is made from."""
    return bank.items_revision, bank.active_version, editions.load(connection, bank).current


def _other_editions(
    connection: sa.Connection, bank: Bank, version: Version, new: NewVersion
) -> list[OtherEdition]:
    if not (new.from_version and (new.exclude_items or new.credit_items or new.answer_keys)):
        return []
    known = editions.load(connection, bank)
    others = {each: known.current[each] for each in known.chain[::-1] if each != version.edition}
    return [
        OtherEdition(edition=edition, version=number, item_ids=left)
        for edition, number in others.items()
        if (
            left := corrections.left_uncorrected(
                version, new, versions.get(connection, bank, number)
            )
        )
    ]


def _draft(
    new: NewVersion,
    refit: Refit | None,
    connection: sa.Connection,
    bank: Bank,
    place: drafts.CurvePlace = drafts.in_json,
) -> drafts.Draft:
    if new.from_version is not None:
        parent = versions.as_corrected(connection, bank, new.from_version)
        return corrections.draft(parent, new, forms.catalogue(connection, bank), refit)
    if new.calibration_id is not None:
        draft = publishing.draft(connection, bank, new.calibration_id)
    else:
        draft = _imported(new, connection, bank, place)
    if draft.parent and bank.active_version:
        known = editions.load(connection, bank)
        earlier = {known.members[each].edition for each in known.ancestry(bank.active_version)}
        if draft.parent.edition in earlier - {known.active}:
            active = versions.get(connection, bank, bank.active_version)
            draft = drafts.on_top_of(draft, active, items.catalogue(connection, bank))
    return carried_corrections.apply(draft, new, items.catalogue(connection, bank))


def _imported(
    new: NewVersion, connection: sa.Connection, bank: Bank, place: drafts.CurvePlace
) -> drafts.Draft:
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
    services: Services, caller: Caller, bank_id: str, asked: Activation
) -> VersionSummary:
    """Make a version the one that scores new sittings."""
    with services.changing(bank_id) as (connection, bank):
        _activate(services, connection, caller, bank, asked)
        return versions.summary(connection, bank, asked.version)


def put_version_in_force(
    services: Services, caller: Caller, bank_id: str, asked: Activation
) -> VersionSummary:
    """Make a version the one that scores its edition's sittings."""
    with services.changing(bank_id) as (connection, bank):
        _put_in_force(services, connection, caller, bank, asked)
        return versions.summary(connection, bank, asked.version)


def _put_in_force(
    services: Services, connection: sa.Connection, caller: Caller, bank: Bank, asked: Activation
) -> None:
    """Put a version in force, and activate it too unless it is of an earlier edition in force."""
    version = versions.get(connection, bank, number := asked.version)
    if version.edition not in editions.load(connection, bank).chain[1:]:
        _activate(services, connection, caller, bank, asked)
    elif version.status != "in_force":
        activation.put_in_force(connection, bank, version)
        audit.record(connection, caller.key_id, "version.put_in_force", bank.id, version=number)


def _activate(
    services: Services, connection: sa.Connection, caller: Caller, bank: Bank, asked: Activation
) -> None:
    if (number := asked.version) == bank.active_version:
        return
    change = {"version": number, "previous_version": bank.active_version}
    version = versions.summary(connection, bank, number)
    if version.status == "draft" and _is_for_later_sittings(connection, bank, version):
        # Records that await their first score were taken before it, too.
        waiting = (records.c.bank == bank.uuid) & ledger.LAST_EDITION.is_(None)
        unpinned = waiting & records.c.pinned_version.is_(None)
        store.update(connection, unpinned, pinned_version=bank.active_version)
    activation.activate(connection, bank, number, asked.new_scale)
    audit.record(connection, caller.key_id, "version.activated", bank.id, **change)
    services.outbox.announce(connection, bank, "version.activated", **change)


def _is_for_later_sittings(connection: sa.Connection, bank: Bank, version: VersionSummary) -> bool:
    """Whether it would begin an edition that was made with `retroactive: false`."""
    first = versions.summary(connection, bank, version.edition or version.version)
    is_new = first.version not in editions.load(connection, bank).current
    return is_new and first.source.kind == "correction"


def list_versions(services: Services, bank_id: str, paging: Paging) -> Page[VersionSummary]:
    """List a bank's versions. A search for a number looks at no cuts, whose digits would match."""
    others = "model", "source", "reporting", "excluded_items", "credited_items"
    searched = version_rows.c[("version",) if paging.search.isdecimal() else ("version", *others)]
    with services.reading(bank_id) as (connection, bank):
        return versions.page(connection, bank, paging.searching(*searched))


def get_curves(services: Services, bank_id: str, number: int) -> ParameterSet:
    """Read a version's item parameters, with the corrections that an import of them needs."""
    with services.reading(bank_id) as (connection, bank):
        version = versions.get(connection, bank, number)
        origin = versions.get(connection, bank, versions.lineage(connection, bank, number)[-1])
    made = carried_corrections.corrections_of(version, origin)
    return ParameterSet(
        model=version.model, population=version.population, curves=version.curves, **dict(made)
    )


get_version = bank_query(versions.get)
get_version_summary = bank_query(versions.summary)
get_corrected_version = bank_query(versions.as_corrected)
get_editions = bank_query(editions.load)
get_raw_needed = bank_query(needed.raw_needed)
get_other_editions = bank_query(_other_editions)
get_origin = bank_query(versions.origin)
count_scores_by_version = bank_query(version_counts.count)
