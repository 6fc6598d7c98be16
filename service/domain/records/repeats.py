"""Records with no ids of their own, which must not be stored twice when their file is edited."""

import re
from collections import Counter
from collections.abc import Sequence
from hashlib import sha256
from itertools import takewhile
from operator import eq

import numpy as np
import sqlalchemy as sa
from pydantic_core import to_json

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.records import packing, queries
from ogive.service.domain.records.sheets import AnswerSheets
from ogive.service.domain.records.store import RecordExists
from ogive.service.domain.records.tables import records
from ogive.service.kit.errors import Cure, Faults

_LENGTH = 12
_MADE_UP_ID = re.compile(rf"([0-9a-f]{{{_LENGTH}}})-\d+")


def digest(sheets: AnswerSheets) -> str:
    """Hash the responses alone, so that they get the same ids however the file is saved."""
    found = sha256()
    for array in (sheets.offsets, sheets.slot, sheets.scheduled, sheets.outcome):
        found.update(array.astype(array.dtype.newbyteorder("<")).tobytes())
    if sheets.detail:
        answers = sorted(sheets.detail.values)
        rank = {answer: position for position, answer in enumerate(answers)}
        ranks = np.array([*map(rank.get, sheets.detail.values), -1], "<i4")
        found.update(to_json(answers) + ranks[sheets.detail.codes].tobytes())
    return found.hexdigest()[:_LENGTH]


def refuse(connection: sa.Connection, bank: Bank, prefix: str, sheets: AnswerSheets) -> None:
    """Refuse records that are an earlier file's with some changes. `prefix` starts their ids."""
    query = queries.select(bank, records.c.id.like("_" * _LENGTH + "-%")).order_by(records.c.number)
    files: dict[str, list[int]] = {}
    columns = records.c["id", "responses", "answers"]
    for rows in queries.in_parts(connection, query.with_only_columns(*columns)):
        for record_id, *content in rows:
            if match := _MADE_UP_ID.fullmatch(record_id):
                files.setdefault(match[1], []).append(hash(tuple(content)))
    if not files or prefix in files:
        return
    if sheets.doubts:  # whose cure may show that nothing has changed
        sheets.doubts.raise_any()
    sent, faults = list(map(hash, zip(*packing.pack(sheets), strict=True))), Faults()
    for earlier, stored in files.items():
        if are_alike(sent, stored):
            message = (
                f"The file has no ids, and is much like the one that gave the records {earlier}-1 "
                f"to {earlier}-{len(stored)}, so it would store them twice."
            )
            same = Cure("id_prefix", earlier, "to correct them row by row", {"replace": "true"})
            others = Cure("id_prefix", prefix, "if these are other sittings")
            faults.add("repeated_file", message, {"path": "query.id_prefix"}, same, others)
    faults.raise_any(RecordExists)


def are_alike(one: Sequence[int], other: Sequence[int]) -> bool:
    """Tell whether two files share more rows than two groups of examinees would by chance."""
    short, long = sorted((one, other), key=len)
    ends = (map(eq, short, long), map(eq, reversed(short), reversed(long)))
    around_one_edit = sum(sum(takewhile(bool, matches)) for matches in ends)
    if around_one_edit >= max(len(short) - 1, 2):
        return True
    # Good and Turing: a new row is as likely to match as the rows are to match each other.
    counts = Counter(long)
    chance = sum(count for count in counts.values() if count > 1) / len(long)
    if sum(map(eq, short, long)) >= max(0.9 * len(short), 2):
        return True
    shared = (Counter(short) & counts).total()
    return shared >= max((1 + chance) / 2 * len(short if chance < 0.5 else long), min(len(long), 3))
