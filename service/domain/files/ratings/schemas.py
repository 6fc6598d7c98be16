"""What a caller can say of a file of ratings, and what is read from it."""

from typing import Literal

from pydantic import Field

from ogive.service.domain.versions.reporting import Ratings
from ogive.service.kit.files.options import FileOptions, FileReport, Listed
from ogive.service.kit.schema import Label, Schema, example

Unit = Literal["proportion", "percent", "points"]


class RatingFileOptions(FileOptions):
    """Each is needed only where the file leaves it in doubt."""

    judges_in: Literal["rows", "columns"] | None = Field(
        None, description="Whether each judge has a row or a column."
    )
    judges: Listed = Field([], description="Judges whose names or ratings look like a summary's.")
    round: Label | None = Field(None, description="The round to read, where the file has several.")
    unit: Literal["proportion", "percent"] | None = Field(
        None, description="Of the ratings of one-point items."
    )
    partial_credit_unit: Unit | None = Field(
        None, description="Of the ratings of items that are worth more than one point."
    )


class RatingSet(Schema):
    """A panel's ratings, as a cut takes them."""

    model_config = example({"ratings": {"judge 1": {"q18": 0.7}, "judge 2": {"q18": 0.55}}})

    ratings: Ratings = Field(description="By judge and item, in expected points.")


class ReadRatings(FileReport, RatingSet):
    """The ratings in a file, and what was left out of it."""
