"""How many answers two records share, and the exact chance of sharing so many.

This is the generalised binomial test. Given two abilities, each item that both records answered is
a trial with its own chance of a match, and the count of matches is a sum of such trials.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from ogive.engine.analysis.security.answers import summing
from ogive.engine.analysis.security.nominal import Nominal
from ogive.engine.arrays import Floats, Indices, Mask, runs


@dataclass(frozen=True, eq=False)
class Trials:
    """The items that each of some pairs both answered: (pairs, items), padded with zeros."""

    common: Indices  # (pairs,): how many there are
    chance: Floats  # of a match
    is_match: Mask
    wrong_chance: Floats  # of a match on an answer with less than full marks
    is_wrong_match: Mask


@dataclass(frozen=True, eq=False)
class Meetings:
    """Every way for two records to meet on an item, with a curve of it for each."""

    model: Nominal

    @cached_property
    def curves(self) -> csr_array:
        """(curves, curves), with an entry for each meeting. Meetings are numbered in its order."""
        return _same(self.model.answers.item)

    @cached_property
    def matching_rows(self) -> tuple[Indices, Indices]:
        """The pairs of rows that are the same answer."""
        answers = self.model.answers
        rows = np.flatnonzero(answers.can_match)
        first, second = _same(answers.answer[rows]).nonzero()
        return rows[first], rows[second]

    @cached_property
    def _by_meeting(self) -> csr_array:
        return summing(self._number(*self.matching_rows), self.curves.nnz)

    def _number(self, first: Indices, second: Indices) -> Indices:
        """Number the meeting of each pair of rows."""
        curve = self.model.answers.curve
        start = self.curves.indptr[curve[first]]
        return np.asarray(start + curve[second] - self.curves.indices[start], np.intp)

    def match_chances(self, ours: Floats, theirs: Floats) -> Floats:
        """Give the chance of a match at each meeting, from columns of the rows' probabilities."""
        first, second = self.matching_rows
        return np.asarray(np.minimum(self._by_meeting @ (ours[first] * theirs[second]), 1))

    def trials(self, first: Indices, second: Indices) -> Trials:
        """Lay out the items that each pair of records both answered."""
        model, answers = self.model, self.model.answers
        (ours, pair), (theirs, other) = answers.rows_of(first), answers.rows_of(second)
        item, size = answers.item[answers.curve], int(answers.item[-1]) + 1
        keys = pair * size + item[ours], other * size + item[theirs]
        _, here, there = np.intersect1d(*keys, assume_unique=True, return_indices=True)
        ours, theirs, pair = ours[here], theirs[there], pair[here]
        common = np.bincount(pair, minlength=len(first))
        place, cell = (
            (pair, runs(np.zeros_like(common), common)),
            (self._number(ours, theirs), pair),
        )

        def laid_out(values: Floats | Mask) -> Floats:
            padded = np.zeros((len(first), common.max()))
            padded[place] = values
            return padded

        our_chances, their_chances = (model.probabilities(model.theta[x]) for x in (first, second))
        is_match = (answers.answer[ours] == answers.answer[theirs]) & answers.can_match[ours]
        is_wrong = answers.credit < 1
        return Trials(
            common,
            laid_out(self.match_chances(our_chances, their_chances)[cell]),
            laid_out(is_match) > 0,
            laid_out(self.match_chances(our_chances * is_wrong[:, None], their_chances)[cell]),
            laid_out(is_match & is_wrong[ours]) > 0,
        )


def upper_tails(chance: Floats) -> Floats:
    """Give P(at least m matches), for m from 0 to one more than the trials: (pairs, trials + 2).

    The recursion only adds positive terms, so the far tail keeps all its digits.
    """
    mass = np.zeros((chance.shape[1] + 2, len(chance)))
    mass[0] = 1
    for done, p in enumerate(np.ascontiguousarray(chance.T), 1):
        moved = mass[:done] * p
        mass[:done] *= 1 - p
        mass[1 : done + 1] += moved
    return np.asarray(np.minimum(mass[::-1].cumsum(axis=0)[::-1].T, 1))


def _same(labels: Indices) -> csr_array:
    """Make the square matrix with an entry wherever two labels are equal."""
    members = summing(labels, int(labels.max(initial=0)) + 1)
    same = csr_array(members.T @ members)
    same.sort_indices()
    return same
