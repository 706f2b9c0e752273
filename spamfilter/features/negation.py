"""Marks the words that a negation bears on, so that "not free" says nothing about "free"."""

import re

MARK = "NOT_"

_NEGATIONS = (
    "not no never cannot nor neither without "
    "nicht nie niemals kein keine keinen keinem keiner ohne pas jamais sans nunca jamás não sem"
)
_SCOPE = re.compile(
    rf"(\b(?:{'|'.join(_NEGATIONS.split())})|\wn['’]t)((?: (?:[^.,;:!?()\s]|[.,](?=\w))+)+)"
)
_WORD_START = re.compile(r"(?<= )(?=\w)")


def with_negation_marked(lower_text: str) -> str:
    """Up to the next punctuation."""
    return _SCOPE.sub(lambda found: found[1] + _WORD_START.sub(MARK, found[2]), lower_text)
