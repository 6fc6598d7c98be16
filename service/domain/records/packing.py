"""The stored form of a record's responses. Released databases hold these bytes.

`responses` is four bytes per response, in order of slot; the top bit of `scheduled` marks a seed.
`answers` is null, or else one text per response, joined by the ASCII unit separator: a chosen
answer, an option-level log, or nothing.
Equal content therefore packs to equal values, whatever order it was sent in.

That order is in `positions`: two bytes per response, or null if it is the order of slot.
`durations` is four bytes of milliseconds per response, or null if none was timed.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ogive.engine.responses import Outcome
from ogive.service.domain.records.option_logs import Log
from ogive.service.domain.records.response_fields import UNTIMED
from ogive.service.domain.records.sheets import AnswerSheets
from ogive.service.domain.records.submission import Coded

FORMAT = 1
ENTRY = np.dtype([("slot", "<u2"), ("scheduled", "u1"), ("outcome", "u1")])
SEED = 0x80
SEPARATOR = "\x1f"
_POSITION, _DURATION = np.dtype("<u2"), np.dtype("<u4")


def pack(sheets: AnswerSheets) -> tuple[list[bytes], list[str | None]]:
    """Pack each record's `responses` and `answers`."""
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


def pack_delivery(sheets: AnswerSheets) -> tuple[list[bytes | None], list[bytes | None]]:
    """Pack each record's `positions` and `durations`."""

    def by_record(values: Any, dtype: Any, usual: Callable[[], Any]) -> list[bytes | None]:
        if values is None:
            return [None] * len(sheets)
        unusual = np.diff(np.flatnonzero(values != usual()).searchsorted(sheets.offsets)).tolist()
        packed, ends = values.astype(dtype).tobytes(), (sheets.offsets * dtype.itemsize).tolist()
        spans = zip(pairwise(ends), unusual, strict=True)
        return [packed[start:end] if count else None for (start, end), count in spans]

    return (
        by_record(sheets.position, _POSITION, lambda: in_order_of_slot(sheets)),
        by_record(sheets.extras.get("milliseconds"), _DURATION, lambda: UNTIMED),
    )


def unpack_delivery(
    sheets: AnswerSheets, positions: Sequence[bytes | None], durations: Sequence[bytes | None]
) -> None:
    """Add the records' stored `positions` and `durations` to their unpacked responses."""

    def filled(usual: Any, packed: Sequence[bytes | None], dtype: Any) -> Any:
        stated = np.repeat([each is not None for each in packed], np.diff(sheets.offsets))
        usual[stated] = np.frombuffer(b"".join(filter(None, packed)), dtype)
        return usual

    if any(positions):
        sheets.position = filled(in_order_of_slot(sheets), positions, _POSITION)
    if any(durations):
        untimed = np.full(len(sheets.slot), UNTIMED, np.uint32)
        sheets.extras["milliseconds"] = filled(untimed, durations, _DURATION)


def in_order_of_slot(sheets: AnswerSheets) -> Any:
    """Number each record's responses from 0, as they are stored."""
    starts = sheets.offsets[:-1].repeat(np.diff(sheets.offsets))
    return (np.arange(len(sheets.slot)) - starts).astype(np.uint16)


def whatever_the_keys(responses: bytes, answers: str | None) -> tuple[bytes, str | None]:
    """Blank what follows from a log's order and the keys, since a correction can change that."""
    if not answers or "/" not in answers:
        return responses, answers
    entries, texts = np.frombuffer(responses, ENTRY).copy(), answers.split(SEPARATOR)
    for at in np.flatnonzero(entries["scheduled"] & (SEED - 1)).tolist():
        if texts[at] and (log := Log.read(texts[at])).order:
            texts[at] = log._replace(schedule="").text
            entries["scheduled"][at] &= SEED
            entries["outcome"][at] = entries["outcome"][at] == Outcome.NOT_REACHED
    return entries.tobytes(), SEPARATOR.join(texts)


def unpack(responses: Sequence[bytes], answers: Sequence[str | None]) -> AnswerSheets:
    """Unpack records' `responses` and `answers`."""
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
    return AnswerSheets(
        np.concatenate([[0], lengths.cumsum()]),
        entries["slot"].copy(),
        entries["scheduled"] & (SEED - 1),
        entries["outcome"].copy(),
        detail,
        {"is_seed": is_seed} if is_seed.any() else {},
    )
