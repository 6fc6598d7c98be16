"""No input makes a reader raise anything but a problem."""

import gzip
import io
import json
import zipfile
from contextlib import suppress
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ogive.service.kit.errors import Problem
from tests.support.files import read_batch, read_curves, read_items, workbook

quick = settings(max_examples=120, derandomize=True, deadline=None, database=None)

READERS = [
    read_batch,
    partial(read_batch, items=[], add_items=True, omitted=["9"]),
    read_items,
    partial(read_curves, model="2pl", mean=0, sd=1, form="slope_intercept"),
    read_curves,
    partial(read_batch, items=[], add_items=True, key_row=2, cells="points"),
    partial(read_batch, fixed_width="id:1-2,q{n}:3-4"),
]
LONG = "id,examinee,item,correct,answer,k,unanswered,schedule,answers,taken_at,attributes.x"
SAMPLES = [
    f"{LONG}\na,e,d1,1,,3,,NYYN,NYY,2027-01-01T00:00Z,x\na,,m1,,B,,,,,,\nb,,q1,,,,omitted,,,,\n",
    "id,item,resp\na,m1,B\na,n1,0\nb,q1,1\n",
    '"",q1,m1,d1,d1_k\n1,1,B,0,2\n2,NA,"C",1,4\n',
    'item,type,domc_keys,domc_options,status,domain,key\na,DOMC,1,4,scored,x,\nb,,,,,,"[""A""]"\n',
    "item,a,b,d,k,n,model,population_mean,population_sd\nq1,1,0.5,1,2,10,2pl,0,1\n",
    '{"id":"a","item":"q1","resp":1,"domc":{"keys":1}}\n{"id":"b","item":"d1","schedule":[true]}\n',
    '{"id":"a","responses":[{"item_id":"d1","schedule":[true,true],"answers":[]}]}\n' * 2,
    "Email,State,Started,Grade/2,Q 1 /2\na@b,Finished,2 May 2027 9:00,1,1\nAverage,,,1,1\n",
    'id,attempt,"1: a",2.0,m1\nKEY,1,x,2,B\n5,1,"y\nz",1,\n',
    "id,item,order,answers,seconds,item_position\na,d1,a|b,NY,1.5,2\n",
    "; x\n;ENTRY MEASURE ST NAME\n 1 -.4 1 q 1\n",
    "1\tq\t1\t1\t3\t3\t0\t1\t0\t2\t0\t.5\t1\n1\tr\t1\t1\t1\t2\t1\t1\t2\n0\tG\t1\t1\t0\t0\t1\n",
    ",xsi,a,b1,b2,d0,d1,tau.Cat1\nq_Cat1,1,1,0,1,0,1,1\n",
    ",xsi\nq_Cat1,1\nq_Cat2,1\n",
]
ODD = ["", " ", '"', "'", ",", ";", "\n", "\r", "\0", "{", "}", "[", "NA", "9", "-1", "1e999", "é"]
ODD += ["x" * 600, "9" * 30, "/", "id", "item", "q1", "0001-01-01T00:00+23:59", "\ufeff", "\\ud800"]


def survives(content):
    problems = []
    for read in READERS:
        try:
            read(content)
        except Problem as problem:
            problems.append(json.loads(problem.details().model_dump_json()))
    assert {problem["status"] for problem in problems} <= {413, 422}


@st.composite
def damaged(draw, samples):
    content = draw(st.sampled_from(samples))
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(content)))
        patch = draw(st.sampled_from(ODD).map(str.encode) | st.binary(max_size=2))
        content = content[:start] + patch + content[start + draw(st.integers(0, 4)) :]
    return content


@st.composite
def with_odd_cells(draw):
    rows = [
        line.split(",")
        for line in draw(st.sampled_from([text for text in SAMPLES if text[0] != "{"])).splitlines()
    ]
    for _ in range(draw(st.integers(1, 3))):
        row = rows[draw(st.integers(0, len(rows) - 1))]
        row[draw(st.integers(0, len(row) - 1))] = draw(st.sampled_from(ODD))
    return "\n".join(map(",".join, rows[: draw(st.integers(1, 4))]))


BOOK = workbook(S=[["id", "q1", "item", "a", "d"], ["a", True, "q1", 1.5, 2]])


@st.composite
def with_damaged_xml(draw):
    with zipfile.ZipFile(io.BytesIO(BOOK)) as book, zipfile.ZipFile(out := io.BytesIO(), "w") as to:
        chosen = draw(st.sampled_from(["xl/workbook.xml", "xl/worksheets/sheet1.xml"]))
        for name in book.namelist():
            to.writestr(
                name, draw(damaged([book.read(name)])) if name == chosen else book.read(name)
            )
    return out.getvalue()


@quick
@given(st.binary() | st.text().map(str.encode) | damaged([text.encode() for text in SAMPLES]))
def test_damaged_text(content):
    survives(content)


@quick
@given(with_odd_cells())
@pytest.mark.slow
def test_odd_cells(content):
    survives(content)


@settings(quick, max_examples=60)
@given(damaged([BOOK, gzip.compress(SAMPLES[1].encode(), mtime=0)]) | with_damaged_xml())
def test_damaged_archives(content):
    survives(content)


PART = b'--X\r\nContent-Disposition: form-data; name="file"; filename="f"\r\n\r\nid,q1\r\n--X--\r\n'


@quick
@given(damaged([PART]), st.sampled_from(["; boundary=X", "", "; boundary=é", ";boundary="]))
def test_damaged_multipart(content, boundary):
    with suppress(Problem):
        batch, _ = read_batch(content, sent={"content_type": "multipart/form-data" + boundary})
        assert len(batch.details.ids) == len(batch.sheets)
