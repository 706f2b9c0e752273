"""Bytes to `Mail`."""

import re

from spamfilter.mail import additions, limits
from spamfilter.mail.html import Allowance, read_html
from spamfilter.mail.limits import Limit
from spamfilter.mail.message import Attachment, Link, Mail, Raw
from spamfilter.mail.mime import Part, Structure, first
from spamfilter.mail.text import decode_text, decode_words
from spamfilter.mail.urls import resolve, urls_in_text
from spamfilter.mail.zips import ZipLister

_META_CHARSET = re.compile(rb"""<meta[^>]{0,200}charset=["']?([\w-]+)""", re.IGNORECASE)
_META_CHARSET_BYTES = 1024  # as far as a browser looks


def parse(raw: Raw, *, delivered: bool = False) -> Mail:
    """Read a message with CRLF line ends.

    A `delivered` copy is read as it was when we scanned it. Arriving mail is not, since its
    sender could have forged our fields.
    """
    structure = Structure(raw)
    mail = _from_header(structure, delivered)
    _BodyReader(mail, raw).read(structure.parts())
    mail.content_types = structure.content_types
    mail.exceeded |= structure.exceeded
    return mail


def parse_header(raw: Raw, *, delivered: bool = False) -> Mail:
    """Read the header alone, for a message whose body cannot be read in time."""
    return _from_header(Structure(raw[: limits.MAX_HEADER_BYTES]), delivered)


def attached_files(raw: Raw) -> list[Part]:
    """In the order of `Mail.attachments`."""
    return [part for part in Structure(raw).parts() if part.is_file]


def _from_header(structure: Structure, delivered: bool) -> Mail:
    fields = additions.as_scanned(structure.fields) if delivered else structure.fields
    own_tag = additions.own_subject_tag(structure.fields) if delivered else ""
    mail = Mail(
        fields=additions.without_additions(fields),
        received=[value for name, value in fields if name == "received"],
        subject=additions.untagged(decode_words(first(fields, "subject")), own_tag),
        body_start=structure.body_start,
    )
    authors = mail.field_values.get("from", ())
    if (
        len(authors) > limits.MAX_ADDRESS_FIELDS
        or max(map(len, authors), default=0) > limits.MAX_ADDRESS_FIELD_CHARS
    ):
        mail.exceeded.add(Limit.HEADERS)
    return mail


class _BodyReader:
    def __init__(self, mail: Mail, raw: Raw) -> None:
        self._mail = mail
        self._raw = raw
        self._bytes_left = limits.MAX_TEXT_BYTES
        self._allowance = Allowance()
        self._hidden: list[str] = []
        self._links: dict[tuple[str, str], Link | None] = {}
        self._urls: set[str] = set()

    def read(self, parts: list[Part]) -> None:
        texts = [part for part in parts if part.is_text]
        inline = [part for part in texts if not part.attached and not part.superseded]
        # What is shown is read first, so that padding elsewhere cannot use up the limit.
        mail = self._mail
        mail.text = "\n".join(map(self._text, inline))
        others = (part for part in texts if part.attached or part.superseded)
        mail.other_text = "\n".join(map(self._text, others))
        mail.hidden_text = "\n".join(self._hidden)
        mail.links = [link for link in self._links.values() if link]
        mail.bulk = [part.bulk for part in parts]
        zips = ZipLister(self._raw)
        mail.attachments = [
            Attachment(part.name, part.content_type, zips.names(part))
            for part in parts
            if part.is_file
        ]
        if zips.is_exceeded:
            mail.exceeded.add(Limit.ZIP)

    def _text(self, part: Part) -> str:
        allowed = min(self._bytes_left, limits.MAX_PART_TEXT_BYTES)
        if part.end - part.start > allowed:
            self._mail.exceeded.add(Limit.TEXT)
        self._bytes_left -= min(part.end - part.start, allowed)
        content = part.content(self._raw, allowed)
        if part.is_html:
            text = self._html_text(content, part.charset)
        else:
            text = decode_text(content, part.charset).replace("\r\n", "\n")
        for url in urls_in_text(text):
            if Limit.LINKS in self._mail.exceeded:
                break
            if url not in self._urls:
                self._add_link(url)
        return text

    def _html_text(self, content: bytes, charset: str) -> str:
        if not charset and (meta := _META_CHARSET.search(content, 0, _META_CHARSET_BYTES)):
            charset = meta[1].decode()
        source = decode_text(content, charset)
        page = read_html(source, self._allowance)
        if page.is_exceeded:
            self._mail.exceeded.add(Limit.HTML)
        self._mail.html.append(source)
        self._mail.html_tags |= page.tags
        if page.hidden_text:
            self._hidden.append(page.hidden_text)
        base = resolve(page.base) if page.base else None
        for url, text, embedded in page.urls:
            self._add_link(
                url, text, embedded, base.target[: limits.MAX_BASE_URL_CHARS] if base else ""
            )
        return page.text

    def _add_link(self, url: str, text: str = "", embedded: bool = False, base: str = "") -> None:
        if (url, text) in self._links:
            return
        if len(self._links) >= limits.MAX_LINKS:
            self._mail.exceeded.add(Limit.LINKS)
            return
        self._urls.add(url)
        self._links[url, text] = resolve(url, text=text, embedded=embedded, base=base)
