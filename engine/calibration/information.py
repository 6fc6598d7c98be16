"""The observed information matrix, by Louis's identity, and the standard errors it gives.

It is the information there would be if abilities were known, less the posterior variance of
each record's score vector, plus the prior's.
"""

import numpy as np
from scipy.linalg import lapack

from ogive.engine.arrays import Floats, Indices
from ogive.engine.calibration.objective import Objective, Point
from ogive.engine.design import Block
from ogive.engine.errors import NoFiniteEstimate, TooLarge, listed
from ogive.engine.likelihood import posterior
from ogive.engine.models.base import SHAPE
from ogive.engine.parallel import each
from ogive.engine.parameters import LIMITS

MAX_PARAMETERS = 14_000  # the matrix then takes 1.6 GB

_DIFFERENCE = 1e-5
_DEGREES = 8
_NEGLIGIBLE = 1e-7  # the share of the variance that the degrees left out may hold
_CACHE_CELLS, _BATCH_CELLS = 1 << 16, 1 << 22

_Patch = tuple[Indices, Floats]  # cells of the flattened matrix, which may repeat, and their values


def check_size(parameters: int) -> None:
    if parameters > MAX_PARAMETERS:
        raise TooLarge(
            f"Standard errors for {parameters:,} parameters would need {parameters**2 * 8e-9:.1f} "
            f"GB; the limit is {MAX_PARAMETERS:,} parameters. Calibrate fewer items at a time, "
            "choose a simpler schedule effect, or go without standard errors."
        )


def information(objective: Objective, point: Point) -> Floats:
    """Minus the Hessian of the objective."""
    matrix = np.zeros((objective.layout.size, objective.layout.size))
    _add_complete(objective, point, matrix)
    _subtract_missing(objective, point, matrix)
    if objective.prior:
        objective.prior.add_information(point.vector, matrix)
    return matrix


def information_root(objective: Objective, point: Point) -> Floats:
    """The information's Cholesky factor, in the upper triangle; the rest is not cleared."""
    layout = objective.layout
    # The transpose is the layout in which LAPACK can work in place.
    root, failed_at = lapack.dpotrf(information(objective, point).T, overwrite_a=True, clean=False)
    if failed_at:
        owners = np.nonzero(layout.free)[0][failed_at - 1 : failed_at]
        names = listed(layout.index.items[item].id for item in owners)
        raise NoFiniteEstimate(
            f"The responses do not determine {f'item {names}' if names else 'the population'}, "
            "so there are no standard errors. Use the estimator map or a simpler model, or add "
            "items and records."
        )
    objective.tick()
    return np.asarray(root)


def curve_errors(objective: Objective, point: Point) -> Floats:
    """The standard errors of each curve's parameters, (C, M); NaN on anchors."""
    layout, jacobian = objective.layout, point.tables.decoded.jacobian
    if not layout.slot_count:
        return np.full(jacobian.shape[:2], np.nan)
    upper, _ = lapack.dpotri(information_root(objective, point), overwrite_c=True)
    rows, columns = layout.places[:, :, None], layout.places[:, None]
    covariance = upper[np.minimum(rows, columns), np.maximum(rows, columns)][layout.index.item]
    variances = ((jacobian @ covariance) * jacobian).sum(axis=2)
    variances[layout.anchored] = np.nan
    if "c" in layout.model.parameter_names:  # at an end of its range, c is not nearly normal
        c, (low, high) = point.tables.decoded.values[SHAPE], LIMITS["c"]
        variances[np.minimum(c - low, high - c) < 1e-3, -1] = np.nan
    return np.asarray(np.sqrt(variances))


def _add_complete(objective: Objective, point: Point, matrix: Floats) -> None:
    """With the counts held, items do not interact: one difference serves a slot of every item."""
    layout = objective.layout

    def response(places: Indices) -> Floats:
        nudge = np.zeros(layout.size)
        nudge[places] = _DIFFERENCE
        down, up = (
            objective.gradient(objective.tables(point.vector + sign * nudge), point.counts)
            for sign in (-1, 1)
        )
        return (down - up) / (2 * _DIFFERENCE)

    for places, free in zip(layout.places.T, layout.free.T, strict=True):
        np.add.at(
            matrix,
            (layout.places, places[:, None]),
            layout.spread(response(places[free])) * free[:, None],
        )
    for place in range(layout.slot_count, layout.size):
        matrix[place] = matrix[:, place] = response(np.array([place]))


