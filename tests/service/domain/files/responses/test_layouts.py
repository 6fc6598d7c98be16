"""What platforms and scanners write, and the rows and blanks that are not what they seem."""

import random
import re
from datetime import UTC, datetime
from urllib.parse import parse_qsl

import pytest

from ogive.service.domain.records.repeats import are_alike
from tests.shared_data import DATA, needs_shared_data, read_matrix
from tests.support.api import BANK, places
from tests.support.files import CSV, faults, read_batch, read_items, read_records, refusal, rows_of

RECORDS = f"{BANK}/records"
WORTH = [{"id": "r"}, {"id": "e", "max_score": 3}, {"id": "t", "scores": [0, 2]}]


def advice(problem):
    return problem["detail"].rpartition("add this to the query: ?")[2]


def added(text, **options):
    """Each new item's possible scores."""
    batch, _ = read_batch(text, [], add_items=True, **options)
    return {item.id: list(item.possible_scores) for item in batch.new_items}


class TestRowsThatAreNoExaminees:
    KEYED = "id,m1,m2\nAnswer key,B,A|C\na,B,D\n"

    def test_a_row_of_keys(self):
        problem = refusal(read_records, self.KEYED)
        assert (places(problem), advice(problem)) == ([("ambiguous_row", (2, "id"))], "key_row=2")
        assert read_records(self.KEYED, key_row=2) == {"a": {"m1": "B", "m2": "D"}}
        other = self.KEYED.replace("key,B", "key,C")
        assert faults(read_records, other, key_row=2) == [("conflicting_fields", (2, "m1"))]
        assert faults(read_records, self.KEYED, key_row=9) == [("missing_row", "query.key_row")]

    def test_items_with_no_keys_take_the_rows(self, api):
        api.create_bank(["m1"])
        text, url = "id,m1,m2\nKEY,3,13\na,3,31\nb,1,3\n", f"{RECORDS}?key_row=2&marking=all"
        api.post(f"{url}&ignore=m2", content=text, key=api.create_key("score"), status=403)
        assert api.post(f"{url}&add_items=true", content=text)["keyed_items"] == ["m1", "m2"]
        api.import_version({"m1": 0, "m2": 0})
        scores = api.post(f"{BANK}/score/batch?key_row=2", content=text)["scores"]
        assert [score["raw_score"] for score in scores] == [2, 0]

    @pytest.mark.parametrize(
        ("text", "rows"),
        [
            ("id,q1,q2\nPoints possible,1,1\na,1,0\n", "2"),
            ("id,q1,q2\na,1,0\nTotal,1,0\n", "3"),
            ("id,q1,q2\na,1,0\nID,q1,q2\n", "3"),
            ("id,item,resp\na,q1,1\nid,item,resp\na,q2,0\n", "3"),
            (
                'ResponseId,q1,q2\nResponse ID,Why?,How?\n"{""ImportId"":1}",QID1,QID2\na,1,0\n',
                "2,3",
            ),
        ],
    )
    def test_points_summaries_and_further_headers(self, text, rows):
        problem = refusal(read_records, text)
        assert (list(problem["error_counts"]), advice(problem)) == (
            ["ambiguous_row"],
            f"skip_rows={rows}",
        )
        assert read_records(text, skip_rows=[rows]) == {"a": {"q1": 1, "q2": 0}}

    def test_an_examinee_may_be_called_max(self):
        assert list(read_records("id,q1\nMax,1\nBo,0\n", keep_rows=["2"])) == ["Max", "Bo"]

    def test_averages_are_asked_about_but_not_an_examinee_rated_average(self):
        text = "level,id,q1\naverage,a,1\ngood,b,0\n,Keskiarvo,0.5\n"
        assert faults(read_batch, text, ignore=["level"]) == [("ambiguous_row", (4, "id"))]


