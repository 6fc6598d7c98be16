"""A version's minimums, as they bear on scores and on forms."""

from collections.abc import Iterator, Sequence
from math import inf
from operator import mul
from typing import NamedTuple

from ogive.engine import Parameters, Responses
from ogive.engine.scoring.minimums import Minimums, Section, SectionResult
from ogive.service.domain.forms.minimums import FormMinimum
from ogive.service.domain.scoring.schemas import MinimumScore
from ogive.service.domain.versions.reporting import Method, Reporting


class Verdict(NamedTuple):
    """How one record did in the sections that have a minimum."""

    sections: Sequence[Section]
    results: Sequence[SectionResult]
    chances: list[float]  # that it truly meets each cut's minimums

    def lacks_section(self, excluded: Sequence[str]) -> bool:
        """Tell whether it has too little of some section to either meet or miss its minimum."""
        pairs = zip(self.sections, self.results, strict=True)
        return not all(section.can_be_judged(result.items, excluded) for section, result in pairs)

    def limit(self, reached: int, above: Sequence[float]) -> tuple[int, list[float]]:
        """Apply the minimums to the cuts that the total reaches, and to the chance of each cut."""
        allowed = min(result.cuts_met for result in self.results)
        return min(reached, allowed), list(map(mul, above, self.chances))

    def missed(self, reached: int) -> list[str]:
        """Name the domains that fall short for the first cut, or for one that the total reaches."""
        pairs = zip(self.sections, self.results, strict=True)
        return [section.name for section, result in pairs if result.cuts_met < max(reached, 1)]

    def shown(self, labels: Sequence[str]) -> list[MinimumScore]:
        """List the record's points in each section that it has, and what each cut needed."""
        return [
            {
                "domain": section.name,
                "raw_score": result.raw_score,
                "max_score": result.max_score,
                "needed": {
                    label: needed
                    for label, needed, theta in zip(
                        labels, result.needed, section.thetas, strict=True
                    )
                    if theta > -inf
                },
            }
            for section, result in zip(self.sections, self.results, strict=True)
            if result.items
        ]


def verdicts(minimums: Minimums, responses: Responses, method: Method) -> Sequence[Verdict | None]:
    """Judge each record by the responses that count. With no minimums, each verdict is None."""
    if not minimums.sections:
        return [None] * len(responses)
    pairs = zip(minimums.results(responses), minimums.chances(responses, method), strict=True)
    return [Verdict(minimums.sections, results, chances.tolist()) for results, chances in pairs]


def on_form(
    sections: Sequence[Section], form: Parameters, reporting: Reporting
) -> Iterator[list[FormMinimum]]:
    """Yield what each cut takes in each section of a form, which must have them all."""
    requirements = Minimums(sections, form, form.items).on_all_items()
    for at in range(len(reporting.cuts)):
        yield [
            FormMinimum(domain=section.name, raw_score=own.needed[at], max_score=own.max_score)
            for section, own in zip(sections, requirements, strict=True)
            if section.thetas[at] > -inf
        ]
