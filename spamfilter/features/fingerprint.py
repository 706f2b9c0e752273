"""What is remembered of a message, so that its copies are recognised. It is stored."""

import re
import struct
import zlib
from collections.abc import Collection
from itertools import filterfalse, islice
from typing import NamedTuple, Self

import numpy as np

from spamfilter.features import hashing
from spamfilter.features.groups import Features, Observed, extract
from spamfilter.mail.facts import Facts, Finding
from spamfilter.mail.message import Link, Mail
from spamfilter.mail.text import plain
from spamfilter.rules.known import site_of

SKETCH_SLOTS = 64
OPENING_WORDS = 64
MAX_OPENING_CHARS = 1_500  # in which those are looked for
MAX_CHARS_BEFORE_QUOTE = 5_000
MAX_NAMED_SITES = 6
MAX_LINKS = 10  # the first
MIN_LAYOUT_TAGS = 8  # any mail program writes fewer than this

NO_AUTHOR = 0

_NO_SLOT = 2**32 - 1  # fills up the sketch of a short text
_FIRST_PART = struct.Struct(f"<QI?{SKETCH_SLOTS}I")  # all that an overlay had in format 5
_SECOND_PART = struct.Struct(f"<???6I{MAX_NAMED_SITES}I{OPENING_WORDS}H")
# For a look at many packed ones at once.
RECORD = np.dtype(
    [
        *(("author", "<u8"), ("targets", "<u4"), ("is_bulk", "u1")),
        *(("sketch", "<u4", SKETCH_SLOTS), ("rest", f"V{_SECOND_PART.size - 2 * OPENING_WORDS}")),
        ("opening", "<u2", OPENING_WORDS),
    ]
)
FINGERPRINT_BYTES = _FIRST_PART.size + _SECOND_PART.size
OVERLAY_SIZES = (_FIRST_PART.size, FINGERPRINT_BYTES)

_BULK_FIELDS = ("list-unsubscribe", "list-id", "feedback-id")
_KNOWN_IF_PROVEN = (Finding.FAMILIAR_SENDER, Finding.POPULAR_DOMAIN)
_BRAND_SIGN = "SIGNED_BY_BRAND"
_KNOWN = (Finding.KNOWN_LIST, Finding.KNOWN_THREAD)
_NUMBER = re.compile(r"\d+")
_FOLDER = re.compile(r"[^/]*//[^/]*(/[a-z]{1,20})(?![^/?#.])")  # a word, and not a token
_LIST_FIELDS = ("list-post", "x-beenthere", "mailing-list")
_FOOTER = re.compile(r"(?:^| )(?:-- |-{20}|_{20})")
_ANSWER_PREFIX = re.compile(r"\[?\w{1,7} ?[:：]")  # "Re:", "Fwd:" and their like in any language
# A mark at the start of a line, or a heading that names the other author.
_QUOTE = re.compile(r"(?m)^ ?>|[:：][^@\n]{0,100}@|@[^\n]{0,100}\s{0,2}\w{0,12} ?[:：]\s*$")
_URL = re.compile(r"(?:http|www\.)\S+")
# Scripts without spaces have a word in each character.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u9fff"
_HAS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_SIGNS_TO_SPACES = bytes(
    code if code > 127 or chr(code).isalnum() or chr(code) == "@" else 32 for code in range(256)
)
_WITH_DIGIT_OR_AT = re.compile(rb"[\d@]")


