"""What is left of a calibration's warnings, once a version has corrected some of its items."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import sqlalchemy as sa

from ogive.engine.analysis.options import Option, better_key, miskey_warnings
from ogive.service.domain.analyses.item_estimates import InVersion
from ogive.service.domain.banks.answer_keys import Key, comparable
from ogive.service.domain.banks.schemas import Bank, Item
from ogive.service.domain.calibrations.warnings import FitWarning
from ogive.service.domain.jobs.tables import jobs
from ogive.service.domain.versions import versions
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
    rekeyed = [
        i for i in _rekeyed(connection, bank, active.version, job_id) if i.id not in corrected
    ]
    corrected |= {item.id: "rekeyed" for item in rekeyed}
    options = options_under_keys(connection, job_id, rekeyed)
    left = [each for each in warnings if each.item_id not in corrected]
    return Remaining([*doubts(options), *left], corrected, options)


def options_under_keys(
    connection: sa.Connection, job_id: str, items: list[Item]
) -> dict[str, list[Option]]:
    """Read a calibration's figures for these items' options, with the keys that the items have."""
    stored = (_stored(connection, job_id, "options") or {}) if items else {}
    found = {}
    for item in (item for item in items if item.id in stored):
        keys = Key.parse(item.answer_keys, item.marking).options
        found[item.id] = [
            replace(each, key=comparable(each.option or "") in keys)
            for each in (Option(**row) for row in stored[item.id])
        ]
    return found


def doubts(options: Mapping[str, list[Option]]) -> list[FitWarning]:
    """Warn of each item in which another option behaves more like a key."""
    return [
        FitWarning(**asdict(each), better_key=rival.option)
        for each in miskey_warnings(options)
        if (rival := better_key(options[each.item_id or ""]))
    ]


def _stored(connection: sa.Connection, job_id: str, part: str) -> Any:
    """Read one part of a result, since the whole can be many megabytes."""
    return connection.scalar(sa.select(jobs.c.result[part]).where(jobs.c.id == job_id))


def _rekeyed(connection: sa.Connection, bank: Bank, number: int, job_id: str) -> list[Item]:
    """List a version's items whose keys have changed since it was published from this job."""
    line = [
        versions.summary(connection, bank, n) for n in versions.lineage(connection, bank, number)
    ]
    refitted = {item_id for each in line for item_id in each.source.refitted_items}
    if not refitted or line[-1].source.calibration_id != job_id:
        return []
    now, then = (InVersion(connection, bank, each.version) for each in (line[0], line[-1]))
    items = filter(None, map(now.item, sorted(refitted)))
    return [item for item in items if now.curves(item.id) != then.curves(item.id)]
