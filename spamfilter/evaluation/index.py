"""An index: a `spam PATH` or `ham PATH` line for each message, in order of arrival."""

from pathlib import Path
from typing import NamedTuple

import webencodings

from spamfilter.errors import UserError
from spamfilter.learners.protocol import Label


class Listed(NamedTuple):
    label: Label
    name: str  # as written
    path: Path


def read_index(index: Path) -> list[Listed]:
    """Paths start at the index's folder."""
    try:
        text, _ = webencodings.decode(index.read_bytes(), "utf-8")
    except OSError as error:
        raise UserError(f"{index}: {error.strerror}") from error
    listed = []
    for number, line in enumerate(text.splitlines(), 1):
        words = line.strip().split(maxsplit=1)
        if not words or words[0].startswith("#"):
            continue
        if len(words) != 2 or words[0].lower() not in tuple(Label):
            raise UserError(f"{index}:{number}: expected 'spam PATH' or 'ham PATH'")
        listed.append(Listed(Label(words[0].lower()), words[1], index.parent / words[1]))
    if not listed:
        raise UserError(f"{index}: lists no messages")
    return listed
