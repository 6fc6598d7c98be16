"""From stored answers and DOMC logs to the engine's option analysis."""

import numpy as np

from ogive.engine.analysis.options import Answer, Option, option_statistics
from ogive.service.domain.banks.answer_keys import Key, comparable
from ogive.service.domain.banks.schemas import Item
from ogive.service.domain.calibrations.snapshot import Snapshot
from ogive.service.domain.records.option_logs import Log, flags, have_orders


def options(data: Snapshot) -> dict[str, list[Option]]:
    """Of each item whose stored responses name options, by id."""
    if data.answers is None:
        return {}
    (codes, texts), catalogue, slot = data.answers, data.catalogue, data.responses.item
    names_options = np.where(catalogue.most[slot] > 0, have_orders(texts)[codes], codes >= 0)
    known = names_options & catalogue.keyed[slot]
    pairs, which = data.answers.pairs(slot, known)
    given = np.full(len(codes), -1)
    given[known] = which
    readers = list(map(_Reader, catalogue.items, catalogue.keys))
    answers = [Answer(at, *readers[at].read(text)) for at, text in pairs]
    keys = {item.id: reader.keys for item, reader in zip(catalogue.items, readers, strict=True)}
    return option_statistics(data.responses, answers, given, keys)


class _Reader:
    """Options that are marked alike are one, spelt as the item has it or as it first came."""

    def __init__(self, item: Item, key: Key) -> None:
        self._is_domc, self._key, self._spellings = bool(item.domc), key, dict[str, str]()
        declared = [*(item.option_ids or ()), *(item.answer_keys or ())]
        for name in declared:
            self._spelt(comparable(name), name)
        self.keys = {self._spelt(option, " ".join(declared)) for option in key.options}

    def read(self, text: str) -> tuple[set[str], set[str] | None]:
        """The options that were picked, and those that were shown unless all were."""
        if not self._is_domc:
            return {self._spelt(option, text) for option in self._key.chosen(text)}, None
        log = Log.read(text)
        accepted = {
            self._spelt(comparable(option), option): answer
            for option, answer in zip(log.options, flags(log.answers), strict=False)
        }
        return {option for option, answer in accepted.items() if answer}, set(accepted)

    def _spelt(self, option: str, within: str) -> str:
        """`option` is in the form that marking compares, and `within` is text that names it."""
        if option not in self._spellings:
            start = within.casefold().find(option)
            found = within[start : start + len(option)]
            self._spellings[option] = found if comparable(found) == option else option
        return self._spellings[option]
