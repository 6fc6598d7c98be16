"""A limit on how fast each key may ask, kept by each API process for itself."""

import time
from collections import Counter

from ogive.service.kit.errors import TooManyRequests


class RateLimit:
    def __init__(self, per_second: int) -> None:
        self._per_second = per_second
        self._second = 0
        self._seen: Counter[str] = Counter()

    def admit(self, key_id: str) -> None:
        if (second := int(time.monotonic())) != self._second:
            self._second, self._seen = second, Counter()
        self._seen[key_id] += 1
        if self._seen[key_id] > self._per_second:
            raise TooManyRequests(
                f"This key has passed its limit of {self._per_second:,} requests a second."
            )
