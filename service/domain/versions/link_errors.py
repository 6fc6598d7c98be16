"""How far sampling may have moved each cut, on the way from where its standard was set."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

import sqlalchemy as sa

from ogive.engine import Parameters
from ogive.engine.analysis.linking.design import CohortCounts, Design
from ogive.engine.analysis.linking.error import Standard, halving, link_error, link_errors
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.forms.schemas import Halving, LinkedCut
from ogive.service.domain.versions import versions
from ogive.service.domain.versions.reporting import Cut, StoredCut
from ogive.service.domain.versions.schemas import Version, VersionSummary


@dataclass(frozen=True)
class Chain:
    """The calibrations behind a version, from the earliest, and where its standards were set."""

    version: Version
    designs: Sequence[Design]
    standards: dict[str, tuple[int, Standard]]  # by label, with the version that set it

    def add_errors(self, cuts: Sequence[LinkedCut], form_items: Collection[str]) -> None:
        """Fill in each cut's error on a form that counts these items, where its chain is known."""
        if not (known := [cut for cut in cuts if cut.label in self.standards]):
            return
        measuring = self._measuring(form_items)
        parameters = self._parameters(measuring)
        for cut in known:
            cut.set_in_version, standard = self.standards[cut.label]
            cut.link_se = round(link_error(parameters, measuring, standard, self.designs), 2)
            if cut.link_se:
                first, last = sorted([standard.calibrations, self._calibrations_by(measuring)])
                cut.halving = Halving(**vars(halving(self.designs[first:last] or self.designs)))

    def errors(self, forms: Sequence[Collection[str]]) -> dict[str, list[float]]:
        """Give the error on each of several forms, for each cut whose chain is known."""
        if not (forms and self.standards):
            return {}
        measuring = list(map(self._measuring, forms))
        parameters = self._parameters(set[str]().union(*measuring))
        return {
            label: link_errors(parameters, measuring, standard, self.designs).round(2).tolist()
            for label, (_, standard) in self.standards.items()
        }

    def _measuring(self, form_items: Collection[str]) -> set[str]:
        counted = self.version.countable_items().intersection(form_items)
        return counted.difference(self.version.credited_items)

    def _calibrations_by(self, form_items: set[str]) -> int:
        """How many calibrations there had been when the last of these items got its curve."""
        numbers = (
            number
            for number, design in enumerate(self.designs, 1)
            for cohort in design.cohorts
            if form_items.intersection(cohort.responses).difference(design.anchors)
        )
        return max(numbers, default=0)

    def _parameters(self, form_items: set[str]) -> Parameters:
        """Without the items that carry none of the error, which in a large bank are most."""
        wanted = form_items.union(
            *(standard.items for _, standard in self.standards.values()),
            *(design.anchors for design in self.designs),
            *(c.responses for d in self.designs if len(d.cohorts) > 1 for c in d.cohorts),
        )
        items = [item for item in self.version.items if item.id in wanted]
        curves = [curve for curve in self.version.curves if curve.item_id in wanted]
        return self.version.model_copy(update={"items": items, "curves": curves}).parameters()


def chain(connection: sa.Connection, bank: Bank, version: Version) -> Chain:
    """Follow a version back to the calibration or import that began its scale.

    An import, or a link by a release that kept no design, hides what came before it. A standard
    that is older than that has no known error.
    """
    line = list(_ancestors(connection, bank, version))
    known = list(takewhile(lambda each: each.source.design or each.source.from_version, line))
    designs = [(each.version, d.for_engine()) for each in known if (d := each.source.design)]
    if hidden := line[len(known) :]:
        number = hidden[0].version
        first = version if number == version.version else versions.get(connection, bank, number)
        designs.append((first.version, _from_counts(first)))
    standards = {}
    for cut in version.reporting.cuts if version.reporting else ():
        number, first_cut = _first_statement(cut, line)
        if earlier := [design for made, design in designs if made <= number]:
            rule = first_cut.raw_rule if isinstance(first_cut, StoredCut) else None
            # A cut on θ was judged on the test of its day.
            of_the_day = {item_id for each in earlier[0].cohorts for item_id in each.responses}
            items = set((rule and rule.items) or of_the_day).difference(version.credited_items)
            standards[cut.label] = number, Standard(cut.theta, items, len(earlier))
    # A copy, since callers go on to trim theirs to one form.
    return Chain(version.model_copy(), [design for _, design in reversed(designs)], standards)


def _ancestors(connection: sa.Connection, bank: Bank, version: Version) -> Iterator[VersionSummary]:
    own: VersionSummary = version
    yield own
    while number := own.parent or own.source.from_version:
        yield (own := versions.summary(connection, bank, number))


def _from_counts(version: Version) -> Design:
    """Take each curve's `n` responses to be from the version's population. The rest are exact."""
    counts: Counter[str] = Counter()
    for curve in version.curves:
        counts[curve.item_id] += max(curve.n or 0, 0)
    mean, sd, counts = version.population.mean, version.population.sd, +counts
    return Design([CohortCounts(max(counts.values()), mean, sd, counts)] if counts else [])


def _first_statement(cut: Cut, line: Sequence[VersionSummary]) -> tuple[int, Cut]:
    """Find the version that set a cut's standard, which later ones inherited or restated."""
    setter = line[0]
    for earlier in line[1:]:
        assert setter.reporting
        score = setter.reporting.for_engine().scale.score
        # A correction can move an inherited cut's θ.
        is_inherited = isinstance(cut, StoredCut) and cut.set_in_version
        same = [
            each
            for each in (earlier.reporting.cuts if earlier.reporting else ())
            if (each.label == cut.label if is_inherited else score(each.theta) == score(cut.theta))
        ]
        if not same:
            break
        setter, cut = earlier, same[0]
    return setter.version, cut
