"""The names of the engine's models, as the types of requests' fields."""

from typing import TYPE_CHECKING, Literal

from ogive.engine import MODELS, PARTIAL_CREDIT

if TYPE_CHECKING:  # which cannot follow a Literal that is made at run time
    ModelName = str
    PartialCreditName = str
else:
    ModelName = Literal[*MODELS]
    PartialCreditName = Literal[*PARTIAL_CREDIT]
