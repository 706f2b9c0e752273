"""An HTML part as its reader sees it: visible text, hidden text and links."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from html import unescape

from spamfilter.mail.css.cascade import Cascade
from spamfilter.mail.css.style import BLOCKS, STYLED_TAGS
from spamfilter.mail.elements import Allowance, Document
from spamfilter.mail.text import single_spaced

__all__ = ["Allowance", "Page", "read_html", "urls_in_source", "without_tags"]

_NOT_TEXT = frozenset(["script", "style", "title", "template"])
# The attribute with the URL, and whether that is loaded without a click.
_URL_ATTRIBUTES = {
    "area": ("href", False),
    "button": ("formaction", False),
    "form": ("action", False),
    "input": ("formaction", False),
    "embed": ("src", True),
    "frame": ("src", True),
    "iframe": ("src", True),
    "image": ("href", True),
    "img": ("src", True),
    "object": ("data", True),
    "script": ("src", True),
}
_LINKING_TAGS = frozenset(["animate", "base", "meta", "set", *_URL_ATTRIBUTES])
# What stands before the URL, as the HTML standard has it for a declarative refresh.
_REFRESH = re.compile(
    r"""(?i)\s*+[\d.]++[\s;,]++(?:url\s*+=\s*+)?(?:"([^"]*)|'([^']*)|(.*))""", re.DOTALL
)
_CLICKABLE_TAG = re.compile(r"(?i)<(?:a|v:(?!fill|image)\w+)\s[^<>]*+")
_TAGS_A_PAGE = 20  # making a parser takes as long
_FEW_ENTITIES = 50  # and so does decoding these without one
# For what lies past the limits.
_BLOCK_TAG = re.compile(rf"</?(?i:{'|'.join(sorted(BLOCKS | _NOT_TEXT))})\b[^<>]*+>")
_OTHER_TAG = re.compile(r"<[a-zA-Z/!][^<>]*+>")
# Most values are only looked ahead at, so that a false one cannot swallow the next attribute.
_URL_ATTRIBUTE = re.compile(
    r"""(?i)(href|action|src)\s*+="""
    r"""(?:([^\s"'<>][^\s<>]*+)|(?=\s*+(?:"([^"<>]*+)|'([^'<>]*+)|([^\s<>]++))))"""
)
# In an attribute, a name needs its semicolon. Zeros are dropped, since Python refuses long numbers.
_ENTITY = re.compile(r"(&#[xX]?)0*+([\da-fA-F]{1,7};?)|(&\w{1,32};)")


@dataclass
class Page:
    text: str = ""
    hidden_text: str = ""
    unlinked_text: str = ""  # shown, and not as the text of a link
    tags: set[str] = field(default_factory=set)
    urls: list[tuple[str, str, bool]] = field(default_factory=list)  # URL, its text, embedded
    base: str = ""
    is_exceeded: bool = False
    unparsed: str = ""  # the source past a limit
    unparsed_text: str = ""  # its text, shown or not


def read_html(source: str, allowance: Allowance) -> Page:
    """Past a limit, text and links are still read, but nothing counts as hidden."""
    allowance.tags -= _TAGS_A_PAGE
    if allowance.tags < 0:
        return _with_unparsed(Page(), source.replace("\0", ""))
    document = Document(source, allowance)
    cascade = Cascade(document, allowance)
    page = _Layout().page_of(document, cascade)
    cascade.discard()
    document.discard()
    for comment in document.for_outlook:
        page.urls += urls_in_source(" ".join(_CLICKABLE_TAG.findall(comment)))
    return _with_unparsed(page, document.unparsed) if document.unparsed else page


def _with_unparsed(page: Page, source: str) -> Page:
    """A parser gets only the text, to decode its entities."""
    text = without_tags(source)
    if text.count("&") <= _FEW_ENTITIES:
        page.unparsed_text = single_spaced(_unescaped(text))
    else:
        page.unparsed_text = read_html(text, Allowance()).text
    page.is_exceeded, page.unparsed = True, source
    return page


def without_tags(source: str) -> str:
    return _OTHER_TAG.sub("", _BLOCK_TAG.sub(" ", source)).replace("<", " ")


def urls_in_source(source: str) -> Iterator[tuple[str, str, bool]]:
    """Those in attributes, as in `Page.urls`, but without parsing the page."""
    for found in _URL_ATTRIBUTE.finditer(source):
        yield _unescaped(found[found.lastindex or 0]), "", found[1].lower() == "src"


def _unescaped(text: str) -> str:
    if "&" not in text:
        return text
    return _ENTITY.sub(lambda entity: unescape("".join(entity.groups(""))), text)


class _Layout:
    def __init__(self) -> None:
        self._page = Page()
        self._visible: list[str] = []
        self._hidden: list[str] = []
        self._anchor: tuple[str, int] | None = None  # its URL, and where its text starts
        self._addresses: list[slice] = []  # the texts of links that could be taken for a URL

    def page_of(self, document: Document, cascade: Cascade) -> Page:
        self._lay_out(document, cascade)
        self._close_anchor()
        page = self._page
        page.is_exceeded = cascade.is_exceeded
        page.tags = {*map(" ".join, {(tag, *attributes) for tag, attributes in document.starts})}
        page.hidden_text = _rendered(self._hidden)
        page.text = page.unlinked_text = _rendered(self._visible)
        if self._addresses:
            for text in self._addresses:
                self._visible[text] = " " * (text.stop - text.start)
            page.unlinked_text = "".join(self._visible).replace(_LINE_BREAK, "\n")
        return page

    def _lay_out(self, document: Document, cascade: Cascade) -> None:
        """One loop with local names, since it runs for every tag and text."""
        show, hide, state_of = self._visible.append, self._hidden.append, cascade.state
        tag, state, is_text, number = "", cascade.page, True, 0
        around, hidden, has_rules = [], self._hidden, cascade.has_rules
        for event in document.events:
            if isinstance(event, str):
                if is_text and state.is_shown:
                    show(event)
                if state.is_hidden and is_text:
                    hide(event)
                continue
            if event is not None:
                around.append((tag, state, is_text))
                tag, attributes = event
                is_text = is_text and tag not in _NOT_TEXT
                if attributes or has_rules or tag in STYLED_TAGS:
                    state = state_of(state, tag, attributes, number)
                number += 1
                if attributes and (tag == "a" or tag in _LINKING_TAGS or ":" in tag):
                    self._note_url(tag, attributes)
            if tag in BLOCKS:
                if hidden:
                    hide(_LINE_BREAK)
                if is_text and state.is_displayed:
                    show(_LINE_BREAK)
            elif hidden and event is not None and (tag == "img" or tag == "a"):
                hide(" ")
            if event is None and around:
                if self._anchor and (tag == "a" or tag.endswith(":a")):
                    self._close_anchor()
                tag, state, is_text = around.pop()

    def _note_url(self, tag: str, attributes: Mapping[str, str]) -> None:
        get, url, is_embedded = attributes.get, "", False
        prefix, _, tag = tag.rpartition(":")
        if tag == "a":
            self._close_anchor()
            if href := _href(attributes):
                self._anchor = (href, len(self._visible))
        elif tag in _URL_ATTRIBUTES:
            name, is_embedded = _URL_ATTRIBUTES[tag]
            url = get(name) or (_href(attributes) if tag in ("image", "script") else "")
        elif prefix == "v":  # a shape, which Outlook draws
            url = get("href", "")
        elif tag == "base":
            self._page.base = self._page.base or get("href", "")
        elif tag == "meta" and get("http-equiv", "").strip().lower() == "refresh":
            found = _REFRESH.match(get("content", ""))
            url = "".join(found.groups("")) if found else ""
        elif get("attributename", "").endswith("href"):  # SVG can set a link's target later
            url = get("to") or get("values", "").rpartition(";")[2]
        if url:
            self._page.urls.append((url, "", is_embedded))

    def _close_anchor(self) -> None:
        if self._anchor:
            href, start = self._anchor
            text = _rendered(self._visible[start:])
            self._page.urls.append((href, text, False))
            if "." in text or "/" in text:
                self._addresses.append(slice(start, len(self._visible)))
            self._anchor = None


def _href(attributes: Mapping[str, str]) -> str:
    """In SVG it may be XLink's, under any prefix."""
    return attributes.get("href") or next(
        (value for name, value in attributes.items() if name.endswith(":href")), ""
    )


# NUL is taken out of the source, so it can stand for the line breaks that a browser keeps.
_LINE_BREAK = "\0"


def _rendered(pieces: list[str]) -> str:
    lines = single_spaced("".join(pieces)).split(_LINE_BREAK)
    return "\n".join(filter(None, map(str.strip, lines)))
