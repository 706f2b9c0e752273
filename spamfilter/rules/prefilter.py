"""Finds in one pass over a text the few passages in which each pattern may match."""

from collections import defaultdict
from collections.abc import Iterable

from ahocorasick_rs import BytesAhoCorasick, Implementation

from spamfilter.rules.literals import Literals

# Beyond these, picking out passages could cost more than it saves.
MAX_TEXT_BYTES = 100_000
MAX_PASSAGES = 10_000
MAX_PASSAGES_BYTES = 500_000  # of all together. Not in words, since a text may have no spaces

_GAP = b"\xff"  # stands for words that are left out. It is not UTF-8, so nothing matches it
# The only characters beyond ASCII that RE2 takes for another case of an ASCII letter.
_KELVIN, _LONG_S = "\u212a".encode(), "\u017f".encode()

Span = tuple[int, int]  # of words


class Prefilter:
    def __init__(self, patterns: Iterable[Literals]) -> None:
        # The pattern's number, and the words to take on each side of where the literal ends.
        uses: defaultdict[bytes, list[tuple[int, int, int]]] = defaultdict(list)
        for number, literals in enumerate(patterns):
            for text, (before, after) in literals.items():
                use = (number, _finite(before + text.count(" ")), _finite(after) + 1)
                uses[_lower(text.encode(errors="replace"))].append(use)
        shared: dict[object, tuple[tuple[int, int, int], ...]] = {}
        self._uses = [shared.setdefault(use, use) for use in map(tuple, uses.values())]
        self._automaton = BytesAhoCorasick(uses, implementation=Implementation.ContiguousNFA)

    def passages(self, data: bytes) -> dict[int, bytes] | None:
        """By a pattern's number: a text that it matches just if it matches this one.

        The other patterns do not match. None if all had better be tried on the whole text.
        """
        if len(data) > MAX_TEXT_BYTES or (spans := self._spans(_lower(data))) is None:
            return None
        words, passages, room = data.split(b" "), {}, MAX_PASSAGES_BYTES
        for number, own in spans.items():
            passage: list[bytes] = []
            for start, end in _merged(own) if len(own) > 1 else own:
                if start:
                    passage.append(_GAP)
                passage += words[start:end]
            if end < len(words):
                passage.append(_GAP)
            passages[number] = joined = b" ".join(passage)
            if (room := room - len(joined)) < 0:
                return None
        return passages

    def _spans(self, lower: bytes) -> dict[int, list[Span]] | None:
        spans: defaultdict[int, list[Span]] = defaultdict(list)
        word, position, room = 0, 0, MAX_PASSAGES
        # They come in the order of their ends.
        for literal, _, end in self._automaton.find_matches_as_indexes(lower, overlapping=True):
            word += lower.count(b" ", position, end)
            position = end
            for number, before, after in self._uses[literal]:
                spans[number].append((word - before if word > before else 0, word + after))
                room -= 1
            if room < 0:
                return None
        return spans


def _merged(spans: list[Span]) -> list[Span]:
    spans.sort()
    merged = []
    first, last = spans[0]
    for start, end in spans:
        if start > last:
            merged.append((first, last))
            first = start
        if end > last:
            last = end
    return [*merged, (first, last)]


def _finite(spaces: float) -> int:
    return int(min(spaces, MAX_TEXT_BYTES))


def _lower(data: bytes) -> bytes:
    lower = data.lower()
    return lower if lower.isascii() else lower.replace(_KELVIN, b"k").replace(_LONG_S, b"s")
