"""The evidence for one finding, read from its sittings as they were when they were checked."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from ogive.service.domain.analyses.security import sheets
from ogive.service.domain.analyses.security.schemas import (
    Advantage,
    AlikePair,
    Cluster,
    ComparedGroup,
    SecurityCheckResult,
    Sitting,
)
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.records import queries
from ogive.service.domain.records.rows import StoredRecord
from ogive.service.domain.records.schemas import Record, Response
from ogive.service.kit.errors import NotFound

MOST_SHEETS = 12  # side by side

Finding = AlikePair | Cluster | ComparedGroup | Advantage
_KINDS = {AlikePair: "pair", Cluster: "cluster", ComparedGroup: "group", Advantage: "advantage"}


class Answer(NamedTuple):
    response: Response
    is_right: bool
    is_compared: bool
    is_shared: bool  # with another of the sheets


class Sheet(NamedTuple):
    sitting: Sitting
    record: Record
    is_replaced: bool  # since the check
    answers: dict[str, Answer]  # by item, in the order shown


@dataclass(frozen=True)
class Evidence:
    finding: Finding
    record_ids: list[str]
    sheets: list[Sheet]  # none for a group; of a large cluster, those in the most pairs
    pairs: list[AlikePair]  # among its sittings

    @property
    def kind(self) -> str:
        return _KINDS[type(self.finding)]

    @property
    def item_ids(self) -> list[str]:
        """The items on any of the sheets, in the order in which the first had them."""
        return list(dict.fromkeys(item for sheet in self.sheets for item in sheet.answers))


def gather(
    connection: sa.Connection,
    bank: Bank,
    catalogue: Catalogue,
    result: SecurityCheckResult,
    number: int,
) -> Evidence:
    """Gather the evidence for the finding with this number, or raise `NotFound`."""
    every: list[Finding] = [*result.pairs, *result.clusters, *result.groups, *result.advantages]
    if (finding := next((each for each in every if each.number == number), None)) is None:
        raise NotFound(
            f"The check has no finding {number}. Erasing a sitting removes its findings."
        )
    ids = [finding.record_id] if isinstance(finding, Advantage) else list(finding.record_ids)
    members = set(ids)
    pairs = [pair for pair in result.pairs if members.issuperset(pair.record_ids)]
    if isinstance(finding, ComparedGroup):
        return Evidence(finding, ids, [], pairs)
    links = Counter(record_id for pair in pairs for record_id in pair.record_ids)
    shown = sorted(ids, key=lambda record_id: -links[record_id])[:MOST_SHEETS]
    sittings = {each.record_id: each for each in result.sittings}
    latest = queries.by_id(connection, bank, shown)
    rows = [queries.revision(connection, latest[i], sittings[i].revision) for i in shown]
    sent = [queries.as_sent(row, catalogue) for row in rows]
    found = [
        Sheet(sittings[row.id], record, latest[row.id].revision > row.revision, answers)
        for row, record, answers in zip(rows, sent, _answers(rows, sent, catalogue), strict=True)
    ]
    return Evidence(finding, ids, found, pairs)


def _answers(
    rows: list[StoredRecord], sent: list[Record], catalogue: Catalogue
) -> list[dict[str, Answer]]:
    """Describe each record's answers, by the rules with which the check compared them."""
    compared = sheets.read(rows, catalogue)
    responses, is_shared = compared.responses, compared.is_compared.copy()
    if is_shared.any():
        answers = compared.answers()
        is_shared[compared.is_compared] = answers.can_match[answers.row]
    is_right = responses.outcome == catalogue.full_marks[responses.item]
    marks = np.column_stack([is_right, compared.is_compared, is_shared]).tolist()
    places = zip(responses.record.tolist(), responses.item.tolist(), strict=True)
    by_place = dict(zip(places, marks, strict=True))
    return [
        {
            given["item_id"]: Answer(given, *by_place[at, catalogue.slots[given["item_id"]]])
            for given in record.responses
        }
        for at, record in enumerate(sent)
    ]
