"""An Angoff panel's spreadsheet, as people lay it out."""

import pytest

from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.schemas import Item
from ogive.service.domain.files.ratings import rating_files
from ogive.service.domain.files.ratings.schemas import RatingFileOptions
from tests.support.api import BANK
from tests.support.databases import on_sqlite
from tests.support.files import refusal, upload, workbook

ITEMS = [{"id": "q1"}, {"id": "q2"}, {"id": "essay", "max_score": 4}]
RATINGS = {"Ann": {"q1": 0.7, "q2": 0.55, "essay": 3}, "Bo": {"q1": 0.8, "q2": 0.4, "essay": 2}}
PLAIN = "item,Ann,Bo\nq1,0.7,0.8\nq2,0.55,0.4\nessay,3,2\n"


def read(content, items=ITEMS, **options):
    catalogue = Catalogue(Item(**item) for item in items)
    with upload(content) as body:
        return rating_files.read(body, RatingFileOptions(**options), catalogue, 2**20)


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        "judge,q1,q2,essay\nAnn,0.7,0.55,3\nBo,0.8,0.4,2\n",
        "Rater,Item,Rating\nAnn,q1,.7\nANN,q2,.55\nAnn,essay,3\nBo,q1,.8\nBo,q2,.4\nBo,essay,2\n",
        "item,Ann,Bo\nq1,70,80\nq2,55,40\nessay,75,50\n",
        "item,Ann,Bo\nq1,70,80\nq2,55,40\nessay,3,2\n",
        "item,Ann,Bo\nq1,70%,0.8\nq2,55 %,0.4\nessay,75%,2\n",
        '"";"Ann";"Bo"\n"q1";0,7;0,8\n"q2";0,55;0,4\n"essay";3;2\n',
        "Panel of May\n\n,Ann,Bo\nQ1,0.7,0.8\nQ2,0.55,0.4\nEssay,3,2\n",
        ",q1,q2,essay,Total\nAnn,0.7,0.55,3,4.25\nBo,0.8,0.4,2,3.2\nMean,0.75,0.475,2.5,3.725\n",
        ",q1,q2,essay\nAnn,0.7,0.55,3\nBo,0.8,0.4,2\nAbsent,,,\n,0.75,0.48,2.5\n",
        "No.,Item ID,Domain,Max points,Ann,Bo,Item mean,SD,Min,Max,p-value,Comments\n"
        ",Part one,,,,,,,,,,\n"
        "1,q1,Law,1,0.7,0.8,0.75,0.07,0.7,0.8,0.9,2 keys?\n"
        "2,q2,Law,1,0.55,0.4,0.48,0.1,0.4,0.55,0.6,\n"
        "3,essay,Care,4,3,2,2.5,0.7,2,3,0.5,\n"
        "Total,,,6,4.25,3.2,3.73,,,,,\n",
        workbook(
            Notes=[["Held in May"]],
            Ratings=[
                ["Panel"],
                [None, "q1", "q2", "essay"],
                ["Ann", 0.7, 0.55, 3],
                ["Bo", 0.8, 0.4, 2],
            ],
        ),
    ],
    ids=range(12),
)
def test_every_layout_and_unit_gives_the_same_ratings(content):
    assert read(content).ratings == RATINGS


@pytest.mark.parametrize(
    ("content", "code", "cure"),
    [
        (
            "item,Ann,Bo\nq1,0.7,0.8\nq2,0.55,0.4\nessay,0.75,0.5\n",
            "ambiguous_unit",
            ("partial_credit_unit", "proportion"),
        ),
        (
            "item,Ann,Bo,Mittel\nq1,0.7,0.8,0.75\nq2,0.55,0.4,0.48\nessay,3,2,2.5\n",
            "ambiguous_judge",
            ("ignore", "Mittel"),
        ),
        (
            "item,Ann,Bo,Max\nq1,0.7,0.8,1\nq2,0.55,0.4,1\nessay,3,2,4\n",
            "ambiguous_judge",
            ("ignore", "Max"),
        ),
        (
            "item,Ann R1,Bo R1,Ann R2,Bo R2\nq1,1,1,0.7,0.8\nq2,1,1,0.55,0.4\nessay,1,1,3,2\n",
            "ambiguous_round",
            ("round", "2"),
        ),
        (
            "judge,round,q1,q2,essay\nAnn,1,1,1,1\nAnn,2,0.7,0.55,3\nBo,1,1,1,1\nBo,2,0.8,0.4,2\n",
            "ambiguous_round",
            ("round", "2"),
        ),
        (PLAIN + "q9,0.5,0.5\n", "unknown_item", ("skip_rows", "5")),
        (
            "judge,q1,q2,essay\nAnn,0.7,0.55,3\nCy,0.5,,2\nBo,0.8,0.4,2\n",
            "missing",
            ("skip_rows", "3"),
        ),
    ],
)
def test_a_doubt_is_put_to_the_caller_with_its_cure(content, code, cure):
    (fault,) = refusal(read, content)["errors"]
    assert fault["code"] == code
    assert cure in [(each["option"], each["value"]) for each in fault["cures"]]
    option, value = cure
    value = [value] if option in ("ignore", "skip_rows") else value
    assert read(content, **{option: value}).ratings == RATINGS


