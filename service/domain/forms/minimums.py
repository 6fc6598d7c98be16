"""A cut's minimum, in points on one form."""

from ogive.engine.points import written
from ogive.service.domain.banks.schemas import RawScore
from ogive.service.kit.schema import Schema


class FormMinimum(Schema):
    """What a minimum takes on one form."""

    domain: str
    raw_score: RawScore
    max_score: RawScore

    def __str__(self) -> str:
        return f"{written(self.raw_score)} of {written(self.max_score)} in {self.domain}"
