"""Reading and saving the look of a bank's score reports."""

import sqlalchemy as sa

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.reports.schemas import Branding
from ogive.service.domain.reports.tables import brandings


def get(connection: sa.Connection, bank: Bank) -> Branding:
    """Read a bank's branding, which is empty until one is saved."""
    query = sa.select(*brandings.c[*Branding.model_fields]).where(brandings.c.bank == bank.uuid)
    row = connection.execute(query).first()
    return Branding.model_construct(**row._mapping) if row else Branding()


def save(connection: sa.Connection, bank: Bank, branding: Branding) -> None:
    """Replace a bank's branding."""
    connection.execute(brandings.delete().where(brandings.c.bank == bank.uuid))
    connection.execute(brandings.insert(), {"bank": bank.uuid, **dict(branding)})


def name_in(branding: Branding, attributes: dict[str, str] | None) -> str | None:
    """Find the candidate's name among a record's attributes, whatever the case of their names."""
    by_name = {name.casefold(): value for name, value in (attributes or {}).items()}
    return by_name.get((branding.name_attribute or "").casefold())
