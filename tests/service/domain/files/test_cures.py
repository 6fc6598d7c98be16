"""Each cure that a reader offers is an option of its route, and gets past that refusal."""

import ast
import re
from pathlib import Path
from typing import get_origin
from urllib.parse import parse_qsl

import pytest

from ogive import service
from ogive.service.domain.files.items.item_files import ItemFileOptions
from ogive.service.domain.files.ratings.schemas import RatingFileOptions
from ogive.service.domain.records.actions import UploadOptions
from ogive.service.domain.versions.actions import ImportOptions
from ogive.service.kit.errors import Invalid
from tests.shared_data import DATA, needs_shared_data
from tests.support import files
from tests.support.api import BANK
from tests.support.databases import on_sqlite
from tests.support.files import read_batch, read_curves, read_items, refusal, workbook

OPTIONS = {read_batch: UploadOptions, read_items: ItemFileOptions, read_curves: ImportOptions}
ADD = {"add_items": True}
TWO_PL = {"model": "2pl", "mean": 0, "sd": 1}
INTERCEPTS = TWO_PL | {"form": "slope_intercept"}
LONG = "record_id,item_id,correct"
ONE_ROW = [["id", "q1"], ["a", 1]]
JAPANESE = "id,attributes.name,q1\na,試験の受験者その一,1\nb,午後の部の受験者{},0\n"