class TestBlanks:
    ITEMS = tuple({"id": f"i{n}"} for n in range(8))

    def read(self, rows, layout="wide", **options):
        lines = [
            ["id", *(item["id"] for item in self.ITEMS)],
            *([f"r{n}", *row] for n, row in enumerate(rows)),
        ]
        if layout == "long":
            cells = (
                [row[0], item, cell]
                for row in lines[1:]
                for item, cell in zip(lines[0][1:], row[1:], strict=True)
            )
            lines = [["id", "item", "resp"], *cells]
        return dict(
            read_batch("\n".join(map(",".join, lines)), self.ITEMS, **options)[0].report.blanks
        )

    @pytest.mark.parametrize("layout", ["wide", "long"])
    @pytest.mark.parametrize(
        "rows",
        [
            ["10110011", "1 11 011"],
            ["10110011"] * 50 + ["1011001 "] * 20,
            ["101100  "] * 20 + ["  110011"] * 20 + ["  11 011"],
            ["1      0", " 1  0   ", "  110   ", "     11 "],
        ],
    )
    def test_scattered_ones_must_be_explained(self, rows, layout):
        count = "".join(rows).count(" ")
        problem = refusal(self.read, rows, layout)
        assert (problem["error_counts"], advice(problem)) == ({"ambiguous_blanks": 1}, "omitted=")
        for meaning in ("omitted", "not_given", "not_reached"):
            found = self.read(rows, layout, **{meaning: [""]})
            assert found[meaning] == sum(found.values()) == count

    @pytest.mark.parametrize(
        "rows",
        [
            ["101100  "] * 3 + ["  110011"] * 3,
            ["10110011"] * 5 + ["10110   "] * 5,
            ["10110011", "        ", "00110011"],
            ["".join(" " if (at - n) % 8 < 2 else "1" for at in range(8)) for n in range(12)],
        ],
        ids=["booklets", "a short form", "an absence", "drawn at random"],
    )
    def test_those_of_a_design_are_not_given(self, rows):
        assert self.read(rows)["not_given"] == "".join(rows).count(" ")

    def test_a_very_sparse_file_may_have_skips_too(self):
        rows = ["1      0", " 1      ", "  1     ", "    0   ", "     1  ", "   1  0 "]
        assert advice(refusal(self.read, rows)) == "not_given="

    def test_na_is_a_blank_too(self):
        assert advice(refusal(read_records, "id,q1,q2\na,1,NA\nb,1,0\n")) == "omitted=NA"

    @pytest.mark.parametrize("query", ["", "?omitted="])
    @pytest.mark.parametrize(
        "text",
        [
            "id,form_id,a,b,c\nr,A,1,,\ns,B,,0,1\n",
            "id,form_id,item,resp\nr,A,a,1\nr,A,b,\nr,A,c,\ns,B,a,\ns,B,b,0\ns,B,c,1\n",
        ],
        ids=["wide", "long"],
    )
    def test_a_form_says_which_were_omitted(self, api, text, query):
        api.create_bank("abc")
        for form, items in {"A": "ab", "B": "bc"}.items():
            api.put(f"{BANK}/forms/{form}", {"items": list(items)})
        blanks = api.post(RECORDS + query, content=text)["blanks"]
        assert blanks == {"omitted": 1, "not_given": 2, "not_reached": 0}
        assert api.get(f"{RECORDS}/r")["responses"][1:] == [
            {"item_id": "b", "unanswered": "omitted"}
        ]

    def test_a_file_that_is_stored_needs_no_explaining(self, api):
        api.create_bank("ab")
        text = "id,a,b\nr,1,\ns,1,0\n"
        api.post(f"{RECORDS}?not_given=", content=text)
        assert api.post(RECORDS, content=text)["unchanged"] == 2
        assert places(api.post(RECORDS, content=text + "t,0,0\n", status=422)) == [
            ("ambiguous_blanks", (2, "b"))
        ]
        assert api.get(BANK)["record_count"] == 2


