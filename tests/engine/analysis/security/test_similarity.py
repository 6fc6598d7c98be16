"""Pairs, clusters and groups, against exact arithmetic, planted copying and honest exams."""

from collections import Counter, defaultdict
from dataclasses import replace
from fractions import Fraction
from itertools import combinations
from math import exp

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import binom

from ogive.engine import Outcome, Responses
from ogive.engine.analysis.security import screen, similarity
from ogive.engine.analysis.security.alike_groups import find_groups
from ogive.engine.analysis.security.answers import NO_OPTION, comparable
from ogive.engine.analysis.security.matches import Meetings
from ogive.engine.analysis.security.similarity import find_pairs
from ogive.engine.errors import TooLittleData
from studies import copying
from studies.copying import Exam, copy

KINDS = {
    "options and omissions": lambda: copying.hurried(150, 60, 1),
    "overlapping forms": lambda: copying.drawn(150, 60, 1),
    "DOMC": lambda: copying.domc(150, 1),
    "partial credit": lambda: copying.marked("gpcm", 150, 30, 1),
    "adaptive": lambda: copying.adaptive_domc(150, 1),
}


def checked(exam, people=None, **options):
    people = np.arange(len(exam.responses)) if people is None else people
    return find_pairs(exam.model(), people, **options)


def with_copies(exam, *pairs, share=1.0):
    for pair in pairs:
        copy(exam, *pair, share, np.random.default_rng(0))
    return exam


class ByHand:
    """The test in plain loops and whole fractions. It takes only the fitted model's numbers."""

    def __init__(self, exam, model):
        responses, kept = exam.responses, np.flatnonzero(comparable(*exam))
        self.theta, self.sheets, self.curves = model.theta, defaultdict(dict), defaultdict(dict)
        answers = np.where(exam.options == NO_OPTION, responses.outcome, exam.options)
        columns = responses.record, responses.item, responses.scheduled, answers
        entries = list(zip(*(each[kept].tolist() for each in columns), strict=True))
        times = Counter((item, answer) for _, item, _, answer in entries)
        for (record, item, count, answer), row in zip(entries, model.answers.row, strict=True):
            shared = answer if times[item, answer] > 1 else None
            self.sheets[record][item] = count, shared
            self.curves[item, count][shared] = model.coefficients[row]

    def chances(self, record, item):
        curve = self.curves[item, self.sheets[record][item][0]]
        weights = {answer: exp(a + b * self.theta[record]) for answer, (a, b) in curve.items()}
        return {x: w / sum(weights.values()) for x, w in weights.items() if x is not None}

    def test(self, first, second):
        common, mass, matches = self.sheets[first].keys() & self.sheets[second].keys(), [1], 0
        for item in common:
            ours, theirs = self.chances(first, item), self.chances(second, item)
            p = Fraction(sum(ours[answer] * theirs.get(answer, 0) for answer in ours))
            mass = [a * (1 - p) + b * p for a, b in zip([*mass, 0], [0, *mass], strict=True)]
            matches += self.sheets[first][item][1] == self.sheets[second][item][1] is not None
        return len(common), matches, [float(sum(mass[at:])) for at in range(len(mass) + 1)]


@pytest.mark.parametrize("kind", KINDS)
def test_p_values_match_exact_fractions_even_far_in_the_tail(kind):
    exam = with_copies(KINDS[kind](), (0, 2))
    model = exam.model()
    first, second = np.array([(0, 2), *combinations(range(3, 7), 2)]).T
    pairs, by_hand = similarity.tested(Meetings(model), first, second, 2), ByHand(exam, model)
    assert len(pairs) == 7
    for pair in pairs:
        common, matches, tails = by_hand.test(*pair.records)
        assert (pair.items, pair.matches) == (common, matches)
        assert pair.p_value == pytest.approx(tails[matches], rel=1e-10, abs=0)
        assert pair.expected_matches == pytest.approx(sum(tails[1:]))
        low, high = pair.usual_matches
        assert tails[low] - tails[high + 1] >= 0.95
        assert tails[low + 1] < 0.975
        assert tails[high] >= 0.025
    assert pairs[0].matches >= pairs[0].items - 2  # but for runs that were filled in


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_the_screen_loses_no_pair_that_the_exact_test_would_name(kind):
    exam = with_copies(KINDS[kind](), *((at, at + 2) for at in range(0, 100, 4)), share=0.6)
    model, people = exam.model(), np.arange(150)
    found = find_pairs(model, people, alpha=5)
    every = similarity.tested(Meetings(model), *np.triu_indices(150, 1), found.threshold)
    assert every
    assert {pair.records for pair in found.pairs} == {pair.records for pair in every}


