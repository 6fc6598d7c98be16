"""Evening out a drawn form: exchanging a few of its items for reserves, to bring it to a target.

A form's error is a vector, and an exchange adds the reserve's figures to it and takes away those of
the item that leaves. Each step makes the exchange that leaves the shortest error:

    |e + r − f|² = |e|² + |r − f|² + 2 e·r − 2 e·f

Only the last two terms change between steps, so a step is one pass over a small table.
"""

import numpy as np

from ogive.engine.arrays import Floats, Indices, Mask

_CLOSE_ENOUGH = 0.02  # in raw points


class Evening:
    """`form` and `reserves` are positions in the pool, and `form` is changed in place.

    `figures` has a row for each item of the pool. An item gives way only to one of its own group,
    and each place changes once at most.
    """

    def __init__(
        self, form: Indices, reserves: Indices, groups: Indices, figures: Floats, enemies: Mask
    ) -> None:
        self._form, self._reserves, self._enemies = form, reserves, enemies
        self._leaving, self._coming = figures.take(form, axis=0), figures.take(reserves, axis=0)
        self._costs = (
            np.vecdot(self._leaving, self._leaving)[:, None]
            + np.vecdot(self._coming, self._coming)
            - (2 * self._leaving).dot(self._coming.T)
        )
        clashes = enemies.take(form, axis=0).take(reserves, axis=1)
        # A reserve with one enemy on the form can still take that enemy's place.
        barred = (groups.take(form)[:, None] != groups.take(reserves)) | (
            clashes.sum(axis=0, dtype=np.int16) > clashes
        )
        np.putmask(self._costs, barred, np.inf)

    def shorten(self, error: Floats) -> Floats:
        """Make exchanges until the error is small or none would lessen it. Return what is left."""
        while self._costs.size and error.dot(error) > _CLOSE_ENOUGH**2:
            twice = 2 * error
            changes = self._costs + self._coming.dot(twice)
            changes -= self._leaving.dot(twice)[:, None]
            place, reserve = divmod(int(changes.argmin()), len(self._reserves))
            if changes[place, reserve] >= 0:
                break
            self._form[place] = item = self._reserves[reserve]
            error = error + self._coming[reserve] - self._leaving[place]
            self._costs[place] = self._costs[:, reserve] = np.inf
            self._costs[:, self._enemies[item].take(self._reserves)] = np.inf
        return error

    def leave_alone(self, items: Mask) -> None:
        """Keep these items of the pool from leaving the form, and from joining it."""
        self._costs[items.take(self._form)] = np.inf
        self._costs[:, items.take(self._reserves)] = np.inf
