"""Trial draws of a drawn form, which show how even, precise and exposed its sittings will be."""

from collections import Counter
from itertools import chain
from statistics import fmean

import numpy as np

from ogive.engine.adaptive.form import PoolExhausted
from ogive.engine.analysis.precision import marginal_reliability
from ogive.engine.scoring.classification import classification
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.delivery import drawn
from ogive.service.domain.forms.drawn import Trial, TrialCut
from ogive.service.domain.forms.schemas import RatedForm
from ogive.service.domain.versions.minimums import sections_of
from ogive.service.domain.versions.reporting import Reporting
from ogive.service.domain.versions.schemas import Version

_DRAWS = 1000
_RATED_DRAWS = 8


def add_to(found: RatedForm, version: Version, bank_items: Catalogue) -> None:
    """Fill in a drawn form's `trial` and reliability, unless it has obstacles or meets one."""
    if found.obstacles:
        return
    form = drawn.form_under(version, bank_items, found.id)
    reporting = version.reporting or Reporting()
    try:
        draws = [form.counted(b"trial %d" % number) for number in range(_DRAWS)]
    except PoolExhausted as error:
        found.obstacles = [str(error)]
        return
    pool, tests = form.pool, [list(draw) for draw in draws[:_RATED_DRAWS]]
    found.reliability = fmean(marginal_reliability(pool.only(test)) for test in tests)
    given = Counter(chain.from_iterable(draws))
    found.trial = Trial(
        forms=_DRAWS, highest_exposure=max(given.values()) / _DRAWS, items_used=len(given), cuts=[]
    )
    if not reporting.cuts:
        return
    curves = {label: at for at, label in enumerate(pool.index.labels())}
    own = [[curves[label] for label in draw.items()] for draw in draws]
    expected = pool.expected_scores(form.cuts)[own].sum(axis=1)
    used = pool.only(chain.from_iterable(tests))
    rates = classification(
        used, reporting.for_engine(), tests, reporting.method, sections=sections_of(version)
    )
    for cut, scores, accuracy, consistency in zip(reporting.cuts, expected.T, *rates, strict=True):
        found.trial.cuts.append(
            TrialCut(
                label=cut.label,
                expected_score=round(scores.mean(), 2),
                difference=round(np.ptp(scores), 2),
                accuracy=round(accuracy, 3),
                consistency=round(consistency, 3),
            )
        )
