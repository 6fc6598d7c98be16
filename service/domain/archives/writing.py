"""Writing a bank's archive from one snapshot, a part at a time."""

from collections.abc import Iterator
from hashlib import sha256
from importlib.metadata import version
from io import RawIOBase
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import sqlalchemy as sa
from pydantic_core import to_json

from ogive.service.domain.archives import members
from ogive.service.domain.archives.members import Member, Values
from ogive.service.domain.archives.schemas import FORMAT_VERSION, MANIFEST, ListedFile, Manifest
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.delivery import starts
from ogive.service.domain.jobs import jobs
from ogive.service.kit.database import now
from ogive.service.kit.errors import Conflict


class _Outlet(RawIOBase):
    """Takes what a zip writes, until it is passed on. A zip that cannot seek never goes back."""

    def __init__(self) -> None:
        self._waiting = bytearray()

    def write(self, data: Any) -> int:
        self._waiting += data
        return len(data)

    def drain(self) -> bytes:
        data, self._waiting = bytes(self._waiting), bytearray()
        return data


def write(connection: sa.Connection, bank: Bank, with_records: bool) -> Iterator[bytes]:
    """Yield the bytes of a bank's archive."""
    if with_records:
        _refuse_half_a_run(connection, bank)
    outlet, began, listed = _Outlet(), now(), dict[str, ListedFile]()
    # The quickest level also shrinks too little to be refused for its inflation.
    with ZipFile(outlet, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for member in members.included(with_records):
            count, digest = 0, sha256()
            with archive.open(member.name, "w", force_zip64=True) as file:
                for lines in _read(connection, bank, member, with_records):
                    text = b"".join([to_json(line, bytes_mode="hex") + b"\n" for line in lines])
                    file.write(text)
                    digest.update(text)
                    count += len(lines)
                    yield outlet.drain()
            listed[member.name] = ListedFile(lines=count, sha256=digest.hexdigest())
        manifest = Manifest(
            format="ogive-archive",
            version=FORMAT_VERSION,
            written_by=f"ogive {version('ogive')}",
            written_at=began,
            records=with_records,
            files=listed,
        )
        archive.writestr(MANIFEST, manifest.model_dump_json(indent=2) + "\n")
    yield outlet.drain()


def _read(
    connection: sa.Connection, bank: Bank, member: Member, with_records: bool
) -> Iterator[list[Values]]:
    """Read the lines of one file from the database, some at a time."""
    query, fields = member.select(bank).execution_options(yield_per=member.at_once), member.fields
    for rows in connection.execute(query).partitions():
        lines = [dict(zip(fields, row, strict=True)) for row in rows]
        if member is members.STARTS:
            for line in lines:
                line["sitting"] = starts.masked(bank, line["sitting"])
        yield lines if with_records else [_without_history(member, line) for line in lines]


def _refuse_half_a_run(connection: sa.Connection, bank: Bank) -> None:
    """Refuse while a run is issuing scores. No job goes on in a restored bank to issue the rest."""
    for job_id in jobs.unfinished_ids(connection, bank):
        if jobs.is_committed(connection, job_id):
            raise Conflict(
                f"The scoring run {job_id} has issued only some of its scores. Archive the bank "
                "once it has ended."
            )


def _without_history(member: Member, line: Values) -> Values:
    """Take out of a line what belongs only with the bank's records."""
    if member is members.BANK:
        line["attribute_names"] = []
    elif member is members.FORMS:  # or whoever has staging could foretell production's draws
        line["secret"] = None
    elif member is members.VERSIONS:  # a calibration's request and result can name people
        line["source"]["calibration_id"] = None
    return line