@pytest.mark.parametrize(
    ("content", "code", "place"),
    [
        (PLAIN.replace("0.4", "40"), "invalid_rating", (3, "Bo")),
        (PLAIN.replace("0.4", "0.4-0.5"), "invalid_cell", (3, "Bo")),
        (PLAIN.replace("3,2", "3,5"), "invalid_rating", (4, "Bo")),
        ("item,Ann,Bo\nq1,70,80\nq2,55,0.4\n", "ambiguous_unit", (3, "Bo")),
        ("item,Ann,Bo\nq1,7,8\nq2,5,4\n", "ambiguous_unit", (2, "Ann")),
        ("judge,item,rating\nAnn,q1,.7\nAnn,q2,.5\nBo,q1,.8\n", "missing", (4, "judge")),
        (PLAIN.replace("Bo", "SD"), "ambiguous_judge", (1, "SD")),
        (PLAIN + "q1,0.5,0.5\n", "duplicate_item", (5, "item")),
        (PLAIN.replace("Bo", "Ann"), "duplicate_judge", (1, "Ann")),
        ("item,J1,J2,J3,b\nq1,.7,.8,.6,.3\nq2,.5,.4,.3,.9\n", "ambiguous_judge", (1, "b")),
    ],
)
def test_a_slip_is_refused_at_its_cell(content, code, place):
    (fault,) = refusal(read, content)["errors"]
    assert (fault["code"], (fault["row"], fault["column"])) == (code, place)


def test_numbered_items_and_judges_are_told_apart_by_a_heading_or_an_option():
    items, cells = [{"id": str(number)} for number in (1, 2, 3)], ",1,2\n1,60,70\n2,80,90\n"
    by_row = {"1": {"1": 0.6, "2": 0.7}, "2": {"1": 0.8, "2": 0.9}}
    by_column = {"1": {"1": 0.6, "2": 0.8}, "2": {"1": 0.7, "2": 0.9}}
    assert refusal(read, cells, items)["errors"][0]["code"] == "ambiguous_layout"
    assert read("judge" + cells, items).ratings == by_row
    assert read(cells, items, judges_in="rows").ratings == by_row
    assert read("item" + cells, items).ratings == by_column
    assert read(cells, items, judges_in="columns").ratings == by_column


def test_statistics_are_found_by_their_values_in_any_language():
    content = (
        "item,Ann,Bo,Summe,Streuung\nq1,.7,.8,1.5,.071\nq2,.55,.4,.95,.106\nessay,3,2,5,.707\n"
    )
    asked = refusal(read, content)["errors"]
    assert [(each["code"], each["column"]) for each in asked] == [
        ("ambiguous_judge", "Summe"),
        ("ambiguous_judge", "Streuung"),
    ]


def test_a_judge_may_have_the_name_of_a_fact():
    content = PLAIN.replace("Ann", "Ann Marks").replace("Bo", "Max")
    assert list(read(content, judges=["Max"]).ratings) == ["Ann Marks", "Max"]


@on_sqlite
def test_over_http_the_reply_says_what_was_left_out(api):
    api.create_bank(ITEMS)
    found = api.post(f"{BANK}/ratings", content=PLAIN + "Mean,1.4,1.1\n")
    assert (found["ratings"], [each["row"] for each in found["skipped_rows"]]) == (RATINGS, [5])
