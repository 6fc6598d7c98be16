import pytest

from tests.shared_data import DATA, needs_shared_data, read_matrix, read_rows
from tests.support.files import faults, read_batch, read_curves, read_items, refusal, workbook

STANDARD = {"mean": 0, "sd": 1}


def stated(content, **options):
    return [item.model_dump(exclude_unset=True) for item in read_items(content, **options).items]


def curves(content, model="2pl", **options):
    found = read_curves(content, model=model, **STANDARD | options).parameters.curves
    return [curve.model_dump(exclude_none=True, exclude={"model"}) for curve in found]


class TestItems:
    def test_only_filled_cells_are_stated(self):
        header = "Item ID;DOMC keys;DOMC options;Status;Domain;Key\n"
        text = header + "007;1;4.0;;Net;NA\nb;;;Pre-test;;A|2.0\n"
        assert stated(text) == [
            {"id": "007", "domc": {"keys": 1, "options": 4}, "domain": "Net"},
            {"id": "b", "status": "pretest", "answer_keys": ["A", "2"]},
        ]

    def test_json_lines_and_workbooks(self):
        expected = [
            {"id": "a", "domc": {"keys": 1, "options": 4}},
            {"id": "7", "answer_keys": ["3"]},
        ]
        text = '{"id": "a", "domc": {"keys": 1, "options": 4}}\n{"id": 7, "answer_keys": ["3"]}\n'
        rows = [["item", "domc_keys", "domc_options", "key"], ["a", 1, 4], [7, None, None, 3]]
        assert stated(text) == stated(workbook(S=rows)) == expected

    def test_a_count_of_options_makes_no_item_domc(self):
        sent = read_items("item_id,format,n_options,key\na,MC,4,2\n")
        assert (sent.items[0].domc, sent.report.ignored_columns) == (None, ["format", "n_options"])
        assert stated("item,type,keys,options\na,DOMC,2,4\nb,MC,1,4\n") == [
            {"id": "a", "domc": {"keys": 2, "options": 4}},
            {"id": "b"},
        ]

    def test_columns_of_any_name(self):
        options = {"item_column": "nr", "key_column": "lösung", "domain_column": "fach"}
        assert stated("Nr,Lösung,Fach\n1,B,Bio\n", **options) == [
            {"id": "1", "domain": "Bio", "answer_keys": ["B"]}
        ]

    @pytest.mark.parametrize(
        ("text", "fault"),
        [
            ("key\nA\nB\n", ("missing_column", (1, "item_id"))),
            ("item,keys,options\na,2,4\n", ("ambiguous_column", (1, "keys"))),
            ("item,type\na,DOMC\n", ("missing_column", (1, "domc_keys"))),
            ('item,key\na,"A, C"\n', ("invalid_cell", (2, "key"))),
            *(
                (f'item,key\na,"{key}"\n', ("invalid_cell", (2, "key")))
                for key in ("1,3", "['A', 'C']", "[3]", "1,000")
            ),
            ("item,key\n,A\n", ("missing_item", (2, "item"))),
            ("item,role\na,live\n", ("literal_error", (2, "role"))),
            ("item,domc_keys,domc_options\na,5,4\n", ("value_error", (2, "domc_keys"))),
            ("item,domc_keys,domc_options\na,1,\n", ("missing", (2, "domc_options"))),
        ],
    )
    def test_refusals(self, text, fault):
        assert faults(read_items, text) == [fault]

    @needs_shared_data
    @pytest.mark.parametrize(
        "name",
        ["credential_form1_with_pretest", "hci", "mars_ib", "sat12", "timss2011_g8_us_booklet1"],
    )
    def test_real_lists_and_their_scored_responses(self, name):
        items = stated((DATA / f"{name}.items.csv").read_bytes())
        assert [(i["id"], i.get("answer_keys"), i.get("status"), i.get("domc")) for i in items] == [
            (row["item_id"], [row["key"]] if row.get("key") else None, row.get("role"), None)
            for row in read_rows(f"{name}.items")
        ]
        batch, _ = read_batch((DATA / f"{name}.csv").read_bytes(), items, not_given=[""])
        matrix = read_matrix(name)[1]
        assert batch.sheets.outcome.tolist() == matrix[matrix >= 0].tolist()


