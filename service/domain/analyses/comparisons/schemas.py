from typing import Annotated, ClassVar, Literal, Self

from pydantic import BaseModel, Field, model_validator

from ogive.engine.analysis.comparison.candidates import CandidateModel, Relation, names
from ogive.service.domain.calibrations.choices import ModelChoice
from ogive.service.domain.calibrations.results import FitStatistics, McmcSummary
from ogive.service.domain.calibrations.schemas import CalibrationRequest, FitRequest
from ogive.service.domain.jobs.schemas import Job, JobError
from ogive.service.domain.versions.model_names import ModelName
from ogive.service.domain.versions.schemas import Population
from ogive.service.kit.schema import example

MAX_MODELS = 8


class ComparisonRequest(FitRequest):
    model_config = example({"models": [{"model": "cllm"}, {"model": "rasch"}]})

    models: Annotated[list[ModelChoice], Field(min_length=2, max_length=MAX_MODELS)]
    folds: int = Field(5, ge=2, le=20, description="Each is held out once, in cross-validation.")

    @model_validator(mode="after")
    def _models_differ(self) -> Self:
        names(
            [
                CandidateModel.from_options(choice.engine_options(self.seed))
                for choice in self.models
            ]
        )
        return self

    def calibration(self, choice: ModelChoice) -> CalibrationRequest:
        """The request that would fit one of the models alone."""
        return CalibrationRequest(
            **self.model_dump(exclude={"models", "folds"}), **choice.model_dump()
        )


class HeldOut(BaseModel):
    log_likelihood: float = Field(description="Of each record, under a fit to the other folds.")
    se: float
    rank: int
    behind: float = Field(description="The best model's log-likelihood less this one's.")
    behind_se: float = Field(description="Judge `behind` by this, and not by `se`.")
    tied: bool = Field(description="With the best: within 2 standard errors, or 4 in all.")


class ComparedModel(BaseModel):
    name: str = Field(description="The model, with whatever sets it apart from its namesakes.")
    model: ModelName
    calibration_id: str | None = Field(description="Can be published. Null if the fit failed.")
    error: JobError | None = Field(description="Why the fit, or its cross-validation, failed.")
    population: Population | None
    fit: FitStatistics | None
    nominal: bool = Field(description="Under priors, AIC and its kin overcount the parameters.")
    mcmc: McmcSummary | None = Field(description="With DIC and WAIC, under that estimator.")
    held_out: HeldOut | None


class VuongTest(BaseModel):
    """Under priors these are approximate, and the variance test detects the priors' pull too."""

    variance: float = Field(description="Over records, of the difference in log-likelihood.")
    variance_p: float | None = Field(description="Small if the data can tell the models apart.")
    likelihood_ratio: float = Field(
        description="Twice the first's log-likelihood less the other's."
    )
    z: float | None = Field(description="For non-nested models; positive favours the first.")
    p: float | None = Field(description="Nested: that the smaller is enough. Else two-sided, of z.")
    preferred: Literal["first", "second"] | None = Field(description="At the 5% level.")


class Decisions(BaseModel):
    """Both models pass equally many records, each its own best."""

    cut: str = Field(description="A cut of the active version, or else a quartile.")
    pass_rate: float
    changed: int = Field(description="The records that only one of the two models passes.")
    share_changed: float


class Pair(BaseModel):
    first: str
    second: str
    relation: Relation = Field(description="Whether one model is a special case of the other.")
    vuong: VuongTest | None = Field(description="Null for equivalent models.")
    difficulty_correlation: float | None = Field(description="Of b50.")
    score_correlation: float | None = Field(description="Of EAP scores.")
    decisions: list[Decisions] = []


class Recommendation(BaseModel):
    model: str | None = Field(description="By name: the best, or in a tie the simplest.")
    calibration_id: str | None
    tied_with: list[str]
    text: str


class ComparisonResult(BaseModel):
    recommendation: Recommendation
    records: int
    snapshot_digest: str
    models: list[ComparedModel] = Field(description="In the order of the request.")
    pairs: list[Pair]


class Comparison(Job):
    """Several models on the same records. Each becomes a calibration that can be published."""

    kind: ClassVar = "comparison"

    request: ComparisonRequest
    result: ComparisonResult | None
