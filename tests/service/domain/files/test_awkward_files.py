"""Files in the shapes that people really have, each read rightly by answering what is asked.

Each goes through the API and through the console. Every other cure on the way must work too.
"""

import re
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

import pytest

from tests.support.api import BANK
from tests.support.console import HOME
from tests.support.databases import on_sqlite

pytestmark = on_sqlite


class Case(NamedTuple):
    content: str | bytes
    answers: str  # those that are true of the file, as a query; each must be asked for
    expected: Any
    query: str = ""


def moodle(header, *rows):
    return "\n".join([f"Last name,Email address,Started,{header}", *rows]) + "\n"


QUIZ = "same_questions=true&time_zone=UTC"
ONE_EACH = {"q1": [0, 1], "q2": [0, 1], "q3": [0, 1]}
# What is expected is each item's possible scores, and each record's raw score.
RECORDS = {
    "gradescope": Case(
        "Name,SID,Email,Total Score,Max Points,Status,View Count,"
        "1: Sets (2.0 pts),2: Maps (3.0 pts)\n"
        "Ida,41,i@example.org,4.0,5.0,Graded,2,2.0,2.0\nJo,42,j@example.org,1.0,5.0,Graded,0,1.0,0.0\n"
        "Kai,43,k@example.org,,5.0,Missing,,,\nLu,44,l@example.org,3.0,5.0,Graded,1,0.0,3.0\n",
        "",
        ({"1: Sets": [0, 1, 2], "2: Maps": [0, 1, 2, 3]}, [4, 1, 3]),
    ),
    "qualtrics": Case(
        "ResponseId,Tila,Valmis,Osoite,Q1,Q2\nResponse ID,Type,Done,Mail,Which one?,And why?\n"
        + ",".join(['"{""ImportId"":""x""}"'] * 6)
        + "\nR_7,0,1,,0,1\nR_8,0,1,,1,1\nR_9,0,1,,0,0\n",
        "skip_rows=2&skip_rows=3&ignore=Tila&ignore=Valmis&ignore=Osoite",
        ({"Q1": [0, 1], "Q2": [0, 1]}, [1, 2, 0]),
    ),
    "a sum in any language": Case(
        "id,q1,q2,q3,Yhteensä\ns1,1,0,1,2\ns2,0,1,0,1\ns3,1,1,0,2\ns4,1,1,1,3\ns5,0,0,1,1\n",
        "ignore=Yhteensä",
        (ONE_EACH, [2, 1, 2, 3, 1]),
    ),
    "a row of maxima": Case(
        "id,note,q1,q2\ns0,Täydet pisteet,2,3\ns1,,2,1\ns2,,1,3\ns3,,0,2\n",
        "skip_rows=2&ignore=note&cells=points",
        ({"q1": [0, 1, 2], "q2": [0, 1, 2, 3]}, [3, 4, 2]),
    ),
    "a row of means": Case(
        "id,q1,q2,q3\n1,1,0,1\n2,0,1,1\n3,1,0,0\n4,1,1,0\n5,0.75,0.5,0.5\n",
        "skip_rows=6",
        (ONE_EACH, [2, 2, 1, 2]),
    ),
    "canvas with a half mark": Case(
        "name,id,attempt,21: Sets,1,22: Pairs,1,score\nIda,7,1,x,1,x,0.5,1.5\n"
        "Jo,8,1,x,0,x,1,1\nKai,9,1,x,1,x,1,2\n",
        "",
        ({"21": [0, 1], "22": [0, 0.5, 1]}, [1.5, 1, 2]),
    ),
    "moodle rescaled": Case(
        moodle(
            "Grade/8.00,Q. 1 /4.00,Q. 2 /4.00",
            "Ash,a@example.org,3 May 2027  9:00 AM,4.00,4.00,0.00",
            "Bay,b@example.org,3 May 2027  9:01 AM,8.00,4.00,4.00",
        ),
        QUIZ,
        ({"Q. 1": [0, 4], "Q. 2": [0, 4]}, [4, 8]),
    ),
    "moodle twice in a minute, with NA beside its averages": Case(
        moodle(
            "Grade/2.00,Q. 1 /1.00,Q. 2 /1.00",
            "Ash,a@example.org,3 May 2027  9:00 AM,0.00,-,0.00",
            "Ash,a@example.org,3 May 2027  9:00 AM,2.00,1.00,1.00",
            "Overall average,NA,NA,1.00,0.50,0.50",
        ),
        QUIZ,
        ({"Q. 1": [0, 1], "Q. 2": [0, 1]}, [0, 2]),
    ),
    "moodle in French": Case(
        "Nom;Adresse de courriel;Commencé;Note/3,00;Q. 1 /2,00;Q. 2 /1,00\n"
        "Roy;r@example.org;3 février 2027 09:00;2,00;2,00;-\n"
        "Sy;s@example.org;3 février 2027 09:05;1,00;0,00;1,00\nMoyenne globale;;;1,50;1,00;0,50\n",
        "same_questions=true",
        ({"Q. 1": [0, 2], "Q. 2": [0, 1]}, [2, 1]),
    ),
    "half points": Case(
        "id,q1,q2\ns1,0.5,1\ns2,1.5,0\ns3,0,0\n",
        "cells=points",
        ({"q1": [0, 0.5, 1, 1.5], "q2": [0, 1]}, [1.5, 1.5, 0]),
    ),
    "google forms": Case(
        "Timestamp,Total score,Who,Who [Score],Red?,Red? [Score],Blue?,Blue? [Score]\n"
        "2027/05/03 9:00:01 AM GMT+2,3.00 / 4,ida,-- / 0,no,0.00 / 1,yes,3.00 / 3\n"
        "2027/05/03 9:02:01 AM GMT+2,1.00 / 4,jo,-- / 0,yes,1.00 / 1,no,0.00 / 3\n",
        "id_columns=Who",
        ({"Red?": [0, 1], "Blue?": [0, 3]}, [3, 1]),
    ),
    "google forms that ask for the name last": Case(
        "Timestamp,Total score,Red?,Red? [Score],Blue?,Blue? [Score],Who,Who [Score]\n"
        "2027/05/03 9:00:01 AM GMT+2,3.00 / 4,no,0.00 / 1,yes,3.00 / 3,ida,-- / 0\n"
        "2027/05/03 9:02:01 AM GMT+2,1.00 / 4,yes,1.00 / 1,no,0.00 / 3,jo,-- / 0\n",
        "id_columns=Who",
        ({"Red?": [0, 1], "Blue?": [0, 3]}, [3, 1]),
    ),
    "keys above the header": Case(
        ",c,a,d\nNr,q1,q2,q3\n11,c,a,a\n12,b,a,b\n13,c,a,d\n",
        "key_row=1&id_columns=Nr",
        (ONE_EACH, [2, 1, 3]),
    ),
    "no header": Case(
        "501,2,0,1\n502,1,1,0\n503,0,1,1\n504,2,0,0\n",
        "header=id,q{n}&cells=points",
        (ONE_EACH | {"q1": [0, 1, 2]}, [3, 2, 2, 2]),
    ),
    "cp932": Case(
        "id,attributes.name,q1\ns1,試験の受験者その一,0\ns2,午後の部の受験者①,1\n".encode("cp932"),
        "encoding=cp932",
        ({"q1": [0, 1]}, [0, 1]),
    ),
}

