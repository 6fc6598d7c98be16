"""Whether a form that chooses its items lets every sitting be judged on a version's minimums."""

from collections.abc import Iterator, Mapping

from ogive.engine.adaptive.rules import Rules
from ogive.service.domain.versions.reporting import Reporting

# An adaptive form could otherwise let a pass turn on one or two items of a domain.
FEWEST_ADAPTIVE_ITEMS = 5


def of_blueprint(reporting: Reporting, counts: Mapping[str, int], fewest: int = 1) -> Iterator[str]:
    """Say which domains have a minimum, and too few items in the shortest sitting's `counts`."""
    for domain in dict.fromkeys(each.domain for cut in reporting.cuts for each in cut.minimums):
        if (count := counts.get(domain, 0)) < fewest:
            yield (
                f"The domain {domain!r} has a minimum, so every sitting needs at least {fewest} of "
                f"its items, but the blueprint is sure to give only {count}. Give the domain more "
                "of the blueprint, or lengthen the test."
            )


def of_adaptive(reporting: Reporting, rules: Rules) -> Iterator[str]:
    """Say why an adaptive form cannot be given under these minimums, if it cannot."""
    counts = dict(zip(rules.blueprint, rules.quotas[rules.min_items].tolist(), strict=False))
    yield from of_blueprint(reporting, counts, FEWEST_ADAPTIVE_ITEMS)
    if rules.confidence and any(cut.minimums for cut in reporting.cuts):
        yield (
            "A stop on confidence looks only at the total, so it could end a sitting whose "
            "minimums are still in doubt. Stop on se, or give the form a fixed length."
        )
