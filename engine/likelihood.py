"""The kernel: marginal likelihoods and expected counts on a grid, for any model.

This is the E step of Bock and Aitkin (1981). With w the grid's weights and T a (K, Q) table of
log-probabilities, record r has the posterior p[q, r] ∝ w[q] exp(Σ T[k, q]) over its rows k, and
row k has the expected counts Σ p[q, r] over its records.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.blocks import Block
from ogive.engine.parallel import parallel_map
from ogive.engine.quadrature import exponentiate

EVERY_NODE = slice(None)

_IMPOSSIBLE = -1e30  # a whole record of such logs is still a finite single


class BlockTask(NamedTuple):
    """A block of records, with their group and the nodes over which to integrate them."""

    block: Block
    group: int = 0
    window: slice = EVERY_NODE


class Counts(NamedTuple):
    """How many records are expected at each node."""

    rows: Floats  # for each row of the table
    groups: Floats  # (G, Q); zeros with one group, which has no use for them


class BlockPosterior(NamedTuple):
    """The posteriors and marginal log-likelihoods of a block's records."""

    block: Block
    weights: Floats  # (Q, R); each column sums to 1
    log_likelihoods: Floats  # (R,), with ability integrated out


def posterior(
    stored: Block, table: Floats, log_weights: Floats, window: slice = EVERY_NODE
) -> BlockPosterior:
    """Work out a block's posteriors on a window of the grid, in the precision of `table`."""
    block = stored.as_floats(table.dtype.type)
    prior = np.maximum(log_weights[window], _IMPOSSIBLE).astype(table.dtype)
    weights = block.sums(table[:, window], prior)
    peaks = exponentiate(weights)
    totals = weights.sum(axis=0)
    weights *= 1 / totals
    return BlockPosterior(block, weights, peaks + np.log(totals))


def in_single_precision(table: Floats) -> Floats:
    """Convert a table to float32, which halves a pass's time and leaves about seven digits."""
    return table.clip(_IMPOSSIBLE, None).astype(np.float32)


def expected_counts(
    tasks: Sequence[BlockTask], table: Floats, log_weights: Floats, tick: Callable[[], None]
) -> tuple[Counts, Floats]:
    """Return the expected counts, and the records' log-likelihoods in the order of the blocks.

    Each block is integrated over its own window of the nodes, with its group's row of the (G, Q)
    `log_weights`. `tick` is called after each block.
    """
    has_groups = len(log_weights) > 1

    def of_block(task: BlockTask) -> tuple[Floats, Floats | float, Floats]:
        block, weights, found = posterior(task.block, table, log_weights[task.group], task.window)
        return block.counts(weights), weights.sum(axis=1) if has_groups else 0.0, found

    counts, found = Counts(np.zeros(table.shape), np.zeros(log_weights.shape)), []
    for task, (by_row, by_node, log_likelihoods) in zip(
        tasks, parallel_map(of_block, tasks), strict=True
    ):
        counts.rows[task.block.all_rows, task.window] += by_row
        counts.groups[task.group, task.window] += by_node
        found.append(log_likelihoods)
        tick()
    return counts, np.concatenate(found, dtype=float)