class Fingerprint(NamedTuple):
    """All numbers are hashes, and 0 where the message has no such thing."""

    author: int = NO_AUTHOR
    targets: int = 0  # the linked sites and kinds of attachment, which a forger has to change
    is_bulk: bool = False
    sketch: tuple[int, ...] = ()  # the lowest slots of its text, which are a fair sample of all
    is_unproven: bool = False  # its author
    is_known: bool = False  # it has proved a sender, a list or a thread that the site knows
    is_quoting: bool = False  # a reply or a forward, with the other message in its text
    source: int = 0  # the subject, the author and the targets together
    site: int = 0  # the author's
    subject: int = 0  # without its numbers
    layout: int = 0  # of the HTML
    links: int = 0  # the pages that they lead to, without their tokens
    files: int = 0  # their names, without numbers, and what they are
    named_sites: tuple[int, ...] = ()  # others than one that it has proved: in From, and in links
    opening: tuple[int, ...] = ()  # its first words, without numbers, addresses and links

    @classmethod
    def of(cls, mail: Mail, features: Features, facts: Facts, matched: Collection[str]) -> Self:
        """`features` spare hashing the text again, if they have that group."""
        if "text" not in features:
            features = extract(Observed(mail), ["text"])
        hosts = dict.fromkeys([link.host for link in mail.links])
        sites = {host: site_of(host) for host in hosts}
        linked = {sites[link.host] for link in mail.links if not link.embedded}
        extensions = {file.extension for file in mail.attachments}
        author, is_proven = author_of(mail), facts.names.is_proven
        own = site_of(mail.authors[0].address.rpartition("@")[2]) if mail.authors else ""
        named = dict.fromkeys((own, *sites.values()))
        if is_proven:
            del named[own]
        subject, found = _NUMBER.sub("0", mail.plain_subject.casefold()), facts.findings
        # Every server of one make begins its bounces with the same words.
        is_bounce = not facts.sender and "multipart/report" in mail.content_types[:1]
        return cls(
            hashing.whole(author) << 32 | hashing.whole(author[::-1]) if author else NO_AUTHOR,
            _of_set(linked | {f".{extension}" for extension in extensions}),
            _is_bulk(mail),
            tuple(features["text"][:SKETCH_SLOTS].tolist()),
            not is_proven,
            facts.is_login
            or not found.isdisjoint(_KNOWN)
            or (is_proven and (_BRAND_SIGN in matched or not found.isdisjoint(_KNOWN_IF_PROVEN))),
            _is_quoting(mail),
            _source_of(mail, subject, linked, extensions),
            hashing.whole(own),
            hashing.whole(subject),
            _of_set(mail.html_tags) if len(mail.html_tags) >= MIN_LAYOUT_TAGS else 0,
            _of_set({sites[link.host] + _page_of(link) for link in mail.links[:MAX_LINKS]}),
            _of_set({f"{_NUMBER.sub('', file.name)} {file.type}" for file in mail.files}),
            tuple(map(hashing.whole, islice(filter(None, named), MAX_NAMED_SITES))),
            () if is_bounce else _opening_of(mail),
        )

    @classmethod
    def from_bytes(cls, packed: bytes) -> Self:
        """Raises `ValueError` if it is damaged. Up to format 5, less was stored."""
        if 0 < len(packed) < _FIRST_PART.size and len(packed) % 4 == 0:
            source, *slots = struct.unpack(f"<{len(packed) // 4}I", packed)
            return cls(sketch=tuple(slots), source=source)
        if len(packed) not in OVERLAY_SIZES:
            raise ValueError("a fingerprint has the wrong size")
        packed = packed.ljust(FINGERPRINT_BYTES, b"\0")
        first, second = (
            _FIRST_PART.unpack_from(packed),
            _SECOND_PART.unpack_from(packed, _FIRST_PART.size),
        )
        return cls._make(
            (
                *first[:3],
                tuple([slot for slot in first[3:] if slot != _NO_SLOT]),
                *second[:9],
                tuple(filter(None, second[9:-OPENING_WORDS])),
                tuple(filter(None, second[-OPENING_WORDS:])),
            )
        )

    def to_bytes(self) -> bytes:
        first = _FIRST_PART.pack(*self[:3], *_filled(self.sketch, SKETCH_SLOTS, _NO_SLOT))
        sites = _filled(self.named_sites, MAX_NAMED_SITES, 0)
        return first + _SECOND_PART.pack(
            *self[4:-2], *sites, *_filled(self.opening, OPENING_WORDS, 0)
        )


def author_of(mail: Mail) -> str:
    """Empty where it says nothing: spam often claims to come from its own reader."""
    if len(mail.authors) != 1:
        return ""
    address = mail.authors[0].address
    to_self = [reader.address for reader in mail.mailboxes("to")] == [address]
    return "" if to_self and not _is_bulk(mail) else address


def _is_bulk(mail: Mail) -> bool:
    """Sent to many by a program. On a discussion list, people write."""
    fields = mail.field_values
    is_discussion = any("<" in value for value in fields.get("list-post", ()))
    return not is_discussion and any(name in fields for name in _BULK_FIELDS)


def _is_quoting(mail: Mail) -> bool:
    is_answer = "in-reply-to" in mail.field_values or _ANSWER_PREFIX.match(mail.subject)
    return bool(is_answer and _QUOTE.search(mail.text, 0, MAX_CHARS_BEFORE_QUOTE))


def _source_of(mail: Mail, subject: str, linked: set[str], extensions: set[str]) -> int:
    """The subject tells apart a sender's kinds of mail, which have one footer."""
    return _of_set(
        {
            f"subject {subject}",
            *(f"from {author.address}" for author in mail.authors),
            *(f"link {site}" for site in linked),
            *(f"file {extension}" for extension in extensions),
        }
    )


def _page_of(link: Link) -> str:
    return folder[1] if (folder := _FOLDER.match(link.target)) else ""


def _opening_of(mail: Mail) -> tuple[int, ...]:
    """A reader must come upon the message before any padding. Attachments continue a short one."""
    text = mail.plain_text[:MAX_OPENING_CHARS]
    if any(name in mail.field_values for name in _LIST_FIELDS):
        text = _FOOTER.split(text, maxsplit=1)[0]  # which all of the list's mail has
    if mail.file_text:
        text += " " + plain(mail.file_text[: MAX_OPENING_CHARS - len(text)])
    text = _URL.sub(" ", text.lower())
    if not text.isascii():
        text = _HAS_UNSPACED.sub(r" \g<0> ", text)
    words = text.encode(errors="replace").translate(_SIGNS_TO_SPACES).split()
    kept = islice(filterfalse(_WITH_DIGIT_OR_AT.search, words), OPENING_WORDS)
    return tuple([number & 0xFFFF or 1 for number in map(zlib.crc32, kept)])


def _of_set(texts: set[str]) -> int:
    return hashing.whole("\n".join(sorted(texts)))


def _filled(numbers: tuple[int, ...], size: int, filler: int) -> tuple[int, ...]:
    return numbers + (filler,) * (size - len(numbers))