class TestPoints:
    def test_each_item_by_its_own_scores(self):
        expected = {"a": {"r": 1, "e": 3, "t": 2}, "b": {"r": 0, "e": 1, "t": 0}}
        assert read_records("id,r,e,t\na,1,3.0,2\nb,0,1,wrong\n", WORTH) == expected
        rows = [f"{who},{item},{n}\n" for who, own in expected.items() for item, n in own.items()]
        for name in ("score", "points", "resp"):
            assert read_records(f"id,item,{name}\n" + "".join(rows), WORTH) == expected

    def test_right_is_full_marks(self):
        assert read_records("id,item,correct\na,t,1\n", WORTH) == {"a": {"t": 2}}
        assert read_records("id,t,e\na,C,1\n", WORTH, right=["C"]) == {"a": {"t": 2, "e": 1}}

    @pytest.mark.parametrize(
        ("item", "cell", "code"),
        [
            ("e", "4", "impossible_score"),
            ("t", "1", "impossible_score"),
            ("e", "1.5", "impossible_score"),
            ("e", "TRUE", "missing_score"),
            ("r", "2", "partial_credit"),
        ],
    )
    def test_what_an_item_cannot_give(self, item, cell, code):
        assert faults(read_records, f"id,{item}\na,{cell}\n", WORTH) == [(code, (2, item))]

    def test_new_items_are_worth_their_highest_score_if_the_caller_says_so(self):
        text = "id,x,y\na,1,2\nb,0,1\nc,1,0\n"
        assert advice(refusal(added, text)) == "cells=points"
        assert added(text, cells="points") == {"x": [0, 1], "y": [0, 1, 2]}
        assert faults(added, text, right=["2"], wrong=["0,1"]) == [("no_right_answer", (1, "x"))]
        assert advice(refusal(added, text + "d,9,0\n", cells="points")) == "omitted=9"
        long = "id,item,score\n" + "".join(f"{n},x,{n % 2 * 2}\n" for n in range(100))
        assert added(long, cells="points") == {"x": [0, 2]}

    def test_they_export_and_import_again(self, api):
        api.create_bank(WORTH)
        api.post(RECORDS, content="id,r,e,t\na,1,3,2\nb,0,omitted,0\nc,1,1,2\n")
        api.create_bank([], "copy")
        for part in ("items", "records"):
            text = api.get(f"{BANK}/{part}", headers=CSV)
            api.post(f"/v1/banks/copy/{part}", content=text)
            assert api.post(f"{BANK}/{part}", content=text)["unchanged"] == 3
            assert api.get(f"/v1/banks/copy/{part}", headers=CSV) == text


MOODLE = """Last name,First name,Email address,Status,Started,Completed,Duration,\
Grade/5.25,Q. 1 /1.25,Q. 2 /4.00
Ash,Al,al@example.org,Finished,2 May 2027  2:05 PM,2 May 2027  2:25 PM,20 mins,4.25,1.25,3.00
Ash,Al,al@example.org,Finished,9 May 2027  9:00 AM,9 May 2027  9:10 AM,10 mins,0.00,-,0.00
Bay,Bo,bo@example.org,In progress,9 May 2027  9:00 AM,-,-,-,-,-
Overall average,,,,,,,2.13,0.63,1.50
"""
CANVAS = """name,id,sis_id,submitted,attempt,\
"71: Pick two, or none",2.0,72: Read on,0.0,73: Why?,1.0,score
Al,5,,2027-05-02 14:05:00 UTC,2,"a,b",2.0,,0.0,,,2.0
Al,5,,2027-05-01 14:05:00 UTC,1,a,1.0,,0.0,so,0.0,1.0
"""


