"""What a key that may only `report` is told: scores, but not what staff know of a candidate."""

from typing import NamedTuple, Self

from ogive.service.domain.access.caller import Caller
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.results.schemas import IssuedScore


class Disclosure(NamedTuple):
    names: frozenset[str] | None  # of the attributes that are shown, folded; None to show all

    @classmethod
    def to(cls, caller: Caller, bank: Bank) -> Self:
        """Work out what this caller may see in this bank."""
        reported = frozenset(name.casefold() for name in bank.reported_attributes)
        return cls(None if caller.may("read") else reported)

    def shows(self, name: str) -> bool:
        """Whether the caller may see an attribute's values."""
        return self.names is None or name.casefold() in self.names

    def attributes(self, own: dict[str, str] | None) -> dict[str, str] | None:
        """Keep those of a record's attributes that are shown."""
        if own is None or self.names is None:
            return own
        return {name: value for name, value in own.items() if self.shows(name)}

    def note(self, note: str | None) -> str | None:
        """Keep a note for staff, since it can say why a sitting was voided or held."""
        return note if self.names is None else None

    def entry(self, entry: IssuedScore) -> IssuedScore:
        """Take out of an entry what is not shown, and return it."""
        if self.names is not None:
            entry.note, entry.attributes = None, self.attributes(entry.attributes)
        return entry
