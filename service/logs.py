"""Logs as one JSON object a line. None may hold a key, a response or an examinee's id."""

import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from logging.config import dictConfig
from typing import Any

from pydantic_core import to_json

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            "request_id": request_id.get(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            # An exception's message can quote the data that it choked on, so it is left out.
            entry["exception"] = type(error).__qualname__
            entry["traceback"] = "".join(traceback.format_tb(error.__traceback__))
        return to_json({name: value for name, value in entry.items() if value}).decode()


CONFIG: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": JsonFormatter}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"level": "WARNING", "handlers": ["stderr"]},
    "loggers": {
        "ogive": {"level": "INFO"},
        "dbos": {"level": "WARNING", "handlers": ["stderr"], "propagate": False},
    },
}


def configure() -> None:
    dictConfig(CONFIG)
