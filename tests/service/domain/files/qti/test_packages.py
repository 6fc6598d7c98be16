"""QTI packages, as items and forms."""

import re

import pytest

from tests.support.api import BANK
from tests.support.files import read_items, refusal
from tests.support.qti import assessment, element, item, ref, zipped

RESPONSE = element("variable", identifier="RESPONSE")
IS_RIGHT = element("match", RESPONSE, element("correct", identifier="RESPONSE"))


def mapping(points, **bounds):
    entries = (element("mapEntry", mapKey=k, mappedValue=v) for k, v in points.items())
    return element("mapping", *entries, **bounds)


def rule(test, amount):
    amount = amount if isinstance(amount, str) else element("baseValue", amount)
    setter = element("setOutcomeValue", amount, identifier="SCORE")
    return element("responseCondition", element("responseIf", test, setter))


def equals(value, **how):
    return element("equal", RESPONSE, element("baseValue", value), **how)


def in_qti_3(xml):
    def respelt(name):
        return re.sub("[A-Z]", lambda letter: f"-{letter[0].lower()}", name[0])

    xml = re.sub(r"(?<=<)/?\w+|\w+(?==)", respelt, xml)
    return re.sub("<(/?)", r"<\1qti-", xml)


@pytest.mark.parametrize("spelt", [str, in_qti_3])
@pytest.mark.parametrize(
    ("xml", "scores", "keys"),
    [
        (item("i", "B", most=2), [0, 1], "any B"),
        (item("i", ["C", "A"], cardinality="multiple"), [0, 1], "all A C"),
        (item("i", ["C", "A"], cardinality="ordered"), [0, 1], "any C>A"),
        (item("i", "B", "map_response", mapping=mapping({"B": 1, "C": 2}), most=1), [0, 1, 2], ""),
        (item("i", "B", "map_response", mapping=mapping({"A": 2, "C": 2})), [0, 2], "any A C"),
        (
            item(
                "i",
                rules="map_response",
                mapping=mapping({"A": 0.75, "B": 0.75, "C": -0.5}, upperBound=1),
                cardinality="multiple",
            ),
            [0, 0.25, 0.75, 1],
            "",
        ),
        (
            item("i", "B", rule(IS_RIGHT, element("variable", identifier="MAXSCORE")), most=2.5),
            [0, 2.5],
            "any B",
        ),
        (item("i", "3.6", rule(equals("3.60"), 2)), [0, 2], "any 3.6"),
        (item("i", "3.6", rule(equals(3.6, toleranceMode="absolute"), 1)), [0, 1], ""),
        (item("i", "3.6", rule(equals(3.6), 1) + rule(equals(4), 1)), [0, 1], ""),
        (item("i", "B", rule(IS_RIGHT, 2) + rule(equals("C"), 1), most=2), [0, 1, 2], ""),
        (item("i", rules=None, most=3, baseType="string"), [0, 1, 2, 3], ""),
    ],
)
def test_an_item_has_a_key_only_if_that_is_all_that_decides_it(xml, scores, keys, spelt):
    found = read_items(spelt(xml)).items["i"]
    stated = " ".join([found.marking, *found.answer_keys]) if found.answer_keys else ""
    assert (list(found.possible_scores), stated) == (scores, keys)


def test_a_test_gives_ids_weights_domains_and_a_form():
    totals = element("testVariables", weightIdentifier="W")
    refs = [
        ref("one", "../items/a%20b/qti.xml", 2, "x-tao-option-calculator all Sums"),
        ref("two", "gone/c/qti.xml", category="all Words"),
        ref("seed", weight=0, category="all"),
        ref("welcome", category="all"),
    ]
    members = {
        "tests/t.xml": assessment(*refs, totals=totals),
        "items/a b/qti.xml": item("other", "A", options="ABC"),
        "items/c/qti.xml": item("another", rules=None, most=2),
        "seed.xml": item("seed", "A"),
        "welcome.xml": element("assessmentItem", identifier="welcome"),
        "spare.xml": item("spare", "A"),
        "imsmanifest.xml": "<manifest/>",
    }
    package = read_items(zipped(members))
    assert list(package.items) == ["one", "two", "seed", "spare"]
    one, two = package.items["one"], package.items["two"]
    assert (one.scores, one.option_ids, one.domain) == ([0, 2], ["A", "B", "C"], "Sums")
    assert (two.max_score, two.domain) == (2, "Words")
    assert (package.forms["T"].items, package.forms["T"].pretest) == (["one", "two"], ["seed"])
    unweighted = {"tests/t.xml": assessment(*refs, totals=element("testVariables"))}
    assert read_items(zipped(members | unweighted)).items["one"].max_score == 1


def test_a_test_that_draws_its_items_is_no_form():
    def package(count):
        test = assessment(element("selection", select=count), ref("a"), ref("b"))
        return read_items(zipped({"t.xml": test, "a.xml": item("a"), "b.xml": item("b")}))

    assert (list(package(2).forms), list(package(1).forms)) == (["T"], [])
    assert "draws or skips" in package(1).notes[0]


@pytest.mark.parametrize(
    ("members", "code", "place"),
    [
        ({"t.xml": assessment(ref("a"), ref("b"))}, "missing_member", ("t.xml", 3)),
        ({"b.xml": item("b", rules=None, most=0.2)}, "invalid_item", ("b.xml", 1)),
        ({"b.xml": item("b", "A"), "c.xml": item("b", "C")}, "duplicate_item", ("c.xml", 1)),
        ({"b.xml": "<assessmentItem>\n&nbsp;"}, "xml_invalid", ("b.xml", 2)),
    ],
)
def test_a_fault_names_its_place_and_its_cure_works(members, code, place):
    content = zipped({"a.xml": item("a", "A")} | members)
    (fault,) = refusal(read_items, content)["errors"]
    assert (fault["code"], (fault["member"], fault["line"])) == (code, place)
    assert list(read_items(content, ignore=[fault["cures"][0]["value"]]).items) == ["a"]


@pytest.mark.slow
def test_a_package_is_saved_whole_and_never_over_another_test(api):
    def upload(test_id, *item_ids, query="", status=200):
        members = {f"{name}.xml": item("own", "A", options="AB") for name in item_ids}
        members["essay.xml"] = item("essay", rules=None, most=2)
        members["t.xml"] = assessment(*map(ref, (*item_ids, "essay")), test_id=test_id)
        return api.post(f"{BANK}/items{query}", content=zipped(members), status=status)

    api.create_bank([])
    assert upload("A", "item-1", query="?dry_run=true")["added_forms"] == ["A"]
    assert api.get(f"{BANK}/forms")["items"] == []
    assert upload("A", "item-1")["created"] == 2
    assert api.get(f"{BANK}/forms/A")["items"] == ["item-1", "essay"]
    api.post(f"{BANK}/items", {"items": [{"id": "essay", "scores": [0, 0.5, 2]}]})
    assert upload("A", "item-1")["unchanged"] == 2
    assert upload("A", "new", status=409)["error_counts"] == {"form_exists": 1}
    assert upload("B", "item-1", status=409)["error_counts"] == {"duplicate_item": 1}
    assert upload("B", "new")["added_forms"] == ["B"]
