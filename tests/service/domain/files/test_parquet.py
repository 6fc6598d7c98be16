"""Parquet, read wherever a table is and written wherever CSV is."""

import csv
import io
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ogive.service.kit.errors import TooLarge
from ogive.service.kit.files import writing
from tests.support.api import BANK, answered
from tests.support.files import CSV, ITEMS, PARQUET, faults, read_batch, read_items, read_records

COPY = "/v1/banks/copy"
TIMESTAMP = pa.timestamp("us", "UTC")


def parquet(columns, **options):
    pq.write_table(pa.table(columns), saved := io.BytesIO(), **options)
    return saved.getvalue()


def download(api, path, method="GET", **options):
    reply = api.client.request(method, path, headers=PARQUET, **options)
    assert reply.headers["content-type"] == PARQUET["Accept"], reply.text
    assert reply.headers["content-disposition"].endswith('.parquet"')
    return reply.content


def table_of(content):
    return pq.read_table(pa.BufferReader(content))


def test_typed_cells_are_read_as_csv_would_hold_them():
    content = parquet(
        {
            "examinee_id": [12345678901.0, 7.0],
            "q1": [True, None],
            "q2": pa.array([Decimal("1.0"), Decimal("0.0")]),
            "m1": pa.array(["C", "B"]).dictionary_encode(),
            "n1": pa.array([3.6, float("nan")], pa.float32()),
            "nothing": [None, None],
        },
        row_group_size=1,
    )
    assert read_records(
        content, omitted=["", "nan"], open_answers=True, cells="answers", ignore=["nothing"]
    ) == {
        "12345678901": {"q1": 1, "q2": 1, "m1": "C", "n1": "3.6"},
        "7": {"q1": "omitted", "q2": 0, "m1": "B", "n1": "omitted"},
    }


def test_times_and_durations_keep_their_units():
    moment = datetime(2027, 1, 31, 9, 30, tzinfo=UTC)
    columns = {"record_id": ["r"], "item_id": ["q1"], "correct": [1]}
    columns["taken_at"] = pa.array([moment], pa.timestamp("ns", "Asia/Kolkata"))
    columns["seconds"] = pa.array([timedelta(seconds=31.5)], pa.duration("ns"))
    batch, _ = read_batch(parquet(columns))
    assert batch.details.taken_at[0].isoformat() == "2027-01-31T15:00:00+05:30"
    assert batch.sheets.extras["milliseconds"].tolist() == [31_500]


def test_lists_and_structs_are_read_as_in_json_lines():
    content = parquet(
        {
            "id": ["m", "d"],
            "answer_keys": [["A", "C"], None],
            "domc": [None, {"keys": 1, "options": 4}],
        }
    )
    keyed, domc = read_items(content).items
    assert (keyed.answer_keys, domc.domc.options) == (["A", "C"], 4)


def test_a_fault_is_placed_as_if_under_a_header():
    content = parquet({"examinee_id": ["a", "b"], "q1": [1, 9]})
    assert [place for _, place in faults(read_records, content)] == [(3, "q1")]
    assert faults(read_records, content[:-9])[0][0] == "cut_short"
    assert read_records("PAR1,id\n1,a\n", [{"id": "PAR1"}]) == {"a": {"PAR1": 1}}


def test_the_limits_hold_for_what_it_unpacks_to():
    wordy = parquet({"examinee_id": ["x" * 10**7]}, compression="zstd")
    with pytest.raises(TooLarge, match="200 times"):
        read_records(wordy)
    with pytest.raises(TooLarge, match="1,000,000 bytes"):
        read_records(wordy, sent={"max_bytes": 10**6})


def test_each_part_is_written_before_the_next_is_asked_for():
    def parts():
        yield writing.heading(["n", "gap"], lambda _: float)
        for n in (1, 2.5):
            asked.append(n)
            yield writing.Part({"n": [n]}, 1)

    asked, chunks = [], writing.as_parquet(parts())
    first = next(chunks)
    assert (len(first) > 4, asked) == (True, [1])
    table = table_of(b"".join([first, *chunks]))
    assert table.to_pydict() == {"n": [1, 2.5], "gap": [None, None]}


