"""The one family of errors that callers see, as RFC 9457 problems."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, NotRequired

from pydantic import BaseModel, Field, ValidationError
from typing_extensions import TypedDict

LISTED_PER_KIND = 20

# How an error names its place: {"path": "records[3].id"}, or {"row": 5, "column": "q18"}.
Place = dict[str, Any]


class Fault(TypedDict):
    """One thing wrong with a request, at a JSON path or at a file's row and column."""

    code: str
    message: str
    path: NotRequired[str]
    row: NotRequired[int]
    column: NotRequired[str]


class ProblemDetails(BaseModel):
    type: str = Field(description="Stable; compare against this.")
    title: str
    status: int
    detail: str = Field(description="What went wrong, and what to do.")
    errors: list[Fault] = Field(description=f"Grouped by code, at most {LISTED_PER_KIND} of each.")
    error_counts: dict[str, int] = Field(description="How many there are of each code in all.")


class Problem(Exception):
    status: ClassVar[int] = 500
    code: ClassVar[str] = "internal-error"
    headers: ClassVar[dict[str, str]] = {}

    def __init__(self, detail: str, faults: "Faults | None" = None) -> None:
        super().__init__(detail)
        self.detail = detail
        self.faults = faults or Faults()

    def details(self) -> ProblemDetails:
        return ProblemDetails(
            type=f"urn:ogive:problem:{self.code}",
            title=self.code.replace("-", " ").capitalize(),
            status=self.status,
            detail=self.detail,
            errors=self.faults.listed,
            error_counts=self.faults.counts,
        )


class Unauthenticated(Problem):
    status, code = 401, "unauthenticated"
    headers: ClassVar = {"WWW-Authenticate": "Bearer"}


class Forbidden(Problem):
    status, code = 403, "forbidden"


class NotFound(Problem):
    status, code = 404, "not-found"


class MethodNotAllowed(Problem):
    status, code = 405, "method-not-allowed"


class TooSlow(Problem):
    status, code = 408, "too-slow"
    headers: ClassVar = {"Connection": "close"}


class Conflict(Problem):
    status, code = 409, "conflict"


class TooLarge(Problem):
    status, code = 413, "too-large"


class Invalid(Problem):
    status, code = 422, "invalid-request"

    @classmethod
    def at(cls, path: str, code: str, message: str) -> "Invalid":
        faults = Faults()
        faults.add(code, message, {"path": path})
        return cls(faults.summary, faults)


class TooManyRequests(Problem):
    status, code = 429, "too-many-requests"
    headers: ClassVar = {"Retry-After": "1"}


class Unavailable(Problem):
    status, code = 503, "unavailable"
    headers: ClassVar = {"Retry-After": "2"}


class Faults:
    """Collects what is wrong with a request, so that one reply can list it all."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._by_code: dict[str, list[Any]] = {}

    def add(self, code: str, message: str, place: Place) -> None:
        self.add_each(code, [0], lambda _: (message, place))

    def add_each(
        self, code: str, positions: Any, describe: Callable[[int], tuple[str, Place]]
    ) -> None:
        """Count a fault at each of `positions` (a list or array), and describe the first few."""
        if len(positions) == 0:
            return
        self.counts[code] += len(positions)
        listed = self._by_code.setdefault(code, [])
        for position in positions[: LISTED_PER_KIND - len(listed)]:
            message, place = describe(int(position))
            listed.append({"code": code, "message": message, **place})

    def add_validation(
        self, errors: Iterable[Any], place: Callable[[Sequence[int | str]], Place]
    ) -> None:
        """Add pydantic's errors. Their input is left out: it may be private, or not JSON."""
        for error in errors:
            message = _PLAIN_WORDS.get(error["type"], error["msg"])
            self.add(error["type"], message.removeprefix("Value error, "), place(error["loc"]))

    @property
    def listed(self) -> list[Fault]:
        return [fault for faults in self._by_code.values() for fault in faults]

    @property
    def summary(self) -> str:
        first, others = self.listed[0], self.counts.total() - 1
        cell = [f"{part} {first.get(part)!r}" for part in ("row", "column") if part in first]
        place = first.get("path") or ", ".join(cell)
        return (
            (f"{place}: " if place else "")
            + first["message"]
            + (f" (and {others:,} more; see errors)" if others else "")
        )

    def raise_any(self, problem: type[Problem] = Invalid) -> None:
        if self.counts:
            raise problem(self.summary, self)


_PLAIN_WORDS = {
    "extra_forbidden": "There is no field of this name. Check its spelling against /docs.",
    "string_pattern_mismatch": (
        "Text cannot contain a control character. An id or a name also cannot contain a slash, "
        "or begin or end with a space. An attribute's name cannot contain a double quote or a "
        "backslash."
    ),
}


# Pydantic puts the alternative of a union that it tried among the steps of a path.
_UNION_TAG = re.compile(r"constrained-\w+|(function-\w+|list)\[.*\]")


def json_path(location: Sequence[int | str]) -> Place:
    sent = (step for step in location if not _UNION_TAG.fullmatch(str(step)))
    steps = (f"[{step}]" if isinstance(step, int) else f".{step[:200]}" for step in sent)
    return {"path": "".join(steps).removeprefix(".")}


def invalid_json(error: ValidationError) -> Invalid:
    faults = Faults()
    faults.add_validation(error.errors(include_url=False, include_input=False), json_path)
    return Invalid(faults.summary, faults)
