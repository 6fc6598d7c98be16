"""Running a security check on one snapshot of a bank."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import count

import numpy as np
import sqlalchemy as sa

from ogive.engine.analysis.security import similarity
from ogive.engine.analysis.security.alike_groups import AlikeGroup, find_groups
from ogive.engine.analysis.security.answers import NO_OPTION
from ogive.engine.analysis.security.crowds import fit_beside_crowds
from ogive.engine.calibration.progress import stage
from ogive.engine.responses import is_score
from ogive.service.domain.analyses import groupings
from ogive.service.domain.analyses.security import exposure, sheets
from ogive.service.domain.analyses.security.schemas import (
    AlikePair,
    Cluster,
    ComparedGroup,
    SecurityCheckRequest,
    SecurityCheckResult,
    Sitting,
)
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.calibrations import anonymity, leaks
from ogive.service.domain.forms import forms
from ogive.service.domain.jobs.work import Work
from ogive.service.domain.records import queries, selection
from ogive.service.domain.records.rows import StoredRecord
from ogive.service.domain.records.tables import records
from ogive.service.domain.versions import versions

MOST_PAIRS = 1000  # beyond these, a pair is listed only if it is some sitting's closest


def prepare(
    connection: sa.Connection, bank: Bank, request: SecurityCheckRequest
) -> SecurityCheckRequest:
    """Refuse an unknown attribute or item, and settle the exposed items and their version."""
    groupings.check(bank, [request.by] if request.by else [], "by")
    exposed = request.exposed_items
    if exposed is None:
        exposed = leaks.exposed_items(connection, bank)
    named = forms.catalogue(connection, bank).require(exposed, "exposed_items[{}]")
    version = request.version or (bank.active_version if exposed else None)
    settled = version and versions.settled_number(connection, bank, version)
    return request.model_copy(update={"exposed_items": [i.id for i in named], "version": settled})


def run(work: Work, request: SecurityCheckRequest) -> SecurityCheckResult:
    """Look for pairs, clusters and groups that are too alike, and for use of exposed items."""
    with work.reading() as (connection, bank):
        rows, labels = _chosen(connection, bank, request)
        catalogue = forms.catalogue(connection, bank)
        version = versions.get(connection, bank, request.version) if request.version else None
    compared = sheets.read(rows, catalogue)
    people, ids = anonymity.number_people(r.examinee_id for r in rows), [r.id for r in rows]
    model = fit_beside_crowds(compared.answers(), stage(work.progress, 0, 0.1))
    alike = similarity.find_pairs(model, people, progress=stage(work.progress, 0.1, 0.7))
    groups = find_groups(model, labels, people, progress=stage(work.progress, 0.7, 0.8))

    numbers = count(1)
    pairs = [
        AlikePair(number=next(numbers), record_ids=[ids[at] for at in pair.records], **asdict(pair))
        for pair in _listed(alike.pairs)
    ]
    clusters = [
        Cluster(number=next(numbers), record_ids=[ids[at] for at in members])
        for members in alike.clusters
    ]
    listed_groups = list(_groups(groups, labels, ids, numbers))
    leak = None
    if exposed := request.exposed_items:
        leak = exposure.find_leak(
            rows, catalogue, version, exposed, numbers, stage(work.progress, 0.8, 1)
        )
    named = {record_id for pair in pairs for record_id in pair.record_ids}
    named.update(each.record_id for each in (leak.candidates if leak else ()))
    is_compared = compared.is_compared
    return SecurityCheckResult(
        records=len(rows),
        pairs_compared=alike.pairs_compared,
        threshold=alike.threshold,
        reach=alike.reach,
        share_with_options=np.mean(compared.options[is_compared] != NO_OPTION),
        answers_filled_in=np.count_nonzero(is_score(compared.responses.outcome) & ~is_compared),
        lists_every_pair=alike.is_whole and len(pairs) == len(alike.pairs),
        pairs=pairs,
        clusters=clusters,
        groups=listed_groups,
        leak=leak,
        sittings=[
            Sitting(record_id=r.id, revision=r.revision, examinee_id=r.examinee_id, group=label)
            for r, label in zip(rows, labels, strict=True)
            if r.id in named
        ],
    )


def _chosen(
    connection: sa.Connection, bank: Bank, request: SecurityCheckRequest
) -> tuple[list[StoredRecord], groupings.Labels]:
    """Read the records that are chosen and not voided, and each one's group."""
    query = queries.select(bank, ~records.c.voided, *selection.matching(bank, request))
    rows = [row for part in queries.records_in_parts(connection, query) for row in part]
    if not rows:
        selection.require_matches(connection, bank, request)
    if not request.by:
        return rows, [None] * len(rows)
    grouping = groupings.named(connection, bank, request.by)
    values = connection.scalars(query.with_only_columns(grouping.column).order_by(records.c.number))
    return rows, grouping.labels(values.all())


def _listed(pairs: Sequence[similarity.Pair]) -> Iterator[similarity.Pair]:
    seen: set[int] = set()
    for rank, pair in enumerate(pairs):
        if rank < MOST_PAIRS or not seen.issuperset(pair.records):
            seen.update(pair.records)
            yield pair


def _groups(
    groups: Sequence[AlikeGroup],
    labels: groupings.Labels,
    ids: Sequence[str],
    numbers: Iterator[int],
) -> Iterator[ComparedGroup]:
    members = defaultdict(list)
    for label, record_id in zip(labels, ids, strict=True):
        members[label].append(record_id)
    for group in groups:
        number, own = (next(numbers), members[group.label]) if group.stands_out else (None, [])
        yield ComparedGroup(number=number, record_ids=own, **asdict(group))
