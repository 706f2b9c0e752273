"""Domains and names that could be taken for one another."""

from functools import lru_cache

from spamfilter.rules.known import MIN_LOOK_ALIKE_CHARS, as_shown, skeleton, words_of

_SLIPS_OF_COM = ("co", "cm")
_CACHED_SITES = 100  # every author is compared with the site's own


@lru_cache(maxsize=_CACHED_SITES)
def reading(site: str) -> str:
    """What the eye makes of a registered domain."""
    label, _, ending = site.partition(".")
    return f"{skeleton(as_shown(label))}.{ending}"


@lru_cache(maxsize=_CACHED_SITES)
def near_forms(site: str) -> frozenset[str]:
    """Two domains that differ by a letter, a swap or a hyphen have one of these in common."""
    label = reading(site).partition(".")[0].replace("-", "")
    if len(label) < MIN_LOOK_ALIKE_CHARS:
        return frozenset([label])
    return frozenset([label, *[label[:place] + label[place + 1 :] for place in range(len(label))]])


def namesake(site: str) -> str:
    """The same for one firm's domains in several countries, which imitate nothing."""
    label, _, ending = site.partition(".")
    return site if ending in _SLIPS_OF_COM else label


def spelling(name: str) -> str:
    """Of a person's name, in any order. Empty for one word, which too many share."""
    words = sorted(skeleton(word) for word in words_of(name) if len(word) > 1)
    return " ".join(words) if len(words) > 1 else ""
