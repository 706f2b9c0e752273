"""Faults that the administrator can mend, and text that is safe to show."""

import os


class UserError(Exception):
    """A wrong setting, file or argument. The message is one line: where, and why."""


def cause_of(error: OSError) -> str:
    """The system's own words, without what socket libraries add to them."""
    if isinstance(error, TimeoutError):
        return "timed out"
    if error.errno and error.errno > 0:
        return os.strerror(error.errno)
    return error.strerror or str(error)


def printable(text: str) -> str:
    """Escape line breaks and control codes, so that text cannot act in a log or a terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
