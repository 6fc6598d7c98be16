"""Simulated examinees take an adaptive form, many at once, by the rules that serve real ones."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ogive.engine.adaptive.form import AdaptiveForm, PoolExhausted
from ogive.engine.adaptive.stopping import GOES_ON, Estimate
from ogive.engine.arrays import Floats, Indices, Mask
from ogive.engine.parameters import Parameters
from ogive.engine.responses import Responses, codes_of

_CELLS = 1 << 17  # sittings × items at once, which then stay in the cache


@dataclass(frozen=True, eq=False)
class Sittings:
    """Simulated adaptive sittings.

    I counts the form's items, as `AdaptiveForm.items` does, and N is `max_items`.
    """

    theta: Floats  # (R,) the true abilities
    rows: Indices  # (R, N) the pool's table row of each response in turn; −1 after the stop
    stops: Indices  # (R,) places in `STOPS`
    given: Mask  # (R, I), pretest items included
    eligible: Mask  # (R, I)

    @property
    def lengths(self) -> Indices:
        """The number of items that count in each sitting: (R,)."""
        return np.asarray(np.count_nonzero(self.rows >= 0, axis=1))

    def responses(self, pool: Parameters) -> Responses:
        """Return the sittings as responses to the pool's items, without the pretest items."""
        index, (record, turn) = pool.index, np.nonzero(self.rows >= 0)
        rows = self.rows[record, turn]
        rows = rows[np.lexsort((index.row_item[rows], record))]
        return Responses(
            pool.items,
            np.append(0, self.lengths.cumsum()),
            index.row_item[rows].astype(np.uint16),
            index.scheduled[index.categories.curve[rows]].astype(np.uint8),
            codes_of(index.row_points[rows]),
        )


def administer(
    form: AdaptiveForm,
    theta: Floats,
    rng: np.random.Generator,
    progress: Callable[[float], None] = lambda _: None,
) -> Sittings:
    """Give the form to one simulated examinee at each θ."""
    parts, blocks = [], np.array_split(theta, 1 + len(theta) * len(form.items) // _CELLS)
    for done, block in enumerate(blocks):
        progress(done / len(blocks))
        parts.append(_block(form, block, rng))
    return Sittings(theta, *map(np.concatenate, zip(*parts, strict=True)))


def _block(
    form: AdaptiveForm, theta: Floats, rng: np.random.Generator
) -> tuple[Indices, Indices, Mask, Mask]:
    stopping, selection, rules = form.stopping, form.selection, form.rules
    chances = rng.random((len(theta), len(form.items)))
    # Drawn ahead, so that with one seed an examinee answers alike under any stopping rule.
    luck = rng.random((rules.max_items, 2, len(theta)))
    margins, given = form.eligibility - chances, np.zeros(chances.shape, bool)
    eligible, barred = margins > 0, np.tile(selection.withheld, (len(theta), 1))
    for sitting, seeds in enumerate(map(form.seeds, chances) if rules.pretest_items else ()):
        given[sitting, seeds] = True
        barred[sitting] |= selection.rules_out[seeds].any(axis=0)
    in_pool = np.zeros(len(form.items), np.intp)
    in_pool[selection.in_pool] = np.arange(len(selection.in_pool))

    rows, stops = np.full((len(theta), rules.max_items), -1), np.zeros(len(theta), np.intp)
    going, logs = np.arange(len(theta)), np.tile(stopping.prior, (len(theta), 1))
    counts = np.zeros((len(theta), len(rules.blueprint) + 1), np.intp)
    for turn in range(rules.max_items + 1):
        now = stopping.estimate(logs)
        stops[going] = stopping.reason(turn, now)
        if not (stays := stops[going] == GOES_ON).any():
            break
        if not stays.all():
            now = Estimate(*(part[stays] for part in now))
            going, logs, counts = going[stays], logs[stays], counts[stays]
            barred, margins = barred[stays], margins[stays]
        chosen, each = selection.choose(turn, now, counts, barred, margins), np.arange(len(going))
        if barred[each, chosen].any():
            raise PoolExhausted(
                f"A simulated sitting ran out of items after {turn} of them. Enlarge the pool."
            )
        answered = _answer(stopping.pool, in_pool[chosen], theta[going], luck[turn][:, going])
        rows[going, turn], given[going, chosen] = answered, True
        logs += stopping.table[answered]
        barred |= selection.rules_out[chosen]
        counts[each, selection.strata[chosen]] += 1
    return rows, stops, given, eligible


def _answer(pool: Parameters, items: Indices, theta: Floats, luck: Floats) -> Indices:
    """The table row of each examinee's response to one item. `luck` is uniform, (2, R)."""
    curves = pool.index.draw(items, luck[0])
    own = pool.functions.take(curves)
    at_least = np.exp(own.categories.rising(own.logs(theta[:, None]))[len(curves) :, 0])
    passed = (luck[1][own.categories.step_curve] < at_least).astype(float)
    rank = own.categories.over_steps(passed).astype(np.intp)
    return pool.index.categories.rows(rank, curves)
