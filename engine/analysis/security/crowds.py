"""Keeping a crowd who share one answer sheet from bending the model of how people answer.

If a tenth of the candidates give the same answers, the fitted dimension becomes likeness to that
sheet and not ability. The crowd then looks ordinary, and able, honest candidates look too alike.
So crowds are found first, with abilities that follow the marks alone, and each counts as one.
"""

import numpy as np

from ogive.engine.analysis.security.answers import Answers
from ogive.engine.analysis.security.matches import Meetings
from ogive.engine.analysis.security.nominal import Nominal, fit_nominal, fit_to_marks
from ogive.engine.analysis.security.screen import count_partners
from ogive.engine.arrays import Floats
from ogive.engine.calibration.progress import Progress, unwatched

_LEAST_Z = 3.5  # which about one honest pair in 4,000 reaches
_LEAST_SHARE = 0.005  # of the records, for a crowd: twenty times as many
_FEWEST_PARTNERS = 2
_SAMPLE = 2000  # records, among which each one's partners are counted


def fit_beside_crowds(answers: Answers, progress: Progress = unwatched) -> Nominal:
    """Fit the nominal model, with each crowd of like records weighing as much as one."""
    return fit_nominal(answers, _weights(answers), progress)


def _weights(answers: Answers) -> Floats:
    sample = np.random.default_rng(0).permutation(len(answers))[:_SAMPLE]
    partners = count_partners(Meetings(fit_to_marks(answers)), sample, _LEAST_Z)
    is_in_crowd = partners >= _FEWEST_PARTNERS + _LEAST_SHARE * len(sample)
    return np.where(is_in_crowd, 1 / (1 + partners * len(answers) / len(sample)), 1)