INTERCEPTS = "model=2pl&form=slope_intercept"
WINSTEPS = ";ENTRY MEASURE ST COUNT SCORE MODLSE G M R NAME\n1 {} 1 200 120 {} 1 R . p\n"
# What is expected is each curve's model, and its b or its steps. The item p is worth 1, others 2.
CURVES = {
    "mirt, with a family for each row": Case(
        ",a1,d1,d2,ak0,ak1,ak2,d0\ne,2,3,-1,NA,NA,NA,NA\nf,2,2,1,0,1,2,0\n",
        "",
        [("graded", [-1.5, 0.5]), ("gpcm", [-1, 0.5])],
        INTERCEPTS,
    ),
    "ltm's intercept and slope": Case(
        ",beta.i,beta\np,0.8,1\n", "", [("rasch", -0.8)], "model=rasch"
    ),
    "TAM's item_irt": Case(
        ",item,alpha,beta,tau.Cat1,tau.Cat2\n1,e,1.4,0.5,-1,1\n",
        "fitted_as=GPCM",
        [("gpcm", [-0.5, 1.5])],
        "model=2pl",
    ),
    "TAM's xsi": Case(
        ",xsi,se.xsi\np,0.3,0.1\n", "fitted_as=tam.mml", [("rasch", 0.3)], "model=rasch"
    ),
    "Winsteps' groups": Case(WINSTEPS.format(-0.5, 0.16), "", [("rasch", -0.5)], "model=rasch"),
    "Winsteps' errors that are not in logits": Case(
        WINSTEPS.format(4.5, 1.6), "fitted_as=logits", [("rasch", 4.5)], "model=rasch"
    ),
    "mirt's rating scale": Case(
        ",a1,b1,b2,c\ne,1,-1,0.5,0\nf,1,-1,0.5,0.25\n",
        "",
        [("pcm", [-1, 0.5]), ("pcm", [-1.25, 0.25])],
        "model=rasch",
    ),
    "a row for each booklet": Case(
        "booklet,item,a,b\nA,p,1.2,0.3\nB,p,1.2,0.3\n", "", [("2pl", 0.3)], "model=2pl"
    ),
    "every row with steps": Case(
        "item,model,a,steps\ne,gpcm,1,0|1\n", "", [("gpcm", [0, 1])], "model=2pl"
    ),
    "TestDesign": Case(
        "ID,MODEL,PAR1,PAR2,PAR3\np,3PL,1.2,0.4,0.2\ne,GPC,1,-1,0\nf,GR,1.5,0,2\n",
        "",
        [("3pl", 0.4), ("gpcm", [-1, 0]), ("graded", [0, 2])],
    ),
    "PROsetta": Case("item_id,a,cb1,cb2\ne,2,-1,1\n", "", [("graded", [-1, 1])], "model=2pl"),
}
PATHS = {"records": "records", "items": "items", "parameters": "versions/import"}


