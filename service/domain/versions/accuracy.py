"""The accuracy and consistency that a version states for each of its cuts."""

from itertools import islice

from ogive.engine.scoring.classification import classification, random_forms
from ogive.engine.scoring.minimums import missing_sections
from ogive.service.domain.versions import minimums
from ogive.service.domain.versions.counted_forms import CountedForms
from ogive.service.domain.versions.reporting import StoredReporting

_RATED_FORMS = 8


def rate(reporting: StoredReporting, forms: CountedForms) -> None:
    """Fill in each cut's accuracy and consistency, by simulation.

    The tests are those that the cuts were set on, or else the bank's forms, or else random ones.
    One that lacks a section with a minimum gives no level, and is passed over.
    """
    sections = minimums.sections_of(forms.version, reporting)

    def gives_levels(test: list[str]) -> bool:
        return not missing_sections(sections, test)

    stated = (cut.raw_rule.items or [] for cut in reporting.cuts if cut.raw_rule and cut.raw_score)
    tests = (
        list(filter(gives_levels, stated))
        or list(islice(filter(gives_levels, forms.fixed()), _RATED_FORMS))
        or _random_tests(forms)
    )
    used = forms.parameters.only({item_id for test in tests for item_id in test})
    rates = classification(used, reporting.for_engine(), tests, reporting.method, sections=sections)
    for cut, accuracy, consistency in zip(reporting.cuts, *rates, strict=True):
        cut.accuracy, cut.consistency = round(float(accuracy), 3), round(float(consistency), 3)


def _random_tests(forms: CountedForms) -> list[list[str]]:
    # Unlike the whole pool, random items do not flatter an adaptive form.
    if adaptive := next(forms.adaptive_pools(), None):
        return random_forms(*adaptive)
    counted = forms.version.counted_items()
    share = len(counted) / (len(counted) + len(forms.version.excluded_items))
    length = max(round(forms.min_items * share), 1) if forms.min_items else len(counted)
    return random_forms(forms.parameters.only(counted), length)
