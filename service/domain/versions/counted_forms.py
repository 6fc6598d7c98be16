"""The tests that a version can judge, each as the list of the items that count on it."""

from collections.abc import Iterator, Mapping

from ogive.engine import Parameters
from ogive.service.domain.banks.catalogue import FormItems
from ogive.service.domain.versions.schemas import Version


class CountedForms:
    """A bank's forms under one version. `min_items` is the length of a record with no form."""

    def __init__(
        self, version: Version, forms: Mapping[str, FormItems], min_items: int | None
    ) -> None:
        self.version, self.declared, self.min_items = version, forms, min_items
        self.parameters = version.parameters()

    def fixed(self) -> Iterator[list[str]]:
        """Yield the items of each fixed form that can give a level."""
        for form in self.declared.values():
            if not form.rules and (parts := self.version.split(form.counted)).gives_levels:
                yield parts.counted

    def adaptive_pools(self) -> Iterator[tuple[Parameters, int]]:
        """Yield the pool of each adaptive or drawn form, with the length of its longest sitting."""
        for form in self.declared.values():
            if form.rules:
                pool = self.parameters.only(self.version.split(form.counted).counted)
                if len(pool.items) >= form.rules.max_items:
                    yield pool, form.rules.max_items

    def highest_scoring(self) -> Iterator[list[str]]:
        """Yield the tests on which a perfect paper could earn the version's highest score.

        They are the longest record with no form, the fixed forms, and about the items that a
        perfect adaptive sitting is given.
        """
        counted = self.version.counted_items()
        if self.min_items and 2 * len(counted) >= self.min_items:
            yield counted
        yield from self.fixed()
        for pool, length in self.adaptive_pools():
            hardest = pool.functions.b[pool.index.first].argsort()[-length:]
            yield [pool.items[at].id for at in hardest]
