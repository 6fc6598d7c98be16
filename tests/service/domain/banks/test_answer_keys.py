"""Choose-all-that-apply items, and files of keys."""

import pytest

from ogive.service.domain.banks.answer_keys import Key
from tests.support.api import BANK, places
from tests.support.files import faults, read_items, read_records


@pytest.mark.parametrize(
    ("keys", "right", "wrong"),
    [
        (["B", "D"], ["BD", "db", "B,D", "B D", "D|B", "B; D", "B and D", "[B, D]"], ["B", "ABD"]),
        (["BD"], ["D B", "B+D"], ["D", "AC"]),
        (["1", "3"], ["13", "3,1", "1.3"], ["1", "123"]),
        (["10", "12"], ["12,10", "10 12"], ["1012", "10"]),
        (["neon", "argon"], ["Argon, neon", "neon|argon"], ["neon", "neon,argon,iron"]),
        (["New York", "Rome"], ["rome;new york"], ["New,York,Rome"]),
        (["neon"], ["Neon"], ["none", "neon,argon"]),
    ],
)
def test_all_takes_the_keys_in_any_order_and_nothing_else(keys, right, wrong):
    assert list(filter(Key.parse(keys, "all").accepts, right + wrong)) == right


@pytest.mark.parametrize(
    ("keys", "several", "single"),
    [
        (["A", "C"], ["A|C", "AC", "b, d"], ["A", "X", "none"]),
        (["BD"], ["DB", "B,D"], ["BD", "AC"]),
        (["3"], ["1|3"], ["13", "3,5"]),
        (["neon", "a|b"], ["neon|argon"], ["a|b", "neon gas"]),
    ],
)
def test_under_any_an_answer_is_one_option(keys, several, single):
    assert list(filter(Key.parse(keys, "any").is_several, several + single)) == several


def test_in_a_file():
    text = 'id,m\na,DB\nb,"B,D"\nc,B\n'
    item = {"id": "m", "answer_keys": ["B", "D"]}
    assert faults(read_records, text, [item]) == [("several_options", (row, "m")) for row in (2, 3)]
    item["marking"] = "all"
    assert read_records(text, [item])["a"] == {"m": "DB"}
    assert faults(read_records, text + "d,*\n", [item]) == [("undeclared_code", (5, "m"))]


def test_marking_changes_only_by_a_correction(api):
    api.create_bank([{"id": "m", "answer_keys": ["A", "C"]}, {"id": "one", "answer_keys": ["A"]}])
    api.import_version({"m": 0, "one": 0})

    def scored(answer, item="m", status=200):
        found = api.post(
            f"{BANK}/score", {"responses": [{"item_id": item, "answer": answer}]}, status=status
        )
        return found["raw_score"] if status == 200 else places(found)

    assert (scored("A"), scored(["C", "A"], status=422)) == (
        1,
        [("several_options", "responses[0].answer")],
    )
    edit = api.post(f"{BANK}/items", {"items": [{"id": "m", "marking": "all"}]}, status=409)
    assert edit["error_counts"] == {"keys_in_use": 1}
    api.post(f"{BANK}/items", {"items": [{"id": "one", "marking": "all"}]})
    assert (scored("A", "one"), scored("AB", "one")) == (1, 0)

    correction = {"from_version": 1, "answer_keys": {"m": ["A", "C"]}, "marking": {"m": "all"}}
    api.post(f"{BANK}/versions", correction | {"activate": True})
    assert (scored("A"), scored(["C", "A"]), scored("A|C")) == (0, 1, 1)
    assert api.get(f"{BANK}/items/m")["marking"] == "all"


def test_a_stored_answer_of_several_options_can_be_sent_again(api):
    api.create_bank([{"id": "m", "answer_keys": ["A"], "marking": "all"}])
    sitting = {"responses": [{"item_id": "m", "answer": "AC"}]}
    api.put(f"{BANK}/records/r", sitting)
    api.post(f"{BANK}/items", {"items": [{"id": "m", "marking": "any"}]})
    api.put(f"{BANK}/records/r", sitting, status=200)
    assert api.post(f"{BANK}/records", content="id,item,answer\nr,m,'AC\n")["unchanged"] == 1
    assert api.put(f"{BANK}/records/s", sitting, status=422)["error_counts"] == {
        "several_options": 1
    }


def keys(text, **options):
    return {item.id: item.answer_keys for item in read_items(text, **options).items}


@pytest.mark.parametrize(
    "text",
    [
        "form,x,y\nF1,B,A|C\n",
        "x,y\nB,A|C\n",
        ",x,y\nKey,B,A|C\n",
        "item,key,booklet\nx,B,1\ny,A|C,1\ny,,2\nx,B,2\n",
    ],
)
def test_keys_across_a_row_or_repeated_by_booklet(text):
    assert keys(text) == {"x": ["B"], "y": ["A", "C"]}


def test_a_file_of_responses_is_no_list_of_items():
    text = "id,x,y\nKEY,B,D\na,B,C\n"
    assert faults(keys, text) == [("ambiguous_row", (2, "id"))]
    assert faults(keys, "id,x,y\na,1,0\nb,0,1\n") == [("ambiguous_row", (2, "id"))]
    assert keys(text, key_row=2) == {"x": ["B"], "y": ["D"]}
    assert keys("id,text,author\nx,Why is it so?,Al\n") == {"x": None}


def test_marking_and_points_in_a_file_of_items():
    text = 'item,key,max_score,scores\nx,"B, D",,\ny,,3,\nz,,,0|2\n'
    assert faults(keys, text) == [("invalid_cell", (2, "key"))]
    x, y, z = read_items(text, marking="all").items
    assert (x.answer_keys, x.marking, y.marking) == (["B", "D"], "all", "any")
    assert (y.max_score, z.max_score, z.scores) == (3, 2, [0, 2])
    assert faults(keys, "item,max_score,scores\nx,3,0|2\n") == [("value_error", (2, "scores"))]
    assert faults(keys, "item,max_score\nx,3\ny,1\nTotal,4\n") == [("ambiguous_row", (4, "item"))]
    assert read_items("item,max_score\nx,1.5\n").items[0].max_score == 1.5
    assert faults(keys, "item,max_score\nx,1.37\n") == [("value_error", (2, "max_score"))]
