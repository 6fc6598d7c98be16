"""Yen's Q3: pairs of items whose residuals go together, as when one gives the other away.

Residuals at a point estimate of θ correlate at about −1 / (items − 1) even where the model
holds. Taking them one posterior SD to either side of it removes that, on any length of test.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csr_array, triu
from scipy.special import ndtr

from ogive.engine.analysis.cohort import CohortPosteriors
from ogive.engine.analysis.false_discovery import q_values
from ogive.engine.arrays import Floats
from ogive.engine.blocks import BLOCK_RECORDS, DENSE_SHARE

MIN_PAIR_RECORDS = 50
MIN_Q3 = 0.2
FALSE_DISCOVERIES = 0.01

_SCREEN_Q3 = 0.1
_MOST_PAIRS = 500


@dataclass(frozen=True, slots=True)
class DependentPair:
    """Two items whose residuals correlate, over the `n` records that have both."""

    item_ids: tuple[str, str]
    q3: float
    n: int
    q_value: float


def dependent_pairs(cohort: CohortPosteriors, theta: Floats, se: Floats) -> list[DependentPair]:
    """List the pairs whose Q3 is both large and beyond chance, the largest first."""
    sides = _residuals(cohort, theta, se)
    given = sides[0].copy()
    given.data[:] = 1
    together = coo_array(triu(_products(given), 1))
    enough = together.data >= MIN_PAIR_RECORDS
    if not enough.any():
        return []
    first, second, n = together.row[enough], together.col[enough], together.data[enough]
    products = _products(sides[0]) + _products(sides[1])
    spread = np.sqrt(products.diagonal() / np.maximum(given.sum(axis=0), 1))
    # A first look, with each item's spread over all its records and not only the pair's.
    z = products[first, second] / (np.sqrt(n) * spread[first] * spread[second] + 1e-30)
    promising = np.flatnonzero(z > _SCREEN_Q3 * np.sqrt(n))
    chosen = promising[np.argsort(-z[promising])[:_MOST_PAIRS]]
    if not len(chosen):
        return []
    columns = [side.tocsc() for side in sides]
    q3, p_values = np.array([_q3(columns, first[at], second[at]) for at in chosen]).T
    items = cohort.index.items
    pairs = [
        DependentPair((items[first[at]].id, items[second[at]].id), float(r), int(n[at]), float(q))
        for at, r, q in zip(chosen, q3, q_values(p_values, len(n)), strict=True)
        if r >= MIN_Q3 and q <= FALSE_DISCOVERIES
    ]
    return sorted(pairs, key=lambda pair: -pair.q3)


def _residuals(cohort: CohortPosteriors, theta: Floats, se: Floats) -> list[csr_array]:
    """Records × items matrices of the points less those expected, at θ − se and at θ + se."""
    index, parameters = cohort.index, cohort.parameters
    rows = cohort.finder.rows(cohort.responses)
    counted = rows < index.ignored_row
    lengths = cohort.responses.without(~counted).lengths
    points, curves = index.row_points[rows[counted]], index.categories.curve[rows[counted]]
    own, layout = (
        parameters.functions.take(curves),
        (index.item[curves], np.r_[0, lengths.cumsum()]),
    )
    sides = []
    for side in (theta - se, theta + se):
        expected = own.expected_scores(side.repeat(lengths)[:, None])[:, 0]
        residuals = (points - expected).astype(np.float32)
        sides.append(csr_array((residuals, *layout), shape=(len(theta), len(index.items))))
    return sides


def _products(matrix: csr_array) -> csr_array:
    """matrixᵀ matrix. On a sparse design, only items that met in a record cost anything."""
    records, items = matrix.shape
    if matrix.nnz < DENSE_SHARE * records * items:
        return csr_array(matrix.T @ matrix)
    total = np.zeros((items, items), matrix.dtype)
    for start in range(0, records, BLOCK_RECORDS):
        block = matrix[start : start + BLOCK_RECORDS].toarray()
        total += block.T @ block
    return csr_array(total)


def _q3(sides: list[Any], first: int, second: int) -> tuple[float, float]:
    """One pair's Q3 over the records that have both, and its one-sided p-value."""
    starts, records = sides[0].indptr, sides[0].indices
    spans = [slice(starts[item], starts[item + 1]) for item in (first, second)]
    _, *shared = np.intersect1d(
        records[spans[0]], records[spans[1]], assume_unique=True, return_indices=True
    )
    x, y = (
        np.array([side.data[span][own] for side in sides], float)
        for span, own in zip(spans, shared, strict=True)
    )
    x, y = x - x.mean(), y - y.mean()
    terms, scale = (x * y).mean(axis=0), np.sqrt((x**2).mean() * (y**2).mean()) + 1e-30
    # On two easy items one shared slip makes a large r. The terms' own spread allows for that.
    variance = max(len(terms) * scale**2, terms @ terms)
    return terms.mean() / scale, ndtr(-terms.sum() / np.sqrt(variance))
