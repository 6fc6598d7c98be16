"""What a calibration's user should know, though it did not stop the calibration."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class FitWarning:
    code: str
    item_id: str | None
    message: str
