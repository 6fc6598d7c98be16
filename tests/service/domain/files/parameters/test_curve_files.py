"""Other programs' parameter tables. TAM's and mirt's rows and probabilities are their output."""

from functools import partial

import numpy as np
import pytest
from scipy.special import expit, softmax

from tests.support.api import BANK, places
from tests.support.files import CSV, faults, read_curves, refusal

STANDARD = {"mean": 0, "sd": 1}


def curves(text, model="2pl", **options):
    return read_curves(text, model=model, **STANDARD | options).parameters.curves


def chances(curve, theta=1.2):
    """Of each category, by the textbook formulas."""
    logits = (curve.a or 1) * (theta - np.array(curve.steps or [curve.b]))
    if curve.model in ("pcm", "gpcm"):
        return softmax([0, *logits.cumsum()])
    guess = curve.c or 0
    return -np.diff([1, *guess + (1 - guess) * expit(logits), 0])


TAM = [[0.0574, 0.9426], [0.0273, 0.0337, 0.9390]]
MIRT_GPCM = [[0.4073, 0.5927], [0.0238, 0.0325, 0.9437]]
MIRT_GRADED = [[0.4062, 0.5938], [0.0313, 0.0176, 0.9512]]
INTERCEPTS = {"form": "slope_intercept"}


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (
            ",item,alpha,beta,tau.Cat1,tau.Cat2\n1,p,1.356,-0.864,NA,NA\n2,q,1.05,-0.483,1.484,-1.484\n",
            {"fitted_as": "GPCM"},
            TAM,
        ),
        (
            ",item,N,M,xsi.item,AXsi_.Cat1,AXsi_.Cat2,B.Cat1.Dim1,B.Cat2.Dim1\n"
            "p,p,400,0.703,-1.172,-1.172,NA,1.356,0\nq,q,400,1.268,-0.508,1.051,-1.016,1.05,2.101\n",
            {"model": "gpcm"},
            TAM,
        ),
        (
            ",a1,d,g,u,ak0,ak1,ak2,d0,d1,d2\np,0.507,-0.233,0,1,NA,NA,NA,NA,NA,NA\n"
            "q,1.11,NA,NA,NA,0,1,2,0,-1.024,1.014\n",
            INTERCEPTS,
            MIRT_GPCM,
        ),
        (
            ",a,b,g,u,b1,b2\np,0.507,0.46,0,1,NA,NA\nq,1.11,NA,NA,NA,0.922,-1.835\n",
            {"partial_credit": "gpcm"},
            MIRT_GPCM,
        ),
        (
            ",a1,d,g,u,d1,d2\np,0.512,-0.234,0,1,NA,NA\nq,1.937,NA,NA,NA,1.11,0.645\n",
            INTERCEPTS,
            MIRT_GRADED,
        ),
        (
            ",a,b,g,u,b1,b2\np,0.512,0.458,0,1,NA,NA\nq,1.937,NA,NA,NA,-0.573,-0.333\n",
            {"model": "graded"},
            MIRT_GRADED,
        ),
    ],
)
def test_the_curves_give_the_programs_own_probabilities(text, options, expected):
    for curve, own in zip(curves(text, **options), expected, strict=True):
        assert chances(curve) == pytest.approx(own, abs=5e-4)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (",Gussng,Dffclt,Dscrmn\nq,0.2,-0.5,2\n", {}),
        (",c.i,(Intercept),z1\nq,0.2,1,2\n", INTERCEPTS | {"c_column": "c.i"}),
        ("item,a,b,c,d\nq,2,-0.5,0.2,1\n", {}),
        ("Label,a,c,b,g\nq,2,1,-0.5,0.2\n", {}),
        ("item,a,b,d,g\nq,2,-0.5,1,0.2\n", INTERCEPTS),
        (
            "Nr,A-Par,B-Par,C-Par,a\nq,2,-0.5,0.2,9\n",
            {"item_column": "nr"} | {f"{p}_column": f"{p}-par" for p in "abc"},
        ),
    ],
)
def test_names_of_the_3pls_parameters(text, options):
    (curve,) = curves(text, "3pl", **options)
    assert (curve.item_id, curve.a, curve.b, curve.c) == ("q", 2, -0.5, 0.2)


@pytest.mark.parametrize(
    ("text", "model", "expected"),
    [
        (",Extrmt1,Extrmt2,Dscrmn\nq,-1,0.5,2\n", "2pl", ("graded", 2)),
        ("item,alphaj,betaj1,betaj2,betaj3\nq,2,-1,0.5,NA\n", "graded", ("graded", 2)),
        (",Catgr.1,Catgr.2,Dscrmn\nq,-1,0.5,2\n", "2pl", ("gpcm", 2)),
        ("item,deltaj1,deltaj2\nq,-1,0.5\n", "rasch", ("pcm", None)),
        ("item,lambdaj,delta1,delta2\nq,-0.25,-0.75,0.75\n", "pcm", ("pcm", None)),
        (",xsi,se.xsi\nq_Cat1,-1,0.1\nq_Cat2,0.5,0.1\n", "rasch", ("pcm", None)),
    ],
)
def test_names_of_steps(text, model, expected):
    (curve,) = curves(text, model, fitted_as="tam.mml")
    assert (curve.item_id, curve.steps, curve.model, curve.a) == ("q", [-1, 0.5], *expected)


