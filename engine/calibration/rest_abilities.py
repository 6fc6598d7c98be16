"""Judging keys where the items that an examinee gets follow their ability.

In an adaptive or multistage test a right answer brings harder items, and so lowers the share right
on the rest. Sound items then have item-rest correlations below zero. So the rest score is replaced
by the rest ability: the EAP from the record's other responses, which allows for their difficulty.

An item's takers are also much alike, which shrinks any correlation r. With u the SD of their
abilities as a share of everyone's, the item counts as having r / u, from n u² responses. That is
little evidence, so its curve is used too. A wrong key makes an item harder or flatter than that.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.special import chdtr, softmax

from ogive.engine.arrays import Floats, Indices, Mask
from ogive.engine.blocks import ItemSets
from ogive.engine.calibration.checks import MIN_RECORDS
from ogive.engine.curves import RowFinder
from ogive.engine.errors import FitWarning
from ogive.engine.parameters import Parameters
from ogive.engine.quadrature import weighted_abilities
from ogive.engine.responses import Outcome, Responses
from ogive.engine.scoring.scorer import Scorer

_LOOKED_AT = 2000  # records, to tell what kind of design it is
# Two cohorts a whole SD apart leave each form's takers 0.8 of the variance.
_NARROW_VARIANCE, _NARROW_LEVEL, _NARROW_RESPONSES = 0.7, 0.01, 0.05
_DEPTH, _SPACING = 18.0, 0.1  # ±6 SD of a normal population, in steps of this many SDs
_RESPONSES_AT_ONCE = 8192
_WEAK_CORRELATION, _Z, _CURVE_Z = 0.1, 2.0, 2.5
_BY_CORRELATION = ("possible_miskey", "low_discrimination")


def follows_ability(parameters: Parameters, responses: Responses) -> bool:
    """Tell whether the design chose items by ability, so that many have takers who are alike."""
    if not parameters.items or len(ItemSets.from_responses(responses).sizes) < 2:
        return False
    some = responses.take(
        np.sort(np.random.default_rng(0).permutation(len(responses))[:_LOOKED_AT])
    )
    theta = Scorer(parameters, some.items).score(some).theta
    some, theta = some.take(~np.isnan(theta)), theta[~np.isnan(theta)]
    if len(theta) < MIN_RECORDS or not theta.var():
        return False
    n, own = np.bincount(some.item), _centred(theta.repeat(some.lengths), some.item.astype(np.intp))
    squares = np.bincount(some.item, own**2) / theta.var()
    is_narrow = (squares < _NARROW_VARIANCE * (n - 1)) & (
        chdtr(np.maximum(n - 1, 1), squares) < _NARROW_LEVEL
    )
    return bool(n[is_narrow].sum() > _NARROW_RESPONSES * n.sum())


@dataclass(frozen=True, eq=False)
class RestAbilities:
    """For each response, the ability that the other responses of its record show."""

    responses: Responses
    total: Floats  # the record's EAP
    rest: Floats  # its EAP without this response
    surprise: Floats  # the points, less those expected from the rest; 0 if the item has no curve

    @classmethod
    def where_needed(cls, parameters: Parameters, responses: Responses) -> "RestAbilities | None":
        """Work out rest abilities if the items follow ability, and otherwise return None.

        As in calibration, an item that was not reached says nothing.
        """
        if not follows_ability(parameters, responses):
            return None
        population, index = parameters.population, parameters.index
        theta, weights = weighted_abilities(population, _DEPTH, _SPACING)
        finder = RowFinder(index, responses.items)
        table, parts = index.table(parameters.functions.logs(theta)), []
        surprises = np.zeros_like(table)
        expected = parameters.expected_scores(theta)[index.categories.curve]
        surprises[: len(expected)] = index.categories.points[:, None] - expected
        for chunk in responses.chunks(1 + _RESPONSES_AT_ONCE // int(responses.lengths.max())):
            rows = finder.rows(chunk)
            rows[chunk.outcome == Outcome.NOT_REACHED] = index.ignored_row
            given = csr_array((np.ones(len(rows)), rows, chunk.offsets), (len(chunk), len(table)))
            logs = given @ table + np.log(weights)
            without = softmax(logs.repeat(chunk.lengths, axis=0) - table[rows], axis=1)
            total = (softmax(logs, axis=1) @ theta).repeat(chunk.lengths)
            parts.append([total, without @ theta, np.einsum("eq,eq->e", without, surprises[rows])])
        return cls(responses, *np.hstack(parts))

    @cached_property
    def warnings(self) -> list[FitWarning]:
        """Name the items that run against ability, or barely with it. The worst come first."""
        reached = self.responses.outcome != Outcome.NOT_REACHED
        item, surprise = self.responses.item[reached].astype(np.intp), self.surprise[reached]
        x, y = (_centred(each[reached], item) for each in (1.0 * self.responses.points, self.rest))
        xx, yy = (np.bincount(item, terms**2) for terms in (x, y))
        judged = np.flatnonzero((np.bincount(item) >= MIN_RECORDS) & (np.minimum(xx, yy) > 1e-9))
        if not len(judged):
            return []

        def sums(terms: Floats | None) -> Floats:
            return np.asarray(np.bincount(item, terms)[judged], float)

        def is_below_chance(terms: Floats) -> Mask:
            return sums(terms) < -_CURVE_Z * np.sqrt(sums(terms**2))

        n, r = sums(None), sums(x * y) / np.sqrt(xx[judged] * yy[judged])
        everyone = self.rest[self.responses.offsets[:-1][self.responses.lengths > 0]].var()
        spread = np.sqrt(yy[judged] / np.maximum(n * everyone, yy[judged]))
        typical = float(np.median(r / spread))
        is_low = r / spread < min(_WEAK_CORRELATION, typical / 2)
        # Many items have few takers who are much alike, so those are held to a lower correlation.
        is_below_others = (typical * spread - r / spread) * spread * np.sqrt(n) > _Z
        is_harder, is_flatter = is_below_chance(surprise), is_below_chance(surprise * y)
        miskeyed = (r * np.sqrt(n) < -_Z) | (is_low & is_harder)
        weak = is_low & (is_below_others | is_flatter)
        return [
            _warning(self.responses.items[judged[at]].id, float(r[at]), bool(miskeyed[at]))
            for at in r.argsort()
            if miskeyed[at] or weak[at]
        ]


def revise_key_warnings(
    warnings: Iterable[FitWarning], responses: Responses, abilities: RestAbilities | None
) -> Iterator[FitWarning]:
    """Yield the warnings, keeping only those about keys that the design can support.

    An item with few responses gets none. Given `abilities`, their warnings replace those that came
    from rest scores.
    """
    given = np.bincount(responses.reached().item, minlength=len(responses.items))
    thin = {item.id for item, n in zip(responses.items, given, strict=True) if n < MIN_RECORDS}
    for each in warnings:
        is_thin = each.code in (*_BY_CORRELATION, "all_wrong") and each.item_id in thin
        if not (is_thin or (abilities and each.code in _BY_CORRELATION)):
            yield each
    yield from abilities.warnings if abilities else ()


def _warning(item_id: str, r: float, is_miskeyed: bool) -> FitWarning:
    figure = f"(r = {r:z.2f} with the ability that their other responses show)"
    if is_miskeyed:
        message = f"Abler examinees get this item right no more often than weaker ones {figure}. "
        return FitWarning("possible_miskey", item_id, message + "Check the key.")
    message = f"This item barely tells abler examinees from weaker ones {figure}. "
    return FitWarning("low_discrimination", item_id, message + "Check the key and the wording.")


def _centred(values: Floats, item: Indices) -> Floats:
    return np.asarray(values - (np.bincount(item, values) / np.maximum(np.bincount(item), 1))[item])
