"""Splits an mbox: by `Content-Length` where that fits, and otherwise as mboxrd."""

import re
from collections.abc import Iterator

from spamfilter.mail.message import Raw

# A sentence that starts with "From" has no time in it, or no header field on the next line.
# The line's start is checked after the word, since a search for a fixed word is far quicker.
_SEPARATOR = re.compile(
    rb"From (?<![^\n]From )(?:\S*+[ \t]*+|(?=.{0,500}\d:\d\d).*+)\r?\n(?=[!-9;-~]++[ \t]*:)"
)
_FIRST_LINE = re.compile(rb"From (?![ \t]*:).*\n")
_HEADER_END = re.compile(rb"\n\r?\n")
_CONTENT_LENGTH = re.compile(rb"\n(?i:Content-Length):[ \t]*(\d{1,15})[ \t]*\r?$", re.M)
_FOLDER_DATA = re.compile(rb"^X-IMAP:", re.IGNORECASE | re.MULTILINE)
_BLANK_LINES = re.compile(rb"[\r\n]*")
_ESCAPED_FROM = re.compile(rb"\n>(>*From )")
_SEPARATING_LINE = re.compile(rb"(?<=\n)\r?\n\Z")


def is_mbox(data: Raw, start: int) -> bool:
    return _FIRST_LINE.match(data, start) is not None


def split_mbox(data: Raw, start: int) -> Iterator[bytes]:
    separator = _FIRST_LINE.match(data, start)
    is_first = True
    while separator:
        start = separator.end()
        blank_line = _HEADER_END.search(data, start)
        body = blank_line.end() if blank_line else len(data)
        if (end := _stated_end(data, start, body)) is not None:
            message = data[start:end]
            separator = _SEPARATOR.search(data, end)
        else:
            separator = _SEPARATOR.search(data, start)
            message = _unescaped(data[start : separator.start() if separator else len(data)])
        if not (is_first and _FOLDER_DATA.search(data, start, body)):
            yield message
        is_first = False


def _stated_end(data: Raw, start: int, body: int) -> int | None:
    """Where `Content-Length` says that the message ends, if the next one does begin there."""
    stated = _CONTENT_LENGTH.search(data, start - 1, body)
    if not stated or (end := body + int(stated[1])) > len(data):
        return None
    gap = _BLANK_LINES.match(data, end)
    assert gap is not None  # it may be empty
    return end if gap.end() == len(data) or _SEPARATOR.match(data, gap.end()) else None


def _unescaped(message: bytes) -> bytes:
    if line := _SEPARATING_LINE.search(message, max(len(message) - 2, 0)):
        message = message[: line.start()]
    return _ESCAPED_FROM.sub(rb"\n\1", message)
