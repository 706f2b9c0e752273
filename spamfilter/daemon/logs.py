"""The daemon's log, on standard error."""

import json
import logging
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import TextIO

from spamfilter.config import LogFormat
from spamfilter.history.transaction import MailTransaction

_SYSLOG_PRIORITIES = {logging.INFO: 6, logging.WARNING: 4}
_SYSLOG_ERROR = 3
_PLAIN = logging.Formatter()


class _Log(logging.StreamHandler[TextIO]):
    def __init__(self, form: LogFormat) -> None:
        super().__init__()
        self.setFormatter(_PLAIN)
        self._is_json = form is LogFormat.JSON
        self._is_journal = _writes_to_journal()

    def format(self, record: logging.LogRecord) -> str:
        if not self._is_json:
            return self._line(record.levelno, record.created, _PLAIN.format(record))
        fields = {"event": "note", "text": record.getMessage()}
        if record.exc_info:
            fields["traceback"] = _PLAIN.formatException(record.exc_info)
        return self._line(record.levelno, record.created, fields)

    def write_message(self, transaction: MailTransaction) -> None:
        said = {"event": "message"} | transaction.as_fields() if self._is_json else str(transaction)
        with suppress(OSError):  # mail goes on without its log
            self.stream.write(f"{self._line(logging.INFO, time.time(), said)}\n")
            self.stream.flush()

    def _line(self, level: int, moment: float, said: str | Mapping[str, object]) -> str:
        name = logging.getLevelName(level)
        if not isinstance(said, str):
            when = datetime.fromtimestamp(moment).astimezone().isoformat(timespec="milliseconds")
            said = json.dumps({"time": when, "level": name.lower(), **said})
        elif not self._is_journal:  # which adds the time itself
            return f"{_date_at(int(moment))} {name} {said}"
        priority = _SYSLOG_PRIORITIES.get(level, _SYSLOG_ERROR)
        return f"<{priority}>{said}" if self._is_journal else said


def start_logging(form: LogFormat) -> None:
    logging.basicConfig(level=logging.INFO, handlers=[_Log(form)], force=True)


def log_message(transaction: MailTransaction) -> None:
    """Past the loggers and their records, which would cost more than the line does."""
    for handler in logging.root.handlers:
        if isinstance(handler, _Log):
            handler.write_message(transaction)


@lru_cache(maxsize=1)
def _date_at(second: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(second))


def _writes_to_journal() -> bool:
    stream = os.fstat(2)
    return os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"
