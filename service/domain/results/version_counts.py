"""How many issued scores each version gave, and so what a change of version leaves to do."""

from collections import Counter
from typing import NamedTuple

import sqlalchemy as sa

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.results import ledger
from ogive.service.domain.results.tables import scores
from ogive.service.domain.versions.editions import Editions


class Shares(NamedTuple):
    """A bank's issued scores, as a version that is in force sees them."""

    settled: int  # its own, and the passes that were kept against it
    outdated: int  # of its edition, but by another version
    elsewhere: int  # of other editions


class VersionCounts(Counter[tuple[int, int]]):
    """Scores by their edition, and by the version that settled them."""

    def shares(self, known: Editions, version: int) -> Shares:
        """Count the scores that are and are not what this version makes due."""
        ours = [key for key in self if known.in_force(key[0]) == version]
        due, settled = sum(self[key] for key in ours), sum(self[k] for k in ours if k[1] == version)
        return Shares(settled, due - settled, self.total() - due)


def count(connection: sa.Connection, bank: Bank) -> VersionCounts:
    """Count a bank's issued scores."""
    keys = ledger.EDITION, sa.func.coalesce(scores.c.kept_against, scores.c.version)
    current = scores.c.bank == bank.uuid, scores.c.current, scores.c.version.is_not(None)
    rows = connection.execute(sa.select(*keys, sa.func.count()).where(*current).group_by(*keys))
    return VersionCounts({(edition, version): n for edition, version, n in rows})
