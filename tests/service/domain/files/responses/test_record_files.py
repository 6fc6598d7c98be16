"""What the columns and cells of long and wide files mean."""

from datetime import UTC, datetime

import pytest

from tests.shared_data import DATA, needs_shared_data, read_rows
from tests.support.files import faults, read_batch, read_records, refusal, rows_of, workbook


def one_cell(layout, cell):
    return f"id,q1,q2\na,{cell},0\n" if layout == "wide" else f"id,item,resp\na,q1,{cell}\na,q2,0\n"


@pytest.mark.parametrize("layout", ["long", "wide"])
class TestCells:
    @pytest.mark.parametrize(
        ("cells", "outcome"),
        [
            (["1", "1.0", "1.000e+00", '"1,0"', "TRUE", "true", "correct", " Correct "], 1),
            (["0", "0.0", "FALSE", "incorrect", "wrong"], 0),
            (["", "NA", ".", "NaN"], None),
            (["omitted"], "omitted"),
            (["not_reached", "Not reached"], "not_reached"),
        ],
    )
    def test_the_usual_spellings(self, layout, cells, outcome):
        for cell in cells:
            assert read_records(one_cell(layout, cell))["a"].get("q1") == outcome

    @pytest.mark.parametrize(
        ("cell", "code"),
        [
            *((cell, "undeclared_code") for cell in ("9", "-1", "B", "#N/A")),
            *((cell, "partial_credit") for cell in ("0.5", "2")),
        ],
    )
    def test_other_codes_are_refused(self, layout, cell, code):
        column = "q1" if layout == "wide" else "resp"
        assert faults(read_records, one_cell(layout, cell)) == [(code, (2, column))]

    @pytest.mark.parametrize(
        ("cell", "outcome"),
        [("9.0", "omitted"), ("", "omitted"), ("r", "not_reached"), ("7", None)],
    )
    def test_declared_codes(self, layout, cell, outcome):
        codes = {"omitted": ["9", ""], "not_reached": ["R"], "not_given": ["-99,7"]}
        assert read_records(one_cell(layout, cell), **codes)["a"].get("q1") == outcome


def test_codes_one_and_two():
    text = "id,q1,q2\na,1,2\n"
    assert faults(read_records, text) == [("partial_credit", (2, "q2"))]
    assert faults(read_records, text, right=["2"]) == [("partial_credit", (2, "q1"))]
    assert read_records(text, right=["2"], wrong=["1"]) == {"a": {"q1": 0, "q2": 1}}
    assert faults(read_records, text, right=["2"], omitted=["2"]) == [
        ("conflicting_codes", "query.right")
    ]


def test_one_reply_lists_every_kind_of_fault():
    rows = ["a,q1,9,", "a,q9,1,", "a,q1,1,", "a,d1,1,", "b,d1,1,1", "c,d1,1,x", ",q2,1,", "d,,1,"]
    text = "\n".join(["record_id,item_id,correct,k", *rows, "e/f,q1,1,", "g,q2,0,2"])
    assert sorted(faults(read_records, text)) == [
        ("duplicate_item", (4, "item_id")),
        ("impossible_scheduled_options", (6, "k")),
        ("impossible_scheduled_options", (7, "k")),
        ("impossible_scheduled_options", (11, "k")),
        ("invalid_cell", (10, "record_id")),
        ("missing_id", (8, "record_id")),
        ("missing_item", (9, "item_id")),
        ("missing_scheduled_options", (5, "k")),
        ("undeclared_code", (2, "correct")),
        ("unknown_item", (3, "item_id")),
    ]


def test_many_faults_are_counted_and_few_listed():
    problem = refusal(read_records, "id,q1\n" + "".join(f"{n},9\n" for n in range(500)))
    assert (problem["error_counts"], len(problem["errors"])) == ({"undeclared_code": 500}, 20)


