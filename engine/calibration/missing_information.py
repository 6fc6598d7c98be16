"""The information lost by not knowing abilities: the posterior variance of each record's score.

By Louis's identity, observed information = complete information − Σ Var(score | record).
A score vector is smooth in θ, so its coefficients in the first few of the posterior's own
orthonormal polynomials carry all its variance. They are kept in single precision, which halves
the time and rounds far less than the degrees left out. Shapes: D degrees, R records of up to L
responses, S free parameters to an item, Q nodes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive.engine.arrays import Floats, Indices, runs, slices
from ogive.engine.blocks import Block
from ogive.engine.calibration.objective import Objective, Point
from ogive.engine.likelihood import BlockTask, posterior
from ogive.engine.parallel import parallel_map

_MOST_DEGREES = 8
_NEGLIGIBLE = 1e-5  # a degree's share of the variance
_PILOT_RECORDS = 32  # of each block, which show how many degrees it needs
_MIRRORED_ROWS = 128  # at once, since a copy of the whole matrix could take gigabytes
_CACHE_CELLS, _BATCH_CELLS = 1 << 17, 1 << 22

_Singles = NDArray[np.float32]
_Patch = tuple[Indices, Floats]  # cells of the flattened matrix, which may repeat, and their values


class RowScores(NamedTuple):
    """The derivatives of each table row, and of each group's log weights, in the vector."""

    own: Floats  # (rows, S, Q): in the free parameters of the row's item
    places: Indices  # (rows, S): where those are in the vector, or −1
    shared: Floats  # (·, rows, Q): in the families' slopes, and the population's mean and log SD
    groups: Floats  # (G, J, Q)

    def common(self, block: Block, task: BlockTask) -> list[Floats]:
        """Return the records' (Q, R) scores in each parameter that is not an item's own."""
        shape = self.groups[0, :, task.window].shape[1], len(block.records)
        return [
            *(block.sums(table[:, task.window], np.zeros(shape[0])) for table in self.shared),
            *(np.broadcast_to(own[task.window, None], shape) for own in self.groups[task.group]),
        ]


