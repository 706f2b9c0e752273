"""Which parts of a message go to the sandbox. Mail with none pays nothing for it."""

import binascii
import re
from collections.abc import Collection, Iterable, Iterator

from spamfilter.mail.files import File, Trait
from spamfilter.mail.message import Mail, Raw
from spamfilter.mail.mime import Part

_TEXT_NAMES = (".asc", ".csv", ".diff", ".log", ".patch", ".txt", ".vcf")
_REPORT_TYPES = (
    "application/pgp-signature", "message/delivery-status", "message/disposition-notification",
)  # fmt: skip
_SAMPLE_BYTES = 2_000
_INLINE_PICTURE = re.compile(r":(?i:image/)(?<=(?i:data:image/))")  # a colon is quick to find
_UUENCODED = re.compile(r"(?m)^begin [0-7]{3,4} (.{1,255})\n((?:[!-M][ -`]{4,62}\r?\n)++)")
# For whole parts, which may be too large to keep a second time as text.
_INLINE_PICTURE_BYTES = re.compile(_INLINE_PICTURE.pattern.encode())
_UUENCODED_BYTES = re.compile(_UUENCODED.pattern.encode())
_NO_PLAIN_TEXT = re.compile(rb"[\0-\x08]|%PDF-|\{\\rt|BEGIN:VCALENDAR|BEGIN PGP MESSAGE")


def files_by_name(parts: Iterable[Part]) -> dict[str, Part]:
    """Those with no name, or with that of another, are told apart by their number."""
    named: dict[str, Part] = {}
    for number, part in enumerate(parts, 1):
        if part.is_file:
            name = part.name or f"part {number}"
            while name in named:
                name = f"({number}) {name}"
            named[name] = part
    return named


def all_files(names: Iterable[str], asked: Collection[str], read: Iterable[File]) -> list[File]:
    """Each attachment, and what was `read`. One that was `asked` for in vain is past a limit."""
    listed = (
        File((name,), traits=frozenset([Trait.PAST_LIMIT] if name in asked else ()))
        for name in names
    )
    return [*{file.path: file for file in (*listed, *read)}.values()]


def has_files_in_text(mail: Mail) -> bool:
    return any(map(_INLINE_PICTURE.search, mail.html)) or (
        "begin " in mail.text and bool(_UUENCODED.search(mail.text))
    )


def files_in_text(raw: Raw, parts: Iterable[Part]) -> Iterator[tuple[str, str, bytes]]:
    """Pages that have pictures written into them, and uuencoded files, which Outlook offers."""
    for part in (part for part in parts if part.is_text and not part.is_file):
        content = part.content(raw, len(raw))
        if part.is_html and _INLINE_PICTURE_BYTES.search(content):
            yield "the message", part.content_type, content
        for found in () if part.is_html else _UUENCODED_BYTES.finditer(content):
            name = found[1].decode("latin-1").strip()
            yield name, "", b"".join(map(_uudecoded, found[2].splitlines()))


def _uudecoded(line: bytes) -> bytes:
    try:
        return binascii.a2b_uu(line)
    except ValueError:
        return b""


def needs_reader(raw: Raw, part: Part) -> bool:
    """All files do, but for text that opens as nothing else."""
    if part.start == part.end:
        return False
    if part.name:
        opens_as_text = part.name.lower().endswith(_TEXT_NAMES)
    else:
        opens_as_text = part.content_type in ("text/plain", *_REPORT_TYPES)
    return not opens_as_text or bool(_NO_PLAIN_TEXT.search(part.content(raw, _SAMPLE_BYTES)))
