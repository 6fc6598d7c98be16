"""What a caller can say of a file of parameters, and the settings that either can state."""

from functools import partial
from typing import Any, Literal

from pydantic import Field

from ogive.engine import MODELS
from ogive.service.domain.versions.model_names import ModelName, PartialCreditName
from ogive.service.domain.versions.schemas import Family, Population, PopulationMean, PopulationSd
from ogive.service.kit.errors import Cure, Invalid
from ogive.service.kit.files import cells
from ogive.service.kit.files.options import FileOptions
from ogive.service.kit.files.table import Table
from ogive.service.kit.schema import Label, adapter

SETTINGS: dict[str, tuple[str, Any]] = {
    "model": ("version_model", ModelName),
    "family": ("population_family", Family),
    "mean": ("population_mean", PopulationMean),
    "sd": ("population_sd", PopulationSd),
}
_MODEL_CODES = {"1pl": "rasch", "pc": "pcm", "gpc": "gpcm", "gr": "graded", "grm": "graded"}


class CurveFileOptions(FileOptions):
    model: ModelName | None = Field(None, description="Needed unless the file states it.")
    partial_credit: PartialCreditName | None = Field(
        None, description="The model of the rows that have several steps, beside another `model`."
    )
    family: Family | None = Field(None, description="Of the population; normal by default.")
    mean: PopulationMean | None = Field(None, description="Needed unless the file states it.")
    sd: PopulationSd | None = Field(None, description="Likewise. Not the variance.")
    form: Literal["irt", "slope_intercept"] | None = Field(
        None, description="a(θ − b) or aθ + d. Needed for a file that has only d."
    )
    scaling: float = Field(1, ge=1, le=2, description="1.702 if the source uses that constant.")
    fitted_as: Literal["tam.mml", "GPCM", "logits"] | None = Field(
        None, description="Answers a question about a table from TAM or Winsteps."
    )
    item_column: Label | None = None
    a_column: Label | None = None
    b_column: Label | None = Field(None, description="Under `slope_intercept`, the column of d.")
    c_column: Label | None = None


def settings(table: Table, options: CurveFileOptions) -> tuple[ModelName, Population, list[Any]]:
    """Find the version's model and population in the query or the file, and each row's model."""
    models = table.cells(table.take(["model"]), cells.optional(partial(setting, ModelName)))
    stated: dict[str, Any] = {"family": "normal"}
    own = sorted(filter(None, models), key=lambda name: MODELS[name].gives_partial_credit)
    # Curves with steps can be part of a version of any model.
    have_steps = all(MODELS[name].gives_partial_credit for name in own)
    is_suited = options.model and (options.model in own or have_steps)
    for option, (name, shape) in SETTINGS.items():
        found = {getattr(options, option)}
        if column := table.take([name]):
            found.update(table.cells(column, cells.optional(partial(setting, shape))))
        elif option == "model" and own and all(models) and not is_suited:
            name = "model"
            found.add(own[0])
        found.discard(None)
        if len(found) > 1:
            message = f"A version has one {option}, but the file and your options give several."
            cures = [Cure("model", own[0], "if the file is right")] if name == "model" else []
            raise table.refuse("conflicting_fields", message, column or name, *cures)
        if found:
            stated[option] = found.pop()
    table.faults.raise_any()
    if lacking := [option for option in SETTINGS if option not in stated]:
        usual = {option: {"model": "2pl", "mean": "0", "sd": "1"}[option] for option in lacking}
        cure = Cure(lacking[0], usual.pop(lacking[0]), "only if that is true of them", usual)
        message = (
            f"The file does not state its {' or '.join(lacking)}. Give the model and the "
            "population that the items were calibrated under."
        )
        raise Invalid.at(f"query.{lacking[0]}", "missing", message, cure)
    return stated.pop("model"), Population(**stated), models


def setting(shape: Any, text: str) -> Any:
    """Read a cell that states a setting of this shape."""
    number, word = cells.number(text), _MODEL_CODES.get(text.casefold(), text.casefold())
    return adapter(shape).validate_python(word if number is None else number)
