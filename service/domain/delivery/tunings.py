"""Stored tunings of adaptive forms' exposure control.

A tuning never changes, and holds all that the choice of items takes from the bank's items. So with
the version and the form's secret, it fixes the items that any sitting is given.
"""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydantic import BaseModel

from ogive.engine.adaptive.rules import Rules
from ogive.engine.pool import PoolContent
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.delivery.tables import tunings
from ogive.service.kit.database import now
from ogive.service.kit.leases import outlast_leases


class Pool(BaseModel):
    """What an adaptive form chooses from at one moment, and by what rules."""

    rules: dict[str, Any]
    offered: list[str]
    pretest: list[str]
    domains: dict[str, str | None]  # of the items in the blueprint's domains
    enemies: list[tuple[str, str]]


class Tuning(NamedTuple):
    number: int  # from 1, for each form and version
    pool: Pool
    eligibility: dict[str, float]  # by item, the chance that a sitting may have it


def describe_pool(rules: Rules, offered: set[str], pretest: set[str], content: PoolContent) -> Pool:
    """Describe a pool by only what bears on the choice of items. No other edit needs a tuning."""
    item_ids = sorted(offered | pretest)
    domains = {item_id: content.domains.get(item_id) for item_id in item_ids}
    return Pool(
        rules=asdict(rules),
        offered=sorted(offered),
        pretest=sorted(pretest),
        domains={item_id: name for item_id, name in domains.items() if name in rules.blueprint},
        enemies=[(item_ids[a], item_ids[b]) for a, b in content.enemy_pairs(item_ids).tolist()],
    )


def latest(connection: sa.Connection, bank_uuid: str, version: int, form_id: str) -> Tuning | None:
    """The newest tuning of a form under a version, which is the one in force."""
    query = sa.select(*tunings.c[Tuning._fields]).where(
        tunings.c.bank == bank_uuid, tunings.c.version == version, tunings.c.form_id == form_id
    )
    row = connection.execute(query.order_by(tunings.c.number.desc()).limit(1)).first()
    return Tuning(row.number, Pool(**row.pool), row.eligibility) if row else None


def add(
    connection: sa.Connection,
    bank: Bank,
    version: int,
    form_id: str,
    pool: Pool,
    eligibility: Mapping[str, float],
) -> None:
    """Store a tuning in a locked bank. Once it has committed, every replica uses it."""
    earlier = latest(connection, bank.uuid, version, form_id)
    which = {"bank": bank.uuid, "version": version, "form_id": form_id}
    found = {"pool": pool.model_dump(), "eligibility": eligibility, "created_at": now()}
    number = earlier.number + 1 if earlier else 1
    connection.execute(tunings.insert(), {**which, **found, "number": number})
    outlast_leases(connection)


def delete(connection: sa.Connection, bank: Bank, form_id: str) -> None:
    """Delete all the tunings of a form, which no stored record may name."""
    theirs = tunings.c.bank == bank.uuid, tunings.c.form_id == form_id
    connection.execute(tunings.delete().where(*theirs))
