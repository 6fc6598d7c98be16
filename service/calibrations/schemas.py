from typing import Annotated, ClassVar

from pydantic import Field

from ogive.engine.analysis.item_fit import ItemFit
from ogive.service.banks.schemas import MAX_ITEMS
from ogive.service.calibrations.choices import ModelChoice
from ogive.service.calibrations.results import FitResult
from ogive.service.jobs.schemas import Job
from ogive.service.schema import AttributeName, Id, Label, Schema, example

AttributeValues = Label | Annotated[list[Label], Field(min_length=1, max_length=100)]


class Selection(Schema):
    """Which of a bank's items and records to use. Voided records are always left out."""

    items: Annotated[list[Id], Field(min_length=1, max_length=MAX_ITEMS)] | None = Field(
        None, description="By default, all but the retired ones."
    )
    where: dict[AttributeName, AttributeValues] = Field(
        {}, max_length=50, description="Each attribute must have the value, or one of the values."
    )


class CalibrationRequest(Selection, ModelChoice):
    model_config = example({"model": "lpe"})

    equivalent_groups: bool = Field(
        False, description="Declares that forms with no common items went to equally able groups."
    )
    seed: int = Field(0, ge=0, lt=2**32)


class CalibrationResult(FitResult):
    item_fit: ItemFit = Field(description="On the fitted records, or on 20,000 drawn from them.")


class Calibration(Job):
    """A model fitted to a bank's records. No score changes until it is published."""

    kind: ClassVar = "calibration"

    request: CalibrationRequest
    result: CalibrationResult | None