# The file, the options sent, the fault's code, and its cures. A cure with no value is written
# option?value, with the value that a person would then give.
RECORDS = [
    ("id,q1\na,9\n", {}, "undeclared_code", "omitted=9 not_given=9 not_reached=9 right?9 wrong?9"),
    ('id,q1\na,"x,y"\n', {"right": ["r"]}, "undeclared_code", ""),
    (
        "id,m1\na,B\nb,X\n",
        {},
        "undeclared_code",
        "omitted=X not_given=X not_reached=X open_answers=true",
    ),
    ("id,q1\na,2\n", {}, "partial_credit", "omitted=2 not_given=2 not_reached=2"),
    ("id,x\na,2\nb,0\n", ADD, "partial_credit", "cells=points"),
    (
        "id,x\na,0\nb,1\nc,9\n",
        ADD | {"cells": "points"},
        "undeclared_code",
        "omitted=9 not_given=9 not_reached=9 right?9 wrong?9",
    ),
    ("id,q1\na,0.5\n", {}, "partial_credit", "add_items=true"),
    ("id,m1\na,BD\n", {}, "several_options", "marking=all"),
    ("id,m2\na,A|C\n", {}, "several_options", ""),
    ("id,n1\na,1\n", {}, "ambiguous_cell", "cells=answers cells=scores"),
    ("id,q1,q2\na,1,\nb,1,0\n", {}, "ambiguous_blanks", "omitted= not_given="),
    ("id,q1,x\na,1,0\n", {}, "unknown_column", "add_items=true ignore=x attributes=x"),
    ("Nr,q1\nK1,1\nK2,0\n", {}, "unknown_column", "id_columns=Nr ignore=Nr attributes=Nr"),
    ("id,q1,y/z\na,1,0\n", ADD, "unknown_column", "ignore=y/z"),
    (f"id,q1,{'x' * 300}\na,1,0\n", ADD, "unknown_column", f"ignore={'x' * 300}"),
    ("id,x,y\na,B,C\nb,B,A\n", ADD, "no_answer_keys", "key_row?2"),
    ("id,m1,m2\nKEY,B,A|C\na,B,C\n", {}, "ambiguous_row", "key_row=2 keep_rows=2"),
    ("id,q1\na,1\nMax,1\n", {}, "ambiguous_row", "skip_rows=3 keep_rows=3"),
    (
        'x,q1\nWho?,Why?\n"{""ImportId"":1}",QID1\na,1\n',
        {"id_columns": ["x"]},
        "ambiguous_row",
        "skip_rows=2 keep_rows=2",
    ),
    ("id,q1\na,1\n,0\n", {}, "missing_id", "skip_rows=3"),
    ("id,q1,q2\na,1,0\nb,1,0\nthe end\n", {}, "cut_short", "skip_rows=4"),
    (",q1\n7,1\n3,0\n", {}, "ambiguous_column", "id_columns=#1 ignore=#1"),
    (
        "id,Stu1,Points1,Stu2,Points2\na,B,1,C,0\n",
        ADD,
        "ambiguous_column",
        "item_columns=Points{item}",
    ),
    ("id,taken_at,q1\na,2027-01-31 09:30,1\n", {}, "invalid_cell", "time_zone?UTC"),
    ("id,taken_at,q1\na,31/01/2027,1\n", {}, "invalid_cell", "date_format?%d/%m/%Y"),
    ("who,item_id,correct\na,q1,1\n", {}, "missing_column", "id_columns?who"),
    ("id,item_id,x\na,q1,1\n", {}, "missing_column", "correct_column?x answer_column?x"),
    (
        "id,item_id,answer,response\na,m1,B,C\n",
        {},
        "ambiguous_column",
        "answer_column=answer ignore=answer",
    ),
    (f"{LONG},x\na,q1,1,\na,q2,,0\n", {}, "unknown_column", "ignore=x"),
    (f"{LONG},answer\na,m1,1,C\n", {}, "conflicting_fields", "ignore?correct"),
    (f"{LONG},seconds\na,q1,1,soon\n", {}, "invalid_cell", "ignore=seconds"),
    (
        f"{LONG},examinee_id\na,q1,1,x\na,q2,1,y\n",
        {},
        "varies_within_record",
        "id_columns?record_id,examinee_id ignore?examinee_id",
    ),
    (
        "s1 10101\ns2 01100\n",
        ADD | {"items": []},
        "not_a_table",
        "fixed_width=id:1-3,responses:4-8",
    ),
    (
        "s1 10\ns2 01\ns3x11\n",
        {"fixed_width": "id:1-2,q{n}:4-5"},
        "shifted_row",
        "fixed_width=id:1-2,q{n}:4-5,extra3:3",
    ),
    (
        JAPANESE.format("").encode("shift_jis"),
        {},
        "unknown_encoding",
        "encoding=shift_jis encoding=windows-1252",
    ),
    (
        JAPANESE.format("①").encode("cp932"),
        {},
        "unknown_encoding",
        "encoding=cp932 encoding=windows-1252",
    ),
    (
        "id,q1\n{},1\n".format("Иванов Пётр Сергеевич").encode("cp1251"),
        {},
        "unknown_encoding",
        "encoding=windows-1251 encoding=windows-1252",
    ),
    (b"id,q1\n\xe9,1\n", {"encoding": "utf-8"}, "unknown_encoding", "encoding?latin-1"),
    (workbook(s=[["id", "q1", "sum"], ["a", 1, "=B2"]]), {}, "unsaved_formula", "ignore=sum"),
    (workbook(A=ONE_ROW, B=ONE_ROW), {}, "choose_sheet", "sheet=A sheet=B"),
]
ITEMS = [
    ('item_id,key\na,"B,C"\n', {}, "invalid_cell", "marking=all"),
    ("id,a,b\nx,B,C\ny,A,C\n", {}, "ambiguous_row", "key_row=2 item_column=id"),
    ("code,domain\na,Net\n", {}, "missing_column", "item_column?code key_row=2"),
    (",key\n1,A\n2,B\n", {}, "missing_column", "item_column?#1 item_column=#1"),
    ("item,max_score\na,1\nb,2\nTotal,3\n", {}, "ambiguous_row", "skip_rows=4 keep_rows=4"),
]
CURVES = [
    ("item,a,b\nq,1,0\n", {}, "missing", "model=2pl"),
    ("item,a,b,c\nq,1,0,0.2\n", TWO_PL, "invalid_curve", "model=3pl"),
    ("item,a,b\nq,2,0\n", TWO_PL | {"model": "rasch"}, "invalid_curve", "model=2pl"),
    ("item,a,b,x\np,1,1,0\nq,1,1,2\n", TWO_PL, "ambiguous_column", "b_column=x b_column=b"),
    ("code,a,b\nq,1,0\n", TWO_PL, "missing_column", "item_column?code"),
    ("item,s,b\nq,1,0\n", TWO_PL, "missing_column", "a_column?s"),
    ("item,a,b\np,1,0\nq,,\n", TWO_PL, "invalid_curve", "skip_rows=3"),
    ("item,a,d\nq,1,0\n", TWO_PL, "form_unstated", "form=slope_intercept"),
    ("item,a,d\nq,1,0\n", TWO_PL | {"form": "irt"}, "missing_column", "form=slope_intercept"),
    ("item,a,b\nq,1,0\n", INTERCEPTS, "missing_column", "form=irt"),
    ("item,a,d\np,1,0\nq,0,1\n", INTERCEPTS, "invalid_curve", "skip_rows?3"),
    ("item,a,b,d\nq,1,2,1\n", INTERCEPTS, "conflicting_fields", "form=irt ignore=b"),
    ("item,a,b,d\nq,1,2,0.9\n", TWO_PL, "ambiguous_column", "ignore=d"),
    ("item,a,b,D\nq,1,2,1.7\n", TWO_PL, "scaling_unstated", "scaling=1.7 ignore=D"),
    ("item,a,slope,b\nq,1,2,0\n", TWO_PL, "ambiguous_column", "a_column=slope a_column=a"),
    (
        "item,a,b1,b2\nq,1,0,1\n",
        TWO_PL,
        "invalid_curve",
        "partial_credit=gpcm partial_credit=graded",
    ),
    (
        "1\tp\t1\t1\t2\t2\t0.5\t1\n1\tq\t1\t2\t2\t2\t0\t1\t1\n",
        TWO_PL,
        "invalid_curve",
        "skip_rows=2",
    ),
]


