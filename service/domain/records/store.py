"""Writing records. Every function here needs the bank locked."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from operator import attrgetter
from typing import Any, NamedTuple

import sqlalchemy as sa

from ogive.service.domain.access.caller import Caller
from ogive.service.domain.banks import banks
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.records import attributes, marks, packing, queries
from ogive.service.domain.records.packing import whatever_the_keys
from ogive.service.domain.records.schemas import RecordsStored
from ogive.service.domain.records.sheets import AnswerSheets
from ogive.service.domain.records.submission import RecordDetails
from ogive.service.domain.records.tables import records, revisions
from ogive.service.kit.bulk import in_chunks, insert_many, is_among
from ogive.service.kit.database import now, offset_of
from ogive.service.kit.errors import Conflict, Cure, Described, Faults


class SentColumns(NamedTuple):
    """The columns that a sender decides."""

    examinee_id: str | None
    taken_at: datetime | None  # the same moment at another offset is the same content
    attributes: dict[str, str] | None
    form_id: str | None
    responses: bytes
    answers: str | None
    positions: bytes | None
    durations: bytes | None
    pending: bool

    def is_same(self, other: "SentColumns") -> bool:
        """Tell whether two sendings are the same record.

        Order and missing times make no difference, since files get sorted and 0.1.0 kept neither.
        """
        if self[:4] != other[:4] or len({self.durations, other.durations} - {None}) > 1:
            return False
        ours, theirs = (self.responses, self.answers), (other.responses, other.answers)
        return ours == theirs or whatever_the_keys(*ours) == whatever_the_keys(*theirs)


_SENT = SentColumns._fields
_content_of = attrgetter(*_SENT)
_NOT_RESTORED = "record", "revision", "stored_at"


class Stored(NamedTuple):
    new: list[int]  # positions among the records that were sent
    changed: list[int]
    unchanged: int

    @property
    def counts(self) -> RecordsStored:
        """How many records were created, replaced and unchanged."""
        return RecordsStored(
            created=len(self.new), replaced=len(self.changed), unchanged=self.unchanged
        )


class RecordExists(Conflict):
    code = "record-exists"


def store(
    connection: sa.Connection,
    bank: Bank,
    details: RecordDetails,
    sheets: AnswerSheets,
    sender: Caller,
    *,
    replace: bool = False,
    pinned_version: int | None = None,
    begun_under: Mapping[str, int] | None = None,
    upload: int | None = None,
) -> Stored:
    """Store new records, and with `replace` changed ones. Those that are the same are left.

    In place of one `pinned_version`, `begun_under` pins some of the new records, by their ids.
    """
    stored = queries.by_id(connection, bank, details.ids) if bank.record_count else {}
    if stored and sheets.is_pending.any():
        # For any other key, a sitting that is all pending would be a way to ask for its score.
        known = stored if replace else queries.known_to(connection, bank, sender, [*stored])
        marks.keep(sheets, [stored[each] if each in known else None for each in details.ids])
    described = attributes.register(connection, bank, details)
    form_ids = sheets.form_ids or [None] * len(sheets)
    packed = *packing.pack(sheets), *packing.pack_delivery(sheets), sheets.is_pending.tolist()
    contents = list(
        zip(details.examinee_ids, details.taken_at, described, form_ids, *packed, strict=True)
    )
    new, changed = [], []
    for position, record_id in enumerate(details.ids):
        if (row := stored.get(record_id)) is None:
            new.append(position)
        elif (old := _content_of(row)) != (sent := contents[position]) and not SentColumns(
            *old
        ).is_same(SentColumns(*sent)):
            changed.append(position)
    if sheets.doubts and (new or changed):
        sheets.doubts.raise_any()
    if not replace:
        faults = Faults()
        faults.add_each("record_exists", changed, lambda at: _clash(details, at))
        faults.raise_any(RecordExists)

    common = {
        "format": packing.FORMAT,
        "stored_at": now(),
        "upload": upload,
        "key_id": sender.key_id,
    }
    if pinned_version is not None:
        common["pinned_version"] = pinned_version
    for chunk in in_chunks(new):
        columns = dict(zip(_SENT, zip(*(contents[at] for at in chunk), strict=True), strict=True))
        ids: dict[str, Any] = {
            "id": [details.ids[at] for at in chunk],
            "utc_offset": [offset_of(details.taken_at[at]) for at in chunk],
        }
        if begun_under:
            ids["pinned_version"] = list(map(begun_under.get, ids["id"]))
        insert_many(
            connection, records, {"bank": bank.uuid, "revision": 1, **common}, columns | ids
        )
    for chunk in in_chunks(changed):
        _replace(connection, {stored[details.ids[at]].number: contents[at] for at in chunk}, common)
    if new:
        banks.update(connection, bank, record_count=bank.record_count + len(new))
    return Stored(new, changed, len(stored) - len(changed))


def _clash(details: RecordDetails, position: int) -> Described:
    message = f"The record {details.ids[position]!r} is stored with other content."
    place, cures = details.place(position), [Cure("replace", "true", "to replace it")]
    if details.ids[position] == details.examinee_ids[position]:
        message += " Its id is the examinee's, so a retake or another booklet needs one of its own."
        if "row" in place:
            cures.insert(0, Cure("id_columns", None, "to name the examinee and the sitting"))
    return message, place, *cures


def _replace(connection: sa.Connection, contents: dict[int, Any], common: dict[str, Any]) -> None:
    _keep_as_revisions(connection, [*contents])
    each = records.update().where(records.c.number == sa.bindparam("at"))
    connection.execute(
        each.values(revision=records.c.revision + 1, **common),
        [
            dict(zip(_SENT, content, strict=True), at=at, utc_offset=offset_of(content[1]))
            for at, content in contents.items()
        ],
    )


def _keep_as_revisions(connection: sa.Connection, numbers: Sequence[int]) -> None:
    kept = [column.name for column in revisions.c if column.name != "record"]
    earlier = sa.select(*records.c["number", *kept]).where(is_among(records.c.number, numbers))
    connection.execute(revisions.insert().from_select(["record", *kept], earlier))


def revise(connection: sa.Connection, numbers: Sequence[int], **changes: Any) -> None:
    """Give records a new revision, which differs from the last in these columns."""
    _keep_as_revisions(connection, numbers)
    changes |= {"revision": records.c.revision + 1, "stored_at": now()}
    update(connection, is_among(records.c.number, numbers), **changes)


def restore(connection: sa.Connection, earlier: Mapping[int, int]) -> None:
    """Give each record a new revision that is a copy of an earlier one, by their numbers."""
    copied = [column for column in revisions.c if column.name not in _NOT_RESTORED]
    for revision in set(earlier.values()):
        source = revisions.c.record == records.c.number, revisions.c.revision == revision
        revise(
            connection,
            [number for number, wanted in earlier.items() if wanted == revision],
            **{each.name: sa.select(each).where(*source).scalar_subquery() for each in copied},
        )


def update(connection: sa.Connection, which: sa.ColumnElement[bool], **changes: Any) -> None:
    """Change columns that a sender does not decide."""
    connection.execute(records.update().where(which).values(changes))


def delete(connection: sa.Connection, bank: Bank, which: sa.ColumnElement[bool]) -> int:
    """Delete records, with all that hangs on them, and say how many there were."""
    count = connection.execute(records.delete().where(records.c.bank == bank.uuid, which)).rowcount
    left = bank.record_count - count
    names = bank.attribute_names if left else []
    banks.update(connection, bank, record_count=left, attribute_names=names)
    return count
