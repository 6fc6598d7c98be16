"""Assembly, against enumeration and against the forms' own curves."""

from collections import Counter
from itertools import combinations, pairwise

import numpy as np
import pytest

from ogive.engine.analysis.precision import form_profiles
from ogive.engine.assembly.assemble import OutOfTime, assemble
from ogive.engine.assembly.specification import CannotAssemble, FormSpecification
from ogive.engine.pool import PoolContent
from ogive.engine.simulation import standard_bank
from tests.shared_data import needs_shared_data
from tests.support.pools import QUOTAS, ids_of, mixed_pool, pool500

POOL, CONTENT = mixed_pool(160)
BLUEPRINT = {"X": 8, "Y": 7}


def profiles(parameters, forms, theta):
    found = [form_profiles(parameters.only(form), theta).average for form in forms]
    return np.array([each.information for each in found]), np.array(
        [e.expected_score for e in found]
    )


def check(asked, content, forms):
    for form in forms:
        assert len(set(form)) == asked.length
        assert set(asked.anchors) <= set(form)
        assert asked.blueprint.items() <= Counter(map(content.domains.get, form)).items()
        assert not any({*pair} <= {*form} for pair in content.enemies)
    for one, other in combinations([*forms, asked.like], 2):
        assert len({*one} & {*other} - {*asked.anchors}) <= asked.max_overlap


@needs_shared_data
def test_three_forms_agree_and_have_nearly_all_the_information_there_is():
    parameters, content = pool500()
    asked = FormSpecification(3, 60, {domain: 2 * count for domain, count in QUOTAS.items()})
    forms = assemble(parameters, asked, content, [0.5]).forms
    check(asked, content, forms)
    information, scores = profiles(parameters, forms, [0.5, -2, -1, 0, 1, 2])
    assert np.ptp(information, axis=0).max() <= 0.05
    assert np.ptp(scores[:, 0]) <= 0.05
    by_item = np.sort(parameters.functions.information(np.array([0.5]))[:, 0])
    assert information[:, 0].sum() >= 0.99 * by_item[-180:].sum()


def test_one_form_is_the_best_of_all_that_there_are():
    pool = standard_bank("3pl", 12, 2)
    ids = ids_of(pool)
    content = PoolContent(dict(zip(ids, "XY" * 6, strict=True)), list(pairwise(ids[:8])))
    by_item = dict(zip(ids, pool.functions.information(np.array([0.4]))[:, 0], strict=True))
    allowed = [
        form
        for form in combinations(ids, 5)
        if sum(content.domains[name] == "X" for name in form) == 2
        and not any({*pair} <= {*form} for pair in content.enemies)
    ]
    best = max(allowed, key=lambda form: sum(map(by_item.get, form)))
    assert assemble(pool, FormSpecification(1, 5, {"X": 2}), content, [0.4]).forms == [list(best)]


@pytest.mark.parametrize(
    "more",
    [
        {"max_overlap": 4, "anchors": ["m000", "m001"]},
        {"like": ids_of(POOL)[30:50], "anchors": ["m030"], "max_overlap": 1},
    ],
)
def test_mixed_forms_keep_every_rule_and_come_out_the_same_again(more):
    asked, withheld = FormSpecification(3, 20, BLUEPRINT, tolerance=0.15, **more), ids_of(POOL)[-9:]
    found = assemble(POOL, asked, CONTENT, [-0.3, 0.8], withheld)
    check(asked, CONTENT, found.forms)
    assert not {*withheld}.intersection(np.ravel(found.forms))
    every = [*found.forms, *filter(None, [asked.like])]
    information, _ = profiles(POOL, every, found.theta)
    _, scores = profiles(POOL, every, [-0.3, 0.8, 50])
    assert np.ptp(information, axis=0).max() == pytest.approx(found.information_difference)
    assert np.ptp(scores, axis=0).max() == pytest.approx(found.score_difference)
    assert max(found.information_difference, found.score_difference) <= 0.15
    assert assemble(POOL, asked, CONTENT, [-0.3, 0.8], withheld).forms == found.forms


@pytest.mark.parametrize("overlap", [0, 1])
def test_forms_are_found_where_the_best_first_form_would_leave_none(overlap):
    pool = standard_bank("2pl", 8 - overlap, 1)
    ranked = [ids_of(pool)[at] for at in pool.functions.information(np.zeros(1))[:, 0].argsort()]
    asked, content = FormSpecification(2, 4, max_overlap=overlap), PoolContent(enemies=[ranked[:2]])
    check(asked, content, assemble(pool, asked, content, [0]).forms)


@pytest.mark.parametrize(
    ("asked", "short"),
    [
        (FormSpecification(3, 20, {"X": 19}), [("blueprint", 3)]),
        (FormSpecification(3, 20, {"typo": 2}), [("blueprint", 6)]),
        (FormSpecification(4, 45, max_overlap=1), [("length", 14)]),
        (FormSpecification(2, 9, anchors=["m000", "m010"]), [("anchors", 1)]),
        (FormSpecification(2, 9, {"X": 1}, anchors=["m000", "m003", "m006"]), [("anchors", 2)]),
        (FormSpecification(1, 154), [("enemies", 4)]),
    ],
)
def test_a_request_that_cannot_be_met_says_what_is_short(asked, short):
    with pytest.raises(CannotAssemble) as refusal:
        assemble(POOL, asked, CONTENT)
    assert [found[:2] for found in refusal.value.shortfalls] == short


def test_running_out_of_time_gives_no_forms():
    with pytest.raises(OutOfTime):
        assemble(POOL, FormSpecification(2, 10), CONTENT, time_limit=0)
