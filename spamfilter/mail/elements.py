"""Parses a page into its elements and texts, within the limits."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from lxml import etree

from spamfilter.mail import limits

# The limits are looked at between these runs.
_TAGS_A_RUN = 1_000
_RUN = re.compile(rb"(?><?[^<]*){1,%d}" % _TAGS_A_RUN)
_NO_ATTRIBUTES: Mapping[str, str] = {}  # lxml's own empty mapping is slow

Start = tuple[str, Mapping[str, str]]  # a tag and its attributes
Event = Start | str | None  # a start tag, a text, or the end of the innermost element


@dataclass
class Allowance:
    """What is left for the pages of one message."""

    tags: int = limits.MAX_HTML_TAGS
    style_chars: int = limits.MAX_STYLE_CHARS
    style_steps: int = limits.MAX_STYLE_STEPS


class Document:
    """A parser target. A style sheet applies to the text above it too, so all is noted first."""

    def __init__(self, source: str, allowance: Allowance) -> None:
        self.events: list[Event] = []
        self.starts: list[Start] = []
        self.sheets: list[tuple[str, str]] = []  # the media that each is for, and its text
        self.for_outlook: list[str] = []  # the source in conditional comments
        self.data = self.events.append
        self._depth = 0
        self.unparsed = self._parse(source.replace("\0", "").encode() or b" ", allowance)

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._depth += 1
        self.starts.append(start := (tag, attributes or _NO_ATTRIBUTES))
        self.events.append(start)

    def end(self, tag: str) -> None:
        self._depth -= 1
        if tag == "style":
            self._note_sheet()
        self.events.append(None)

    def comment(self, text: str) -> None:
        if text.startswith("[if") and "href" in text:
            self.for_outlook.append(text)

    def close(self) -> None:
        """lxml calls this at the end."""

    def discard(self) -> None:
        """The parser is part of a cycle, which would keep all this until the collector came."""
        self.events.clear()
        self.starts.clear()

    def _note_sheet(self) -> None:
        texts = []
        for event in reversed(self.events):
            if not isinstance(event, str):
                break
            texts.append(event)
        self.sheets.append((self.starts[-1][1].get("media", ""), "".join(reversed(texts))))

    def _parse(self, data: bytes, allowance: Allowance) -> str:
        """Returns the source that lies past a limit."""
        parser = etree.HTMLParser(target=self, encoding="utf-8", huge_tree=True)  # type: ignore[arg-type]
        position = 0
        while position < len(data):
            end = _end_of_run(data, position)
            allowance.tags -= (tags := data.count(b"<", position, end))
            if (tags and allowance.tags < 0) or self._depth >= limits.MAX_HTML_DEPTH:
                break
            parser.feed(data[position:end])
            position = end
        if position:
            parser.close()
        return data[position:].decode()


def _end_of_run(data: bytes, start: int) -> int:
    if not start and data.count(b"<") <= _TAGS_A_RUN:
        return len(data)
    run = _RUN.match(data, start)
    assert run is not None  # it may be empty
    return run.end()
