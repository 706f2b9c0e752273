"""One user's own lessons, laid over the site's model: mail that resembles one follows it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from spamfilter.features.fingerprint import NO_AUTHOR, RECORD, Fingerprint
from spamfilter.features.likeness import SKETCH_SLOTS, overlap
from spamfilter.learners.protocol import Label

MAX_LESSONS = 500  # of one user; a person's before imported ones, and the latest first

NEAR_COPY_OVERLAP = 0.5
# Short notes from one person share a quarter of their words, in the greeting and the signature.
SIMILAR_OVERLAP = 0.35
STRANGERS_COPY_OVERLAP = 0.7  # a colleague who forwards the spam adds words of their own
LESSONS_AGAINST_A_SENDER = 3

_ROW = np.dtype([("is_spam", "u1"), ("fingerprint", RECORD)])


class Match(NamedTuple):
    label: Label
    is_near_copy: bool = False


def pack_overlay(in_order: Iterable[tuple[Label, bytes]]) -> bytes:
    return b"".join(bytes([label is Label.SPAM]) + record for label, record in in_order)


def match_overlay(overlay: bytes, mail: Fingerprint) -> Match | None:
    """What the user would call this mail, as far as their lessons tell."""
    rows = np.frombuffer(overlay, _ROW)
    taught = rows["fingerprint"]
    is_by_author = (taught["author"] == mail.author) & (mail.author != NO_AUTHOR)
    if is_by_author.any():
        return _match_author(_lessons(rows[is_by_author]), mail)
    if len(mail.sketch) < SKETCH_SLOTS:
        return None  # short texts are alike by chance
    alike = rows[taught["targets"] == mail.targets]
    shared = np.isin(alike["fingerprint"]["sketch"], mail.sketch).sum(axis=1)
    for label, other in _lessons(alike[shared >= STRANGERS_COPY_OVERLAP * SKETCH_SLOTS]):
        if overlap(mail.sketch, other.sketch) >= STRANGERS_COPY_OVERLAP:
            # Good mail vouches for no copy that someone else sends.
            return Match(label) if label is Label.SPAM else None
    return None


def _match_author(lessons: list[tuple[Label, Fingerprint]], mail: Fingerprint) -> Match | None:
    overlaps = [overlap(mail.sketch, other.sketch) for _, other in lessons]
    for (label, other), share in zip(lessons, overlaps, strict=True):
        if share >= NEAR_COPY_OVERLAP and other.targets == mail.targets:
            return Match(label, is_near_copy=True)
    latest = [label for label, _ in lessons[:LESSONS_AGAINST_A_SENDER]]
    if latest[0] is Label.HAM or latest.count(Label.SPAM) == LESSONS_AGAINST_A_SENDER:
        return Match(latest[0])
    for (label, other), share in zip(lessons, overlaps, strict=True):
        is_akin = share >= SIMILAR_OVERLAP and other.targets == mail.targets
        if is_akin or (mail.is_bulk and other.is_bulk):
            return Match(label)
    return None


def _lessons(rows: np.ndarray) -> list[tuple[Label, Fingerprint]]:
    return [
        (Label.SPAM if row["is_spam"] else Label.HAM, Fingerprint.from_record(row["fingerprint"]))
        for row in rows
    ]
