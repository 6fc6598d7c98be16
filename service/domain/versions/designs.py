"""Who answered what in a calibration, as it is stored. The error of a link comes from it."""

from pydantic import BaseModel, Field

from ogive.engine.analysis.linking import design as engine


class CohortCounts(BaseModel):
    """One of a calibration's groups, with its mean and SD on the scale."""

    records: int
    mean: float
    sd: float
    responses: dict[str, int] = Field(description="How many of its records reached each item.")


class Design(BaseModel):
    """Each item that the cohorts answered got a new curve, or was an anchor."""

    cohorts: list[CohortCounts]
    anchors: list[str] = []

    def for_engine(self) -> engine.Design:
        """Convert it to the engine's type."""
        return engine.Design(
            [engine.CohortCounts(**dict(each)) for each in self.cohorts], self.anchors
        )
