"""Scores as CSV."""

from collections.abc import Iterable, Iterator, Sequence

from ogive.service.domain.scoring.schemas import Score
from ogive.service.kit.files import writing

_ALWAYS = [name for name in Score.__annotations__ if name in Score.__required_keys__]


def to_csv(
    parts: Iterable[Sequence[writing.Row]], leading: Sequence[str] = ("id",)
) -> Iterator[bytes]:
    """A row per score, from dicts that come a part at a time. `leading` says whose each is.

    A nested field becomes columns such as `level_probabilities.pass` or `domains.Networks.theta`,
    and a list of texts one cell.
    """
    return writing.from_rows(parts, [*leading, *_ALWAYS])
