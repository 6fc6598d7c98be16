"""A file's faults, with the one query that would get past all that have a likely cure."""

from urllib.parse import quote

from ogive.service.kit.errors import Faults

_MAX_VALUES = 50


def query(**options: object) -> str:
    """As it is typed after a URL."""
    pairs = (f"{name}={quote(str(value), safe=',:*')}" for name, value in options.items())
    return "?" + "&".join(pairs)


class FileFaults(Faults):
    def __init__(self) -> None:
        super().__init__()
        self._advice: dict[str, dict[str, None]] = {}

    def advise(self, option: str, value: object) -> None:
        values = self._advice.setdefault(option, {})
        if len(values) < _MAX_VALUES:
            values[str(value)] = None

    @property
    def summary(self) -> str:
        if not self._advice:
            return super().summary
        likely = query(**{option: ",".join(values) for option, values in self._advice.items()})
        first = super().summary.removesuffix(".")
        return f"{first}. If that fits your file, add this to the query: {likely}"
