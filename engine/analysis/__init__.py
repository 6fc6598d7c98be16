"""Studying fits: comparison, precision, item fit, options, linking, DIF and changes."""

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
from ogive.engine.analysis.comparison.decisions import ChangedDecisions
from ogive.engine.analysis.comparison.ranking import HeldOut, Recommendation
from ogive.engine.analysis.comparison.vuong import VuongTest
from ogive.engine.analysis.dif.detection import Flagging, dif, drift
from ogive.engine.analysis.dif.results import Dif, Difference, Group
from ogive.engine.analysis.dif.shifts import locate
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
from ogive.engine.analysis.locations import item_locations
from ogive.engine.analysis.options import Answer, Option, better_key, option_statistics
from ogive.engine.analysis.precision import (
    Profile,
    Profiles,
    form_profiles,
    item_profiles,
    marginal_reliability,
)
from ogive.engine.analysis.probit import ProbitScaling, cll_to_probit
from ogive.engine.analysis.reliability import (
    coefficient_alpha,
    conditional_se,
    reliability_as_taken,
)
from ogive.engine.analysis.schedule_luck import ScheduleLuck, measure_luck

__all__ = [
    "Answer",
    "ChangedDecisions",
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
    "Option",
    "Pair",
    "ProbitScaling",
    "Profile",
    "Profiles",
    "Recommendation",
    "ScheduleLuck",
    "ScoreChanges",
    "VuongTest",
    "better_key",
    "calibrate_linked",
    "classical_statistics",
    "cll_to_probit",
    "coefficient_alpha",
    "compare",
    "conditional_se",
    "curve_changes",
    "dif",
    "drift",
    "form_profiles",
    "item_fit",
    "item_locations",
    "item_profiles",
    "level_moves",
    "linking_constants",
    "locate",
    "marginal_reliability",
    "measure_luck",
    "option_statistics",
    "parameter_by_keys",
    "reliability_as_taken",
    "score_changes",
]
