"""JSON Lines: an object on each line."""

from collections.abc import Iterator
from io import BytesIO
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic_core import from_json, to_json

from ogive.service.kit.errors import LISTED_PER_KIND, Faults
from ogive.service.kit.files import cells, refusals
from ogive.service.kit.files.assembly import assemble, encoded
from ogive.service.kit.files.table import Table

_PART_ROWS = 50_000


def numbered(text: bytes) -> Iterator[tuple[int, bytes]]:
    """List the lines that hold anything, with their numbers."""
    lines = BytesIO(text if b"\n" in text else text.replace(b"\r", b"\n"))
    refusals.check_shape(text.count(b"\n"), 1, refusals.MAX_CELLS)
    return ((number, line) for number, line in enumerate(lines, 1) if not line.isspace())


def read(text: bytes) -> Table:
    """Read a table with a column for each field. Nested fields are named like `domc.keys`."""
    faults = Faults()
    lines = numbered(text)
    numbers: list[Any] = []
    parts: list[dict[str, Any]] = []
    header: dict[str, None] = {}
    while part := list(islice(lines, _PART_ROWS)):
        rows = [_object(number, line, faults) for number, line in part]
        numbers.append(np.array([number for number, _ in part], np.int32))
        fields = dict.fromkeys(name for keys in dict.fromkeys(map(tuple, rows)) for name in keys)
        header |= fields
        refusals.check_shape(sum(map(len, numbers)), len(header), refusals.cell_limit(len(text)))
        parts.append({name: encoded([_text(row.get(name)) for row in rows]) for name in fields})
    if not header:
        faults.raise_any()
        raise refusals.not_a_table("Every JSON object in the file is empty.")
    gaps = [encoded([""] * len(part)) for part in numbers]
    columns = (
        pa.chunked_array([part.get(name, gap) for part, gap in zip(parts, gaps, strict=True)])
        for name in header
    )
    return assemble(list(header), columns, np.concatenate(numbers), int(numbers[0][0]), faults)


def _object(number: int, line: bytes, faults: Faults) -> dict[str, Any]:
    try:
        row = from_json(line)
    except ValueError:
        row = None
    if not isinstance(row, dict):
        message = "This line is not one whole JSON object. Check whether the file is cut short."
        faults.add("json_invalid", message, {"row": number})
        if faults.counts.total() >= LISTED_PER_KIND:
            faults.raise_any()
        return {}
    if line.count(b"{") > 1:
        for name in [name for name, value in row.items() if isinstance(value, dict)]:
            row |= {f"{name}.{inner}": value for inner, value in row.pop(name).items()}
    return row


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return to_json(value).decode() if isinstance(value, list | dict) else cells.text_of(value)
