"""Item response theory on NumPy and SciPy, with no I/O."""

from ogive.engine.calibration.calibrate import calibrate
from ogive.engine.calibration.fit import Fit
from ogive.engine.calibration.mcmc.criteria import conditional_deviance
from ogive.engine.calibration.mcmc.result import McmcResult
from ogive.engine.calibration.mcmc.settings import McmcSettings
from ogive.engine.calibration.settings import PopulationSpec, resolve_effect
from ogive.engine.errors import EngineError, FitWarning, InvalidCurves
from ogive.engine.groups import Subpopulation
from ogive.engine.items import Domc, Item
from ogive.engine.models import MODELS, PARTIAL_CREDIT
from ogive.engine.parameters import Parameters
from ogive.engine.population import Population
from ogive.engine.responses import Outcome, Responses
from ogive.engine.scoring.scorer import Scorer, Scores, log_likelihoods, score
from ogive.engine.simulation import simulate

__all__ = [
    "MODELS",
    "PARTIAL_CREDIT",
    "Domc",
    "EngineError",
    "Fit",
    "FitWarning",
    "InvalidCurves",
    "Item",
    "McmcResult",
    "McmcSettings",
    "Outcome",
    "Parameters",
    "Population",
    "PopulationSpec",
    "Responses",
    "Scorer",
    "Scores",
    "Subpopulation",
    "calibrate",
    "conditional_deviance",
    "log_likelihoods",
    "resolve_effect",
    "score",
    "simulate",
]
