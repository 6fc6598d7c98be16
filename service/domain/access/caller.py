"""Who is asking, and what they may do."""

from dataclasses import dataclass

from ogive.service.domain.access.schemas import Scope
from ogive.service.kit.errors import Forbidden


@dataclass(frozen=True, slots=True)
class Caller:
    key_id: str
    scopes: frozenset[str]
    banks: frozenset[str] | None  # None means all
    name: str | None = None
    has_session: bool = False

    def may(self, *any_of: Scope) -> bool:
        return "admin" in self.scopes or not self.scopes.isdisjoint(any_of)

    def require(self, *any_of: Scope) -> None:
        if not self.may(*any_of):
            raise Forbidden(f"This needs a key with the scope {' or '.join(any_of)}.")

    def knows(self, bank_id: str) -> bool:
        return self.banks is None or bank_id in self.banks

    def require_bank(self, bank_id: str) -> None:
        """Refused before any look-up, so the reply does not tell whether the bank exists."""
        if not self.knows(bank_id):
            raise Forbidden("This key is not allowed to use this bank. Use a key that is.")

    def require_all_banks(self) -> None:
        if self.banks is not None:
            raise Forbidden("This needs a key that is not limited to named banks.")