def _subtract_missing(objective: Objective, point: Point, matrix: Floats) -> None:
    """A score vector is smooth in θ, so a few orthogonal polynomials carry all its variance."""
    sample, layout, grid = objective.sample, objective.layout, objective.grid
    scores, places = row_scores(objective, point)
    # Single precision halves the time, and rounds far less than the degrees left out.
    scores, slots = scores.astype(np.float32), places.shape[1]
    population = np.arange(layout.slot_count, layout.size)

    def of_block(stored: Block) -> list[_Patch]:
        block, weights, _ = posterior(stored, point.tables.logs, grid.log_weights)
        batch = sample.responses.take(block.records)
        rows = np.full((len(batch), batch.lengths.max()), layout.index.ignored_row)
        rows[np.arange(rows.shape[1]) < batch.lengths[:, None]] = sample.finder.rows(batch)
        polynomials, patches = _weighted_polynomials(grid.nodes, weights), []
        for part in _slices(
            len(rows), _BATCH_CELLS // (rows.shape[1] * scores.shape[1] * _DEGREES)
        ):
            terms = _coefficients(scores, rows[part], polynomials[part])
            own = terms[:, :, :slots].reshape(len(terms), -1, terms.shape[-1])
            own_places = places[rows[part]].reshape(len(terms), -1)
            if len(population):
                own = np.hstack([own, terms[:, :, slots:].sum(axis=1)])
                own_places = np.hstack([own_places, np.tile(population, (len(terms), 1))])
            patches.append(_squares(own, own_places, layout.size))
        return patches

    for patches in each(of_block, sample.blocks):
        for cells, squares in patches:
            np.subtract.at(matrix.ravel(), cells, squares)
        objective.tick()


def row_scores(objective: Objective, point: Point) -> tuple[Floats, Indices]:
    """Each table row's derivatives in its item's slots, then in the population's: (rows, ·, Q).

    Also the slots' places in the vector, which are −1 where there is no slot.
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


def _weighted_polynomials(nodes: Floats, weights: Floats) -> Floats:
    """Weights times each posterior's orthonormal polynomials from degree 1 up: (R, Q, degree)."""
    root = np.sqrt(weights)
    before, last, found = np.zeros_like(root), root, []
    for _ in range(_DEGREES):
        following = nodes[:, None] * last
        for known in (last, before):
            following -= known * np.einsum("qr,qr->r", following, known)
        following /= np.sqrt(np.einsum("qr,qr->r", following, following))
        before, last = last, following
        found.append(root * following)
    return np.ascontiguousarray(np.transpose(found), np.float32)


def _coefficients(scores: Floats, rows: Indices, polynomials: Floats) -> Floats:
    """Each response's scores in its record's polynomials, up to the last degree that matters."""
    width, nodes = rows.shape[1] * scores.shape[1], scores.shape[2]
    terms = np.empty((len(rows), width, _DEGREES), scores.dtype)
    for part in _slices(len(rows), _CACHE_CELLS // (width * nodes)):
        gathered = scores.take(rows[part], axis=0).reshape(-1, width, nodes)
        np.matmul(gathered, polynomials[part], out=terms[part])
    variances = np.einsum("rwd,rwd->d", terms, terms)
    degrees = 1 + (variances[1:] > _NEGLIGIBLE * variances.sum()).sum()
    return terms.reshape(*rows.shape, -1, _DEGREES)[..., :degrees]


def _squares(terms: Floats, places: Indices, size: int) -> _Patch:
    """The sum of each record's `terms @ terms.T` at its places. Terms with no place are zeros."""
    records, width, degrees = terms.shape
    used = np.flatnonzero(np.bincount(places.ravel() + 1)[1:])
    if 100 * width**2 < degrees * len(used) ** 2:  # sparse: adding cell by cell is the cheaper
        own, squares = np.maximum(places, 0), terms @ terms.transpose(0, 2, 1)
    elif (places == places[0]).all():
        flat = terms.transpose(1, 0, 2).reshape(width, records * degrees)
        own, squares = np.maximum(places[:1], 0), flat @ flat.T
    else:
        local = np.full(size + 1, len(used))
        local[used] = np.arange(len(used))
        dense = np.zeros((len(used) + 1, records, degrees), terms.dtype)
        dense[local[places], np.arange(records)[:, None]] = terms
        flat = dense[:-1].reshape(len(used), records * degrees)
        own, squares = used[None], flat @ flat.T
    return (own[:, :, None] * size + own[:, None]).ravel(), squares.astype(
        float, copy=False
    ).ravel()


def _slices(length: int, step: int) -> list[slice]:
    step = max(step, 1)
    return [slice(start, start + step) for start in range(0, length, step)]
