"""What is left of a calibration's warnings, once a version has corrected some of its items."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, NamedTuple

import sqlalchemy as sa

from ogive.engine.analysis.options import Option, better_key, miskey_warnings
from ogive.service.domain.banks.answer_keys import Key, comparable
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.calibrations.warnings import FitWarning
from ogive.service.domain.jobs.tables import jobs
from ogive.service.domain.versions import versions
from ogive.service.domain.versions.schemas import Version
from ogive.service.domain.versions.tables import versions as version_rows
from ogive.service.kit.schema import adapter


class Remaining(NamedTuple):
    warnings: list[FitWarning]
    corrected: dict[str, str]  # by item: `excluded`, `credited` or `rekeyed`
    options: dict[str, list[Option]]  # of the rekeyed items, with their new keys


def remaining(connection: sa.Connection, bank: Bank, job_id: str) -> Remaining:
    """Drop the warnings on items that the active version has corrected, and judge its new keys."""
    warnings = adapter(list[FitWarning]).validate_python(_stored(connection, job_id, "warnings"))
    if bank.active_version is None:
        return Remaining(warnings, {}, {})
    active = versions.summary(connection, bank, bank.active_version)
    corrected = dict.fromkeys(active.credited_items, "credited")
    corrected |= dict.fromkeys(active.excluded_items, "excluded")
    origin, rekeyed = versions.origin(connection, bank, active.version), {}
    if origin.version != active.version and origin.source.calibration_id == job_id:
        now, then = (_keys(connection, bank, each.version) for each in (active, origin))
        rekeyed = {i: key for i, key in now.items() if key != then.get(i) and i not in corrected}
    corrected |= dict.fromkeys(rekeyed, "rekeyed")
    options = _under_keys(connection, job_id, rekeyed)
    left = [each for each in warnings if each.item_id not in corrected]
    return Remaining([*_doubts(options), *left], corrected, options)


def of_new_keys(connection: sa.Connection, bank: Bank, version: Version) -> list[FitWarning]:
    """Judge the keys that a correction brings, which need not be stored yet."""
    parent = version.source.from_version
    if not (parent and (job_id := versions.origin(connection, bank, parent).source.calibration_id)):
        return []
    then, aside = (
        _keys(connection, bank, parent),
        {*version.excluded_items, *version.credited_items},
    )
    now = {item.id: Key.parse(item.answer_keys, item.marking) for item in version.items}
    rekeyed = {i: key for i, key in now.items() if key != then.get(i) and i not in aside}
    return _doubts(_under_keys(connection, job_id, rekeyed))


def _under_keys(
    connection: sa.Connection, job_id: str, keys: Mapping[str, Key]
) -> dict[str, list[Option]]:
    """Read a calibration's figures for these items' options, and say which are now keys."""
    stored = (_stored(connection, job_id, "options") or {}) if keys else {}
    return {
        item_id: [
            Option(**row | {"key": comparable(row["option"] or "") in key.options})
            for row in stored[item_id]
        ]
        for item_id, key in keys.items()
        if item_id in stored
    }


def _doubts(options: Mapping[str, list[Option]]) -> list[FitWarning]:
    """Warn of each item in which another option behaves more like a key."""
    return [
        FitWarning(**asdict(each), better_key=rival.option)
        for each in miskey_warnings(options)
        if (rival := better_key(options[each.item_id or ""]))
    ]


def _stored(connection: sa.Connection, job_id: str, part: str) -> Any:
    """Read one part of a result, since the whole can be many megabytes."""
    return connection.scalar(sa.select(jobs.c.result[part]).where(jobs.c.id == job_id))


def _keys(connection: sa.Connection, bank: Bank, number: int) -> dict[str, Key]:
    query = sa.select(version_rows.c["items"]).filter_by(bank=bank.uuid, version=number)
    return {
        item["id"]: Key.parse(item.get("answer_keys"), item.get("marking", "any"))
        for item in connection.execute(query).scalar_one()
    }
