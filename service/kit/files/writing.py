"""Writing a table as CSV or Parquet, a column at a time. Both take and yield it in parts."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from io import BytesIO
from itertools import groupby, islice
from tempfile import TemporaryFile
from typing import Any, Literal, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ogive.service.kit.files.cells import guard_formulas

LIST_SEPARATOR = "|"

Format = Literal["csv", "parquet"]
Row = Mapping[str, Any]

_join: Any = pc.binary_join_element_wise
_TYPES: dict[Any, Any] = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}
_TYPES |= {datetime: pa.timestamp("us", "UTC"), None: pa.null()}


class Part(NamedTuple):
    """Some rows of a table. The first part is its `heading`, and the others may lack columns."""

    columns: Mapping[str, Any]  # lists or Arrow arrays, in which None is an empty cell
    length: int

    def under(self, names: Iterable[str]) -> list[Any]:
        """List the named columns as Arrow arrays."""
        return [_array(self.columns.get(name, pa.nulls(self.length))) for name in names]


def heading(names: Iterable[str], type_of: Callable[[str], Any] = lambda _: str) -> Part:
    """Make the first part of a table, which gives each column's name and Python type."""
    return Part({name: pa.array([], _TYPES[type_of(name)]) for name in names}, 0)


def as_csv(parts: Iterable[Part]) -> Iterator[bytes]:
    """Write a table as CSV."""
    names = list(next(parts := iter(parts)).columns)
    yield header(names)
    yield from (lines(part.under(names)) for part in parts)


def as_parquet(parts: Iterable[Part]) -> Iterator[bytes]:
    """Write a table as Parquet, with a group of rows for each part."""
    schema, sink = pa.table(dict(next(parts := iter(parts)).columns)).schema, BytesIO()
    with pq.ParquetWriter(sink, schema) as writer:
        for part in parts:
            writer.write_table(pa.table(part.under(schema.names), schema.names).cast(schema))
            yield sink.getvalue()
            sink.truncate(sink.seek(0))
    yield sink.getvalue()


WRITERS = {"csv": as_csv, "parquet": as_parquet}


def header(names: Iterable[str]) -> bytes:
    """Write the header's line."""
    return lines([[name] for name in names])


def lines(columns: Sequence[Any]) -> bytes:
    """Write rows from columns of one length, as lists or Arrow arrays. None is an empty cell."""
    first, *others = map(_cells, columns)
    parts = [first]
    for is_empty, run in groupby(others, lambda cells: cells.null_count == len(cells)):
        own = list(run)
        parts += ["," * (len(own) - 1)] if is_empty else own  # joined once, not on each row
    rows = _join(*parts, ",", null_handling="replace").cast(pa.binary())
    ended = pa.concat_arrays([rows, pa.array([b""])])
    whole: Any = pc.binary_join(pa.ListArray.from_arrays([0, len(ended)], ended), b"\n")
    return bytes(whole[0].as_py())


def coded(codes: Any, values: Sequence[Any]) -> Any:
    """Make a column whose values repeat, so that each is formatted once. The code -1 is empty."""
    return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), _array(values))


def _array(values: Any) -> Any:
    if isinstance(values, pa.Array):
        return values
    if datetime in set(map(type, values)):
        values = [moment and moment.isoformat().replace("+00:00", "Z") for moment in values]
    return pa.array(values)


def _cells(column: Any) -> Any:
    column = _array(column)
    if pa.types.is_dictionary(column.type):
        return _cells(column.dictionary).take(column.indices)
    if not pa.types.is_string(column.type):
        return column.cast(pa.string())
    texts = guard_formulas(column)
    quoted = _join('"', pc.replace_substring(texts, '"', '""'), '"', "")
    # Where a spreadsheet splits at semicolons, a bare one could start a formula in mid-cell.
    return pc.if_else(pc.match_substring_regex(texts, '[",;\t\r\n]'), quoted, texts)


def from_rows(
    parts: Iterable[Sequence[Row]],
    first: Iterable[str] = (),
    type_of: Callable[[str], Any] = lambda _: None,
) -> Iterator[Part]:
    """Make a table of dicts: the columns `first`, and then every other field that any row has.

    The last part may bring a new column, so the parts wait on disk until the heading is known.
    A column whose type is not given has that of its values.
    """
    found, lengths = dict(heading(first, lambda _: None).columns), []
    with TemporaryFile() as waiting:
        for rows in filter(None, parts):
            columns = {name: _array(values) for name, values in fields(rows)}
            found |= {name: pa.array([], column.type) for name, column in columns.items()}
            lengths.append(len(rows))
            pickle.dump(columns, waiting)
        yield Part(found | dict(heading(filter(type_of, found), type_of).columns), 0)
        waiting.seek(0)
        for length in lengths:
            yield Part(pickle.load(waiting), length)


def fields(rows: Sequence[Row], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    """Turn dicts into columns. A nested field is named by its path, and a list is one cell."""
    for key, values in _columns(rows):
        example = next(filter(None, values), None)
        kinds = set(map(type, values))
        if list in kinds and example and isinstance(example[0], dict):
            label = next(iter(example[0]))  # in a list of dicts, the first field of each names it
            named = [{entry[label]: entry for entry in entries or ()} for entries in values]
            for name, entries in _columns(named):
                own = fields([entry or {} for entry in entries], f"{prefix}{key}.{name}.")
                yield from islice(own, 1, None)
        elif list in kinds:
            yield prefix + key, [(v and LIST_SEPARATOR.join(map(str, v))) or None for v in values]
        elif dict in kinds:
            yield from fields([value or {} for value in values], f"{prefix}{key}.")
        else:
            yield prefix + key, values


def _columns(rows: Sequence[Row]) -> Iterator[tuple[str, list[Any]]]:
    for key in dict.fromkeys(key for keys in dict.fromkeys(map(tuple, rows)) for key in keys):
        yield key, [row.get(key) for row in rows]
