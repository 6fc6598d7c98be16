"""From stored answers to the engine's option analysis."""

import numpy as np

from ogive.engine.analysis.options import Answer, Option, option_statistics
from ogive.service.domain.banks.catalogue import comparable
from ogive.service.domain.banks.schemas import Item
from ogive.service.domain.calibrations.snapshot import Snapshot


def options(data: Snapshot) -> dict[str, list[Option]]:
    """Of each item that has stored answers, by id."""
    if data.answers is None:
        return {}
    (codes, texts), items = data.answers, data.catalogue.items
    has_keys = np.array([bool(item.answer_keys) and not item.domc for item in items])
    known = (codes >= 0) & has_keys[data.responses.item]
    pairs = data.responses.item[known].astype(np.int64) * len(texts) + codes[known]
    distinct, given = np.unique(pairs), np.full(len(codes), -1)
    given[known] = distinct.searchsorted(pairs)
    readers = [_Reader(item) for item in items]
    answers = [
        Answer(slot, *readers[slot].read(texts[code]))
        for slot, code in (divmod(pair, len(texts)) for pair in distinct.tolist())
    ]
    keys = {item.id: reader.keys for item, reader in zip(items, readers, strict=True)}
    return option_statistics(data.responses, answers, given, keys)


class _Reader:
    """Answers that are marked alike are one option, spelt as the key is or as it first came."""

    def __init__(self, item: Item) -> None:
        self._item, self._spellings = item, dict[str, str]()
        self.keys = set(map(self._option, item.answer_keys or ()))

    def read(self, text: str) -> tuple[set[str], set[str] | None]:
        """The options that were picked, and those that were shown unless all were."""
        return {self._option(text)}, None

    def _option(self, text: str) -> str:
        return self._spellings.setdefault(comparable(text), text.strip())
