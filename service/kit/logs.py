"""Logs as one JSON object a line. None may hold a key, a response or an examinee's id."""

import asyncio
import logging
import sys
import traceback
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from logging.config import dictConfig
from typing import Any

from pydantic_core import to_json

FLUSH_SECONDS = 0.05
FLUSH_LINES = 12  # under 4 kB, which a pipe takes whole, so that processes' lines never mix

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


def _line(level: str, message: str, fields: dict[str, Any]) -> str:
    entry = {"time": datetime.now(UTC), "level": level, "message": message, **fields}
    if (current := request_id.get()) is not None:
        entry["request_id"] = current
    return to_json(entry).decode()


class RequestLog:
    """A line for each request, written in batches: `logging` would take as long as a score does."""

    def __init__(self) -> None:
        self._waiting: list[str] = []

    def add(self, fields: dict[str, Any]) -> None:
        """Queue a request's line, to be written when the batch is full or a moment has passed."""
        if not self._waiting:
            asyncio.get_running_loop().call_later(FLUSH_SECONDS, self.flush)
        self._waiting.append(_line("info", "request", fields))
        if len(self._waiting) == FLUSH_LINES:
            self.flush()

    def flush(self) -> None:
        """Write the waiting lines to standard error."""
        lines, self._waiting = self._waiting, []
        if lines:
            with suppress(OSError):  # these lines are lost, but no request and no later line is
                sys.stderr.write("\n".join(lines) + "\n")


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = {}
        if record.exc_info and (error := record.exc_info[1]):
            # An exception's message can quote the data that it choked on, so it is left out.
            fields["exception"] = type(error).__qualname__
            fields["traceback"] = "".join(traceback.format_tb(error.__traceback__))
        return _line(record.levelname.lower(), record.getMessage(), fields)


CONFIG: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": JsonFormatter}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"level": "WARNING", "handlers": ["stderr"]},
    "loggers": {
        "ogive": {"level": "INFO"},
        "uvicorn.error": {"level": "INFO"},  # at which it tells of an API process's death
        "dbos": {"level": "WARNING", "handlers": ["stderr"], "propagate": False},
    },
}


def configure() -> None:
    """Send this process's logs to standard error, as JSON."""
    dictConfig(CONFIG)