def test_exported_items_and_records_read_back_unchanged(api):
    essay = {"id": "=essay", "scores": [0, 0.33, 1, 2.5], "domain": "NA"}
    api.create_bank([*ITEMS, essay])
    api.create_bank([], "copy")
    marks = [{"score": 0.33}, {"pending": True}, {"unanswered": "not_reached"}, {"score": 2.5}]
    sent = [
        {
            "id": text,
            "taken_at": f"2027-01-02T10:00:00.5{offset}",
            "attributes": {"site": text},
            "responses": [
                {"item_id": "=essay", **mark, "seconds": 1.25},
                {"item_id": "m1", "answer": text, "counted": False},
                {"item_id": "d1", "schedule": [True, True], "answers": [True, True]},
            ],
        }
        for text, offset, mark in zip(
            ["007", "NA", "=1+1", "'=x"], ["Z", "Z", "Z", "Z"], marks, strict=True
        )
    ]
    api.post(f"{BANK}/records", {"records": [*sent, {"id": "empty", "responses": []}]})

    for what in ("items", "records"):
        content = download(api, f"{BANK}/{what}")
        assert api.post(f"{BANK}/{what}", content=content)["created"] == 0
        assert api.post(f"{COPY}/{what}", content=content)["created"]
        assert api.get(f"{COPY}/{what}", headers=CSV) == api.get(f"{BANK}/{what}", headers=CSV)
    table = table_of(content)
    types = [table[name].type for name in ("taken_at", "score", "item_position", "pending")]
    assert types == [TIMESTAMP, pa.float64(), pa.int64(), pa.bool_()]
    assert "=1+1" in table["record_id"].to_pylist()
    sheet = table_of(download(api, f"{BANK}/pending-marks"))
    marked = parquet(sheet.set_column(2, "score", [[2.5]]))
    assert api.call("PATCH", f"{BANK}/records", content=marked)["marks"] == 1


def test_every_export_has_the_cells_of_its_csv_in_real_types(api):
    api.create_bank([{"id": "q1", "domain": "A.se"}, {"id": "q2", "domain": "B"}])
    api.import_version({"q1": -1, "q2": 1}, activate=True)
    api.put(f"{BANK}/forms/A", {"items": ["q1", "q2"]})
    feed = f"{BANK}/scores?include=domains,items,luck,person_fit"
    while_empty = table_of(download(api, feed)).schema
    records = [{"id": f"r{n}", "responses": answered(q1=n > 0, q2=n > 1)} for n in range(3)]
    for record in records:
        api.put(f"{BANK}/records/{record['id']}", {"responses": record["responses"]})

    paths = "scores/summary statistics forms/A/conversion-table versions/1/item-locations"
    asked = [("GET", f"{BANK}/{path}", None) for path in (*paths.split(), "versions/1/curves")]
    asked += [("POST", f"{BANK}/score/batch", {"records": records}), ("GET", feed, None)]
    for method, path, body in asked:
        table = table_of(download(api, path, method, json=body))
        header, *rows = csv.reader(io.StringIO(api.call(method, path, body, headers=CSV)))
        assert (table.column_names, table.num_rows) == (header, len(rows))
        for column, texts in zip(table.columns, zip(*rows, strict=True), strict=True):
            stated = pa.array([text or None for text in texts], pa.string())
            assert column.null_count == stated.null_count
            if column.null_count < len(rows):
                assert column.combine_chunks() == stated.cast(column.type)

    assert table.schema == while_empty
    types = [table[n].type for n in ("issued_at", "raw_score", "version", "items.q1.correct")]
    assert types == [TIMESTAMP, pa.float64(), pa.int64(), pa.bool_()]
    curves = download(api, f"{BANK}/versions/1/curves")
    api.post(f"{BANK}/versions/import", content=curves)
    assert api.get(f"{BANK}/versions/2/curves") == api.get(f"{BANK}/versions/1/curves")
