"""The stored form of a record's responses. Released databases hold these bytes.

`responses` is four bytes per response, in order of slot; the top bit of `scheduled` marks a seed.
`answers` is null, or else one text per response, joined by the ASCII unit separator: a chosen
answer, an option-level log, or nothing.
Equal content therefore packs to equal values, whatever order it was sent in.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ogive.service.domain.records.sheets import Sheets
from ogive.service.domain.records.submission import Coded

FORMAT = 1
ENTRY = np.dtype([("slot", "<u2"), ("scheduled", "u1"), ("outcome", "u1")])
SEED = 0x80
SEPARATOR = "\x1f"


def pack(sheets: Sheets) -> tuple[list[bytes], list[str | None]]:
    entries = np.empty(len(sheets.slot), ENTRY)
    entries["slot"], entries["scheduled"] = sheets.slot, sheets.scheduled
    entries["outcome"] = sheets.outcome
    if sheets.is_seed is not None:
        entries["scheduled"][sheets.is_seed] |= SEED
    packed = entries.tobytes()
    ends = (sheets.offsets * ENTRY.itemsize).tolist()
    responses = [packed[start:end] for start, end in pairwise(ends)]
    if sheets.detail is None:
        return responses, [None] * len(sheets)
    texts: Any = pa.array(["", *sheets.detail.values]).take(sheets.detail.codes + 1)
    by_record = pa.LargeListArray.from_arrays(pa.array(sheets.offsets, pa.int64()), texts)
    joined: Any = pc.binary_join(by_record, SEPARATOR)
    return responses, [
        text if text and text.strip(SEPARATOR) else None for text in joined.to_pylist()
    ]


def unpack(responses: Sequence[bytes], answers: Sequence[str | None]) -> Sheets:
    lengths = np.fromiter(map(len, responses), np.int64, len(responses)) // ENTRY.itemsize
    entries = np.frombuffer(b"".join(responses), ENTRY)
    detail = None
    if any(answers):
        texts = pc.split_pattern(pa.array(answers, pa.large_string()), SEPARATOR).flatten()
        coded = texts.dictionary_encode()
        values: list[Any] = coded.dictionary.to_pylist()
        codes = np.full(len(entries), -1, np.int32)
        codes[np.repeat([text is not None for text in answers], lengths)] = coded.indices
        if "" in values:
            codes[codes == values.index("")] = -1
        detail = Coded(codes, values)
    is_seed = entries["scheduled"] >= SEED
    return Sheets(
        np.concatenate([[0], lengths.cumsum()]),
        entries["slot"].copy(),
        entries["scheduled"] & (SEED - 1),
        entries["outcome"].copy(),
        detail,
        is_seed if is_seed.any() else None,
    )
