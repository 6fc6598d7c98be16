"""However a file was saved, it gives the same records or a message that names the cause."""

import gzip
import io
import json
import tracemalloc
import zipfile
from datetime import UTC, datetime

import openpyxl
import pytest

from ogive.service.kit.errors import TooLarge
from ogive.service.settings import Settings
from tests.support.files import faults, read_batch, read_records, refusal, upload, workbook

CLEAN = "record_id,item_id,correct,scheduled_options\n007,q1,1,\n007,d1,0,3\nZoë€,q1,0,\n"
EXPECTED = {"007": {"q1": 1, "d1": (0, 3)}, "Zoë€": {"q1": 0}}
HEADER, *ROWS = LINES = CLEAN.splitlines()
TYPED = [HEADER.split(","), ["007", "q1", True, None], ["007", "d1", 0, 3.0], ["Zoë€", "q1", False]]
FLAT = "".join(json.dumps(dict(zip(TYPED[0], row, strict=False))) + "\n" for row in TYPED[1:])
NESTED = [
    {
        "id": "007",
        "responses": [
            {"item_id": "q1", "correct": True},
            {"item_id": "d1", "correct": False, "scheduled_options": 3},
        ],
    },
    {"id": "Zoë€", "responses": [{"item_id": "q1", "correct": 0}]},
]
MULTIPART = {"content_type": "multipart/form-data; boundary=XX"}
CURL = {"content_type": "application/x-www-form-urlencoded"}


def lines(*rows):
    return "".join(f"{row}\n" for row in rows)


def quoted(row, separator=","):
    return separator.join(f'"{cell}"' for cell in row.split(","))


def parts(**contents):
    part = '--XX\r\nContent-Disposition: form-data; name="{0}"; filename="f"\r\n\r\n{1}\r\n'
    return "".join(part.format(*pair) for pair in contents.items()) + "--XX--\r\n"


SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16, big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "all quoted": lines(*map(quoted, LINES)),
    "all quoted and padded": lines(*(quoted(line, ", ") for line in LINES)),
    "padded": CLEAN.replace(",", " \N{NO-BREAK SPACE}, "),
    "titles": lines("Results; spring, 2027", "Item,all", "", *LINES),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": lines(HEADER, "", ROWS[0], "  ", ",,,", ",", *ROWS[1:], "", ""),
    "empty columns": lines(*("," + line.replace(",", ",,", 1) + "," for line in LINES)),
    "separator after the rows only": lines(HEADER, *(row + "," for row in ROWS)),
    "separator after the header only": lines(HEADER + ",", *ROWS),
    "pandas' index": lines("," + HEADER, *(f"{n},{row}" for n, row in enumerate(ROWS))),
    "R's write.table": lines(HEADER, *(f'"{n + 1}",{row}' for n, row in enumerate(ROWS))),
    "header in words": lines("Record ID,itemId,CORRECT,Scheduled Options", *ROWS),
    "rows in another order": lines(HEADER, ROWS[1], ROWS[2], ROWS[0]),
    "columns in another order": lines(*(",".join(line.split(",")[::-1]) for line in LINES)),
    "a note over two lines": lines(HEADER + ",note", *(row + ',"a,\nb"' for row in ROWS)),
    "gzip": gzip.compress(CLEAN.encode()),
    "xlsx": workbook(Data=TYPED),
    "xlsx with a title and notes": workbook(Notes=[["Read me"]], Data=[["Spring"], [], *TYPED]),
    "flat JSON Lines": FLAT,
    "nested JSON Lines": lines(*map(json.dumps, NESTED), ""),
    "JSON": json.dumps({"records": NESTED}, indent=1),
    "gzipped JSON": gzip.compress(json.dumps({"records": NESTED}).encode()),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_same_records(form):
    assert read_records(SAVED[form]) == EXPECTED


@pytest.mark.parametrize("form", ["clean", "xlsx", "JSON", "nested JSON Lines"])
@pytest.mark.parametrize("content_type", ["", "application/json", CURL["content_type"]])
def test_the_content_decides_and_not_the_media_type(form, content_type):
    assert read_records(SAVED[form], sent={"content_type": content_type}) == EXPECTED


def test_a_file_that_lost_its_line_ends_to_curl_names_the_cure():
    assert "--data-binary" in refusal(read_records, "".join(LINES), sent=CURL)["detail"]


def test_the_first_of_two_joined_files_is_not_taken_for_a_title():
    text = lines("id,q1,q2", "a,1,0", "c,0,0", "id,q1,q2,m1", "b,1,0,B")
    assert faults(read_records, text)[0] == ("too_many_cells", (4, "q2"))


def test_a_bare_list_names_the_cure():
    assert faults(read_records, json.dumps(NESTED)) == [("bare_list", "")]


def test_multipart():
    assert read_records(parts(file=CLEAN), sent=MULTIPART) == EXPECTED


@pytest.mark.parametrize(
    "body",
    [parts(data=CLEAN), parts(file=CLEAN, dry_run="true"), parts(file=CLEAN)[:-30], "nonsense"],
)
def test_multipart_must_be_one_whole_part_named_file(body):
    assert faults(read_records, body, sent=MULTIPART) == [("bad_multipart", (None, None))]


def test_rows_are_numbered_as_a_spreadsheet_shows_them():
    text = lines("Title", "", HEADER + ",note", '1,q1,1,,"a\nb"', "", " ", "1,q2,9,,")
    assert faults(read_records, text) == [("undeclared_code", (7, "correct"))]
    sheet = [[], [None, "id", "q1"], [], [None, "a", 9]]
    assert faults(read_records, workbook(S=sheet)) == [("undeclared_code", (4, "q1"))]


