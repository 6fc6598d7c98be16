"""Many values in one statement. SQLAlchemy's work for each is thrice the database's.

A list travels as one JSON array, so the statement is the same for any length.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import repeat, starmap
from typing import Any, TypeVar

import sqlalchemy as sa
from pydantic_core import to_json
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from ogive.service.kit.database import Timestamp

T = TypeVar("T")

ROWS_PER_PART = 25_000


def in_chunks(values: Sequence[T]) -> Iterator[Sequence[T]]:
    """Parts of a size that one statement may carry or return."""
    return (values[start : start + 5000] for start in range(0, len(values), 5000))


class _Among(FunctionElement[bool]):
    inherit_cache = True


def is_among(
    column: sa.ColumnElement[Any], values: Sequence[int | str] | sa.BindParameter[Any]
) -> sa.ColumnElement[bool]:
    """Build `column IN values` for a list of keys.

    The planner cannot see how long the list is, and so looks each one up.
    """
    return _Among(column, sa.type_coerce(values, sa.JSON))


@compiles(_Among, "sqlite")
def _among_in_sqlite(among: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(part, **options) for part in among.clauses)
    return f"{column} IN (SELECT value FROM json_each({values}))"


@compiles(_Among, "postgresql")
def _among_in_postgres(among: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(part, **options) for part in among.clauses)
    kind = next(iter(among.clauses)).type.compile(compiler.dialect)
    return f"{column} = ANY(ARRAY(SELECT json_array_elements_text({values})::{kind}))"


class _Gathered(FunctionElement[list[Any]]):
    inherit_cache = True
    type = sa.JSON()


@compiles(_Gathered)
def _gathered(gathered: _Gathered, compiler: SQLCompiler, **options: Any) -> str:
    name = "json_group_array" if compiler.dialect.name == "sqlite" else "json_agg"
    return f"{name}({compiler.process(gathered.clauses, **options)})"


def read_columns(connection: sa.Connection, query: sa.Select[Any]) -> Iterator[Sequence[list[Any]]]:
    """Read a query's texts and numbers as columns, in parts. Its first column must be unique."""
    key, rest = query.selected_columns[0], query
    while True:
        part = rest.order_by(key).limit(ROWS_PER_PART).subquery()
        gathered = sa.select(sa.func.max(part.c[0]), *map(_Gathered, part.c))
        last, *columns = connection.execute(gathered).one()
        if last is None:
            return
        yield columns
        if len(columns[0]) < ROWS_PER_PART:
            return
        rest = query.where(key > last)


def insert_many(
    connection: sa.Connection,
    table: sa.Table,
    common: Mapping[str, Any],
    columns: Mapping[str, Sequence[Any]],
    encoded: Collection[str] = (),
) -> None:
    """Insert rows given as columns, in their order. `common` has the values that all share.

    Each row needs a value in some column, and a column that holds None must have no default. The
    `encoded` columns have their documents as JSON text.
    """
    dialect = connection.dialect
    # Columns of nothing but None are left out, as the drivers are slowest at those.
    columns = {name: own for name, own in columns.items() if own.count(None) < len(own)}
    if not columns:
        return

    def for_driver(name: str, values: Sequence[Any]) -> Sequence[Any]:
        process = table.c[name].type.dialect_impl(dialect).bind_processor(dialect)
        if not process or name in encoded:
            return values
        return [None if each is None else process(each) for each in values]

    values = [for_driver(name, [value])[0] for name, value in common.items()]
    statement = _insert(dialect, table, tuple(common), tuple(columns))
    if dialect.name == "sqlite":
        rows = zip(*map(repeat, values), *starmap(for_driver, columns.items()), strict=False)
        connection.exec_driver_sql(statement, list(rows))
    else:  # row by row, the driver would let go of the GIL for each, and wait to get it back
        sent = (  # PostgreSQL reads no offset over 16 hours, so a time goes in UTC
            for_driver(name, column) if isinstance(table.c[name].type, Timestamp) else column
            for name, column in columns.items()
        )
        arrays = (to_json(column, bytes_mode="hex").decode() for column in sent)
        connection.exec_driver_sql(statement, (*values, *arrays))


@lru_cache
def _insert(
    dialect: sa.Dialect, table: sa.Table, common: tuple[str, ...], columns: tuple[str, ...]
) -> str:
    names = [dialect.identifier_preparer.quote(name) for name in (*common, *columns)]
    start, own = f"INSERT INTO {table.name} ({', '.join(names)})", names[len(common) :]
    if dialect.name == "sqlite":
        return f"{start} VALUES ({', '.join('?' * len(names))})"
    kinds = (table.c[name].type.compile(dialect) for name in columns)
    cells = [
        f"decode({name}, 'hex')" if kind == "BYTEA" else f"{name}::{kind}"
        for name, kind in zip(own, kinds, strict=True)
    ]
    arrays = ["json_array_elements_text(%s::json)"] * len(own)
    return (
        f"{start} SELECT {', '.join(['%s'] * len(common) + cells)} "
        f"FROM ROWS FROM ({', '.join(arrays)}) AS sent({', '.join(own)})"
    )
