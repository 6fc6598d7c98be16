"""The information lost by not knowing abilities: the posterior variance of each record's score.

By Louis's identity, observed information = complete information − Σ Var(score | record).
A score vector is smooth in θ, so its coefficients in the first few of the posterior's own
orthonormal polynomials carry all its variance. They are kept in single precision, which halves
the time and rounds far less than the degrees left out. Shapes: D degrees, R records of up to L
responses, S free parameters to an item, Q nodes.
"""

import numpy as np
from numpy.typing import NDArray

from ogive.engine.arrays import Floats, Indices
from ogive.engine.calibration.objective import Objective, Point
from ogive.engine.design import Block
from ogive.engine.likelihood import posterior
from ogive.engine.parallel import each

_MOST_DEGREES = 8
_NEGLIGIBLE = 1e-5  # a degree's share of the variance
_PILOT_RECORDS = 32  # of each block, which show how many degrees it needs
_CACHE_CELLS, _BATCH_CELLS = 1 << 17, 1 << 22

_Singles = NDArray[np.float32]
_Patch = tuple[Indices, Floats]  # cells of the flattened matrix, which may repeat, and their values


def subtract_missing(objective: Objective, point: Point, matrix: Floats) -> None:
    sample, layout, grid = objective.sample, objective.layout, objective.grid
    scores, places = row_scores(objective, point)
    own_size = places.shape[1]
    population = np.arange(layout.item_size, layout.size)

    def of_block(task: tuple[Block, slice]) -> list[_Patch]:
        stored, window = task
        block, weights, _ = posterior(stored, point.tables.logs, grid.log_weights, window)
        nodes, of_items = grid.nodes[window], scores[:, :own_size, window].astype(np.float32, "C")
        of_population = scores[:, own_size:, window].transpose(1, 0, 2)
        batch = sample.responses.take(block.records)
        rows = np.full((len(batch), batch.lengths.max()), layout.index.ignored_row)
        rows[np.arange(rows.shape[1]) < batch.lengths[:, None]] = sample.finder.rows(batch)
        degrees = _degrees_needed(of_items, rows, nodes, weights)
        polynomials = _weighted_polynomials(nodes, weights, degrees)
        totals = [block.sums(table, np.zeros(len(nodes))) for table in of_population]
        width, patches = rows.shape[1] * own_size, []
        for part in _slices(len(rows), _BATCH_CELLS // (width * degrees)):
            terms = _coefficients(of_items, rows[part], polynomials[part], len(population))
            own = places.take(rows[part], axis=0).reshape(-1, width)
            for column, total in enumerate(totals, width):
                terms[:, :, column] = (total.T[part, None] @ polynomials[part])[:, 0].T
            own = np.hstack([own, np.broadcast_to(population, (len(own), len(population)))])
            patches.append(_squares(terms, own, layout.size))
        return patches

    for patches in each(of_block, objective.windowed_blocks):
        for cells, squares in patches:
            np.subtract.at(matrix.ravel(), cells, squares)
        objective.tick()


def row_scores(objective: Objective, point: Point) -> tuple[Floats, Indices]:
    """Each row's derivatives in its item's free parameters, then the population's: (rows, ·, Q).

    Also the free parameters' places in the vector, which are −1 where there is no free parameter.
    """
    layout, index, tables = objective.layout, objective.layout.index, point.tables
    by_theta = -tables.derivatives[:, :, [layout.model.parameter_names.index("b")]]
    parts = [tables.decoded.jacobian.transpose(0, 2, 1) @ tables.derivatives]
    parts += [by_theta] * layout.estimates_mean
    parts += [by_theta * tables.decoded.sd * objective.grid.nodes] * layout.estimates_sd
    wrong, right = np.concatenate(parts, axis=2)
    averaged = index.per_item(wrong * index.shares(tables.logs)[:, None])
    places = np.where(layout.free, layout.places, -1)
    return (
        np.concatenate([wrong, right, np.zeros_like(wrong[:1]), averaged]),
        np.vstack([places[index.item], places[index.item], np.full_like(places[0], -1), places]),
    )


def _degrees_needed(scores: _Singles, rows: Indices, nodes: Floats, weights: Floats) -> int:
    pilot = slice(None, None, 1 + len(rows) // _PILOT_RECORDS)
    polynomials = _weighted_polynomials(nodes, weights[:, pilot], _MOST_DEGREES)
    terms = _coefficients(scores, rows[pilot], polynomials)
    variances = np.einsum("drw,drw->d", terms, terms)
    return 1 + int((variances[1:] > _NEGLIGIBLE * variances.sum()).sum())


def _weighted_polynomials(nodes: Floats, weights: Floats, degrees: int) -> _Singles:
    """The (Q, R) weights times each posterior's polynomials from degree 1 up: (R, Q, D)."""
    found = np.empty((*weights.T.shape, degrees), np.float32)
    root = np.sqrt(weights.T, order="C")
    known = [root]
    for degree in range(degrees):
        following = nodes * known[-1]
        for earlier in known[-2:]:  # it is orthogonal to the others already
            following -= earlier * np.vecdot(following, earlier)[:, None]
        following *= np.vecdot(following, following)[:, None] ** -0.5
        known.append(following)
        found[:, :, degree] = root * following
    return found


def _coefficients(
    scores: _Singles, rows: Indices, polynomials: _Singles, spare: int = 0
) -> _Singles:
    """Each response's scores in its record's polynomials: (D, R, L × S + `spare`)."""
    width, nodes = rows.shape[1] * scores.shape[1], scores.shape[2]
    terms = np.empty((polynomials.shape[2], len(rows), width + spare), scores.dtype)
    for part in _slices(len(rows), _CACHE_CELLS // (width * nodes)):
        gathered = scores.take(rows[part], axis=0).reshape(-1, width, nodes)
        terms[:, part, :width] = (gathered @ polynomials[part]).transpose(2, 0, 1)
    return terms


def _squares(terms: _Singles, places: Indices, size: int) -> _Patch:
    """The sum of the terms' outer products, each at its record's places. At −1 they are zeros."""
    degrees, records, width = terms.shape
    if (places == places[0]).all():
        flat = terms.reshape(degrees * records, width)
        own, squares = np.maximum(places[:1], 0), flat.T @ flat
    else:
        used = np.flatnonzero(np.bincount(places.ravel() + 1)[1:])
        if 100 * width**2 < degrees * len(used) ** 2:  # sparse: cell by cell is the cheaper
            by_record = terms.transpose(1, 0, 2)
            own, squares = np.maximum(places, 0), by_record.mT @ by_record
        else:
            local = np.full(size + 1, len(used))
            local[used] = np.arange(len(used))
            dense = np.zeros((degrees, records, len(used) + 1), terms.dtype)
            dense[:, np.arange(records)[:, None], local[places]] = terms
            flat = dense.reshape(degrees * records, -1)[:, :-1]
            own, squares = used[None], flat.T @ flat
    cells = own[:, :, None] * size + own[:, None]
    return cells.ravel(), squares.astype(float).ravel()


def _slices(length: int, step: int) -> list[slice]:
    step = max(step, 1)
    return [slice(start, start + step) for start in range(0, length, step)]
