"""The kernel: marginal likelihoods and expected counts on a grid, for any model.

This is the E step of Bock and Aitkin (1981). With w the grid's weights and T a (K, Q) table of
log-probabilities, record r has the posterior p[q, r] ∝ w[q] exp(Σ T[k, q]) over its rows k, and
row k has the expected counts Σ p[q, r] over its records.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.design import Block
from ogive.engine.parallel import each
from ogive.engine.quadrature import exponentiate

EVERY_NODE = slice(None)


class BlockPosterior(NamedTuple):
    block: Block
    weights: Floats  # (Q, R); each column sums to 1
    log_likelihoods: Floats  # (R,), with ability integrated out


def posterior(
    stored: Block, table: Floats, log_weights: Floats, window: slice = EVERY_NODE
) -> BlockPosterior:
    block = stored.as_floats()
    weights = block.sums(table[:, window], log_weights[window])
    peaks = exponentiate(weights)
    totals = weights.sum(axis=0)
    weights *= 1 / totals
    return BlockPosterior(block, weights, peaks + np.log(totals))


def posteriors(
    blocks: Iterable[Block], table: Floats, log_weights: Floats
) -> Iterator[BlockPosterior]:
    return (posterior(block, table, log_weights) for block in blocks)


def expected_counts(
    blocks: Sequence[tuple[Block, slice]],
    table: Floats,
    log_weights: Floats,
    tick: Callable[[], None],
) -> tuple[Floats, Floats]:
    """How many records are expected at each node, for each row of the table.

    Each block is integrated over its own window of the nodes. Also returns the records'
    log-likelihoods, in the order of the blocks. Calls `tick` after each block.
    """

    def of_block(task: tuple[Block, slice]) -> tuple[Floats, Floats]:
        block, weights, log_likelihoods = posterior(task[0], table, log_weights, task[1])
        return block.counts(weights), log_likelihoods

    counts, found = np.zeros_like(table), []
    for (block, window), (own, log_likelihoods) in zip(blocks, each(of_block, blocks), strict=True):
        counts[block.all_rows, window] += own
        found.append(log_likelihoods)
        tick()
    return counts, np.concatenate(found)
