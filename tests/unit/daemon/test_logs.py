"""A message's line and any other have the same form."""

import logging
import os
import re

import pytest

from spamfilter.config import LogFormat
from spamfilter.daemon.logs import log_message, start_logging
from spamfilter.history.transaction import MailTransaction

DATE = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d"
MESSAGE = 'A1 action=unscanned to="b@example.test" from="a@example.org" size=7'
JSON_MESSAGE = r'\{"time": "\S+", "level": "info", "event": "message", "id": "A1", .*\}'
JSON_NOTE = r'\{"time": "\S+", "level": "warning", "event": "note", "text": "a note"\}'


@pytest.mark.parametrize(
    ("form", "is_journal", "lines"),
    [
        ("text", False, f"{DATE} INFO {MESSAGE}\n{DATE} WARNING a note\n"),
        ("text", True, f"<6>{MESSAGE}\n<4>a note\n"),
        ("json", False, f"{JSON_MESSAGE}\n{JSON_NOTE}\n"),
        ("json", True, f"<6>{JSON_MESSAGE}\n<4>{JSON_NOTE}\n"),
    ],
)
def test_each_form_of_the_log(form, is_journal, lines, monkeypatch, capfd):
    stream = os.fstat(2)
    monkeypatch.setenv("JOURNAL_STREAM", f"{stream.st_dev}:{stream.st_ino}" if is_journal else "")
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logging.root, "level", logging.root.level)
    start_logging(LogFormat(form))
    log_message(MailTransaction("a@example.org", ["b@example.test"], 7, {}, id="A1"))
    logging.getLogger(__name__).warning("a %s", "note")
    assert re.fullmatch(lines, capfd.readouterr().err)
