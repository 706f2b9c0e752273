"""A short sketch of a message, by which its near copies are recognised. It is stored."""

import re
from typing import NamedTuple, Self

import numpy as np

from spamfilter.features import hashing
from spamfilter.features.groups import Features, Observed, extract
from spamfilter.mail.message import Mail
from spamfilter.rules.known import site_of

SKETCH_SLOTS = 64

_NUMBER = re.compile(r"\d+")
_STORED_AS = "<u4"


class Likeness(NamedTuple):
    source: int
    sketch: tuple[int, ...]  # the lowest slots of its text, which are a fair sample of all

    @classmethod
    def of(cls, mail: Mail, features: Features | None = None) -> Self:
        return cls(source_of(mail), sketch_of(mail, features))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        source, *sketch = np.frombuffer(data, _STORED_AS).tolist()
        return cls(source, tuple(sketch))

    def to_bytes(self) -> bytes:
        return np.array([self.source, *self.sketch], _STORED_AS).tobytes()


def sketch_of(mail: Mail, features: Features | None) -> tuple[int, ...]:
    """`features` spare hashing the text again, if they have that group."""
    if not features or "text" not in features:
        features = extract(Observed(mail), ["text"])
    return tuple(features["text"][:SKETCH_SLOTS].tolist())


def overlap(sketch: tuple[int, ...], other: tuple[int, ...]) -> float:
    """The share of two texts' words and word pairs that both have."""
    mine, theirs = set(sketch), set(other)
    sample = sorted(mine | theirs)[:SKETCH_SLOTS]
    return len((mine & theirs).intersection(sample)) / len(sample) if sample else 1.0


def source_of(mail: Mail) -> int:
    """What near copies share exactly.

    The subject tells apart a sender's kinds of mail, which have one footer. The rest is what a
    forger who copies a text has to change.
    """
    parts = {
        f"subject {_NUMBER.sub('0', mail.plain_subject.casefold())}",
        *(f"from {author.address}" for author in mail.authors),
        *(f"link {site_of(link.host)}" for link in mail.links if not link.embedded),
        *(f"file {file.extension}" for file in mail.attachments),
    }
    return hashing.whole("\n".join(sorted(parts)))
