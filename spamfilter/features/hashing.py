"""Text to 64-bit hashes, a whole buffer at a time.

Stores keep these hashes, so they must be the same in every process and release. A word is what
``[\\w$€£'.@-]*\\w|[^\\w\\s]`` matches. Its hash is the sum of code point times BASE to the power
of position, modulo 2**64.
"""

import re
import zlib
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

SLOT_BITS = 22
SLOTS = 1 << SLOT_BITS
MAX_CHARS = 1 << 15  # of one text

Hashes = NDArray[np.uint64]
Slots = NDArray[np.uint32]

_BASE = 0x9E3779B97F4A7C15
_PAIR = np.uint64(0xC2B2AE3D27D4EB4F)
_MIX = np.uint64(0xFF51AFD7ED558CCD)
_SPACE, _SIGN, _JOINER, _LETTER = range(4)
_JOINERS = "$€£'.@-"
# Later planes hold rare ideographs only, and are all read as this one is.
_LAST_CLASSED = 0x20000


class Words(NamedTuple):
    hashes: Hashes
    starts: NDArray[np.intp]
    ends: NDArray[np.intp]


@lru_cache(maxsize=2)  # a lesson has two groups of the same words, and one of the header's
def words(text: str) -> Words:
    codes = _code_points(f" {text} ")
    kinds = _kinds().take(codes, mode="clip")
    # A joiner belongs to a word if a letter comes next, other joiners aside.
    is_joiner, letters = kinds == _JOINER, kinds == _LETTER
    joiners = is_joiner.nonzero()[0]
    letters[joiners] = letters[~is_joiner].take(joiners - np.arange(len(joiners)))

    continues = letters[1:] & letters[:-1]
    printed = kinds != _SPACE
    starts = (printed[1:] > continues).nonzero()[0]
    ends = (printed[:-1] > continues).nonzero()[0]

    powers, inverse_powers = _powers()
    sums = (codes * powers[: len(codes)]).cumsum()
    hashes = (sums.take(ends) - sums.take(starts)) * inverse_powers[1:].take(starts)
    return Words(hashes, starts, ends)


def pairs(hashes: Hashes) -> Hashes:
    return (hashes[:-1] ^ (hashes[:-1] >> 29)) * _PAIR + hashes[1:]


def four_grams(text: str) -> Hashes:
    codes = _code_points(text).astype(np.uint64)
    two_grams = codes[:-1] + (codes[1:] << 21)
    return two_grams[:-2] * _PAIR + two_grams[2:]


def whole(text: str) -> int:
    """The hash of a string that is not split into words."""
    return zlib.crc32(text.encode("utf-8", "replace"))


def salt(name: str) -> int:
    return (whole(name) + 1) * _BASE % 2**64


def to_slots(hashes: Hashes, salts: Hashes | int) -> Slots:
    mixed = hashes + salts
    mixed *= _MIX
    mixed ^= mixed >> 32
    mixed *= _MIX
    mixed >>= 64 - SLOT_BITS
    return mixed.astype(np.uint32)


def to_slot_sets(groups: Sequence[Hashes], salts: Sequence[int]) -> list[Slots]:
    """The distinct slots of each group. All go through NumPy together, since calls cost most."""
    sizes = np.array([len(hashes) for hashes in groups])
    slots = to_slots(np.concatenate(groups), np.array(salts, np.uint64).repeat(sizes))
    marks = np.arange(0, (len(groups) + 1) * SLOTS, SLOTS, dtype=np.uint32)  # keep the groups apart
    slots |= marks[:-1].repeat(sizes)
    slots = distinct(slots)
    bounds = slots.searchsorted(marks).tolist()
    slots &= SLOTS - 1
    return [slots[start:end] for start, end in pairwise(bounds)]


def distinct(slots: Slots) -> Slots:
    """Sorted and without repeats; several times quicker than `np.unique` at these sizes."""
    slots = slots.copy()
    slots.sort()
    is_new = np.empty(len(slots), dtype=bool)
    is_new[:1] = True
    np.not_equal(slots[1:], slots[:-1], out=is_new[1:])
    return slots.compress(is_new)


def _code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "replace"), dtype="<u4")


@cache
def _kinds() -> NDArray[np.uint8]:
    codes = np.arange(_LAST_CLASSED + 1, dtype="<u4")
    everything = codes.tobytes().decode("utf-32-le", "replace")
    kinds = np.full(len(codes), _SIGN, dtype=np.uint8)
    for pattern, kind in ((r"\s+", _SPACE), (r"\w+", _LETTER)):
        for run in re.finditer(pattern, everything):
            kinds[run.start() : run.end()] = kind
    kinds[_code_points(_JOINERS)] = _JOINER
    return kinds


@cache
def _powers() -> tuple[Hashes, Hashes]:
    def table(base: int) -> Hashes:
        factors = np.full(MAX_CHARS + 2, base, dtype=np.uint64)
        factors[0] = 1
        return factors.cumprod()

    return table(_BASE), table(pow(_BASE, -1, 2**64))
