"""Studying fits: comparison, precision, item fit, linking, DIF and changes between versions."""

from ogive.engine.analysis.changes import (
    CurveChange,
    LevelMove,
    ScoreChanges,
    curve_changes,
    level_moves,
    score_changes,
)
from ogive.engine.analysis.classical import (
    ClassicalStatistics,
    classical_statistics,
    parameter_by_keys,
)
from ogive.engine.analysis.comparison.compare import ComparedModel, Comparison, Pair, compare
from ogive.engine.analysis.comparison.ranking import HeldOut, Recommendation
from ogive.engine.analysis.comparison.vuong import VuongTest
from ogive.engine.analysis.dif.departures import locate
from ogive.engine.analysis.dif.detection import Dif, Difference, Flagging, Group, dif, drift
from ogive.engine.analysis.fit.dependence import DependentPair
from ogive.engine.analysis.fit.statistics import (
    Histogram,
    ItemFit,
    ItemStatistics,
    ObservedCurve,
    item_fit,
)
from ogive.engine.analysis.linking.constants import linking_constants
from ogive.engine.analysis.linking.link import Link, calibrate_linked
from ogive.engine.analysis.precision import (
    Profile,
    Profiles,
    form_profiles,
    item_profiles,
    marginal_reliability,
)
from ogive.engine.analysis.probit import ProbitScaling, cll_to_probit

__all__ = [
    "ClassicalStatistics",
    "ComparedModel",
    "Comparison",
    "CurveChange",
    "DependentPair",
    "Dif",
    "Difference",
    "Flagging",
    "Group",
    "HeldOut",
    "Histogram",
    "ItemFit",
    "ItemStatistics",
    "LevelMove",
    "Link",
    "ObservedCurve",
    "Pair",
    "ProbitScaling",
    "Profile",
    "Profiles",
    "Recommendation",
    "ScoreChanges",
    "VuongTest",
    "calibrate_linked",
    "classical_statistics",
    "cll_to_probit",
    "compare",
    "curve_changes",
    "dif",
    "drift",
    "form_profiles",
    "item_fit",
    "item_profiles",
    "level_moves",
    "linking_constants",
    "locate",
    "marginal_reliability",
    "parameter_by_keys",
    "score_changes",
]
