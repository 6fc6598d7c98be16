"""The options that a stored answer or DOMC log names."""

from collections.abc import Collection
from string import ascii_lowercase, digits

from ogive.service.domain.banks.answer_keys import LETTERS, Key, comparable
from ogive.service.domain.banks.schemas import Item
from ogive.service.domain.records.option_logs import Log, flags

_LABELS = frozenset(ascii_lowercase + digits + "".join(LETTERS))


class OptionReader:
    """Reads one item's answers.

    Options that are marked alike are one, spelt as the item has it or as it first came.
    """

    def __init__(self, item: Item, key: Key) -> None:
        self._is_domc, self._key, self._spellings = bool(item.domc), key, dict[str, str]()
        declared = [*(item.option_ids or ()), *(item.answer_keys or ())]
        for name in declared:
            self._spelt(comparable(name), name)
        self.keys = {self._spelt(option, " ".join(declared)) for option in key.options}
        self._own = _LABELS.union(self._spellings)

    def read(self, text: str) -> tuple[set[str], set[str] | None]:
        """Return the options that were picked, and those that were shown unless all were."""
        if not self._is_domc:
            return {self._spelt(option, text) for option in self._key.chosen(text)}, None
        log = Log.read(text)
        accepted = {
            self._spelt(comparable(option), option): answer
            for option, answer in zip(log.options, flags(log.answers), strict=False)
        }
        return {option for option, answer in accepted.items() if answer}, set(accepted)

    def typed(self, options: Collection[str]) -> set[str]:
        """Pick out those that could be personal: not the item's own, nor a letter or a digit."""
        return {option for option in options if comparable(option) not in self._own}

    def _spelt(self, option: str, within: str) -> str:
        """`option` is in the form that marking compares, and `within` is text that names it."""
        if option not in self._spellings:
            start = within.casefold().find(option)
            found = within[start : start + len(option)]
            self._spellings[option] = found if comparable(found) == option else option
        return self._spellings[option]