class TestExports:
    def test_moodle(self):
        assert "?time_zone=" in refusal(added, MOODLE, same_questions=True)["detail"]
        options = {"add_items": True, "time_zone": "Europe/Berlin", "same_questions": True}
        assert read_records(MOODLE, [], **options) == {
            "al@example.org:2027-05-02T14:05:00": {"Q. 1": 1.25, "Q. 2": 3},
            "al@example.org:2027-05-09T09:00:00": {"Q. 1": "omitted", "Q. 2": 0},
        }
        batch, _ = read_batch(MOODLE, [], **options)
        assert batch.details.examinee_ids == ["al@example.org"] * 2
        assert batch.details.taken_at[0] == datetime(2027, 5, 2, 12, 5, tzinfo=UTC)
        assert [each.row for each in batch.report.skipped_rows] == [4, 5]

    def test_a_mark_is_a_share_of_its_items_points(self):
        text = "id;Q 1 /1,00\na;0,50\nb;1,00\n"
        assert added(text) == {"Q 1": [0, 0.5, 1]}
        assert faults(read_records, text, [{"id": "Q 1"}]) == [
            ("impossible_score", (2, "Q 1 /1,00"))
        ]
        assert read_records(text, [{"id": "Q 1", "max_score": 2}]) == {
            "a": {"Q 1": 1},
            "b": {"Q 1": 2},
        }

    def test_canvas(self):
        assert added(CANVAS) == {"71": [0, 1, 2], "73": [0, 1]}
        assert faults(added, CANVAS.replace("73: ", "")) == [("unknown_column", (1, "1.0"))]
        assert read_records(CANVAS, [], add_items=True) == {
            "5:2": {"71": 2},
            "5:1": {"71": 1, "73": 0},
        }

    def test_a_scanners_columns(self):
        text = "StudentID,Stu1,Points1,Stu2,Points2,PointsTotal\n7,B,1,A,0,1\n8,C,0,D,1,1\n"
        assert advice(refusal(added, text)) == "item_columns=Points%7Bitem%7D"
        assert read_records(text, [], add_items=True, item_columns="Points{item}")["7"] == {
            "1": 1,
            "2": 0,
        }
        keyed = [{"id": number, "answer_keys": ["B"]} for number in "12"]
        assert read_records(text, keyed, item_columns="Stu{item}")["8"] == {"1": "C", "2": "D"}

    def test_fixed_width(self):
        text, items = "al   10110\nbö   0011\ncy   11100\n", [{"id": f"i{n}"} for n in range(5)]
        assert "?fixed_width=id:1-5,responses:6-10" in refusal(read_records, text, items)["detail"]
        found = read_records(text, items, fixed_width="id:1-5,responses:6-10", omitted=[""])
        assert found["bö"] == {"i0": 0, "i1": 0, "i2": 1, "i3": 1, "i4": "omitted"}
        assert read_records(text, fixed_width="id:1-2,q{n}:6-7")["al"] == {"q1": 1, "q2": 0}
        for spec in ("id:1-5,responses:6-9", "id", "id:5-1"):
            assert faults(read_records, text, items, fixed_width=spec) == [
                ("invalid_pattern", "query.fixed_width")
            ]

    def test_dates_in_figures_need_their_format(self):
        text = "id,taken_at,q1\na,02/05/2027 14:05,1\n"
        assert "?date_format=" in refusal(read_records, text, time_zone="UTC")["detail"]
        batch, _ = read_batch(text, time_zone="UTC", date_format="%d/%m/%Y %H:%M")
        assert batch.details.taken_at == [datetime(2027, 5, 2, 14, 5, tzinfo=UTC)]


@pytest.mark.parametrize(
    ("text", "code", "cure"),
    [
        ("Nr,x,y\nK1,1,0\nK2,0,1\n", "unknown_column", "?id_columns=Nr"),
        ("id,sex,x,y\na,F,1,0\nb,F,0,1\n", "unknown_column", "?attributes=sex"),
        ("id,x,y/z\na,1,0\n", "unknown_column", "?ignore=y%2Fz"),
        ("id,x,y\na,B,C\nb,B,A\n", "no_answer_keys", "?key_row="),
        ("0,1,1\n1,0,1\n", "no_header", "no header row"),
        ("p1,1,0\np2,0,1\n", "no_header", "no header row"),
    ],
)
def test_the_first_message_names_the_cause_and_not_an_option_that_was_passed(text, code, cure):
    problem = refusal(added, text)
    assert (problem["errors"][0]["code"], cure in problem["detail"]) == (code, True)
    assert "add_items" not in str(problem)