class TestCodesAmongAnswers:
    @staticmethod
    def read(key, answers, **options):
        text = "id;item;answer\n" + "".join(f"{n};q;{a}\n" for n, a in enumerate(answers))
        items = [{"id": "q", "answer_keys": [key]}, {"id": "z", "answer_keys": ["0"]}]
        found = read_records(text + options.pop("more", ""), items, **options)
        return [record["q"] for record in found.values()]

    @pytest.mark.parametrize(
        ("key", "code"),
        [
            *(("3", code) for code in ("9", "99", "-9", "8", "0", "*", "M")),
            *(("B", code) for code in ("X", "#N/A", "blank")),
            ("True", "1"),
            ("42", "-99"),
        ],
    )
    def test_one_that_stands_apart_is_refused_until_the_caller_says_what_it_is(self, key, code):
        assert faults(self.read, key, [key, code]) == [("undeclared_code", (3, "answer"))]
        assert self.read(key, [key, code], omitted=[code]) == [key, "omitted"]
        assert self.read(key, [key, code], open_answers=True) == [key, code]

    def test_in_a_wide_file(self):
        assert faults(read_records, "id,n1\na,1\nb,9\n", cells="answers") == [
            ("undeclared_code", (3, "n1"))
        ]

    def test_the_file_shows_further_options(self):
        assert self.read("3", "765") == list("765")
        assert self.read("B", "EFG") == list("EFG")
        assert self.read("3", "0", more="0;z;1\n") == ["0"]
        assert faults(self.read, "3", "56789") == [("undeclared_code", (6, "answer"))]

    def test_a_mark_that_could_group_thousands_is_not_guessed_at(self):
        assert faults(self.read, "1000", ["1,000"]) == [("ambiguous_cell", (2, "answer"))]
        assert self.read("1234", ["1234", "'1.234", "1.235"]) == ["1234", "1.234", "1.235"]

    def test_a_typed_number_is_the_key_however_it_is_saved(self):
        assert self.read("2.50", ["2,5", "2.5", "25"]) == ["2.50", "2.50", "25"]


