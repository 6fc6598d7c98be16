"""Warnings as they are stored and sent, ranked by the harm that they can do to scores."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field, computed_field

Harm = Literal["high", "medium", "low"]

# From the most harmful. A code that is not listed has medium harm, and follows those that are.
_HIGH = (
    "leaked_anchors",
    *("zero_scores", "low_reliability", "shown_options", "divergences", "uncertain_gap"),
    *("thin_link", "few_anchors", "possible_miskey", "all_wrong", "keys_changed", "model_changed"),
)
_MEDIUM = ("anchor_drift", "low_discrimination", "dependent_pair", "at_limit", "misfit")
_LOW = ("thin_data", "thin_count", "all_correct", "no_responses", "overfit")


class FitWarning(BaseModel):
    code: str
    item_id: str | None
    message: str
    better_key: str | None = Field(None, description="With possible_miskey, if the answers tell.")

    @computed_field(description="What it can do to scores. `low` is only for information.")  # type: ignore[prop-decorator]
    @property
    def harm(self) -> Harm:
        """How much the warning's cause can do to scores, by its code."""
        return "high" if self.code in _HIGH else "low" if self.code in _LOW else "medium"


def _ranked(warnings: list[FitWarning]) -> list[FitWarning]:
    places = {code: place for place, code in enumerate((*_HIGH, *_MEDIUM, None, *_LOW))}
    return sorted(warnings, key=lambda warning: places.get(warning.code, places[None]))


Warnings = Annotated[
    list[FitWarning], AfterValidator(_ranked), Field(description="The most harmful first.")
]
