"""Patterns on RE2, which runs in time linear in the text, whatever the pattern."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any, Self

import re2

from spamfilter.mail.text import folded
from spamfilter.rules.literals import literals_of
from spamfilter.rules.prefilter import Prefilter

# A larger set outgrows RE2's cache of states, and matching becomes many times slower.
PATTERNS_PER_SET = 32
CHARS_PER_SET = 2_000
MAX_UNFILTERED_SETS = 4  # the prefilter takes about as long
MAX_PATTERN_MEMORY = 8 << 20
SET_MEMORY = 1 << 20  # each worker fills this with a cache of its own
SINGLE_MEMORY = SET_MEMORY // 2  # for a set of one pattern

_Match = Callable[[bytes], list[int] | None]  # gives the numbers of the patterns that match

_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_CAPITAL = re.compile(r"(?<!\\)(?<!\\p)[A-Z]")  # and not part of an escape


def _options(memory: int = MAX_PATTERN_MEMORY) -> Any:
    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    options.max_mem = memory
    return options


class Pattern(str):
    @classmethod
    def from_text(cls, text: str) -> Self:
        if not text:
            raise ValueError("an empty pattern would match every message")
        try:
            re2.compile(text, _options())
        except re2.error as error:
            cause = error.args[0].decode(errors="replace")
            raise ValueError(f"not a valid RE2 pattern: {cause}") from error
        return cls(text)

    @classmethod
    def from_list(cls, patterns: Sequence[Self]) -> Self:
        return cls.from_text("|".join(f"(?:{pattern})" for pattern in patterns))


class FoldedPattern(Pattern):
    """For text in lower case and without accents. It may be written with either."""

    @classmethod
    def from_text(cls, text: str) -> Self:
        text = _NOT_ASCII.sub(lambda letter: folded(letter[0]), text)
        return super().from_text(f"(?i){text}" if _CAPITAL.search(text) else text)


class Tally:
    """Tells whether a pattern is found several times."""

    def __init__(self, pattern: str, times: int) -> None:
        self._compiled = re2.compile(pattern.encode(), _options())
        self._times = times

    def is_reached(self, texts: Iterable[str], *, together: bool) -> bool:
        """In the texts `together`, or else in one of them."""
        counts = (
            len(list(islice(self._compiled.finditer(text.encode(errors="replace")), self._times)))
            for text in set(texts)
        )
        return (sum(counts) if together else max(counts, default=0)) >= self._times


class PatternSet:
    """Finds which of many patterns match."""

    def __init__(self, patterns: Iterable[str]) -> None:
        distinct = list(dict.fromkeys(patterns))
        is_large = len(_in_batches(distinct)) > MAX_UNFILTERED_SETS
        literals = {pattern: is_large and literals_of(pattern) for pattern in distinct}
        filtered = {pattern: found for pattern, found in literals.items() if found}
        self._unfiltered = _Sets(pattern for pattern in distinct if pattern not in filtered)
        self._prefilter = Prefilter(filtered.values()) if filtered else None
        self._filtered = list(filtered)
        self._singly: dict[int, _Sets] = {}  # most are never needed, so they are compiled late
        self._for_long_texts = _Sets(filtered)

    def matching(self, texts: Iterable[str]) -> set[str]:
        found: set[str] = set()
        encoded = [text.encode("utf-8", "replace") for text in set(texts)]
        self._unfiltered.note_matches(encoded, found)
        if self._prefilter:
            for data in encoded:
                if (passages := self._prefilter.passages(data)) is None:
                    self._for_long_texts.note_matches([data], found)
                    continue
                for number, passage in passages.items():
                    if number not in self._singly:
                        self._singly[number] = _Sets([self._filtered[number]])
                    self._singly[number].note_matches([passage], found)
        return found


class _Sets:
    """Reads a text once for each few dozen patterns."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._sets: list[tuple[_Match, list[str]]] = []
        for batch in _in_batches(patterns):
            self._compile(batch)

    def note_matches(self, texts: list[bytes], found: set[str]) -> None:
        for match, patterns in self._sets:
            for numbers in filter(None, map(match, texts)):
                found.update(map(patterns.__getitem__, numbers))

    def _compile(self, patterns: list[str]) -> None:
        together = re2.Set.SearchSet(_options(SET_MEMORY if patterns[1:] else SINGLE_MEMORY))
        for pattern in patterns:
            together.Add(pattern)
        try:
            together.Compile()
        except re2.error:  # they are too large
            if patterns[1:]:
                self._compile(patterns[: len(patterns) // 2])
                self._compile(patterns[len(patterns) // 2 :])
            else:
                alone = re2.compile(patterns[0].encode(), _options())
                self._sets.append((lambda data: [0] if alone.search(data) else None, patterns))
        else:
            self._sets.append((together.Match, patterns))


def _in_batches(patterns: Iterable[str]) -> list[list[str]]:
    batches: list[list[str]] = []
    for pattern in patterns:
        last = batches[-1] if batches else []
        if 0 < len(last) < PATTERNS_PER_SET and sum(map(len, last), len(pattern)) <= CHARS_PER_SET:
            last.append(pattern)
        else:
            batches.append([pattern])
    return batches
