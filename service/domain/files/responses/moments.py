"""Times in cells."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, timezone

from ogive.service.domain.files.responses.options import RecordFileOptions
from ogive.service.kit.errors import Cure, Refusal
from ogive.service.kit.files import cells
from ogive.service.kit.schema import Moment, adapter

# With the month in words, the order of day and month is in no doubt.
_IN_WORDS = [
    f"{date} {time}"
    for date in ("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")
    for time in ("%I:%M %p", "%H:%M", "%I:%M:%S %p", "%H:%M:%S")
]


def as_written(text: str, date_format: str | None) -> datetime | None:
    """Parse a time in the given format or a usual one. None if it is in neither."""
    if date_format:
        with suppress(ValueError, re.error):
            return datetime.strptime(text, date_format)
    with suppress(ValueError):
        return datetime.fromisoformat(text.replace(" UTC", "Z"))
    for usual in _IN_WORDS if len(text) < 50 and re.search("[A-Za-z]{3}", text) else ():
        with suppress(ValueError):
            return datetime.strptime(text.replace(",", " "), usual)
    return None


def could_be_read(text: str, date_format: str | None) -> bool:
    """Tell whether a time is in a known format or in figures, as no format has German months."""
    return bool(as_written(text, date_format)) or not re.search(r"[^\W\d]{3}", text)


def read(options: RecordFileOptions, text: str) -> datetime | None:
    """Read a cell as a time with an offset, taken from the query's time zone if it has none."""
    if cells.is_missing(text):
        return None
    if (moment := as_written(text, options.date_format)) is None:
        message = (
            f"{text[:50]!r} does not fit the format {options.date_format!r}."
            if options.date_format
            else "This time is in no known format, such as ISO 8601's 2027-01-31T09:30:00Z."
        )
        when = "to give its format, which is %d/%m/%Y %H:%M for 31/01/2027 09:30"
        raise Refusal(message, Cure("date_format", None, when))
    if moment.tzinfo is None and options.time_zone is None:
        cure = Cure("time_zone", None, "to name its time zone, such as Europe/London")
        raise Refusal("The time has no offset from UTC.", cure)
    checked: datetime = adapter(Moment).validate_python(
        moment.replace(tzinfo=moment.tzinfo or options.time_zone)
    )
    return checked.replace(tzinfo=timezone(checked.utcoffset() or timedelta()))