def test_the_model_recovers_each_options_curve_and_each_ability():
    rng = np.random.default_rng(0)
    theta, intercepts = rng.normal(size=4000), rng.normal(0, 0.6, (40, 4))
    slopes = rng.normal(0, 0.3, (40, 4)) + np.array([1.2, 0, 0, 0])
    chosen = (intercepts + slopes * theta[:, None, None] + rng.gumbel(size=(4000, 40, 4))).argmax(2)
    model = Exam(Responses.from_matrix((chosen == 0).astype(int)), chosen.ravel()).model()
    at = np.array([-1.0, 0, 1])
    truth = softmax(intercepts[..., None] + slopes[..., None] * at, axis=1).reshape(-1, 3)
    assert np.sqrt(np.mean((model.probabilities(at) - truth) ** 2)) < 0.012
    assert np.corrcoef(model.theta, theta)[0, 1] > 0.93


def test_copiers_are_named_and_three_who_share_answers_are_a_cluster():
    found = checked(with_copies(copying.fixed(80, 100, 2), (1, 0), (2, 0), (11, 10), share=0.95))
    assert {pair.records for pair in found.pairs} == {(0, 1), (0, 2), (1, 2), (10, 11)}
    assert found.clusters == [[0, 1, 2]]
    assert found.threshold == 0.05 / (80 * 79 / 2)
    assert all(pair.matches >= pair.least_to_name > pair.usual_matches[1] for pair in found.pairs)


def test_a_persons_own_sittings_are_no_pair():
    exam = with_copies(copying.fixed(80, 100, 2), (1, 0))
    found = checked(exam, np.array([0, *range(79)]))
    assert (found.pairs, found.pairs_compared) == ([], 80 * 79 // 2 - 1)
    with pytest.raises(TooLittleData):
        checked(exam, np.zeros(80, int))


@pytest.mark.parametrize("late", [Outcome.OMITTED, Outcome.NOT_REACHED, Outcome.WRONG])
def test_two_who_left_the_end_blank_or_filled_it_in_are_not_named(late):
    responses, options = copying.fixed(300, 100, 3)
    is_late = (responses.record < 2) & (responses.item >= 30)
    outcome = np.where(is_late, late, responses.outcome).astype(np.uint8)
    exam = Exam(replace(responses, outcome=outcome), np.where(is_late, 7, options))
    assert not checked(exam).pairs
    assert comparable(*exam)[:100].tolist() == [True] * 30 + [False] * 70


def test_two_who_had_the_same_domc_schedule_are_expected_to_match_more():
    responses = copying.domc(648, 0).responses
    twins, scheduled = range(0, 80, 4), responses.scheduled.copy()
    drawn = copying.marks_only(responses)
    for at in twins:
        scheduled[responses.record == at + 2] = scheduled[responses.record == at]
    alike = copying.marks_only(replace(responses, scheduled=scheduled))
    first = np.array(twins)
    apart, together = (
        Meetings(exam.model()).trials(first, first + 2).chance.sum(axis=1).mean()
        for exam in (drawn, alike)
    )
    assert together > apart + 0.5


def test_reach_is_the_share_whose_exact_copy_would_be_named():
    short, long = (checked(copying.marked("2pl", 200, items, 0)).reach for items in (10, 120))
    assert (short, long > 0.9) == (0, True)


def test_in_a_crowd_of_copies_everyone_is_still_named(monkeypatch):
    monkeypatch.setattr(screen, "MOST_PAIRS", 50)
    found = checked(with_copies(copying.fixed(400, 100, 2), *((at, 0) for at in range(1, 20))))
    assert not found.is_whole
    assert len(found.pairs) < 20 * 19 / 2
    assert {at for pair in found.pairs for at in pair.records} == set(range(20))


@pytest.mark.parametrize(("size", "seed"), [(80, 2), (80, 3), (200, 3)])
def test_a_crowd_with_one_sheet_is_named_and_turns_no_suspicion_on_the_rest(size, seed):
    exam = copying.fixed(size, 100, seed)
    assert copying.with_crowd(exam, 0.9, np.random.default_rng(0)) == (1, False)


def test_a_group_that_shares_a_few_answers_stands_out_though_no_pair_does():
    exam = with_copies(copying.fixed(400, 100, 4), *((at, 0) for at in range(1, 20)), share=0.2)
    model, people = exam.model(), np.arange(400)
    labels = [str(at // 20) if at < 384 else None for at in people]
    groups = find_groups(model, labels, people)
    assert [group.label for group in groups if group.stands_out] == ["0"]
    assert len(groups) == 19  # the last has only four people
    assert not find_pairs(model, people).pairs

    trials = Meetings(model).trials(*np.triu_indices(20, 1))
    beyond = (trials.is_match - trials.chance).sum(axis=1).mean()
    assert groups[0].extra_matches == pytest.approx(beyond, abs=1)


def test_random_groups_get_p_values_that_are_not_too_small():
    model, people = copying.fixed(1000, 60, 5).model(), np.arange(1000)
    p_values = np.array(
        [x.p_value for x in find_groups(model, list(map(str, people // 5)), people)]
    )
    assert (p_values < 0.05).sum() <= binom.ppf(0.99, 200, 0.05)
    assert (p_values < 0.5).sum() >= 50


@pytest.mark.slow
def test_at_most_one_honest_exam_in_twenty_names_anyone():
    alarms = [copying.false_alarms(make(s)) for make in copying.EXAMS.values() for s in range(4)]
    assert np.mean(alarms, axis=0).max() <= 0.05
