"""What the filter knows of a message once it has been read."""

import mmap
import re
from dataclasses import dataclass, field
from email.utils import getaddresses, mktime_tz, parsedate_tz
from enum import IntEnum
from typing import NamedTuple

from spamfilter.mail.files import File
from spamfilter.mail.limits import (
    MAX_ADDRESS_FIELD_CHARS,
    MAX_ADDRESS_FIELDS,
    MAX_CAPTION_CHARS,
    Limit,
)
from spamfilter.mail.text import decode_words, folded, plain
from spamfilter.util.lazy import lazy

# A message's bytes, with CRLF line ends. Large ones stay on disk.
Raw = bytes | mmap.mmap

# The address parser recurses once for each nested comment.
MAX_ADDRESS_NESTING = 100

_BARE_ADDRESS = re.compile(r"[\w.+-]+@[\w.-]+")


class Wrapping(IntEnum):
    """Of nested wrappers, the highest counts."""

    NONE = 0
    REWRITTEN = 1  # by a gateway
    TRACKED = 2  # by a mailing service
    REDIRECTED = 3  # through a public site, which is the sender's own doing
    HINTED = 4  # the wrapper names a domain, but may lead anywhere


class Link(NamedTuple):
    url: str  # as written
    target: str  # as a browser would request it
    host: str
    text: str = ""  # what the reader clicks on
    embedded: bool = False  # loaded without a click, as an image is
    is_attached: bool = False
    is_qr_code: bool = False
    is_reference: bool = False  # in a long document, where few readers will come upon it
    place: str = ""  # if it is not in the text, such as "a QR code in invoice.pdf"
    is_wrapper: bool = False  # it only hands on to a target, which is among the links too
    wrapping: Wrapping = Wrapping.NONE  # how it came to be such a target


class Attachment(NamedTuple):
    name: str
    content_type: str

    @property
    def extension(self) -> str:
        return self.name.rpartition(".")[2].lower()


class Mailbox(NamedTuple):
    name: str
    address: str  # in lower case


@dataclass
class Mail:
    # Names in lower case; values unfolded, with their encoded words still encoded.
    fields: list[tuple[str, str]] = field(default_factory=list)
    received: list[str] = field(default_factory=list)  # the whole chain, latest first
    subject: str = ""  # without any filter's tag
    text: str = ""  # what a mail client shows
    hidden_text: str = ""  # in the HTML, but styled so that nobody sees it
    other_text: str = ""  # the alternatives that are not shown, and attached text
    file_text: str = ""  # of documents, invitations and images
    letter_text: str = ""  # of those, what the message is there to show
    html: list[str] = field(default_factory=list)  # the source of each HTML part
    html_tags: set[str] = field(default_factory=set)  # each with its attribute names
    links: list[Link] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)
    files: list[File] = field(default_factory=list)  # the attachments, and all that they hold
    has_unread_files: bool = False  # the sandbox is yet to be asked
    content_types: list[str] = field(default_factory=list)
    exceeded: set[Limit] = field(default_factory=set)
    # From, Date, Message-ID and the subject, decoded as `identity_of` has always had them.
    identifiers: tuple[str, ...] = field(default=("", "", "", ""), compare=False)
    body_start: int = 0  # in its bytes
    # The extents of its bytes that a copy leaves out.
    bulk: list[tuple[int, int]] = field(default_factory=list, compare=False)

    @lazy
    def field_values(self) -> dict[str, list[str]]:
        values: dict[str, list[str]] = {}
        for name, value in self.fields:
            values.setdefault(name, []).append(value)
        return values

    def header(self, name: str) -> list[str]:
        """The decoded value of each field with this lower-case name."""
        if name == "subject" and name in self.field_values:
            return [self.subject]
        return [*map(decode_words, self.field_values.get(name, ()))]

    def mailboxes(self, name: str) -> list[Mailbox]:
        """The addresses in a field, split before decoding so that a name cannot pose as one."""
        if name not in self._mailboxes:
            self._mailboxes[name] = [
                Mailbox(decode_words(display_name), address.lower())
                for value in self.field_values.get(name, [])[:MAX_ADDRESS_FIELDS]
                for display_name, address in _split_addresses(value[-MAX_ADDRESS_FIELD_CHARS:])
                if "@" in address
            ]
        return self._mailboxes[name]

    @lazy
    def _mailboxes(self) -> dict[str, list[Mailbox]]:
        return {}

    @lazy
    def authors(self) -> list[Mailbox]:
        return self.mailboxes("from")

    @property
    def sent_at(self) -> int | None:
        """In seconds since 1970, as its sender claims."""
        return _seconds(self.header("date"))

    @property
    def arrived_at(self) -> int | None:
        return _seconds([value.rpartition(";")[2] for value in self.received[:1]])

    @lazy
    def plain_subject(self) -> str:
        return plain(self.subject)

    @lazy
    def plain_text(self) -> str:
        return plain(self.text)

    @lazy
    def folded_text(self) -> str:
        """The subject, and then what is shown."""
        letter = f" {plain(self.letter_text)}" if self.letter_text else ""
        return folded(f"{self.plain_subject} {self.plain_text}{letter}")

    @lazy
    def offered_links(self) -> list[Link]:
        """Those that the reader is given to open."""
        return [link for link in self.links if not (link.embedded or link.is_reference)]

    @property
    def is_little_but_images(self) -> bool:
        return len(self.plain_text) < MAX_CAPTION_CHARS


def _seconds(dates: list[str]) -> int | None:
    try:
        parsed = parsedate_tz(dates[0][:100]) if dates else None
        return mktime_tz(parsed) if parsed else None
    except (ValueError, OverflowError):
        return None


def _split_addresses(value: str) -> list[tuple[str, str]]:
    # Mail clients take a sole closing <address> as the address, whatever stands before it.
    name, bracket, rest = value.rpartition("<")
    if bracket and rest.endswith(">") and "<" not in name and "(" not in rest:
        return [(name.strip().strip('"'), rest[:-1].strip())]
    if _BARE_ADDRESS.fullmatch(value):  # the usual case, for which the library is slow
        return [("", value)]
    if value.count("(") + value.count(":") > MAX_ADDRESS_NESTING:
        return [("", rest.partition(">")[0].partition("(")[0].strip())]
    return getaddresses([value])
