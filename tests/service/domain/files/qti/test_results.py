"""QTI results, as records."""

import gzip

import pytest

from ogive.service.domain.files.qti.documents import MAX_NESTING
from ogive.service.kit.errors import TooLarge
from tests.support.api import BANK
from tests.support.files import read_batch, read_records, refusal
from tests.support.qti import assessment, attempt, element, item, ref, result, variable, zipped

RECORDS = f"{BANK}/records"
ESSAY = {"id": "essay", "scores": [0, 0.25, 1.67, 2.5, 5]}
ITEMS = [{"id": "q"}, {"id": "m", "answer_keys": ["B"]}, ESSAY]


def said(*attempts, items=ITEMS, **options):
    return read_records(result(*attempts, session="s"), items, **options)["s"]


def first_fault(content, items=ITEMS, **options):
    return refusal(read_records, content, items, **options)["errors"][0]


def cures(fault):
    return [(cure["option"], cure["value"]) for cure in fault.get("cures", ())]


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        (attempt("q", "A", 1), 1),
        (attempt("q", None, 0), "omitted"),
        (attempt("q", "", status="initial"), "omitted"),
        (attempt("q", None, 1), 1),
        (attempt("m", "B", 1), "B"),
        (attempt("m", "C", 0), "C"),
        (attempt("m", "C"), "C"),
        (attempt("m", "B", 0, status="pendingResponseProcessing"), "B"),
        (attempt("m", "C", 1), 1),
        (attempt("m", "B", 0), 0),
        (attempt("m", ["B", "C"], 0), 0),
        (attempt("m", "x" * 300), 0),
        (attempt("essay", "Words", "2.5", 5), 2.5),
        (attempt("essay", "Words", "0,25"), 0.25),
        (attempt("essay", "Words", "1.66666666666667", 5), 5 / 3),
        (attempt("essay", "Words", "5.000000000000011", 5), 5),
    ],
)
def test_the_platforms_score_holds_and_the_answer_is_kept_if_it_agrees(sent, expected):
    assert list(said(sent).values()) == [expected]


def test_a_disagreement_is_reported_and_the_keys_can_be_preferred():
    batch, _ = read_batch(result(attempt("m", "C", 1)), ITEMS)
    assert "disagree with the bank's keys on m." in batch.report.notes[0]
    assert said(attempt("m", "C", 1), cells="answers") == {"m": "C"}


def test_the_latest_entry_for_an_item_counts():
    first, second = attempt("essay", "Words", 0), attempt("essay", "Words", 2.5)
    assert said(first, second) == {"essay": 2.5}
    assert said(attempt("essay", "Words", 5, at="2027-01-31T09:00:00Z"), second) == {"essay": 5}


def test_answers_are_matched_as_qti_matches_them():
    items = [
        {"id": "n", "answer_keys": ["3.6"]},
        {"id": "pair", "answer_keys": ["P Q"]},
        {"id": "order", "answer_keys": ["Z>Y"]},
    ]
    assert said(
        attempt("n", "3,60", kind="string"),
        attempt("pair", "Q P", kind="pair"),
        attempt("order", ["Z", "Y"], cardinality="ordered"),
        items=items,
    ) == {"n": "3.6", "pair": "P Q", "order": "Z>Y"}


@pytest.mark.parametrize(
    ("declared", "score", "most", "points"),
    [
        ({"scores": [0, 3]}, 1, None, 3),
        ({"scores": [0, 3]}, 1, 1, 3),
        ({"scores": [0, 3]}, 3, 3, 3),
        ({"scores": [0, 2, 4]}, 1, 2, 2),
        ({"scores": [0, 1]}, 1, 4, 1),
        ({"scores": [0, 1, 2]}, 2, 1, 2),
        ({}, 0.83, 0.83, 1),
    ],
)
def test_a_score_is_weighted_as_its_item_is(declared, score, most, points):
    assert said(attempt("w", "A", score, most), items=[{"id": "w", **declared}]) == {"w": points}


@pytest.mark.parametrize(
    ("declared", "score", "most", "readings"),
    [
        ({"scores": [0, 2, 4]}, 2, None, [2, 4]),
        ({"max_score": 5}, 4, 10, [4, 2]),
        ({}, 1, 4, [1]),
        ({}, -0.25, 1, [0]),
    ],
)
def test_a_score_that_is_in_doubt_is_asked_about(declared, score, most, readings):
    sent, items = attempt("w", "A", score, most), [{"id": "w", **declared}]
    offered = cures(first_fault(result(sent), items))
    options = ({name: [value] if name == "wrong" else value} for name, value in offered)
    assert [said(sent, items=items, **each)["w"] for each in options] == readings


