"""A form's fields. Each is named for the place in a request that it fills, as in `link.method`."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from ogive.service.console import words

Kind = (
    Literal["text", "password", "number", "date", "prose", "file", "check", "select"]
    | Literal["checks", "list", "ids", "pairs", "lists"]
)


@dataclass(frozen=True)
class Field:
    """A `list` or `ids` is split at commas or lines. `pairs` and `lists` have `name = value`."""

    name: str
    label: str
    kind: Kind = "text"
    help: str = ""
    choices: Mapping[str, str] = field(default_factory=dict)
    default: Any = None
    required: bool = False
    is_own: bool = False  # the page reads it for itself, and it is no part of the request

    def read(self, sent: Sequence[str]) -> Any:
        """As JSON, or None if it is empty. The request's schema makes numbers of text."""
        text = sent[0].replace("\r\n", "\n").strip() if sent else ""
        match self.kind:
            case "check":
                return bool(text)
            case "checks":
                return list(sent) or None
            case "number":
                return text.replace("−", "-") or None
            case "date":
                return f"{text}T00:00:00Z" if text else None
            case "list" | "ids":
                return _split(text) or None
            case "pairs" | "lists":
                return dict(self._pairs(text)) or None
        return text or None

    def _pairs(self, text: str) -> Iterable[tuple[str, Any]]:
        seen = set()
        for line in filter(str.strip, text.split("\n")):
            name, _, rest = map(str.strip, line.rpartition("="))
            if not (name and rest):
                raise ValueError(f"Write each line as name = value, unlike {line[:80]!r}.")
            if name in seen:
                raise ValueError(f"{name!r} is on two lines. Put it on one.")
            seen.add(name)
            yield name, _split(rest) if self.kind == "lists" else rest

    def written(self, value: Any) -> list[str]:
        """What a browser would send for the value."""
        if value is None or value is False:
            return []
        match self.kind:
            case "checks":
                return list(value)
            case "list" | "ids":
                return [_joined(value)]
            case "pairs":
                return ["\n".join(f"{name} = {words.value(each)}" for name, each in value.items())]
        return [words.exact(value) if isinstance(value, float) else str(value)]

    def described(self, value: Any) -> str:
        if self.kind == "date":
            return str(value).removesuffix("T00:00:00Z")
        if self.kind == "checks":
            return ", ".join(map(self._choice, value))
        return self._choice(value)

    def _choice(self, value: Any) -> str:
        sent = str(value).lower() if isinstance(value, bool) else str(value)
        return self.choices.get(sent) or words.value(value)


@dataclass(frozen=True)
class Section:
    title: str
    fields: Sequence[Field]
    help: str = ""
    is_folded: bool = False
    is_technical: bool = False  # and so set apart where a job's request is described


def _split(text: str) -> list[str]:
    """Quotes protect an id that holds a comma. Tabs come with a paste from a spreadsheet."""
    try:
        rows = list(csv.reader(text.replace("\t", ",").split("\n"), skipinitialspace=True))
    except csv.Error:
        raise ValueError("Separate the values by commas, or put one on each line.") from None
    return [cell.strip() for row in rows for cell in row if cell.strip()]


def _joined(values: Iterable[str]) -> str:
    def quoted(value: str) -> str:
        csv.writer(line := io.StringIO(), lineterminator="").writerow([value])
        return line.getvalue()

    return ", ".join(map(quoted, values))


def one_of(values: Iterable[object], otherwise: str | None = None) -> dict[str, str]:
    """Choices that are their own labels. `otherwise` is the label of choosing none."""
    return ({"": otherwise} if otherwise else {}) | {str(each): str(each) for each in values}


def look_up(request: Any, name: str) -> Any:
    for step in name.split("."):
        request = request.get(step) if isinstance(request, Mapping) else None
    return request
