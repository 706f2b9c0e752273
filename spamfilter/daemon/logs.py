"""The daemon's log, on standard error."""

import logging
import os

_SYSLOG_PRIORITIES = {logging.INFO: 6, logging.WARNING: 4}
_SYSLOG_ERROR = 3


class _JournalFormatter(logging.Formatter):
    """The journal adds the time itself, and reads the priority from a prefix."""

    def format(self, record: logging.LogRecord) -> str:
        priority = _SYSLOG_PRIORITIES.get(record.levelno, _SYSLOG_ERROR)
        return f"<{priority}>{super().format(record)}"


def start_logging() -> None:
    handler = logging.StreamHandler()
    plain = logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S")
    handler.setFormatter(_JournalFormatter() if _writes_to_journal() else plain)
    # The logging manual's advice for speed: no line shows any of these.
    logging._srcfile = None
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    logging.getLogger("mail.log").setLevel(logging.ERROR)  # aiosmtpd's, with every command


def _writes_to_journal() -> bool:
    stream = os.fstat(2)
    return os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"
