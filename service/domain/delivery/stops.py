"""Whether stored adaptive sittings reached a stop, by the versions that gave them their items."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.records import queries
from ogive.service.domain.records.rows import StoredRecord
from ogive.service.domain.scoring.cache import Scorers


def as_pinned(
    connection: sa.Connection,
    scorers: Scorers,
    bank: Bank,
    records: Sequence[StoredRecord],
    scored_by: int,
    known: Mapping[int, bool] | None = None,
) -> dict[int, bool]:
    """Tell by position whether each adaptive sitting reached a stop, adding to those `known`.

    A record that is not pinned to another is left to the version that it is `scored_by`.
    """
    by_version, stopped = defaultdict(list), dict(known or {})
    for at, record in enumerate(records):
        if (
            record.pinned_version
            and record.pinned_version != scored_by
            and record.form_id
            and at not in stopped
        ):
            by_version[record.pinned_version].append(at)
    for version, places in by_version.items():
        adaptive = scorers.catalogue(connection, bank).adaptive_forms
        if places := [at for at in places if records[at].form_id in adaptive]:
            sheets = queries.sheets_of([records[at] for at in places])
            found = scorers.get(connection, bank, version).stops(sheets)
            stopped |= {places[at]: has_stopped for at, has_stopped in found.items()}
    return stopped