def test_new_items_take_their_points_and_keys_from_the_results():
    page = element("itemResult", variable("duration", 3), identifier="welcome")
    sittings = {
        f"{name}.xml": result(
            page,
            attempt("survey", "yes", 0, 0),
            attempt("choice", answer, 2 * (answer == "B"), 2, right="B"),
            attempt("overruled", answer, 1, 1, right="B"),
            attempt("half", "Words", mark, 2, kind="string"),
        )
        for name, answer, mark in [("a", "B", 1.5), ("b", "C", 0)]
    }
    batch, _ = read_batch(zipped(sittings), [], add_items=True)
    assert {new.id: (list(new.possible_scores), new.answer_keys) for new in batch.new_items} == {
        "choice": ([0, 2], ["B"]),
        "overruled": ([0, 1], None),
        "half": ([0, 0.5, 1, 1.5, 2], None),
    }
    assert "welcome, survey" in batch.report.notes[0]


def test_new_items_come_from_a_package_beside_the_results():
    members = {"t.xml": assessment(ref("m", weight=2)), "m.xml": item("m", "B")}
    batch, _ = read_batch(
        zipped(members | {"r.xml": result(attempt("m", "B"))}), [], add_items=True
    )
    assert [(new.scores, new.answer_keys) for new in batch.new_items] == [([0, 2], ["B"])]


def test_records_are_named_by_session_or_examinee_or_file():
    def one(**names):
        return result(attempt("q", "A", 1), **names)

    members = {
        "1.xml": one(session="s-1", examinee="e"),
        "2.xml": one(examinee="http://example.org/tao.rdf#i42"),
        "all/cand 3.zip": zipped({"result.xml": one(), "logo.png": "?"}),
        "all/cand 4/assessmentResult.XML": one(),
        "__MACOSX/._1.xml": "\0",
    }
    batch, _ = read_batch(gzip.compress(zipped(members)), ITEMS)
    assert batch.details.ids == ["s-1", "i42:T", "cand 3", "cand 4"]
    assert batch.details.examinee_ids == ["e", "i42", None, None]
    nameless = [one(), one().replace("\n", ""), one(at="2027-01-31T09:31:00Z")]
    same, again, other = (list(read_records(each, ITEMS)) for each in nameless)
    assert same == again != other
    assert list(read_records(one(), ITEMS, id_prefix="may")) == ["may-1"]

    retakes = zipped({f"{n}.xml": one(examinee="e", at=f"2027-01-0{n}T09:00Z") for n in (1, 2)})
    fault = first_fault(retakes)
    assert (fault["member"], cures(fault)) == ("2.xml", [("id_columns", "examinee,time")])
    assert len(read_records(retakes, ITEMS, id_columns=["examinee,time"])) == 2


def test_a_result_that_stops_short_is_asked_about():
    whole, short = [attempt("q", "A", 1), attempt("m", "B", 1)], [attempt("q", "A", 1)]
    content = zipped({"a.xml": result(*whole), "b.xml": result(*short)})
    assert cures(first_fault(content)) == [("omitted", ""), ("not_given", "")]
    assert read_records(content, ITEMS, omitted=[""])["b"] == {"q": 1, "m": "omitted"}
    assert read_records(content, ITEMS, not_given=[""])["b"] == {"q": 1}


@pytest.mark.parametrize(
    ("wrong", "code", "line", "offered"),
    [
        (attempt("x", "A", 1), "unknown_item", 5, [("add_items", "true"), ("ignore", "x")]),
        (attempt("q", "A"), "no_answer_keys", 5, [("ignore", "q")]),
        (attempt("essay", "A", 3), "impossible_score", 5, []),
        (attempt("essay", "A", 0.2), "value_error", 5, []),
        (attempt("q", "A", "high"), "invalid_value", 5, []),
        (attempt("q", "A", 1, seconds="P"), "invalid_value", 5, []),
        (attempt("q", "A", 1, seconds=-1), "greater_than_equal", 5, []),
        ("<a>\n</b>", "xml_invalid", 6, [("ignore", "in.zip/r.xml")]),
    ],
)
def test_a_fault_names_its_member_and_line(wrong, code, line, offered):
    inner = zipped({"r.xml": result(attempt("m", "B", 1), wrong)})
    problem = refusal(read_records, zipped({"in.zip": inner}), ITEMS)
    (fault,) = problem["errors"]
    assert (fault["code"], fault["line"], cures(fault)) == (code, line, offered)
    assert problem["detail"].startswith(f"member 'in.zip/r.xml', line {line}: ")


