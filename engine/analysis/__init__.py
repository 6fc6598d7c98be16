"""Studying fits: comparison, precision, item fit, linking, DIF and changes."""

from ogive.engine.analysis.changes import curve_changes, level_moves, score_changes
from ogive.engine.analysis.classical import classical_statistics, parameter_by_keys
from ogive.engine.analysis.comparison.compare import ComparedModel, Comparison, compare
from ogive.engine.analysis.dif.detection import Flagging, dif, drift
from ogive.engine.analysis.dif.shifts import locate
from ogive.engine.analysis.fit.statistics import item_fit
from ogive.engine.analysis.linking.constants import linking_constants
from ogive.engine.analysis.linking.link import calibrate_linked
from ogive.engine.analysis.precision import form_profiles, marginal_reliability

__all__ = [
    "ComparedModel",
    "Comparison",
    "Flagging",
    "calibrate_linked",
    "classical_statistics",
    "compare",
    "curve_changes",
    "dif",
    "drift",
    "form_profiles",
    "item_fit",
    "level_moves",
    "linking_constants",
    "locate",
    "marginal_reliability",
    "parameter_by_keys",
    "score_changes",
]