class TestLong:
    def test_ids_stay_text(self):
        ids = ["007", "7", "7.0", "NA", "-5", "1e3", "TRUE"]
        assert list(read_records("id,item,resp\n" + "".join(f"{i},q1,1\n" for i in ids))) == ids

    @pytest.mark.parametrize("cell", [".", "..", "1.23457E+11", "1e+05"])
    def test_an_id_that_no_url_can_hold_or_that_was_rounded(self, cell):
        text = f"id,examinee,item,resp\n{cell},e,q1,1\nr,{cell},q1,1\n"
        assert faults(read_records, text) == [
            ("invalid_cell", (2, "id")),
            ("invalid_cell", (3, "examinee")),
        ]

    @pytest.mark.parametrize(
        ("name", "answered", "other"),
        [("anwser", "NA", "B"), ("unanswerd", "", "omitted"), ("state", "done", "Not reached")],
    )
    def test_responses_under_an_unknown_header_are_not_left_out(self, name, answered, other):
        text = f"id,item,correct,rt,{name}\na,q1,1,9,{answered}\na,m1,,0,{other}\n"
        assert faults(read_records, text) == [("unknown_column", (1, name))]
        assert read_records(text, ignore=[name]) == {"a": {"q1": 1}}

    def test_the_key_is_not_taken_for_the_examinees_answer(self):
        text = "id,item,answer,response\na,m1,B,C\n"
        assert faults(read_records, text) == [("ambiguous_column", (1, "answer"))]
        for cure in ({"answer_column": "response"}, {"ignore": ["answer"]}):
            assert read_records(text, **cure) == {"a": {"m1": "C"}}

    def test_a_declared_empty_cell_is_no_reason_in_the_column_of_reasons(self):
        text = "id,item,correct,unanswered\na,q1,1,\na,q2,,\na,m1,0,\na,m2,,omitted\n"
        assert read_records(text, not_reached=[""]) == {
            "a": {"q1": 1, "q2": "not_reached", "m1": 0, "m2": "omitted"}
        }

    def test_columns_of_any_name_and_an_id_of_several(self):
        text = "pupil,wave,frage,punkte,n,rt\n01,1,q1,1,,9\n01,2,d1,0,2,9\n01,1,q2,0,,9\n"
        options = {
            "id_columns": ["Pupil,wave"],
            "examinee_column": "pupil",
            "item_column": "frage",
            "correct_column": "punkte",
            "scheduled_column": "n",
        }
        assert read_records(text, **options) == {"01:1": {"q1": 1, "q2": 0}, "01:2": {"d1": (0, 2)}}
        batch, _ = read_batch(text, **options)
        assert (batch.details.examinee_ids, batch.report.ignored_columns) == (["01", "01"], ["rt"])
        assert "item_column" in refusal(read_records, text)["detail"]
        assert faults(read_records, text, **options | {"item_column": "x"}) == [
            ("missing_column", (1, "x"))
        ]

    def test_numbered_items_do_not_make_a_row_of_data_the_header(self):
        items = [{"id": str(n)} for n in range(30)]
        assert read_records("id,item,resp,rt,age\n3,5,1,12,20\n", items) == {"3": {"5": 1}}
        assert list(read_records("Title\n4,2,3\n1,0,1\n", items).values()) == [
            {"2": 0, "3": 1, "4": 1}
        ]

    def test_a_column_kept_as_an_attribute_plays_no_other_part(self):
        text = "id,item,resp,score\na,q1,0,1\n"
        assert read_records(text, attributes=["score"]) == {"a": {"q1": 0}}
        assert read_records("id,task,q1\na,x,0\n", attributes=["task"]) == {"a": {"q1": 0}}

    def test_a_numbering_of_the_rows_is_not_the_record(self):
        text = "id,student_id,item,score\n1,s,q1,1\n2,s,q2,0\n"
        assert read_records(text) == {"s": {"q1": 1, "q2": 0}}

    def test_what_a_record_says_of_itself_need_be_on_one_row_only(self):
        header = "record_id,examinee_id,taken_at,item_id,correct,site,attributes.form\n"
        text = header + "r,e,2027-01-02 10:00+01:00,q1,1,EU,\nr,,,q2,1,,A\n"
        details = read_batch(text, attributes=["site"])[0].details
        assert details.examinee_ids == ["e"]
        assert details.taken_at == [datetime(2027, 1, 2, 9, tzinfo=UTC)]
        assert details.attributes == [{"site": "EU", "form": "A"}]
        assert faults(read_records, text + "r,f,1/2/27,m1,1,,\n") == [
            ("varies_within_record", (4, "examinee_id")),
            ("varies_within_record", (4, "taken_at")),
            ("invalid_cell", (4, "taken_at")),
        ]

    def test_answers(self):
        text = "id,item,answer\na,m1,b\na,n1,3.0\na,m2,NA\nb,m1,9\n"
        assert faults(read_records, text) == [("undeclared_code", (5, "answer"))]
        assert read_records(text, omitted=["9"]) == {
            "a": {"m1": "b", "n1": "3"},
            "b": {"m1": "omitted"},
        }
        assert faults(read_records, "id,item,answer\na,q1,B\n") == [
            ("no_answer_keys", (2, "answer"))
        ]

    def test_answers_beside_scores(self):
        text = "id,item,response,score\na,m1,B,1\na,q1,Paris,1\na,m2,,0\n"
        assert read_records(text) == {"a": {"q1": 1, "m1": "B", "m2": 0}}
        assert faults(read_records, text.replace("B,1", "C,1")) == [
            ("conflicting_fields", (2, "response"))
        ]

    def test_option_level_logs(self):
        header = "id,item,schedule,answers\n"
        text = header + 'a,d1,NYYN,NYY\nb,d1,y y n n,N\nc,d1,"[true,false,false,true]",\n'
        assert read_records(text) == {
            "a": {"d1": (1, 3)},
            "b": {"d1": (0, 2)},
            "c": {"d1": ("omitted", 4)},
        }
        assert faults(read_records, header + "a,d1,110,\nb,d1,,Y\nc,d1,YNNN,Y\n") == [
            ("invalid_cell", (2, "schedule")),
            ("missing", (3, "schedule")),
            ("impossible_schedule", (4, "schedule")),
        ]

    @pytest.mark.parametrize(
        ("header", "fault"),
        [
            ("who,item,resp", ("missing_column", (1, "record_id"))),
            ("id,item,mark", ("missing_column", (1, "correct"))),
            ("id,item,resp,Resp", ("duplicate_column", (1, "Resp"))),
        ],
    )
    def test_a_faulty_header(self, header, fault):
        assert faults(read_records, header + "\n") == [fault]


