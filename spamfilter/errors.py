"""Faults that the administrator can mend, and text that is safe to show."""


class UserError(Exception):
    """A wrong setting, file or argument. The message is one line: where, and why."""


def printable(text: str) -> str:
    """Escape line breaks and control codes, so that text cannot act in a log or a terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
