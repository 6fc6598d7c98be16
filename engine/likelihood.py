"""The kernel: marginal likelihoods and expected counts on a grid, for any model."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.design import Block
from ogive.engine.quadrature import exponentiate


class BlockPosterior(NamedTuple):
    block: Block
    weights: Floats  # (Q, R); each column sums to 1
    log_likelihoods: Floats  # (R,), with ability integrated out


def posteriors(
    blocks: Iterable[Block], table: Floats, log_weights: Floats
) -> Iterator[BlockPosterior]:
    for stored in blocks:
        block = stored.as_floats()
        weights = block.sums(table, log_weights)
        peaks = exponentiate(weights)
        totals = weights.sum(axis=0)
        weights *= 1 / totals
        yield BlockPosterior(block, weights, peaks + np.log(totals))


def expected_counts(
    blocks: Iterable[Block], table: Floats, log_weights: Floats, tick: Callable[[], None]
) -> tuple[Floats, Floats]:
    """How many records are expected at each node, for each row of the table.

    Also returns the records' log-likelihoods, in the order of the blocks. Calls `tick` after
    each block.
    """
    counts = np.zeros_like(table)
    log_likelihoods = []
    for posterior in posteriors(blocks, table, log_weights):
        posterior.block.add_counts(posterior.weights, counts)
        log_likelihoods.append(posterior.log_likelihoods)
        tick()
    return counts, np.concatenate(log_likelihoods)
