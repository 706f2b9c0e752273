"""Files as JSON: how they leave the sandbox, and how a copy without attachments keeps them."""

import base64
import json
import zlib
from collections.abc import Sequence

from spamfilter.mail.additions import FILES_FIELD
from spamfilter.mail.files import File, FileLink, Trait

# An answer of the sandbox has a line for each file between these two.
STARTED, ENDED = b"started\n", b"\nended\n"

MAX_FIELD_BYTES = 80_000  # below the limit on a header field
_MAX_UNPACKED_BYTES = 1_000_000
_KEPT_TEXT_CHARS = 20_000  # of each file, as much as the learner reads


def as_json(file: File) -> bytes:
    return json.dumps(file._replace(traits=sorted(file.traits))).encode()  # type: ignore[arg-type]


def from_json(line: bytes) -> File:
    """Raises `ValueError`. It may be from a process that a hostile file has taken over."""
    try:
        path, real_type, traits, text, html, links = json.loads(line)
        return File(
            (_text(path[0]), *map(_text, path[1:])),
            _text(real_type),
            frozenset(map(Trait, traits)),
            _text(text),
            _text(html),
            tuple(FileLink(_text(url), _text(words), bool(is_qr)) for url, words, is_qr in links),
        )
    except (TypeError, LookupError, AttributeError, RecursionError) as error:
        raise ValueError(str(error)) from error


def as_field(files: Sequence[File]) -> bytes:
    """With less text, and then fewer files, until it fits."""
    chars, count = _KEPT_TEXT_CHARS, len(files)
    while count:
        cut = (
            file._replace(
                text=file.text[:chars], html=file.html[:chars], links=file.links[: chars // 100]
            )
            for file in sorted(files, key=lambda file: len(file.path))[:count]
        )
        lines = b"\n".join(map(as_json, cut))
        value = base64.b64encode(zlib.compress(lines))
        if len(value) <= MAX_FIELD_BYTES and len(lines) <= _MAX_UNPACKED_BYTES:
            return b"%b: %b\r\n" % (FILES_FIELD.encode(), value)
        chars, count = (chars // 2, count) if chars > 1_000 else (chars, count // 2)
    return b""


def from_field(value: str) -> list[File]:
    try:
        lines = zlib.decompressobj().decompress(base64.b64decode(value), _MAX_UNPACKED_BYTES)
        return [*map(from_json, lines.splitlines())]
    except (ValueError, zlib.error):
        return []  # a sender has written it


def _text(value: str) -> str:
    return value.encode(errors="replace").decode()  # JSON allows lone surrogates
