"""A sitting's random numbers, made from a secret key so that nothing need be remembered.

They come from SHAKE-256, so those that have been seen tell nothing of the rest. None depends on a
response, so an examinee cannot steer them.
"""

from hashlib import shake_256

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.items import Item

_STEP = 2.0**-16


def uniforms(key: bytes, count: int) -> Floats:
    """Return `count` numbers in [0, 1), which are always the same for one key."""
    return np.asarray(np.frombuffer(shake_256(key).digest(2 * count), "<u2") * _STEP)


def scheduled_count(key: bytes, item: Item) -> int | None:
    """Draw an item's scheduled count from its P(k), or return None for a standard item."""
    if item.domc is None:
        return None
    draw = int.from_bytes(shake_256(key + b"\0" + item.id.encode()).digest(6)) / 2**48
    return item.domc.keys + int(item.domc.count_probabilities.cumsum()[:-1].searchsorted(draw))