class TestCurves:
    INTERCEPTS = '"","a1","d","g","u"\n"q1",2,1,0,1\n"q2",0.5,-1,0,1\n'
    EXPECTED = ({"item_id": "q1", "a": 2, "b": -0.5}, {"item_id": "q2", "a": 0.5, "b": 2})

    @pytest.mark.parametrize(
        ("text", "form"),
        [
            ("b,Item,a\n-0.5,q1,2\n2,q2,.5\n", None),
            ("item;Discrimination;Difficulty\nq1;2;−0,5\nq2;0,5;2e0\n", None),
            (INTERCEPTS, "slope_intercept"),
            ('"","items.a1","items.d","means","F1"\nq1,2,1,0,1\nq2,.5,-1,0,1\n', "slope_intercept"),
            ('"","a","b","g","u"\n"q1",2,-0.5,0,1\n"q2",0.5,2,0,1\n', "irt"),
        ],
    )
    def test_every_form_gives_the_same_curves(self, text, form):
        assert curves(text, form=form) == list(self.EXPECTED)

    def test_an_intercept_is_never_read_as_a_difficulty(self):
        assert faults(curves, self.INTERCEPTS) == [("form_unstated", (1, "d"))]
        assert faults(curves, self.INTERCEPTS, form="irt") == [("missing_column", (1, "b"))]
        assert faults(curves, "item,a,b\nq,1,1\n", form="slope_intercept") == [
            ("missing_column", (1, "d"))
        ]

    def test_the_scaling_constant_moves_only_the_slope(self):
        found = curves(self.INTERCEPTS, form="slope_intercept", scaling=1.702)
        assert found[0] == {"item_id": "q1", "a": 3.404, "b": -0.5}
        assert faults(curves, "item,a,b,D\nq,1,0,1.702\n", form="irt") == [
            ("scaling_unstated", (1, "D"))
        ]

    def test_what_the_model_lacks_must_make_no_difference(self):
        text = "item,a1,d,g,u,a2\nq1,1,0.5,0,1,0\n"
        options = {"form": "slope_intercept"}
        assert curves(text, "rasch", **options) == [{"item_id": "q1", "b": -0.5}]
        assert curves(text.replace("5,0", "5,0.2"), "3pl", **options)[0]["c"] == 0.2
        others = "q2,2,0,0,1,0\nq3,1,0,.2,1,0\nq4,1,0,0,.9,0\nq5,1,0,0,1,.3\nq6,0,0,0,1,0\n"
        assert faults(curves, text + others, "rasch", **options) == [
            ("invalid_curve", place) for place in enumerate(["a1", "g", "u", "a2", "a1"], 3)
        ]
        assert "scaling" in refusal(curves, "item,b\nq1,0\n", "rasch", scaling=1.702)["detail"]

    @pytest.mark.parametrize("cell", ["Inf", "1e999", "#DIV/0!", "(0.5)", "1.234,5"])
    def test_what_is_not_a_number(self, cell):
        assert faults(curves, f"item;b\nq1;{cell}\n", "rasch") == [("invalid_cell", (2, "b"))]

    @pytest.mark.parametrize(
        ("text", "fault"),
        [
            ("item;a;b;n\nq1;1;0;2.000\n", ("invalid_cell", (2, "n"))),
            ("item,a,b1,b2\nq1,1,0,\nq2,1,0,1\n", ("invalid_curve", (3, "b1"))),
            ("item,a,b,d\nq1,1,0,1\nq2,1,0,.9\n", ("ambiguous_column", (1, "d"))),
            ("item,a,b\nq1,1,0,5\nq2,2,1,5\n", ("too_many_cells", (2, "b"))),
        ],
    )
    def test_what_would_be_read_as_other_curves(self, text, fault):
        assert faults(curves, text, form="irt")[0] == fault

    def test_the_model_and_population_must_be_stated_and_agree(self):
        assert faults(read_curves, "item,b\nq1,0\n", model="cllm") == [("missing", "query.mean")]
        assert faults(curves, "item,b,model\nq1,0,cllm\n", "rasch") == [
            ("conflicting_fields", (1, "model"))
        ]
