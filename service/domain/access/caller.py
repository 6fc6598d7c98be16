"""Who is asking, and what they may do."""

from dataclasses import dataclass

from ogive.service.domain.access.schemas import Scope
from ogive.service.kit.errors import Forbidden

CONFIDENTIAL = ("security_check",)  # the kinds of job that only `admin` may know of


@dataclass(frozen=True, slots=True)
class Caller:
    key_id: str
    scopes: frozenset[str]
    banks: frozenset[str] | None  # None means all
    name: str | None = None
    has_session: bool = False

    def may(self, *any_of: Scope) -> bool:
        """Tell whether the key has any of these scopes. `admin` includes them all."""
        return "admin" in self.scopes or not self.scopes.isdisjoint(any_of)

    @property
    def hidden_kinds(self) -> tuple[str, ...]:
        """The kinds of job that the key may not know of."""
        return () if self.may("admin") else CONFIDENTIAL

    def require(self, *any_of: Scope) -> None:
        """Refuse a key that has none of these scopes."""
        if not self.may(*any_of):
            raise Forbidden(f"This needs a key with the scope {' or '.join(any_of)}.")

    def knows(self, bank_id: str) -> bool:
        """Tell whether the key is allowed to use this bank."""
        return self.banks is None or bank_id in self.banks

    def require_bank(self, bank_id: str) -> None:
        """Refuse a key that is limited to other banks.

        The bank is not looked up, so the reply does not tell whether it exists.
        """
        if not self.knows(bank_id):
            raise Forbidden("This key is not allowed to use this bank. Use a key that is.")

    def require_all_banks(self) -> None:
        """Refuse a key that is limited to named banks."""
        if self.banks is not None:
            raise Forbidden("This needs a key that is not limited to named banks.")
