"""Setting curves against records: fit, options, reliability, and what deserves a warning."""

from collections.abc import Iterable
from dataclasses import asdict

from pydantic import BaseModel

from ogive import engine
from ogive.engine.analysis.fit.statistics import item_fit
from ogive.engine.analysis.options import better_key, miskey_warnings
from ogive.engine.analysis.reliability import reliability_as_taken
from ogive.engine.analysis.score_warnings import reliability_warnings, zero_score_warnings
from ogive.engine.calibration.rest_abilities import RestAbilities, revise_key_warnings
from ogive.engine.groups import Mixture
from ogive.service.domain.calibrations import answers
from ogive.service.domain.calibrations.findings import ItemFit, Option
from ogive.service.domain.calibrations.snapshot import Snapshot
from ogive.service.domain.calibrations.warnings import Warnings

# One fault shows as several of these. An item gets only the first, which is nearest to the cause.
_SYMPTOMS = ("possible_miskey", "all_wrong", "low_discrimination", "misfit", "overfit")


class Review(BaseModel):
    item_fit: ItemFit
    reliability: float
    options: dict[str, list[Option]]
    warnings: Warnings


def examine(
    data: Snapshot,
    parameters: engine.Parameters,
    warned: Iterable[engine.FitWarning],
    mixture: Mixture | None = None,
) -> Review:
    """Review the records against the curves, and give each faulty item one warning.

    `parameters` has these examinees' own population, and `warned` is what is known already.
    """
    abilities = RestAbilities.where_needed(parameters, data.responses)
    fit, options = item_fit(parameters, data.responses, mixture), answers.options(data, abilities)
    doubted = answers.in_doubt(options, abilities)
    warned = revise_key_warnings(warned, data.responses, abilities)
    reliability = reliability_as_taken(parameters, data.responses)
    every = [
        *(data.warnings or zero_score_warnings(data.responses)),
        *reliability_warnings(reliability),
        *miskey_warnings(doubted),
        # The engine sees every item of the bank, and misses the responses to those not selected.
        *(each for each in warned if each.item_id is None or each.item_id in data.item_ids),
        *fit.warnings(),
    ]
    causes: dict[str | None, engine.FitWarning] = {}
    for code in _SYMPTOMS:
        for each in every:
            if each.code == code:
                causes.setdefault(each.item_id, each)
    warnings = [asdict(each) for each in every if each.code not in _SYMPTOMS]
    for item_id, cause in causes.items():
        rival = better_key(doubted.get(item_id or "", ()))
        warnings.append(asdict(cause) | {"better_key": rival and rival.option})
    found = {"item_fit": fit, "reliability": reliability, "options": options, "warnings": warnings}
    return Review.model_validate(found, from_attributes=True)