class TestNoIds:
    def test_an_edited_file_is_not_stored_twice(self, api):
        api.create_bank("ab")
        api.post(RECORDS, content="a,b\n1,0\n0,0\n1,1\n0,1\n")
        edited = "a,b\n1,0\n1,0\n1,1\n0,1\n"
        correcting, adding = re.findall(
            r"\?(id_prefix=[\w&=]+)", api.post(RECORDS, content=edited, status=409)["detail"]
        )
        assert api.post(f"{RECORDS}?{correcting}", content=edited)["replaced"] == 1
        assert api.get(BANK)["record_count"] == 4
        assert api.post(f"{RECORDS}?{adding}", content=edited)["created"] == 4

    @pytest.mark.parametrize("patterns", [32, 1000, 10**9])
    def test_changes_are_told_from_other_examinees(self, patterns):
        draw = random.Random(0)
        one, other = ([draw.randrange(patterns) for _ in range(400)] for _ in range(2))
        for changed in (
            one[1:],
            one + other,
            sorted(one),
            [-1, *one[:200], *one[200:]],
            [-1, *one[1:-1], -2],
        ):
            assert are_alike(one, changed)
        assert not are_alike(one, other)
        assert not are_alike(one, other[:10])


@needs_shared_data
def test_real_files_load_at_the_second_try_by_the_replys_advice():
    def marked(items, records, **for_items):
        listed = [
            item.model_dump() for item in read_items((DATA / items).read_bytes(), **for_items).items
        ]
        content, options = (DATA / records).read_bytes(), {}
        if "points" not in records:
            advised = parse_qsl(
                advice(refusal(read_batch, content, listed)), keep_blank_values=True
            )
            options = {name: value if name == "cells" else [value] for name, value in advised}
        batch, catalogue = read_batch(content, listed, **options)
        return batch.sheets.mark(catalogue).points.reshape(len(batch.sheets), -1)

    assert (marked("sat12.items.csv", "sat12_options.csv") == read_matrix("sat12")[1]).all()
    points = marked("czmatura2019_points.items.csv", "czmatura2019_points.csv")
    assert (points == read_matrix("czmatura2019_points")[1][:, 1:]).all()
    keys = rows_of((DATA / "as-found/medical_key.csv").read_text())
    answers = rows_of((DATA / "as-found/medical_options.csv").read_text())
    expected = [[set(row[key["item"]]) == set(key["key"]) for key in keys] for row in answers]
    found = marked("as-found/medical_key.csv", "as-found/medical_options.csv", marking="all")
    assert (found == expected).all()


def test_the_name_and_the_total_in_a_row_of_keys_are_no_items():
    text = "id,name,m1,m2,Score\n0,Answer key,A,B,2\ns1,Ann,A,B,2\ns2,Bob,B,B,1\n"
    assert faults(added, text, key_row=2) == [
        ("unknown_column", (1, "name")),
        ("unknown_column", (1, "Score")),
    ]
    assert list(added(text, key_row=2, ignore=["name,Score"])) == ["m1", "m2"]


class TestFixedWidthLinesThatHaveShifted:
    def read(self, second, fields="id:1,responses:10-12", **options):
        text = f"a Miller 110\n{second}\nc Li     011\n\x1a"
        return read_records(text, [], add_items=True, fixed_width=fields, omitted=[""], **options)

    @pytest.mark.parametrize(
        ("line", "column"),
        [("b Müller101", "1"), ("b Smithson101", "1"), ("b Mu\u0308ll   101", "3")],
    )
    def test_they_are_refused(self, line, column):
        assert faults(self.read, line)[0] == ("shifted_row", (2, column))
        assert list(self.read(line, skip_rows=["2"])) == ["a", "c"]

    def test_a_line_that_only_fills_a_gap_can_be_read(self):
        found = self.read("b Smithso101", "id:1,extra:9,responses:10-12", ignore=["extra"])
        assert found["b"] == {"1": 1, "2": 0, "3": 1}
