"""Works out which literal texts a pattern cannot match without, and how far a match reaches.

It reads only the common part of RE2's syntax. Of any other pattern it claims nothing.
"""

import re
from itertools import product
from math import inf, prod
from string import ascii_letters
from typing import NamedTuple

MIN_LITERAL_BYTES = 3  # shorter words are in every text
MAX_SPELLINGS = 24  # that neighbouring choices are multiplied out to
MAX_JOINED = 6  # neighbours
MAX_DEPTH = 50  # of groups

_TOKEN = re.compile(
    r"""(?x)
    (?P<open>\((?:\?[imsU-]*:|(?!\?)))
    | (?P<close>\))
    | (?P<bar>\|)
    | (?P<run>[^\\()\[\]{}|.^$?*+]+(?![?*+{]) | [^\\()\[\]{}|.^$?*+])
    | \\(?P<escaped>[ -/:-@\[-`{-~])
    | (?P<anchor>[$^]|\\[bAz])
    | \[(?P<letters>[^\\\[\]^-]+)\]
    | (?P<no_space>\\[dSwfnrtv]|\[(?:\\[dw]|[!-Z_-~](?<!-)|[0-9A-Za-z]-[0-9A-Za-z])+-?\])
    | \.|\\[DsW]|\[\^?+(?:\\[^pPQx\d]|[^\\\[\]])+\]
    """
)
_REPEAT = re.compile(r"(?:([?*+])|\{(0|[1-9]\d*)(,(0|[1-9]\d*)?)?\})\??", re.ASCII)
_TIMES = {"?": (0, 1), "*": (0, inf), "+": (1, inf)}
_FLAGS = re.compile(r"\(\?[imsU-]+\)(?![?*+{])")
_IGNORES_CASE = re.compile(r"\(\?[msU-]*i")
_COMMON = ascii_letters + " .,-"


class Reach(NamedTuple):
    """The most spaces that a match has on either side of a literal. Either may be infinite."""

    before: float
    after: float


Literals = dict[str, Reach]  # each match has one of these


class _Piece(NamedTuple):
    spellings: set[str]  # all that it matches, if that is known
    literals: Literals
    spaces: float  # at most


class _Unknown(Exception):
    pass


def literals_of(pattern: str) -> Literals:
    """Empty if it may match without any that is worth looking for.

    Where the pattern ignores case, they are ASCII, and may be in the text in any case.
    """
    reader = _Reader(pattern)
    try:
        literals = reader.alternatives(0).literals
    except _Unknown:
        return {}
    return literals if _rarity(literals) >= MIN_LITERAL_BYTES else {}


class _Reader:
    def __init__(self, pattern: str) -> None:
        self._pattern = pattern
        self._ignores_case = bool(_IGNORES_CASE.search(pattern))
        self._position = 0

    def alternatives(self, depth: int) -> _Piece:
        """Up to the end of the pattern, or past the bracket that closes the group."""
        branches: list[list[_Piece]] = [[]]
        while self._position < len(self._pattern):
            if flags := _FLAGS.match(self._pattern, self._position):
                self._position = flags.end()
                continue
            token = _TOKEN.match(self._pattern, self._position)
            if not token or depth > MAX_DEPTH:
                raise _Unknown
            self._position = token.end()
            if token.lastgroup == "close":
                break
            if token.lastgroup == "bar":
                branches.append([])
            else:
                branches[-1].append(self._repeated(self._piece(token, depth)))
        return _one_of([*map(_in_a_row, branches)])

    def _piece(self, token: re.Match[str], depth: int) -> _Piece:
        kind = token.lastgroup
        if kind == "open":
            return self.alternatives(depth + 1)
        if kind == "anchor":
            return _exactly({""})
        if kind is None or kind == "no_space":
            return _Piece(set(), {}, kind is None)
        text = token[kind]
        piece = _exactly(set(text) if kind == "letters" else {text})
        is_unsure = self._ignores_case and not text.isascii()
        return _Piece(set(), {}, piece.spaces) if is_unsure else piece

    def _repeated(self, piece: _Piece) -> _Piece:
        if not (repeat := _REPEAT.match(self._pattern, self._position)):
            return piece
        self._position = repeat.end()
        sign, first, comma, second = repeat.groups()
        least, most = _TIMES.get(sign) or (int(first), float(second or (inf if comma else first)))
        if sign == "?" and piece.spellings:
            return _exactly(piece.spellings | {""})
        spaces = piece.spaces and most and piece.spaces * most
        return _Piece(set(), _widened(piece.literals, 0, spaces) if least else {}, spaces)


def _exactly(spellings: set[str]) -> _Piece:
    literals = {} if "" in spellings else dict.fromkeys(spellings, Reach(0, 0))
    return _Piece(spellings, literals, max(text.count(" ") for text in spellings))


def _one_of(branches: list[_Piece]) -> _Piece:
    if len(branches) == 1:
        return branches[0]
    if all(branch.spellings for branch in branches):
        return _exactly(set().union(*(branch.spellings for branch in branches)))
    literals: Literals = {}
    if all(branch.literals for branch in branches):
        for branch in branches:
            for text, reach in branch.literals.items():
                literals[text] = Reach(*map(max, reach, literals.get(text, reach)))
    return _Piece(set(), literals, max(branch.spaces for branch in branches))


def _in_a_row(pieces: list[_Piece]) -> _Piece:
    if len(pieces) == 1:
        return pieces[0]
    if all(piece.spellings for piece in pieces) and _spellings(pieces) <= MAX_SPELLINGS:
        return _multiplied(pieces)
    choices = []
    for start, piece in enumerate(pieces):
        end = start + 1
        last = min(start + MAX_JOINED, len(pieces))
        while end < last and 0 < _spellings(pieces[start : end + 1]) <= MAX_SPELLINGS:
            end += 1
        literals = (_multiplied(pieces[start:end]) if end > start + 1 else piece).literals
        choices.append((_rarity(literals), -len(literals), start, end, literals))
    *_, start, end, literals = max(choices)
    spaces = [piece.spaces for piece in pieces]
    return _Piece(set(), _widened(literals, sum(spaces[:start]), sum(spaces[end:])), sum(spaces))


def _spellings(pieces: list[_Piece]) -> int:
    return prod([len(piece.spellings) for piece in pieces])


def _multiplied(pieces: list[_Piece]) -> _Piece:
    return _exactly({*map("".join, product(*[piece.spellings for piece in pieces]))})


def _widened(literals: Literals, before: float, after: float) -> Literals:
    return {text: Reach(own[0] + before, own[1] + after) for text, own in literals.items()}


def _rarity(literals: Literals) -> int:
    """Of the commonest, as a length. A sign or a digit tells as much as a short word."""
    lengths = (len(text) + (MIN_LITERAL_BYTES - 1) * bool(text.strip(_COMMON)) for text in literals)
    return min(lengths, default=0)
