"""Editions, holds with reasons, kept passes, uploads to undo, and reported attributes."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TIMESTAMP = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column("versions", sa.Column("edition", sa.Integer()))
    op.add_column(
        "versions", sa.Column("current", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("versions", sa.Column("follows", sa.Integer()))
    op.add_column("scores", sa.Column("in_place_of", sa.JSON()))
    op.add_column("scores", sa.Column("edition", sa.Integer()))
    op.add_column("scores", sa.Column("kept_against", sa.Integer()))
    op.add_column("records", sa.Column("hold_reason", sa.Text()))
    for table in ("records", "record_revisions"):
        op.add_column(table, sa.Column("upload", SERIAL))
    op.create_table(
        "record_holds",
        sa.Column("record", SERIAL, nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("placed_at", TIMESTAMP, nullable=False),
        sa.Column("released_at", TIMESTAMP),
        sa.Column("upload", SERIAL),
        sa.ForeignKeyConstraint(
            ["record"], ["records.number"], name="fk_record_holds_record", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("record", "reason", name="pk_record_holds"),
    )
    op.create_table(
        "uploads",
        sa.Column("number", SERIAL, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("bank", sa.Text(), nullable=False),
        sa.Column("key_id", sa.Text(), nullable=False),
        sa.Column("form_id", sa.Text()),
        sa.Column("created", sa.Integer(), nullable=False),
        sa.Column("replaced", sa.Integer(), nullable=False),
        sa.Column("stored_at", TIMESTAMP, nullable=False),
        sa.Column("undone_at", TIMESTAMP),
        sa.ForeignKeyConstraint(
            ["bank"], ["banks.uuid"], name="fk_uploads_bank", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("number", name="pk_uploads"),
        sa.UniqueConstraint("id", name="uq_uploads_id"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_uploads_bank_number", "uploads", ["bank", "number"])
    op.add_column(
        "banks", sa.Column("reported_attributes", sa.JSON(), nullable=False, server_default="[]")
    )
    # A pipeline that is running keeps the columns that it has.
    op.execute("UPDATE banks SET reported_attributes = attribute_names")
    _list_holds()
    _find_editions()
    _mark_kept_passes()


def _table(name: str, *plain: str, json: tuple[str, ...] = ()) -> sa.TableClause:
    return sa.table(name, *map(sa.column, plain), *(sa.column(each, sa.JSON) for each in json))


def _list_holds() -> None:
    """With those that were released, so that a retry of a held sitting does not hold it again."""
    records = _table("records", "number", "held", "stored_at")
    scores = _table("scores", "record_number", "reason", "issued_at")
    holds = _table("record_holds", "record", "reason", "placed_at", "released_at")
    released_at = (
        sa.select(sa.func.max(scores.c.issued_at))
        .where(scores.c.record_number == records.c.number, scores.c.reason == "released")
        .scalar_subquery()
    )
    is_held = records.c.held == sa.true()
    found = sa.select(
        records.c.number, sa.literal(""), records.c.stored_at, sa.case((~is_held, released_at))
    ).where(is_held | released_at.is_not(None))
    op.execute(holds.insert().from_select(list(holds.c.keys()), found))


def _find_editions() -> None:
    """Replay each bank's activations, which the audit log has in their order."""
    connection = op.get_bind()
    banks = _table("banks", "uuid", "id", "created_at", "active_version")
    log = _table("audit_log", "number", "at", "action", "bank_id", json=("details",))
    versions = _table(
        "versions", "bank", "version", "edition", "current", "follows", json=("source",)
    )
    activations = (
        sa.select(log.c.details["version"].as_integer())
        .where(log.c.bank_id == banks.c.id, log.c.at >= banks.c.created_at)
        .where(log.c.action == "version.activated")
        .order_by(log.c.number)
    )
    for uuid, active in connection.execute(sa.select(banks.c.uuid, banks.c.active_version)).all():
        sources = sa.select(versions.c.version, versions.c.source).where(versions.c.bank == uuid)
        editions: dict[int, int] = {}
        for number, source in connection.execute(sources.order_by(versions.c.version)).all():
            editions[number] = editions.get(source.get("from_version"), number)
        current: dict[int, int] = {}
        follows: dict[int, int | None] = {}
        before = None
        for number in (*connection.scalars(activations.where(banks.c.uuid == uuid)), active):
            if edition := editions.get(number):
                follows.setdefault(edition, before)
                current[edition], before = number, edition
        for number, edition in editions.items():
            connection.execute(
                versions.update()
                .where(versions.c.bank == uuid, versions.c.version == number)
                .values(
                    edition=edition,
                    current=current.get(edition) == number,
                    follows=follows.get(number),
                )
            )


def _mark_kept_passes() -> None:
    """Only the results of runs told of them. Unmarked, the next rescore would take them away."""
    connection = op.get_bind()
    jobs = _table("jobs", "number", "kind", json=("request", "result"))
    scores = _table(
        "scores",
        "record_number",
        "current",
        "version",
        "level",
        "kept_against",
        json=("in_place_of",),
    )
    runs = sa.select(jobs.c.number, jobs.c.request).where(jobs.c.kind == "scoring_run")
    mark = scores.update().where(
        scores.c.record_number == sa.bindparam("record"),
        scores.c.current == sa.true(),
        scores.c.version == sa.bindparam("stands"),
        scores.c.level == sa.bindparam("reached"),
    )
    for number, request in connection.execute(runs.order_by(jobs.c.number)).all():
        if request.get("dry_run") or not request.get("keep_passes"):
            continue
        result = connection.scalar(sa.select(jobs.c.result).where(jobs.c.number == number))
        kept: list[dict[str, Any]] = [
            {
                "record": change["record_number"],
                "stands": change["before"]["version"],
                "reached": change["before"]["level"],
                "kept_against": change["after"]["version"],
                "in_place_of": change["after"],
            }
            for change in (result or {}).get("level_changes", ())
            if change["kept"]
        ]
        if kept:
            connection.execute(mark, kept)
