"""Whether an answer is right: any one of an item's keys, or all of them together."""

import re
from functools import lru_cache
from typing import NamedTuple

JOINER = "|"

# How options are labelled.
LETTERS = ("abcdefgh", "абвгдежз", "αβγδεζηθ")
DIGITS = "12345678"

_BETWEEN_LABELS = re.compile(r"\band\b|[\W_]+")
_BETWEEN_WORDS = re.compile(r"[|;,+&/]")


def comparable(answer: str) -> str:
    """Reduce an answer or a key to the form in which they are compared: trimmed and caseless."""
    return answer.strip().casefold()


class Key(NamedTuple):
    options: frozenset[str] = frozenset()  # comparable
    needs_all: bool = False
    looks_joined: bool = False  # as BD does, under `any`

    @classmethod
    def parse(cls, keys: list[str] | None, marking: str) -> "Key":
        """Make the key of an item from its `answer_keys` and `marking`."""
        options = frozenset(map(comparable, keys or ()))
        if marking == "any" or not keys:
            return cls(
                options, False, any(k.isupper() and _is_joined(k.lower()) for k in keys or ())
            )
        parts = frozenset[str]().union(*map(_words, options)) or options
        is_joined = len(parts) == 1 and _is_joined(min(parts))
        return cls(_labels(min(parts)) if is_joined else parts, True)

    @property
    def marks(self) -> frozenset[str]:
        """A value that is equal for two keys if they take the same answers as right."""
        return frozenset([JOINER.join(sorted(self.options))]) if self.needs_all else self.options

    @property
    def could_need_all(self) -> bool:
        """Whether it is one key of options' letters, such as B or BD, under `any`."""
        is_letters = self.looks_joined or bool(_letters_of(self.options))
        return is_letters and len(self.options) == 1 and not self.needs_all

    def chosen(self, answer: str) -> frozenset[str]:
        """The options that an answer names."""
        answer = comparable(answer)
        if not self.needs_all:
            return frozenset([answer])
        if all(len(option) == 1 for option in self.options):
            return _labels(answer)
        has_spaces = any(" " in option for option in self.options)
        return _words(answer if has_spaces else JOINER.join(answer.split()))

    def accepts(self, answer: str) -> bool:
        """Tell whether an answer is right."""
        if self.needs_all:
            return self.chosen(answer) == self.options
        return comparable(answer) in self.options

    def is_several(self, answer: str) -> bool:
        """Whether it names several options, though the item takes one."""
        answer = comparable(answer)
        if self.needs_all or len(answer) < 2 or answer in self.options:
            return False
        if self.looks_joined:
            return _labels(answer) in map(_labels, self.options)
        if letters := _letters_of(self.options):
            return len(_labels(answer)) > 1 and _labels(answer).issubset(letters)
        # A comma or a space can be part of a number or a phrase.
        parts = set(map(str.strip, re.split("[|;]", answer))) - {""}
        return len(parts) > 1 and not parts.isdisjoint(self.options)


@lru_cache(4096)
def _letters_of(options: frozenset[str]) -> str:
    return next((run for run in LETTERS if options and options <= set(run)), "")


def _labels(text: str) -> frozenset[str]:
    return frozenset(_BETWEEN_LABELS.sub("", text))


def _words(text: str) -> frozenset[str]:
    return frozenset(map(str.strip, _BETWEEN_WORDS.split(text))) - {""}


def _is_joined(key: str) -> bool:
    """Tell whether a key is several labels written together, such as BD."""
    labels = _labels(key)
    is_each_once = 1 < len(labels) == len(key.replace(" ", ""))
    return is_each_once and any(labels.issubset(run) for run in (*LETTERS, DIGITS))