def test_a_time_with_no_offset_needs_its_zone():
    content = result(attempt("q", "A", 1), at="2027-07-01T09:30:00")
    assert cures(first_fault(content)) == [("time_zone", None)]
    batch, _ = read_batch(content, ITEMS, time_zone="Europe/Berlin")
    assert batch.details.taken_at[0].isoformat() == "2027-07-01T09:30:00+02:00"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "iso-8859-2"])
def test_xml_is_read_in_the_encoding_that_it_declares(encoding):
    declaration = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>'
    content = declaration + result(attempt("q", "A", 1), session="Łódź")
    assert list(read_records(content.encode(encoding), ITEMS)) == ["Łódź"]


def test_entities_and_outside_files_are_never_read(tmp_path):
    (outside := tmp_path / "outside").write_text('<!ENTITY key "B">')
    body = result(attempt("m", "&key;"), session="s")
    for declared in ('"B"', f'SYSTEM "{outside.as_uri()}"'):
        doctype = f"<?xml version='1.0'?><!DOCTYPE assessmentResult [<!ENTITY key {declared}>]>"
        assert "declares entities" in first_fault(doctype + body)["message"]
    doctype = f'<?xml version="1.0"?><!DOCTYPE assessmentResult SYSTEM "{outside.as_uri()}">'
    assert read_records(doctype + body, ITEMS) == {"s": {"m": "&key;"}}
    assert first_fault(result("<a>" * 300 + "</a>" * 300))["code"] == "xml_invalid"


def test_the_limits_hold_for_nested_zips_as_a_whole():
    def of_inner_zips(count, size):
        inner = zipped({"result.xml": result(attempt("q", "A", 1), " " * size)})
        return zipped({f"{n}.zip": inner for n in range(count)})

    assert len(read_records(of_inner_zips(2, 4000), ITEMS, sent={"max_bytes": 12_000})) == 2
    with pytest.raises(TooLarge, match="12,000 bytes"):
        read_records(of_inner_zips(3, 4000), ITEMS, sent={"max_bytes": 12_000})
    with pytest.raises(TooLarge, match="200 times"):
        read_records(of_inner_zips(10, 10**6), ITEMS)
    nested = zipped({"r.xml": result(attempt("q", "A", 1))})
    for _ in range(MAX_NESTING - 1):
        nested = zipped({"z.zip": nested})
    assert read_records(nested, ITEMS)
    with pytest.raises(TooLarge, match="deep"):
        read_records(zipped({"z.zip": nested}), ITEMS)
    fault = first_fault(zipped({"cut.zip": nested[:-30]}))
    assert (fault["code"], fault["member"]) == ("cut_short", "cut.zip")
    assert first_fault(item("m", "B"))["code"] == "no_qti"


@pytest.mark.slow
def test_a_sitting_waits_for_its_essay_and_survives_a_corrected_key(api):
    def export(essay):
        answers = attempt("m", "B", 1, 1, seconds="PT1M3.5S"), essay
        return result(*answers, session="s", examinee="e")

    api.create_bank([*ITEMS, {"id": "seed", "status": "pretest"}])
    api.put(f"{BANK}/forms/T", {"items": ["m", "q", "essay"], "pretest": ["seed"]})
    curves = [{"item_id": "m", "b": 0}, {"item_id": "q", "b": 0}]
    curves.append({"item_id": "essay", "model": "pcm", "steps": [-1, 0, 0.5, 1]})
    api.import_version({}, "rasch", curves=curves, activate=True)
    waiting = export(attempt("essay", "Words", 0, 5, status="pendingExternalScoring"))
    marked = export(attempt("essay", "Words", 2.5, 5))

    refused = api.post(f"{BANK}/score/batch", content=waiting, status=422)["errors"][0]
    assert (refused["code"], refused["line"]) == ("pending_mark", 5)
    api.post(RECORDS, content=waiting)
    record = api.get(f"{RECORDS}/s")
    assert (record["form_id"], record["examinee_id"]) == ("T", "e")
    assert record["responses"] == [
        {"item_id": "m", "answer": "B", "seconds": 63.5},
        {"item_id": "essay", "pending": True},
        {"item_id": "q", "unanswered": "omitted"},
    ]
    assert api.call("PATCH", RECORDS, content=marked)["issued"] == 1
    assert api.post(f"{BANK}/score/batch", content=marked)["scores"][0]["raw_score"] == 3.5

    correction = {"from_version": 1, "answer_keys": {"m": ["C"]}, "activate": True}
    api.post(f"{BANK}/versions", correction)
    assert api.post(RECORDS, content=marked)["unchanged"] == 1
    assert api.post(f"{BANK}/score/batch", content=marked)["scores"][0]["raw_score"] == 2.5
