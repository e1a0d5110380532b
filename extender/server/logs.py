"""One line an event, as text or JSON, whatever a message holds."""

import json
import logging
from datetime import UTC, datetime

from extender.words import printable

_FIELDS = ("gang", "pod", "step")
"""Given in `extra`, these become keys of a JSON line."""


def _time(record: logging.LogRecord) -> str:
    moment = datetime.fromtimestamp(record.created, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


class TextLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"{_time(record)} {record.levelname} {printable(super().format(record))}"


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": _time(record),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            **{name: getattr(record, name) for name in _FIELDS if hasattr(record, name)},
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line)


FORMATS = {"text": TextLines, "json": JsonLines}


def configure(log_format: str) -> None:
    """Send our events, and the libraries' warnings, to standard error."""
    handler = logging.StreamHandler()
    handler.setFormatter(FORMATS[log_format]())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("extender").setLevel(logging.INFO)
    logging.captureWarnings(True)