def over_http(api, _, kind, content, query, answers):
    """Send a file until it is stored, and return the answers that were never asked for."""
    path = f"{BANK}/{PATHS[kind]}"

    def faults(options, **more):
        reply = api.client.post(path, content=content, params=[*options, *more.items()])
        assert reply.status_code in (200, 201, 422), reply.text
        return reply.json().get("errors", [])

    while found := faults(query):
        offered = [(fault, cure) for fault in found for cure in fault.get("cures", ())]
        for fault, cure in (pair for pair in offered if pair[1]["value"] is not None):
            cured = [*query, (cure["option"], cure["value"]), *cure.get("also", {}).items()]
            assert fault not in faults(cured, dry_run=True), cure
        named = {(cure["option"], cure["value"]) for _, cure in offered}
        chosen = [each for each in answers if named & {each, (each[0], None)}]
        assert chosen, found
        query, answers = query + chosen, [each for each in answers if each not in chosen]
    return answers


def in_the_console(_, admin, kind, content, query, answers):
    """Do the same with the choices and the fields that the page points to."""
    path, fields = f"{HOME}/upload/{kind}", dict(query)
    while answers:
        page = admin.post(path, fields, 422, file=content)
        assert not re.search(r"\?\w+=|max_score|answer_keys|taken_at", page.text)
        offered = {parse_qsl(each, True)[0]: each for each in page.values(r"answer\.\d+")}
        chosen = [each for each in answers if each in offered]
        fields |= {f"answer.{len(fields) + at}": offered[each] for at, each in enumerate(chosen)}
        if "Fill in “Time zone”" in page.text:
            chosen.append(("time_zone", fields.setdefault("time_zone", "UTC")))
        assert chosen, page.text
        answers = [each for each in answers if each not in chosen]
    admin.post(path, fields | admin.post(path, fields, file=content).confirmation, file=content)
    return answers


@pytest.fixture(params=[over_http, pytest.param(in_the_console, marks=pytest.mark.slow)])
def send(request, api, admin):
    def sent(kind, case, query=""):
        content = case.content.encode() if isinstance(case.content, str) else case.content
        options, answers = parse_qsl(f"{query}&{case.query}"), parse_qsl(case.answers)
        assert request.param(api, admin, kind, content, options, answers) == []

    return sent


def stored(api):
    """Each item's possible scores, and each record's raw score."""
    items = {item["id"]: item for item in api.get(f"{BANK}/items")["items"]}

    def points(response):
        item = items[response["item_id"]]
        is_right = response.get("correct") or [response.get("answer")] == item["answer_keys"]
        return response.get("score", item["max_score"] * is_right)

    return (
        {name: each["scores"] or [*range(each["max_score"] + 1)] for name, each in items.items()},
        [sum(map(points, each["responses"])) for each in api.get(f"{BANK}/records")["items"]],
    )


