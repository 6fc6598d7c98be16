"""The one family of errors that callers see, as RFC 9457 problems."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from operator import not_
from typing import Annotated, Any, ClassVar, NotRequired
from urllib.parse import quote

from pydantic import BaseModel, Field, ValidationError
from pydantic.json_schema import SkipJsonSchema
from typing_extensions import TypedDict

LISTED_PER_KIND = 20
_MOST_ADVISED = 50  # values of one option

# How an error names its place: {"path": "records[3].id"}, {"row": 5, "column": "q18"}, or
# {"member": "results.zip/e-77.xml", "line": 12}.
Place = dict[str, Any]


@dataclass(frozen=True)
class Cure:
    """An option of the query that gets past an error. Use it only if it is true of your data."""

    option: str
    value: Annotated[str | None, Field(description="Null where only you can know it.")]
    # Ends the sentence "Pass ?option=value ...", as in "if the row is an examinee".
    when: Annotated[SkipJsonSchema[str], Field(exclude=True)] = ""
    also: Annotated[
        dict[str, str], Field(exclude_if=not_, description="Options to pass with it.")
    ] = field(default_factory=dict)

    @property
    def query(self) -> str:
        """The cure as it is typed after the ? of a URL."""
        return _query({self.option: self.value or "", **self.also})


class Refusal(ValueError):
    """Why one value cannot be read. Whoever knows its place makes a fault of it."""

    def __init__(self, message: str, *cures: Cure, code: str = "invalid_cell") -> None:
        super().__init__(message)
        self.message, self.cures, self.code = message, cures, code


class Fault(TypedDict):
    """One thing wrong with a request, at a JSON path, a table's row and column, or a line."""

    code: str
    message: str
    path: NotRequired[str]
    row: NotRequired[int]
    column: NotRequired[str]
    member: NotRequired[Annotated[str, Field(description="The file within a zip.")]]
    line: NotRequired[int]
    cures: NotRequired[list[Cure]]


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

    @property
    def listed(self) -> list[Fault]:
        """Its faults, or else the problem itself as a fault with no place."""
        return self.faults.listed or [{"code": self.code, "message": self.detail}]

    def details(self) -> ProblemDetails:
        """Build the body of the reply, in which each message also words its cures."""
        return ProblemDetails(
            type=f"urn:ogive:problem:{self.code}",
            title=self.code.replace("-", " ").capitalize(),
            status=self.status,
            detail=self.detail,
            errors=[fault | {"message": _with_cures(fault)} for fault in self.faults.listed],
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
    def at(cls, place: str | Place, code: str, message: str, *cures: Cure) -> "Invalid":
        """Make the error for a single fault. A place that is text is a path in the request."""
        faults = Faults()
        faults.add(code, message, {"path": place} if isinstance(place, str) else place, *cures)
        return cls(faults.summary, faults)


class TooManyRequests(Problem):
    status, code = 429, "too-many-requests"
    headers: ClassVar = {"Retry-After": "1"}


class Unavailable(Problem):
    status, code = 503, "unavailable"
    headers: ClassVar = {"Retry-After": "2"}


Described = tuple[str, Place, *tuple[Cure, ...]]  # a fault's message, its place and its cures


class Faults:
    """Collects what is wrong with a request, so that one reply can list it all."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._by_code: dict[str, list[Any]] = {}
        self._advice: dict[str, dict[str, None]] = {}

    def add(self, code: str, message: str, place: Place, *cures: Cure) -> None:
        """Add one fault. The message says what is wrong, and leaves the options to `cures`."""
        self.add_each(code, [0], lambda _: (message, place, *cures))

    def add_each(self, code: str, positions: Any, describe: Callable[[int], Described]) -> None:
        """Count a fault at each of `positions` (a list or array), and describe the first few."""
        if len(positions) == 0:
            return
        self.counts[code] += len(positions)
        listed = self._by_code.setdefault(code, [])
        for position in positions[: LISTED_PER_KIND - len(listed)]:
            message, place, *cures = describe(int(position))
            offered = {"cures": cures} if cures else {}
            listed.append({"code": code, "message": message, **place, **offered})

    def advise(self, cure: Cure) -> None:
        """Add a likely cure to the one query that the summary suggests for the whole file."""
        values = self._advice.setdefault(cure.option, {})
        if len(values) < _MOST_ADVISED:
            values[cure.value or ""] = None

    def add_validation(
        self, errors: Iterable[Any], place: Callable[[Sequence[int | str]], Place]
    ) -> None:
        """Add pydantic's errors. Their input is left out: it may be private, or not JSON."""
        for error in errors:
            message = _PLAIN_WORDS.get(error["type"], error["msg"])
            self.add(error["type"], message.removeprefix("Value error, "), place(error["loc"]))

    @property
    def listed(self) -> list[Fault]:
        """The faults that were described, grouped by code."""
        return [fault for faults in self._by_code.values() for fault in faults]

    @property
    def summary(self) -> str:
        """The first fault with its place, how many more there are, and any likely query."""
        first, others = self.listed[0], self.counts.total() - 1
        place = first.get("path") or place_in_words(first)
        text = (f"{place}: " if place else "") + _with_cures(first)
        text += f" (and {others:,} more; see errors)" if others else ""
        if not self._advice:
            return text
        likely = _query({option: ",".join(values) for option, values in self._advice.items()})
        return f"{text.removesuffix('.')}. If that fits your file, add this to the query: ?{likely}"

    def raise_any(self, problem: type[Problem] = Invalid) -> None:
        """Raise `problem` with all the faults, if there are any."""
        if self.counts:
            raise problem(self.summary, self)


def place_in_words(fault: Fault, write: Callable[[object], str] = repr) -> str:
    """Word a fault's place in a file, as in "row 5, column 'q18'". It is empty for a JSON path."""
    parts = ("member", "line", "row", "column")
    return ", ".join(f"{part} {write(fault.get(part))}" for part in parts if part in fault)


def _with_cures(fault: Fault) -> str:
    sentences = (f"Pass ?{cure.query} {cure.when}." for cure in fault.get("cures", ()))
    return " ".join([fault["message"], *sentences])


def _query(options: dict[str, str]) -> str:
    return "&".join(f"{name}={quote(value, safe=',:*')}" for name, value in options.items())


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
    """Turn pydantic's steps to a field into a place such as records[3].id."""
    sent = (step for step in location if not _UNION_TAG.fullmatch(str(step)))
    steps = (f"[{step}]" if isinstance(step, int) else f".{step[:200]}" for step in sent)
    return {"path": "".join(steps).removeprefix(".")}


def invalid_json(error: Any, *within: str) -> Invalid:
    """Turn pydantic's or FastAPI's errors into ours. `within` starts each path, as "query" does."""
    faults = Faults()
    lean = {"include_url": False, "include_input": False} if type(error) is ValidationError else {}
    faults.add_validation(error.errors(**lean), lambda steps: json_path([*within, *steps]))
    return Invalid(faults.summary, faults)


def key_reused() -> Invalid:
    """The refusal of an Idempotency-Key that first came with a different request."""
    message = "This Idempotency-Key was already used for another request. Use a new one."
    return Invalid.at("header.Idempotency-Key", "idempotency_key_reused", message)
