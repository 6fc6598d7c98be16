"""Parquet, whose typed cells are read as the text that CSV would hold."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic_core import to_json

from ogive.service.kit.files import cells, refusals
from ogive.service.kit.files.assembly import assemble, encoded
from ogive.service.kit.files.table import Table


def read(content: bytes, max_bytes: int) -> Table:
    """Read a table, whose rows are numbered from 2 as if under a header."""
    with refusals.refusing_damage("Parquet file", pa.ArrowException, ArithmeticError):
        file = pq.ParquetFile(pa.BufferReader(content))
        about = file.metadata
        size = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
        refusals.check_bytes(size, max_bytes)
        refusals.check_inflation(size, len(content))
        refusals.check_shape(about.num_rows, about.num_columns, refusals.MAX_CELLS)
        names = file.schema_arrow.empty_table().flatten().column_names
        batches = file.iter_batches(2**21 // len(names) + 1, use_threads=False)
        parts = [list(map(_texts, pa.table(batch).flatten().columns)) for batch in batches]
    columns = (pa.chunked_array([encoded([]), *(p[at] for p in parts)]) for at in range(len(names)))
    return assemble(names, columns, np.arange(sum(len(p[0]) for p in parts), dtype=np.int32) + 2, 1)


def _texts(column: Any) -> Any:
    if pa.types.is_nested(column.type):
        return encoded(["" if v is None else to_json(v).decode() for v in column.to_pylist()])
    plain = column.combine_chunks().cast(getattr(column.type, "value_type", column.type))
    coded = plain.dictionary_encode("encode")
    texts = coded.dictionary.cast(pa.string())
    if pa.types.is_floating(plain.type):  # Arrow would write a long id as 1.2345678901e+10
        texts = pa.array([cells.text_of(n) for n in texts.cast(pa.float64()).to_pylist()], "string")
    elif pa.types.is_duration(plain.type):
        second: Any = pa.scalar(1, pa.duration("s"))
        texts = pc.divide(coded.dictionary, second).cast(pa.string())
    # Unlike CSV's, these texts have no guards for `assemble` to take off.
    return encoded(cells.guard_formulas(texts.fill_null("")).to_pylist()).take(coded.indices)
