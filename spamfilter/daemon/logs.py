"""The daemon's log, on standard error."""

import json
import logging
import os
from datetime import datetime

from spamfilter.config import LogFormat
from spamfilter.history.transaction import MailTransaction

_SYSLOG_PRIORITIES = {logging.INFO: 6, logging.WARNING: 4}
_SYSLOG_ERROR = 3


class _JournalFormatter(logging.Formatter):
    """The journal adds the time itself, and reads the priority from a prefix."""

    def __init__(self, inner: logging.Formatter) -> None:
        super().__init__()
        self._inner = inner

    def format(self, record: logging.LogRecord) -> str:
        priority = _SYSLOG_PRIORITIES.get(record.levelno, _SYSLOG_ERROR)
        return f"<{priority}>{self._inner.format(record)}"


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        moment = datetime.fromtimestamp(record.created).astimezone()
        fields: dict[str, object] = {
            "time": moment.isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
        }
        subject = record.args[0] if isinstance(record.args, tuple) and record.args else None
        if isinstance(subject, MailTransaction):
            return json.dumps(fields | {"event": "message"} | subject.as_fields())
        trace = {"traceback": self.formatException(record.exc_info)} if record.exc_info else {}
        return json.dumps(fields | {"event": "note", "text": record.getMessage(), **trace})


def start_logging(form: LogFormat) -> None:
    handler = logging.StreamHandler()
    plain = logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S")
    formatter = _JsonFormatter() if form is LogFormat.JSON else plain
    if _writes_to_journal():
        formatter = _JournalFormatter(formatter if form is LogFormat.JSON else logging.Formatter())
    handler.setFormatter(formatter)
    # The logging manual's advice for speed: no line shows any of these.
    logging._srcfile = None
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)


def _writes_to_journal() -> bool:
    stream = os.fstat(2)
    return os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"