@pytest.mark.parametrize("name", RECORDS)
def test_responses(api, send, name):
    api.create_bank([])
    send("records", RECORDS[name], "add_items=true")
    assert stored(api) == RECORDS[name].expected


@pytest.mark.parametrize("name", CURVES)
def test_parameters(api, send, name):
    api.create_bank(["p", {"id": "e", "max_score": 2}, {"id": "f", "max_score": 2}])
    send("parameters", CURVES[name], "mean=0&sd=1")
    version = api.get(f"{BANK}/versions/1/curves")
    found = [
        (c.get("model") or version["model"], c.get("steps") or c["b"]) for c in version["curves"]
    ]
    assert found == CURVES[name].expected


def test_a_forms_code_beside_a_row_of_keys(api, send):
    api.create_bank([])
    send("items", Case("Heft,q1,q2,q3\n12,B,D,A\n", "ignore=Heft", None))
    keys = {item["id"]: item["answer_keys"] for item in api.get(f"{BANK}/items")["items"]}
    assert keys == {"q1": ["B"], "q2": ["D"], "q3": ["A"]}


def test_a_later_file_adds_a_score_between(api, send):
    api.create_bank([])
    send("records", RECORDS["moodle rescaled"], "add_items=true")
    api.import_version({}, "rasch", curves=[{"item_id": f"Q. {n}", "steps": [0]} for n in (1, 2)])
    later = moodle("Grade/8.00,Q. 1 /4.00,Q. 2 /4.00", "Cy,c@example.org,4 May 2027 9:00,5,1,4")
    send("records", Case(later, f"{QUIZ}&add_items=true", None))
    assert stored(api) == ({"Q. 1": [0, 1, 4], "Q. 2": [0, 4]}, [4, 8, 5])
    assert "Make a version" in api.run_job("scoring-runs", {}, ending="failed")["error"]["message"]
    curves = [{"item_id": "Q. 1", "steps": [0, 1]}, {"item_id": "Q. 2", "steps": [0]}]
    api.import_version({}, "rasch", curves=curves)
    api.run_job("scoring-runs", {"version": 2})
    assert [each["score"]["raw_score"] for each in api.get(f"{BANK}/scores")["items"]] == [4, 8, 5]


def test_rs_na_is_no_value_of_an_attribute(api):
    api.create_bank(["q"])
    api.post(f"{BANK}/records?attributes=site", content="id,q,site\na,1,NA\nb,0,x\nc,1,'NA\n")
    found = [each.get("attributes") or {} for each in api.get(f"{BANK}/records")["items"]]
    assert found == [{}, {"site": "x"}, {"site": "NA"}]


class TestForms:
    WHOLE = "id,a,b,c\nr1,0,1,0\nr2,1,1,0\n"

    @pytest.fixture(autouse=True)
    def _bank(self, api):
        api.create_bank("abcd")

    def test_a_file_that_lacks_items_of_its_form_is_asked_about(self, api, send):
        api.put(f"{BANK}/forms/A", {"items": list("abcd")})
        send("records", Case(self.WHOLE, "incomplete=true", None), "form_id=A")
        assert api.post(f"{BANK}/records?form_id=A", content=self.WHOLE)["unchanged"] == 2

    def test_a_file_with_exactly_a_forms_items_gets_results(self, api):
        for form, items in {"A": "abc", "B": "bcd"}.items():
            api.put(f"{BANK}/forms/{form}", {"items": list(items)})
        cuts = [{"label": "pass", "raw_score": 2, "form_id": "A"}]
        api.import_version(dict.fromkeys("abcd", 0), "rasch", reporting={"cuts": cuts})
        assert api.post(f"{BANK}/records", content=self.WHOLE)["form_id"] == "A"
        api.run_job("scoring-runs", {})
        below, above = (each["score"]["level"] for each in api.get(f"{BANK}/scores")["items"])
        assert below not in (None, "pass")
        assert above == "pass"

    def test_a_form_that_is_declared_later_changes_records_only_if_asked(self, api):
        api.post(f"{BANK}/records", content=self.WHOLE)
        api.put(f"{BANK}/forms/A", {"items": list("abc")})
        assert api.post(f"{BANK}/records", content=self.WHOLE)["unchanged"] == 2
        assert api.post(f"{BANK}/records?replace=true", content=self.WHOLE)["replaced"] == 2
        assert api.get(f"{BANK}/records/r1")["form_id"] == "A"