class TestWide:
    @pytest.mark.parametrize("name", ["d1_k", "D1 scheduled options", "k_d1", "d1.scheduled"])
    def test_domc(self, name):
        text = f"Examinee ID,{name},d1,q1\na,3,1,0\nb,NA,NA,1\nc,,omitted,\nd,,,\n"
        assert read_records(text, not_given=["NA", ""]) == {
            "a": {"q1": 0, "d1": (1, 3)},
            "b": {"q1": 1},
            "c": {"d1": "omitted"},
            "d": {},
        }

    def test_counts_under_any_pattern_missing_or_impossible(self):
        text = "id,d1,n d1\na,1,2\n"
        assert read_records(text, scheduled_column="n_{item}") == {"a": {"d1": (1, 2)}}
        assert faults(read_records, "id,d1\na,1\n") == [
            ("missing_scheduled_options", (2, "d1_scheduled_options"))
        ]
        assert faults(read_records, "id,d1,d1_k\na,1,2.5\n") == [
            ("impossible_scheduled_options", (2, "d1_k"))
        ]

    def test_letters_or_scores_but_not_a_stray_one_among_the_other(self):
        letters = "id,m1,m2,q1\na,B,d,1\nb,A,C,0\n"
        assert read_records(letters)["a"] == {"m1": "B", "m2": "d", "q1": 1}
        assert faults(read_records, letters + "c,1,*,1\n") == [
            ("undeclared_code", (4, "m1")),
            ("undeclared_code", (4, "m2")),
        ]
        scores = "id,m1,m2\na,1,0\nb,TRUE,1\n"
        assert read_records(scores)["a"] == {"m1": 1, "m2": 0}
        assert faults(read_records, scores + "c,x,1\n") == [("undeclared_code", (4, "m1"))]

    def test_numbered_options_are_never_taken_for_scores(self):
        assert read_records("id,n1\na,1\nb,0\n") == {"a": {"n1": 1}, "b": {"n1": 0}}
        chosen = "id,n1\na,1\nb,3\n"
        assert {code for code, _ in faults(read_records, chosen)} == {"ambiguous_cell"}
        assert read_records(chosen, cells="answers") == {"a": {"n1": "1"}, "b": {"n1": "3"}}
        assert {code for code, _ in faults(read_records, chosen + "c,0\n")} == {"ambiguous_cell"}
        true_or_false = [{"id": "t", "answer_keys": ["False"]}]
        assert faults(read_records, "id,t\na,FALSE\n", true_or_false) == [
            ("ambiguous_cell", (2, "t"))
        ]

    def test_an_unknown_column_is_refused_unless_the_caller_says_what_it_is(self):
        text = "id,q1,qq2,sex,,unused\na,1,0,1,x,\n"
        assert faults(read_records, text) == [
            ("unknown_column", (1, column)) for column in ("qq2", "sex", "#5")
        ]
        batch, _ = read_batch(text, attributes=["sex"], ignore=["qq2,#5"])
        assert batch.details.attributes == [{"sex": "1"}]
        assert batch.report.ignored_columns == ["qq2", "#5", "unused"]

    def test_an_empty_column_is_not_ignored_where_empty_means_omitted(self):
        assert faults(read_records, "id,q1,qq2\na,1,\n", omitted=[""]) == [
            ("unknown_column", (1, "qq2"))
        ]

    def test_new_items(self):
        assert read_records("id,q1,new\na,1,0\n", add_items=True) == {"a": {"q1": 1, "new": 0}}
        assert list(read_records("Title\nx;y\n1;0\n", [], add_items=True).values()) == [
            {"x": 1, "y": 0}
        ]
        assert faults(read_records, "id,new,new_k\na,1,3\n", add_items=True) == [
            ("impossible_scheduled_options", (2, "new_k"))
        ]

    def test_headers_name_items_exactly_before_loosely(self):
        items = [{"id": name} for name in ("a", "A", "Item 1", "b3.1", "b31", "item", "student")]
        text = "id,A,item.1,B3.1,item,student\nr,1,0,1,1,0\n"
        assert read_records(text, items) == {
            "r": {"A": 1, "Item 1": 0, "b3.1": 1, "item": 1, "student": 0}
        }

    def test_twice(self):
        assert faults(read_records, "id,q1,Q1\na,1,0\n") == [("duplicate_item", (1, "Q1"))]
        assert faults(read_records, "id,q1\na,1\na,0\n") == [("duplicate_record", (3, "id"))]

    def test_records_with_no_id_get_one_from_their_content(self):
        found = read_records("q1,m1\n1,A\n1,A\n0,B\n")
        assert [record_id.split("-")[1] for record_id in found] == ["1", "2", "3"]
        for same in (
            workbook(S=[["m1", "q1"], ["A", True], ["A", 1], ["B", 0]]),
            '"","q1","m1"\n"1",1,"A"\n"2",1,"A"\n"3",0,"B"\n',
            "Unnamed: 0,q1,m1\n0,1,A\n1,1,A\n2,0,B\n",
            ",q1,m1\n0,1.0,A\n1,1.0,A\n2,0.0,B\n",
        ):
            assert read_records(same) == found
        assert not found.keys() & read_records("q1,m1\n1,A\n1,A\n0,C\n").keys()

    def test_numbers_of_filtered_rows_are_not_taken_for_ids(self):
        text = ",q1\n0,1\n2,0\n"
        assert faults(read_records, text) == [("ambiguous_column", (1, "#1"))]
        assert list(read_records(text, id_columns=["#1"])) == ["0", "2"]
        assert read_records(text, ignore=["#1"]) == read_records("q1,q2\n1,\n0,\n")

    def test_names_of_rows_are_ids(self):
        assert list(read_records('"","q1"\n"ann",1\n"bo",0\n')) == ["ann", "bo"]


@needs_shared_data
def test_letters_as_found_mark_to_the_published_scores():
    keys = [row["key"] for row in rows_of((DATA / "as-found" / "HCI_key.csv").read_text())]
    items = [{"id": f"Item {n}", "answer_keys": [key]} for n, key in enumerate(keys, 1)]
    batch, catalogue = read_batch((DATA / "as-found" / "HCI_ABCD.csv").read_bytes(), items)
    expected = [[int(row[f"i{n}"]) for n in range(1, 21)] for row in read_rows("hci")]
    assert batch.sheets.mark(catalogue).outcome.reshape(-1, 20).tolist() == expected


@needs_shared_data
def test_a_long_file_as_found_has_a_record_per_student_and_time():
    text, expected = (DATA / "as-found" / "pie.csv").read_text(), {}
    for row in rows_of(text):
        responses = expected.setdefault(f"{row['student']}:{row['time']}", {})
        if row["score"] != "NA":
            responses[row["task"]] = int(row["score"])
    assert (
        read_records(text, [], add_items=True, id_columns=["student,time"], not_given=["NA"])
        == expected
    )
