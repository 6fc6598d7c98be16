"""Signed links to a score report. A token is SIGNER.EXPIRY.SIGNATURE, and names nobody.

Each record has a random secret of its own, which is deleted with it. So a link cannot come back
to life, even if the record's id or the bank's is used again.
"""

import hmac
import re
import secrets
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from ogive.service.domain.banks.tables import banks
from ogive.service.domain.records.rows import StoredRecord
from ogive.service.domain.records.tables import records
from ogive.service.domain.reports.tables import signers
from ogive.service.kit.database import now
from ogive.service.kit.errors import NotFound

_TOKEN = re.compile(r"([0-9a-f]{24})\.([0-9]{1,12})\.([0-9a-f]{40})")


class Target(NamedTuple):
    bank_id: str
    record_id: str
    record_number: int
    examinee_id: str | None


def dead() -> NotFound:
    """Make the 404 for a bad link. It is the same for every cause, to tell a stranger nothing."""
    return NotFound("This link has expired, or is no longer valid.")


def sign(connection: sa.Connection, record: StoredRecord, expires_at: datetime) -> str:
    """Make a token for a record's report, and a secret if it has none. The bank must be locked."""
    whose = {"record": record.number, "examinee_id": record.examinee_id}
    found = connection.execute(sa.select(*signers.c["id", "secret"]).filter_by(**whose)).first()
    signer, secret = found or (secrets.token_hex(12), secrets.token_bytes(32))
    if found is None:
        connection.execute(signers.insert(), {"id": signer, "secret": secret, **whose})
    expiry = str(int(expires_at.timestamp()))
    return f"{signer}.{expiry}.{_signature(secret, expiry)}"


def verify(connection: sa.Connection, token: str) -> Target:
    """Find the record that a token opens, and refuse a token that is forged, expired or withdrawn.

    A link also stops working if its record is replaced under another examinee's id.
    """
    if not (parts := _TOKEN.fullmatch(token)):
        raise dead()
    signer, expiry, signature = parts.groups()
    query = (
        sa.select(signers.c.secret, banks.c.id, *records.c["id", "number", "examinee_id"])
        .select_from(signers.join(records).join(banks))
        .where(signers.c.id == signer)
        .where(signers.c.examinee_id.is_not_distinct_from(records.c.examinee_id))
    )
    row = connection.execute(query).first()
    is_signed = row and hmac.compare_digest(signature, _signature(row.secret, expiry))
    if not (row and is_signed and now().timestamp() < int(expiry)):
        raise dead()
    return Target(*row[1:])


def withdraw(connection: sa.Connection, record: StoredRecord) -> bool:
    """Delete a record's secrets, which ends its links. Return False if it had none."""
    return connection.execute(signers.delete().filter_by(record=record.number)).rowcount > 0


def _signature(secret: bytes, expiry: str) -> str:
    return hmac.new(secret, expiry.encode(), "sha256").hexdigest()[:40]
