"""A form's fields. Each is named for the place in a request that it fills, as in `link.method`.

A form for a request gives only the words and the order. `derived` takes the rest from the schema.
"""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Literal

from pydantic import BaseModel

from ogive.service.console import words

Kind = (
    Literal["text", "password", "number", "date", "prose", "file", "check", "select"]
    | Literal["checks", "list", "ids", "pairs", "lists"]
)
_KINDS: dict[str, Kind] = {
    "boolean": "check",
    "integer": "number",
    "number": "number",
    "date-time": "date",
    "array": "list",
    "object": "pairs",
}


@dataclass(frozen=True)
class Field:
    """A `list` or `ids` is split at commas or lines. `pairs` and `lists` have `name = value`."""

    name: str
    label: str = ""
    kind: Kind = "text"
    help: str = ""
    choices: Mapping[str, str] = field(default_factory=dict)
    default: Any = None
    required: bool = False
    is_own: bool = False  # the page reads it for itself, and it is no part of the request

    def read(self, sent: Sequence[str]) -> Any:
        """Turn what was sent into JSON, or None if it is empty. Numbers stay as text."""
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
        """Give what a browser would send for the value."""
        if value is None or (value is False and self.kind != "select"):
            return []
        match self.kind:
            case "select" if isinstance(value, bool):
                return [str(value).lower()]
            case "date":
                return [str(value)[:10]]
            case "lists":
                lists = {
                    name: [own] if isinstance(own, str) else own for name, own in value.items()
                }
                return ["\n".join(f"{name} = {_joined(own)}" for name, own in lists.items())]
            case "checks":
                return list(value)
            case "list" | "ids":
                return [_joined(value)]
            case "pairs":
                return ["\n".join(f"{name} = {words.value(each)}" for name, each in value.items())]
        return [words.exact(value) if isinstance(value, float) else str(value)]

    def described(self, value: Any) -> str:
        """Word a value for a reader, by its choice's label if it has one."""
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


def derived(shape: type[BaseModel], sections: Iterable[Section]) -> list[Section]:
    """Complete each section's fields from the request's schema, as `derived_fields` does."""
    return [replace(each, fields=derived_fields(shape, *each.fields)) for each in sections]


def derived_fields(shape: type[BaseModel], *fields: Field) -> list[Field]:
    """Give each field the kind, default and choices that the request's schema has for it.

    A field's own kind or default stands, and the default "" leaves it empty. Where the schema lists
    the values, its `choices` only word them. A field with no label is called by its name, and has
    the schema's description for help.
    """
    return [each if each.is_own else _derived(shape, each) for each in fields]


def _derived(shape: type[BaseModel], own: Field) -> Field:
    node, is_required = _schema(shape), True
    for step in own.name.split("."):
        is_required &= step in node.get("required", ())
        node = _resolved(shape, node["properties"][step])
    default = node.get("default") if own.default is None else own.default
    choices, kind = own.choices, _KINDS.get(node.get("format") or node.get("type", ""), "text")
    if values := node.get("items", node).get("enum"):
        blank = {"": "Not stated"} if default in (None, "") and not is_required else {}
        worded = {value: choices[value] for value in choices if value in (*blank, *values)}
        choices = blank | worded | one_of(value for value in values if value not in worded)
    if choices:
        kind = "checks" if kind == "list" else "select"
    return replace(
        own,
        label=own.label or words.sentence(own.name),
        kind=kind if own.kind == "text" else own.kind,
        help=own.help if own.label else node.get("description", "").replace("`", ""),
        choices=choices,
        default=None if default in ([], {}, "") or default is False else default,
        required=is_required or own.required,
    )


@cache
def _schema(shape: type[BaseModel]) -> dict[str, Any]:
    return shape.model_json_schema()


def _resolved(shape: type[BaseModel], node: dict[str, Any]) -> dict[str, Any]:
    """A property with its type in place, where that is a reference or is one beside null."""
    node = node.get("anyOf", [{}])[0] | node
    named: dict[str, Any] = _schema(shape).get("$defs", {})
    return {**named.get(node.get("$ref", "").rpartition("/")[2], {}), **node}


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
    """Make choices that are their own labels. `otherwise` is the label of choosing none."""
    return ({"": otherwise} if otherwise else {}) | {str(each): str(each) for each in values}


def look_up(request: Any, name: str) -> Any:
    """Find the value at a dotted name in a request, or None."""
    for step in name.split("."):
        request = request.get(step) if isinstance(request, Mapping) else None
    return request
