"""Plain text files that people edit: lists, maps, passwords."""

import re
from collections.abc import Iterator
from pathlib import Path

import webencodings

from spamfilter.errors import UserError
from spamfilter.yamlfile import Place

_COMMENT = re.compile(r"(?:^|\s)#.*")


def read_text(file: Path) -> str:
    try:
        text: str = webencodings.decode(file.read_bytes(), "utf-8")[0]
    except OSError as error:
        raise UserError(f"{file}: {error.strerror}") from error
    return text


def read_lines(file: Path) -> Iterator[tuple[Place, str]]:
    """Those that hold more than a comment, without it."""
    for number, line in enumerate(read_text(file).splitlines(), 1):
        # Files that were joined have a byte-order mark where each began.
        if content := _COMMENT.sub("", line.removeprefix("\ufeff")).strip():
            yield Place(file, number), content