def subtract_missing(objective: Objective, point: Point, matrix: Floats) -> None:
    """Subtract the posterior variance of the records' score vectors from `matrix`, in place."""
    sample, layout, tables = objective.sample, objective.layout, point.tables
    scores = row_scores(objective, point)
    pieces = _Pieces(scores, layout.index.ignored_row)
    common = np.arange(layout.item_size, layout.size)

    def of_block(task: BlockTask) -> list[_Patch]:
        log_weights = tables.log_weights[task.group]
        block, weights, _ = posterior(task.block, tables.logs, log_weights, task.window)
        nodes = objective.grid.nodes[task.window]
        of_items = pieces.scores[:, :, task.window].astype(np.float32, "C")
        batch = sample.responses.take(block.records)
        rows = pieces.by_record(sample.finder.rows(batch), batch.offsets)
        degrees = _degrees_needed(
            of_items, rows, scores.groups[task.group, :, task.window], nodes, weights
        )
        polynomials = _weighted_polynomials(nodes, weights, degrees)
        totals = scores.common(block, task)
        width, patches = rows.shape[1] * of_items.shape[1], []
        for part in slices(len(rows), _BATCH_CELLS // (width * degrees)):
            terms = _coefficients(of_items, rows[part], polynomials[part], len(common))
            own = pieces.places.take(rows[part], axis=0).reshape(-1, width)
            for column, total in enumerate(totals, width):
                terms[:, :, column] = (total.T[part, None] @ polynomials[part])[:, 0].T
            own = np.hstack([own, np.broadcast_to(common, (len(own), len(common)))])
            patches.append(_squares(terms, own, layout.size))
        return patches

    for patches in parallel_map(of_block, objective.tasks):
        for cells, squares in patches:
            np.subtract.at(matrix.ravel(), cells, squares)
        objective.tick()
    for band in slices(layout.size, _MIRRORED_ROWS):
        matrix[: band.start, band] = matrix[band, : band.start].T
        matrix[band, band] = np.tril(matrix[band, band]) + np.tril(matrix[band, band], -1).T


def row_scores(objective: Objective, point: Point) -> RowScores:
    """Work out the `RowScores` at a point."""
    layout, index, tables = objective.layout, objective.layout.index, point.tables
    decoded, width, nodes = tables.decoded, layout.free.shape[1], objective.grid.nodes
    parts = []
    for block, derivatives in zip(layout.functions.blocks, tables.derivatives, strict=True):
        jacobian = decoded.jacobian[block.steps.T].reshape(len(block.curves), -1, width)
        by_a = derivatives[:, :, :, 0].sum(axis=2, keepdims=True)
        by_theta = -derivatives[:, :, :, layout.names.index("b")].sum(axis=2, keepdims=True)
        columns = [
            jacobian.mT @ derivatives.reshape(*block.rows.shape, -1, len(nodes)),
            by_a * decoded.slope_jacobian[block.steps[0], :, None],
        ]
        columns += [by_theta] * layout.estimates_mean
        columns += [by_theta * decoded.sd * nodes] * layout.estimates_sd
        parts.append(np.concatenate(columns, axis=2))
    scores = layout.functions.joined(parts, *parts[0].shape[2:])
    averaged = index.per_item(scores[: len(index)] * index.shares(tables.logs)[:, None])
    scores = np.concatenate([scores, np.zeros_like(scores[:1]), averaged])
    places = np.where(layout.free, layout.places, -1)[index.row_item]
    places[index.ignored_row] = -1
    shared = scores[:, width:].transpose(1, 0, 2)
    return RowScores(scores[:, :width], places, shared, decoded.groups.scores(objective.grid))


class _Pieces:
    """Rows' scores, cut to a typical item's width, so that one long essay pads no other item."""

    def __init__(self, scores: RowScores, ignored_row: int) -> None:
        sizes = (scores.places >= 0).sum(axis=1)
        width = int(np.median(sizes[sizes > 0])) if sizes.any() else 1
        self._counts = np.maximum(-(-sizes // width), 1)
        self._starts = self._counts.cumsum() - self._counts
        self._blank = self._starts[ignored_row]
        row = np.arange(len(sizes)).repeat(self._counts)[:, None]
        columns = runs(0 * sizes, self._counts)[:, None] * width + np.arange(width)
        is_used = columns < sizes[row]
        self.scores: Floats = scores.own[row, columns * is_used] * is_used[:, :, None]
        self.places: Indices = np.where(is_used, scores.places[row, columns * is_used], -1)

    def by_record(self, rows: Indices, offsets: Indices) -> Indices:
        """The pieces of each record's rows, padded with a blank one: (R, L)."""
        if len(self.places) > len(self._counts):
            offsets = np.append(0, self._counts[rows].cumsum())[offsets]
            rows = runs(self._starts[rows], self._counts[rows])
        lengths = np.diff(offsets)
        found = np.full((len(lengths), lengths.max()), self._blank)
        found[np.arange(found.shape[1]) < lengths[:, None]] = rows
        return found


def _degrees_needed(
    scores: _Singles, rows: Indices, of_groups: Floats, nodes: Floats, weights: Floats
) -> int:
    pilot = slice(None, None, 1 + len(rows) // _PILOT_RECORDS)
    polynomials = _weighted_polynomials(nodes, weights[:, pilot], _MOST_DEGREES)
    terms = _coefficients(scores, rows[pilot], polynomials)
    variances = np.stack(
        [np.einsum("drw,drw->d", terms, terms), ((of_groups @ polynomials) ** 2).sum(axis=(0, 1))]
    )
    matters = variances[:, 1:] > _NEGLIGIBLE * variances.sum(axis=1, keepdims=True)
    return 1 + int(matters.sum(axis=1).max())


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
    for part in slices(len(rows), _CACHE_CELLS // (width * nodes)):
        gathered = scores.take(rows[part], axis=0).reshape(-1, width, nodes)
        terms[:, part, :width] = (gathered @ polynomials[part]).transpose(2, 0, 1)
    return terms


def _squares(terms: _Singles, places: Indices, size: int) -> _Patch:
    """The lower triangle of the sum of the terms' outer products, each at its record's places.

    Those rise, but for any at −1, where the terms are zeros.
    """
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
    row, column = np.tril_indices(count := own.shape[1])
    cells = (own * size).take(row, axis=1) + own.take(column, axis=1)
    lower = squares.reshape(len(own), -1).take(row * count + column, axis=1)
    return cells.ravel(), lower.astype(float).ravel()
