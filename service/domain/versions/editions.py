"""Which version scores the sittings of each edition.

An edition is a calibration or an import, with its corrections. It is known by the number of its
first version. Each edition follows the one that was active before it, so the editions in force
are a chain that ends in the active one. Going back leaves the later ones off that chain.
"""

from collections.abc import Iterable
from typing import NamedTuple

import sqlalchemy as sa

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.versions.schemas import Status
from ogive.service.domain.versions.tables import versions


class Member(NamedTuple):
    """A version's place among the editions."""

    version: int
    edition: int
    parent: int | None = None
    is_draft: bool = True
    current: bool = False
    follows: int | None = None


_MEMBERS = sa.select(
    *versions.c["version", "edition", "parent"],
    versions.c.activated_at.is_(None),
    *versions.c["current", "follows"],
).where(versions.c.bank == sa.bindparam("bank"))


class Editions:
    """A bank's editions at one moment."""

    def __init__(self, members: Iterable[Member], active_version: int | None) -> None:
        self.members = {member.version: member for member in members}
        self.current = {m.edition: m.version for m in self.members.values() if m.current}
        self.active = self.members[active_version].edition if active_version else None
        self.chain = self._back_from(self.active)

    @property
    def versions_in_force(self) -> list[int]:
        """One for each edition that is not withdrawn, from the earliest to the active one."""
        return [self.current[edition] for edition in reversed(self.chain)]

    def edition_of(self, version: int) -> int:
        """Return the edition of the sittings that are sent to this version.

        A draft is an edition by itself, until its own has a newer version in force.
        """
        member = self.members[version]
        stands_alone = member.is_draft and version > self.current.get(member.edition, 0)
        return version if stands_alone else member.edition

    def in_force(self, version: int) -> int:
        """Return the version that scores the sittings of this version's edition.

        Those of a withdrawn edition go to the last one before it that is still in force.
        """
        if (edition := self.edition_of(version)) not in self.current:
            return version
        earlier = (each for each in self._back_from(edition) if each in self.chain)
        return self.current[next(earlier)]

    def status(self, version: int) -> Status:
        """Say whether a version scores sittings, and if it does not, why."""
        member = self.members[version]
        if member.is_draft:
            return "draft"
        if member.edition not in self.chain:
            return "withdrawn"
        if member.current:
            return "in_force"
        is_corrected = version in self.ancestry(self.current[member.edition])
        return "corrected" if is_corrected else "withdrawn"

    def as_corrected(self, version: int) -> int:
        """Return the version's latest correction that has come into force, or else the version.

        Whoever builds on a version has not asked to undo its corrections.
        """
        latest = self.current.get(self.members[version].edition, version)
        return latest if version in self.ancestry(latest) else version

    def before(self, version: int) -> int | None:
        """Return the version to go back to in order to undo this one, if there is any."""
        edition = self.members[version].edition
        earlier = (self.members[each] for each in self.ancestry(version)[1:])
        own = (each.version for each in earlier if each.edition == edition and not each.is_draft)
        return next(own, self.current.get(self.members[edition].follows or 0))

    def gone_back_to(self, version: int) -> "Editions":
        """Foresee the editions once a version that has been in force is active again."""
        edition = self.members[version].edition
        members = (
            each._replace(current=each.version == version) if each.edition == edition else each
            for each in self.members.values()
        )
        return Editions(members, version)

    def ancestry(self, version: int) -> list[int]:
        """List a version, the one that it corrects or is linked to, and so on back."""
        line = [version]
        while parent := self.members[line[-1]].parent:
            line.append(parent)
        return line

    def _back_from(self, edition: int | None) -> list[int]:
        line = []
        while edition:
            line.append(edition)
            edition = self.members[edition].follows
        return line


def load(connection: sa.Connection, bank: Bank, *unstored: Member) -> Editions:
    """Read a bank's editions. `unstored` adds a draft that is only being tried."""
    stored = map(Member._make, connection.execute(_MEMBERS, {"bank": bank.uuid}))
    return Editions([*stored, *unstored], bank.active_version)