@pytest.mark.parametrize(
    ("text", "options", "fault"),
    [
        ("item,a,b,c,g\nq,2,-0.5,0.3,0.2\n", {"model": "3pl"}, ("ambiguous_column", (1, "g"))),
        (
            "item,a,b,c\nq,2,-0.1,0.2\nr,1,-0.4,0.4\n",
            {"model": "3pl"},
            ("missing_column", (1, "c")),
        ),
        ("item,a,b,difficulty\nq,2,-0.5,0.7\n", {}, ("ambiguous_column", (1, "difficulty"))),
        ("item,a,b,d\nq,2,0.4,1\n", INTERCEPTS, ("conflicting_fields", (1, "d"))),
        ("item,a,b,d\nq,2,0.4,3\n", {}, ("ambiguous_column", (1, "d"))),
        ("item,a,b1,b2\nq,2,0,1\n", {}, ("invalid_curve", (2, "b1"))),
        ("item,a,b1,b2\nq,2,,1\n", {"model": "gpcm"}, ("invalid_curve", (2, "b1"))),
        (
            ",Extrmt1,Extrmt2,Dscrmn\nq,-1,0.5,2\n",
            {"model": "gpcm"},
            ("invalid_curve", (2, "Extrmt1")),
        ),
        (
            "item,AXsi_.Cat1,AXsi_.Cat2,B.Cat1.Dim1,B.Cat2.Dim1\nq,1,2,1,3\n",
            {},
            ("invalid_curve", (2, "AXsi_.Cat1")),
        ),
    ],
)
def test_columns_that_contradict_each_other_or_the_query(text, options, fault):
    assert faults(curves, text, **options) == [fault]


def test_an_item_with_no_parameters_is_left_out_only_if_asked():
    text = "item,a,b\np,1,0\nq,,\n"
    assert "'q' has no parameters" in (detail := refusal(curves, text)["detail"])
    assert detail.endswith("?skip_rows=3")
    assert [curve.item_id for curve in curves(text, skip_rows=["3"])] == ["p"]


def test_winsteps():
    text = (
        "; ITEM  Spring, form A  May 2 2027\n"
        ";ENTRY MEASURE ST   COUNT MODLSE DISCR LOWER NAME\n"
        "     1    -.40  1   200.0    .15  1.20   .10 Long division\n"
        ";    2    5.10 -1   200.0   1.83  1.00   .00 q\n"
        ";    3     .00 -3      .0    .00   .00   .00 deleted\n"
    )
    assert faults(curves, text, "rasch") == [("fit_unstated", (2, "MEASURE"))]
    read = partial(curves, text, "rasch", fitted_as="logits")
    assert faults(read) == [("invalid_curve", (5, "NAME"))]
    found = [(c.item_id, c.b, c.b_se) for c in read(skip_rows=["5"])]
    assert found == [("Long division", -0.4, 0.15), ("q", 5.1, 1.83)]


def test_flexmirt():
    lines = [
        "1 guessed 1 1 1 2 -1.3862944 1 2",
        "1 plain 1 1 2 2 -1 0.5",
        "1 graded 1 1 2 3 2 -1 2",
        "1 gpc 1 1 3 3 0 1 0 2 0 0.5 1.5",
        "0 Group1 1 1 0 0.25 4",
    ]
    text = "\n".join(lines).replace(" ", "\t")
    found = read_curves(text).parameters
    assert (found.model, found.population.mean, found.population.sd) == ("3pl", 0.25, 2)
    assert [(c.model, c.a, c.steps or c.b) for c in found.curves] == [
        ("3pl", 2, -0.5),
        ("2pl", 0.5, 2),
        ("graded", 2, [-1, 0.5]),
        ("gpcm", 2, pytest.approx([-1, 0.5])),
    ]
    assert found.curves[0].c == pytest.approx(0.2)
    for other in (
        "1 two 1 2 2 2 0 1 1",
        "1 nominal 1 1 3 3 0 1 0.3 2 0 0.5 1.5",
        "1 cut 1 1 2",
        lines[-1],
    ):
        assert faults(read_curves, text + "\n" + other.replace(" ", "\t")) == [
            ("invalid_curve", (6, None))
        ]


def test_mixed_curves_export_and_import_again(api):
    api.create_bank(
        [
            "m",
            "r",
            {"id": "e", "max_score": 2},
            {"id": "t", "scores": [0, 2]},
            {"id": "g", "scores": [0, 1, 3]},
        ]
    )
    sent = [
        {"item_id": "m", "model": "cllm", "b": 0.1},
        {"item_id": "r", "model": "rasch", "a": 1.4, "b": 0.2},
        {"item_id": "e", "model": "graded", "a": 1.1, "steps": [-1, 0.5], "steps_se": [0.1, 0.2]},
        {"item_id": "t", "model": "gpcm", "a": 0.7, "steps": [-0.3]},
        {"item_id": "g", "model": "pcm", "a": 1.4, "steps": [0.5, -1e-7]},
    ]
    first = api.post(f"{BANK}/versions", {"model": "cllm", "population": STANDARD, "curves": sent})
    url = f"{BANK}/versions/import"
    second = api.post(url, content=api.get(f"{BANK}/versions/1/curves", headers=CSV))
    assert (second["model"], second["curves"]) == ("cllm", first["curves"])

    url += "?model=gpcm&mean=0&sd=1"
    assert api.post(url, content="item,a,b1\nt,1.5,0.2\n")["curves"][0]["model"] == "2pl"
    assert places(api.post(url, content="item,a,b1,b2\ng,1,0,1\n", status=422)) == [
        ("invalid_curve", (2, "b1"))
    ]