def test_json_lines_are_numbered_by_line():
    wrong = {"id": "x", "responses": [{"item_id": "q9", "correct": 1}]}
    text = lines(json.dumps(NESTED[0]), "", json.dumps(wrong))
    assert faults(read_records, text) == [("unknown_item", (3, "responses[0].item_id"))]
    assert faults(read_records, text.replace('"id": "x", ', "")) == [("missing", (3, "id"))]
    assert faults(read_records, "\n" + FLAT.replace("true", "9")) == [
        ("undeclared_code", (2, "correct"))
    ]


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (CLEAN + "008,q", ("cut_short", (5, "correct"))),
        (CLEAN + '008,"q1,1,\n009,q1,1,\n', ("cut_short", (5, "correct"))),
        ('id,item,resp,note\n1,q1,1,"open\n2,q1,1,x\n', ("cut_short", (2, "note"))),
        (CLEAN + "Doe, Jo,q1,1,\n", ("too_many_cells", (5, "scheduled_options"))),
        (SAVED["gzip"][:-10], ("cut_short", (None, None))),
        (SAVED["xlsx"][:-100], ("cut_short", (None, None))),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", ("cut_short", (None, None))),
        (FLAT[:-10], ("json_invalid", (3, None))),
    ],
    ids=range(8),
)
def test_a_file_cut_short_or_ragged(content, fault):
    assert faults(read_records, content) == [fault]


def zipped_csv():
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as file:
        file.writestr("records.csv", CLEAN)
    return archive.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        "",
        " \n",
        "<html>\n<p>Sign in</p>\n</html>",
        b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n1 0 obj\n\x00\x81",
        b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR",
        zipped_csv(),
        workbook(Empty=[]),
    ],
    ids=range(7),
)
def test_what_is_not_a_table(content):
    assert faults(read_records, content) == [("not_a_table", (None, None))]


def test_a_sheet_is_never_guessed():
    book = workbook(Spring=TYPED, Autumn=[["id", "q2"], [5, 1]])
    assert "'Spring', 'Autumn'" in refusal(read_records, book)["detail"]
    assert faults(read_records, book, sheet="Winter") == [("choose_sheet", "query.sheet")]
    assert read_records(book, sheet="autumn") == {"5": {"q2": 1}}


def test_a_spreadsheet_error_is_not_an_empty_cell():
    book = workbook(S=[["id", "q1"], ["a", "#REF!"]])
    assert faults(read_records, book) == [("undeclared_code", (2, "q1"))]


def test_times_in_a_workbook_need_a_zone():
    book = workbook(S=[["id", "q1", "Taken at"], ["a", 1, datetime(2027, 7, 1, 9, 30)]])
    assert "time_zone" in refusal(read_records, book)["detail"]
    batch, _ = read_batch(book, time_zone="Europe/Berlin")
    assert batch.details.taken_at == [datetime(2027, 7, 1, 7, 30, tzinfo=UTC)]


@pytest.mark.parametrize(
    "content",
    [gzip.compress(CLEAN.encode() + b"\n" * 50_000), workbook(S=[["id", "q1"], *[[1, 1]] * 1000])],
    ids=["gzip", "xlsx"],
)
def test_the_limit_holds_after_unzipping(content):
    assert len(content) < 20_000
    with upload(content) as body:
        assert body.unzipped_size > 50_000
    with pytest.raises(TooLarge):
        read_records(content, sent={"max_bytes": 20_000})


def test_a_small_gzip_of_endless_rows_is_refused_before_it_is_unzipped():
    endless = gzip.compress(b"q1,q2\n") + gzip.compress(b"1,0\n" * 1_000_000) * 49
    tracemalloc.start()
    with pytest.raises(TooLarge, match="unzips to over"):
        read_records(endless, sent={"max_bytes": 2**30})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**26


def test_empty_cells_count_towards_the_limit():
    """A few kilobytes would otherwise ask for gigabytes."""
    book = openpyxl.Workbook()
    book.active.append(["id", "q1"])
    book.active["XFD1048576"] = "stray"
    book.save(saved := io.BytesIO())
    for content in (saved.getvalue(), "id,q1" + ",x" * 5000 + "\n" * 40_000):
        with pytest.raises(TooLarge):
            read_records(content)


@pytest.mark.parametrize(
    ("form", "limit"),
    [
        ("gzipped JSON", {"max_json_bytes": 100}),
        ("nested JSON Lines", {"max_json_bytes": 100}),
        ("clean", {"max_batch_records": 1}),
    ],
)
def test_the_other_limits(form, limit):
    with pytest.raises(TooLarge):
        read_records(SAVED[form], settings=Settings(**limit))


def test_a_file_of_several_blocks(monkeypatch):
    monkeypatch.setattr("ogive.service.kit.files.delimited._START_BYTES", 2048)
    monkeypatch.setattr("ogive.service.kit.files.json_lines._PART_ROWS", 100)
    rows = [(f"r{n}", item, n % 2) for item in ("q1", "q2") for n in range(600)]
    expected = {f"r{n}": {"q1": n % 2, "q2": n % 2} for n in range(600)}
    text = lines("id,item,resp", *(",".join(map(str, row)) for row in rows))
    assert read_records(text) == expected
    assert faults(read_records, text + "r1,q") == [("cut_short", (1202, "resp"))]
    objects = [dict(zip(("id", "item", "resp"), row, strict=True)) for row in rows]
    objects[-1]["late"] = 1
    assert read_records(lines(*map(json.dumps, objects))) == expected
