"""An item's enemies, as a cell of a file."""

import re

from pydantic_core import from_json, to_json

from ogive.service.kit.files import cells
from ogive.service.kit.files.writing import LIST_SEPARATOR

_JSON_LIST = re.compile(r'\[\s*"')
_SEPARATORS = re.compile(r"[|,;]")


def read_enemies(text: str) -> list[str] | None:
    if cells.is_missing(text):
        return None
    if _JSON_LIST.match(text):
        return list(from_json(text))
    return [name.strip() for name in _SEPARATORS.split(text) if name.strip()]


def enemies_cell(enemies: list[str] | None) -> str | None:
    """As a JSON list wherever the plain form would be read as something else."""
    if not enemies:
        return None
    plain = LIST_SEPARATOR.join(enemies)
    is_plain = not _JSON_LIST.match(plain) and read_enemies(plain) == enemies
    return plain if is_plain else to_json(enemies).decode()