def first_fault(read, content, options):
    return refusal(read, content, **options)["errors"][0]


def remaining(read, content, options, cure):
    """The faults that are left once the cure is added to the options."""
    options = dict(options)
    for name, value in {cure["option"]: cure["value"], **cure.get("also", {})}.items():
        is_list = get_origin(OPTIONS[read].model_fields[name].annotation) is list
        options[name] = [*options.get(name, ()), value] if is_list else value
    try:
        read(content, **options)
    except Invalid as problem:
        return problem.details().model_dump()["errors"]
    return []


def is_past(fault, cure, left):
    def cause(each):
        return [each.get(part) for part in ("code", "row", "column", "message")]

    blames_the_cure = (
        each.get("path") == f"query.{cure['option']}"
        or (each["code"], each.get("column")) == ("missing_column", cure["value"])
        for each in left
    )
    return cause(fault) not in map(cause, left) and not any(blames_the_cure)


@pytest.mark.parametrize(
    ("read", "content", "options", "code", "expected"),
    [
        pytest.param(read, *case, id=f"{read.__name__}-{case[2]}")
        for read, cases in zip(OPTIONS, (RECORDS, ITEMS, CURVES), strict=True)
        for case in cases
    ],
)
def test_each_cure_gets_past_its_refusal(read, content, options, code, expected):
    fault = first_fault(read, content, options)
    assert fault["code"] == code
    for cure, written in zip(fault.get("cures", ()), expected.split(), strict=True):
        option, is_open, own_value = written.partition("?")
        if is_open:
            assert cure == {"option": option, "value": None}
            cure["value"] = own_value
        else:
            assert f"{cure['option']}={cure['value']}" == written
        assert f"Pass ?{cure['option']}=" in fault["message"]
        left = remaining(read, content, options, cure)
        assert is_past(fault, cure, left), cure


@on_sqlite
@pytest.mark.slow
def test_the_console_offers_each_cure_in_its_own_words(api, admin):
    kinds = {"records": RECORDS, "items": ITEMS, "parameters": CURVES}
    for number, (kind, case) in enumerate((k, c) for k, cases in kinds.items() for c in cases):
        content, options, _, expected = case
        content = content.encode() if isinstance(content, str) else content
        api.create_bank(options.get("items", files.ITEMS), f"b{number}")
        fields = {name: ",".join(v) if isinstance(v, list) else v for name, v in options.items()}
        page = admin.post(f"/banks/b{number}/upload/{kind}", fields, 422, file=content)
        offered = {parse_qsl(each, True)[0] for each in page.values(r"answer\.\d+")}
        assert offered >= {tuple(c.split("=")) for c in expected.split() if "?" not in c}, case
        assert "Fill in “" in page.text or "?" not in expected, case
        names = set(re.findall(r"\b[a-z]+_[a-z_]+\b", page.text)) - {"item_id", "record_id"}
        names -= {"shift_jis"}  # which is what that encoding is called
        assert {name for name in names if name.encode() not in content} == set(), case


def test_every_cure_in_the_source_names_an_option():
    shapes = (*OPTIONS.values(), RatingFileOptions)
    known = {name for shape in shapes for name in shape.model_fields}
    named = {
        node.args[0].value
        for path in Path(service.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Call)
        and getattr(node.func, "id", "") == "Cure"
        and isinstance(node.args[0], ast.Constant)
    }
    assert "key_row" in named
    assert named <= known


@needs_shared_data
def test_the_code_8_in_sat12_can_be_declared_as_skipped():
    items = [
        item.model_dump() for item in read_items((DATA / "sat12.items.csv").read_bytes()).items
    ]
    content, options = (
        (DATA / "sat12_options.csv").read_bytes(),
        {"items": items, "cells": "answers"},
    )
    cure = first_fault(read_batch, content, options)["cures"][0]
    assert cure == {"option": "omitted", "value": "8"}
    assert remaining(read_batch, content, options, cure) == []


@on_sqlite
def test_a_cure_brings_the_options_that_it_needs(api):
    api.create_bank("ab")
    api.post(f"{BANK}/records", content="a,b\n1,0\n0,0\n1,1\n0,1\n")
    edited = "a,b\n1,0\n1,0\n1,1\n0,1\n"
    (fault,) = api.post(f"{BANK}/records", content=edited, status=409)["errors"]
    correcting, adding = fault["cures"]
    assert (correcting["also"], set(adding)) == ({"replace": "true"}, {"option", "value"})
    query = f"?id_prefix={correcting['value']}&replace=true"
    assert api.post(f"{BANK}/records{query}", content=edited)["replaced"] == 1
