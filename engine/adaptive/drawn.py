"""A drawn form (linear on the fly): a whole test for each sitting, from a key of its own.

1. The pool is shuffled, and each domain's places go to its first items that have no enemy yet.
2. The next few items of each domain are its reserves. With the first, they are at most the share
   `max_exposure` of the domain. Every item is as likely to be among them, so none can go to more
   sittings than that.
3. A few exchanges with the reserves make the form as hard at each cut as the pool's average form,
   and worth as many points. A DOMC item is judged here by its average over P(k).
4. The DOMC counts are drawn, and exchanges of standard items make up for what luck is left.
5. The seeds are added, and the items are put in a random order.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ogive.engine.adaptive import draws
from ogive.engine.adaptive.evening import Evening
from ogive.engine.adaptive.form import PoolExhausted
from ogive.engine.adaptive.rules import Rules
from ogive.engine.arrays import Floats, Indices
from ogive.engine.items import Item
from ogive.engine.parameters import Parameters
from ogive.engine.pool import PoolContent, item_scores
from ogive.engine.scoring.schedules import Scheduler

_FEWEST_RESERVES = 10  # a domain has as many as it has places, or this many
_EVEN_ENOUGH = 0.1  # in raw points, at each cut
_MOST_FORMS = 8  # to try for one that is
_MOST_SHUFFLES = 50  # before it gives up on a pool whose enemies block one another


class DrawnItem(NamedTuple):
    item_id: str
    scheduled_options: int | None


class DrawnForm:
    """Threads may share one.

    `pool` has the items that may be given and that count, and `rules.max_items` is the length.
    `cuts` are on θ. With none, the forms are equally hard for the average examinee.
    """

    def __init__(
        self,
        pool: Parameters,
        rules: Rules,
        content: PoolContent,
        cuts: ArrayLike = (),
        pretest: Sequence[Item] = (),
    ) -> None:
        self.pool, self.rules, self._pretest = pool, rules, pretest
        self.cuts: Floats = (
            np.asarray(cuts, float) if np.size(cuts) else pool.population.theta(np.zeros(1))
        )
        self._ids = [item.id for item in (*pool.items, *pretest)]
        self._places = {item_id: place for place, item_id in enumerate(self._ids)}
        size, pairs = len(pool.items), content.enemy_pairs(self._ids)
        self._enemies = np.zeros((len(self._ids), len(self._ids)), bool)
        self._enemies[pairs, pairs[:, ::-1]] = True
        self._enemies_of = [row.nonzero()[0].tolist() for row in self._enemies]

        self._strata = content.strata(self._ids[:size], rules.blueprint)
        quotas = rules.quotas[-1]
        sizes = np.bincount(self._strata, minlength=len(quotas))
        allowed = np.floor((rules.max_exposure or 1) * sizes + 1e-9).astype(np.intp)
        wanted = np.where(quotas, quotas + np.maximum(quotas, _FEWEST_RESERVES), 0)
        self._quotas, self._shortlists = quotas.tolist(), np.minimum(wanted, allowed).tolist()
        self._stratum_of = self._strata.tolist()
        # Of the pool, when it is sorted by stratum.
        self._past_limit = np.arange(size) >= (sizes.cumsum() - sizes + allowed).repeat(sizes)

        exposure = (quotas / sizes.clip(1))[self._strata]
        self._figures, self._target = _figures_and_target(pool, self.cuts, exposure)
        self._scheduler = Scheduler(pool, self.cuts)

    def draw(self, key: bytes, seen: Collection[str] = ()) -> list[DrawnItem]:
        """Draw a sitting's items with its seeds among them, in the order in which to give them.

        `key` is secret, and the sitting's own. Items that have been `seen` are given only where
        their domain has no others. The same key and `seen` give the same form.
        """
        form, counts = self._counted(key, seen)
        given = [*form]
        for seed in self._seeds(key, seen, form):
            given.append(seed)
            counts.append(draws.scheduled_count(key, self._pretest[seed - len(self._strata)]) or 0)
        order = draws.uniforms(b"order:" + key, len(given)).argsort(kind="stable").tolist()
        return [DrawnItem(self._ids[given[at]], counts[at] or None) for at in order]

    def counted(self, key: bytes, seen: Collection[str] = ()) -> dict[str, int | None]:
        """Draw only the items that count, with their counts. The pretest items change neither."""
        pairs = zip(*self._counted(key, seen), strict=True)
        return {self._ids[item]: count or None for item, count in pairs}

    def _counted(self, key: bytes, seen: Collection[str]) -> tuple[list[int], list[int]]:
        was_seen = np.zeros(len(self._ids), np.intp)
        was_seen[[self._places[item_id] for item_id in seen if item_id in self._places]] = 1
        was_seen = was_seen[: len(self._strata)]
        form, evening, error = self._evenest(key, was_seen)
        if len(self.pool.index) == len(self.pool.items):  # no item has a choice of counts
            return form.tolist(), self.pool.index.scheduled.take(form).tolist()
        schedule = self._scheduler.draw(form, partial(draws.uniforms, b"counts:" + key))
        evening.leave_alone(varies := self._scheduler.varies)
        evening.shorten(error + np.append(schedule.at_cuts, 0))
        only_counts = self.pool.index.scheduled.take(self.pool.index.first.take(form))
        return form.tolist(), np.where(varies.take(form), schedule.counts, only_counts).tolist()

    def _evenest(self, key: bytes, was_seen: Indices) -> tuple[Indices, Evening, Floats]:
        """Find a form, with its error. The first shuffle is nearly always even enough."""
        groups = 2 * self._strata + was_seen  # so an item that was seen replaces only another
        found = []
        for form, reserves in islice(self._shortlists_of(key, was_seen), _MOST_FORMS):
            evening = Evening(form, reserves, groups, self._figures, self._enemies)
            error = evening.shorten(self._figures.take(form, axis=0).sum(axis=0) - self._target)
            found.append((form, evening, error))
            if np.abs(error).max() <= _EVEN_ENOUGH:
                return found[-1]
        if not found:
            raise PoolExhausted(
                "The pool has too few items that can be given together without enemies. "
                "Enlarge the pool."
            )
        return min(found, key=lambda each: np.abs(each[-1]).max())

    def _shortlists_of(self, key: bytes, was_seen: Indices) -> Iterator[tuple[Indices, Indices]]:
        """Yield a form and its reserves from each shuffle of the pool that fills every place.

        The first shuffle settles which items the limit on exposure allows. Otherwise, trying again
        would favour the items that make a form even.
        """
        tiers = 2 * was_seen  # a shuffle keeps the lower tiers ahead
        for shuffle in range(_MOST_SHUFFLES):
            ranks = tiers + draws.uniforms(b"items %d:" % shuffle + key, len(tiers))
            form, reserves, unfilled = self._fill(ranks.argsort(kind="stable").tolist())
            if not any(unfilled):
                yield np.array(form, np.intp), np.array(reserves, np.intp)
            if not shuffle:
                tiers[np.lexsort((ranks, self._strata))] += self._past_limit
            # Where other domains took a domain's enemies, it chooses before them from now on.
            tiers -= 4 * np.take(unfilled, self._strata).clip(0, 1)

    def _fill(self, order: Iterable[int]) -> tuple[list[int], list[int], list[int]]:
        """Return the form, its reserves, and how many places each stratum has left unfilled."""
        places, shortlists = [*self._quotas], [*self._shortlists]
        stratum_of, enemies_of, to_do = self._stratum_of, self._enemies_of, sum(places + shortlists)
        form, reserves, barred = [], [], set[int]()
        for item in order:
            stratum = stratum_of[item]
            if places[stratum] and item not in barred:
                form.append(item)
                barred.update(enemies_of[item])
                places[stratum] -= 1
                to_do -= 1
            elif shortlists[stratum]:
                reserves.append(item)
            else:
                continue
            if shortlists[stratum]:
                shortlists[stratum] -= 1
                to_do -= 1
            if not to_do:
                break
        return form, reserves, places

    def _seeds(self, key: bytes, seen: Collection[str], form: Sequence[int]) -> list[int]:
        """Sample the pretest items that have no enemy on the form, the unseen ones first."""
        seeds: list[int] = []
        if self.rules.pretest_items:
            ranks = draws.uniforms(b"seeds:" + key, len(self._pretest))
            ranks = ranks + [item.id in seen for item in self._pretest]
            taken = set(form)
            for seed in (len(self._strata) + ranks.argsort(kind="stable")).tolist():
                if len(seeds) < self.rules.pretest_items and taken.isdisjoint(
                    self._enemies_of[seed]
                ):
                    seeds.append(seed)
                    taken.add(seed)
        return seeds


def _figures_and_target(pool: Parameters, cuts: Floats, exposure: Floats) -> tuple[Floats, Floats]:
    """Give the figures that forms should agree on, by item, and their sum on the average form.

    The last is an item's points. The others are its expected points at each cut, less the pool's
    usual share of its points. So if a form must be worth more than the rest, it needs more too.
    """
    expected = item_scores(pool, cuts)
    points = np.array([item.max_score for item in pool.items], float)
    usual_share = exposure.dot(expected) / exposure.dot(points)
    figures = np.column_stack([expected - points[:, None] * usual_share, points])
    return figures, np.append(np.zeros(len(cuts)), round(exposure.dot(points) + 1e-6))
