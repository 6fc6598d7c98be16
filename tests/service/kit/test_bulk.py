"""Many values in one statement come back as they were sent, on both databases."""

from datetime import UTC, datetime, timedelta, timezone

import pytest
import sqlalchemy as sa

from ogive.service.domain.records import queries
from ogive.service.domain.records.tables import records
from ogive.service.kit.bulk import insert_many, is_among
from ogive.service.kit.database import Document, SearchableDocument, Serial, Timestamp
from tests.support.api import answered
from tests.support.databases import on_postgres, opened

samples = sa.Table(
    "samples",
    sa.MetaData(),
    sa.Column("number", Serial, primary_key=True),
    sa.Column("shared", sa.Text),
    sa.Column("text", sa.Text),
    sa.Column("current", sa.Boolean),
    sa.Column("bytes", sa.LargeBinary),
    sa.Column("real", sa.Double),
    sa.Column("moment", Timestamp),
    sa.Column("document", Document),
    sa.Column("searchable", SearchableDocument),
)
TEXTS = ["null", None, "", "007", "a'b\"c\\d%s{,}", "é😀\n"]
DOCUMENTS = [{"θ": 0.1 + 0.2}, None, {}, {"a": None}, {"b": TEXTS[4]}, {"c": [1, True]}]
COLUMNS = {
    "text": TEXTS,
    "current": [True, None, False] * 2,
    "bytes": [bytes(range(256)), None, b""] * 2,
    "real": [0.1 + 0.2, None, -1e-300, 1e22, 5.0, 1 / 3],
    "moment": [
        datetime(2027, 2, 1, 9, 0, 0, 123456, UTC),
        None,
        datetime(2027, 2, 1, tzinfo=timezone(timedelta(hours=23))),
    ]
    * 2,
    "document": DOCUMENTS,
    "searchable": DOCUMENTS,
}


@pytest.fixture
def connection(database_url):
    with opened(database_url) as database, database.write() as connection:
        samples.create(connection)
        insert_many(connection, samples, {"shared": "100%"}, COLUMNS)
        yield connection


def test_rows_are_stored_whole_and_numbered_in_order(connection):
    insert_many(connection, samples, {}, {"text": []})
    rows = connection.execute(samples.select().order_by(samples.c.number)).all()
    assert {name: [row._mapping[name] for row in rows] for name in COLUMNS} == COLUMNS
    assert {row.shared for row in rows} == {"100%"}
    blank = sa.select(samples.c.number).where(samples.c.searchable.is_(None))
    assert connection.scalars(blank).all() == [2]


@pytest.mark.parametrize(
    ("column", "values", "numbers"),
    [
        ("text", ["null", "7", *TEXTS[4:]], [1, 5, 6]),
        ("text", [], []),
        ("number", list(range(5, 100_000)), [5, 6]),
    ],
)
def test_a_list_of_any_length_selects_its_rows(connection, column, values, numbers):
    query = sa.select(samples.c.number).where(is_among(samples.c[column], values))
    assert sorted(connection.scalars(query)) == numbers


@on_postgres
def test_a_bank_that_is_newer_than_the_statistics_is_not_read_whole_for_one_record(api):
    sent = [{"id": f"r{number}", "responses": answered(a=1)} for number in range(2000)]
    database = api.services.database
    for bank_id in ("older", "exam"):
        with database.write() as connection:
            connection.exec_driver_sql("ANALYZE records")
        api.create_bank(["a"], bank_id)
        api.post(f"/v1/banks/{bank_id}/records", {"records": sent})
    rows_read = sa.text(
        "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables "
        "WHERE relname = 'records'"
    )
    with database.write() as connection:
        newest = sa.select(records.c.bank).order_by(records.c.number.desc()).limit(1)
        named = queries.named(connection.scalar(newest), ["r7", "absent"])
        before = connection.scalar(rows_read)
        assert connection.scalars(sa.select(records.c.id).where(named)).all() == ["r7"]
        assert connection.scalar(rows_read) - before <= 10
