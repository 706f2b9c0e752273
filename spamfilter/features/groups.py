"""The groups of features. A change to what a group yields needs a higher version of it.

The kept lessons are then extracted again (training/extraction.py). If the same feature comes to
have another hash, the group needs a higher `hashing` as well.
"""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spamfilter.features import hashing
from spamfilter.features.hashing import Hashes, Slots
from spamfilter.features.header_fields import telling_fields
from spamfilter.features.negation import with_negation_marked
from spamfilter.mail.message import Mail
from spamfilter.mail.text import plain

MAX_TEXT_CHARS = 20_000
MAX_FILE_CHARS = 5_000
MAX_INNER_KINDS = 50
MAX_GRAM_CHARS = 1_500
MAX_URLS = 100
MAX_URL_CHARS = 120
MAX_HTML_TAGS = 300
MAX_SUBJECT_CHARS = 400
MAX_SENDER_FIELD_CHARS = 200

_SENDER_FIELDS = frozenset(
    "cc content-type from message-id reply-to to user-agent x-mailer".split()
)
_PIECE = re.compile(r"\w+")

# Sorted slots, by the name of their group.
Features = dict[str, Slots]


class Observed(NamedTuple):
    mail: Mail
    rules: Collection[str] = ()  # the site's own rules and signs that hit
    marks_negation: bool = False


class Hashed(NamedTuple):
    hashes: Hashes
    wording: Callable[[int], str]  # what the hash at a position stands for


@dataclass(frozen=True)
class Group:
    name: str
    version: int
    read: Callable[[Observed], Hashed]
    is_readable: bool = True  # its features would mean something to a person
    keeps_repeats: bool = False
    hashing: int = 1  # the version since which its hashes have meant what they do now

    @cached_property
    def salt(self) -> int:
        return hashing.salt(f"{self.name}/{self.hashing}")

    def slots(self, observed: Observed) -> Slots:
        slots = hashing.to_slots(self.read(observed).hashes, self.salt)
        return np.sort(slots) if self.keeps_repeats else hashing.distinct(slots)

    def wordings(self, observed: Observed, wanted: Iterable[int]) -> list[str]:
        """What put each of these slots among a message's features; empty if nothing did."""
        hashes, wording = self.read(observed)
        slots = hashing.to_slots(hashes, self.salt)
        places = ((slots == slot).nonzero()[0] for slot in wanted)
        return [wording(int(found[0])) if len(found) else "" for found in places]


def _header(observed: Observed) -> Hashed:
    fields = telling_fields(observed.mail)
    names, values = zip(*fields, strict=True)
    text = "\n".join(values)
    words = hashing.words(text)
    field_ends = np.array([len(value) + 1 for value in values]).cumsum()
    owners = field_ends.searchsorted(words.starts, side="right")
    salts = np.array([*map(hashing.salt, names)], dtype=np.uint64)
    salted = words.hashes + salts[owners]
    paired = (owners[:-1] == owners[1:]).nonzero()[0]

    def wording(position: int) -> str:
        first = position if position < len(salted) else paired[position - len(salted)]
        last = first + (position >= len(salted))
        return f"{names[owners[first]]}: {text[words.starts[first] : words.ends[last]]}"

    return Hashed(np.concatenate([salted, hashing.pairs(salted)[paired]]), wording)


def _subject_and_body(mail: Mail, max_chars: int) -> str:
    return f"{mail.plain_subject[:MAX_SUBJECT_CHARS]} {mail.plain_text[:max_chars]}"[:max_chars]


def _sender(observed: Observed) -> Hashed:
    """Case and spelling in the fields that the sender's own program writes give it away."""
    values = (
        value[:MAX_SENDER_FIELD_CHARS]
        for name, value in observed.mail.fields
        if name in _SENDER_FIELDS
    )
    return _four_grams("\n".join(values)[:MAX_GRAM_CHARS])


def _lower_text(observed: Observed) -> str:
    text = _subject_and_body(observed.mail, MAX_TEXT_CHARS).lower()
    return (with_negation_marked(text) if observed.marks_negation else text)[:MAX_TEXT_CHARS]


def tokens_of(observed: Observed, most: int) -> list[str]:
    """The first words and signs of the subject and the text, in their order."""
    text = _lower_text(observed)
    _, starts, ends = hashing.words(text)
    return [text[a:b] for a, b in zip(starts[:most].tolist(), ends[:most].tolist(), strict=True)]


def _words(observed: Observed) -> Hashed:
    text = _lower_text(observed)
    hashes, starts, ends = hashing.words(text)
    return Hashed(hashes, lambda position: text[starts[position] : ends[position]])


def _text(observed: Observed) -> Hashed:
    text = _lower_text(observed)
    words = hashing.words(text)

    def wording(position: int) -> str:
        is_pair, first = divmod(position, len(words.hashes))
        return text[words.starts[first] : words.ends[first + is_pair]]

    return Hashed(np.concatenate([words.hashes, hashing.pairs(words.hashes)]), wording)


def _grams(observed: Observed) -> Hashed:
    return _four_grams(_subject_and_body(observed.mail, MAX_GRAM_CHARS))


def _four_grams(text: str) -> Hashed:
    return Hashed(hashing.four_grams(text), lambda position: text[position : position + 4])


def _marks(observed: Observed) -> Hashed:
    mail = observed.mail
    urls = " ".join(link.target[:MAX_URL_CHARS] for link in mail.links[:MAX_URLS])
    subject = mail.plain_subject[:MAX_SUBJECT_CHARS]
    marks = [
        *[f"link: {piece}" for piece in set(_PIECE.findall(urls.lower()))],
        *[f"html: <{tag}>" for tag in sorted(mail.html_tags)[:MAX_HTML_TAGS]],
        *[f"part: {content_type}" for content_type in set(mail.content_types)],
        *[f"attachment: .{file.extension}" for file in mail.attachments],
        *[f"subject: {word}" for word in _PIECE.findall(subject.lower())],
    ]
    if mail.hidden_text:
        marks.append("html: hidden text")
    return _whole(marks)


def _files(observed: Observed) -> Hashed:
    """A group of its own, so that no attachment can drown the words of the body."""
    mail = observed.mail
    if not mail.files:
        return _whole([])
    text = plain(mail.file_text[:MAX_FILE_CHARS]).lower()
    kinds = {f"file: {kind}" for file in mail.files for kind in (file.type, *file.traits) if kind}
    inside = {f"inside: .{file.extension}" for file in mail.files if len(file.path) > 1}
    codes = ["file: QR code"] if any(link.is_qr_code for link in mail.links) else []
    words = dict.fromkeys(_PIECE.findall(text))
    return _whole([*sorted(kinds), *sorted(inside)[:MAX_INNER_KINDS], *codes, *words])


def _rules(observed: Observed) -> Hashed:
    return _whole([f"rule: {name}" for name in observed.rules])


def _whole(texts: list[str]) -> Hashed:
    return Hashed(np.array([*map(hashing.whole, texts)], dtype=np.uint64), texts.__getitem__)


GROUPS = {
    group.name: group
    for group in (
        Group("header", 1, _header),
        Group("sender", 1, _sender, is_readable=False),
        Group("text", 2, _text),
        Group("grams", 2, _grams, is_readable=False),
        Group("marks", 2, _marks),
        Group("rules", 2, _rules),
        Group("words", 2, _words, keeps_repeats=True),
        Group("files", 1, _files),
    )
}


def versions_key() -> str:
    """Ends the key of each model that follows the lessons, so that it is built anew with them."""
    return _key({name: group.version for name, group in GROUPS.items()})


def hashing_key() -> str:
    """Ends that of each model which `train` has made. It holds while its hashes mean the same."""
    changed = {name: group.hashing for name, group in GROUPS.items() if group.hashing > 1}
    return _key(changed) if changed else ""


def _key(versions: dict[str, int]) -> str:
    return f"@{hashing.whole(repr(sorted(versions.items()))):08x}"


def has_current_versions(key: str) -> bool:
    return key.partition("@")[2] == versions_key().removeprefix("@")


def extract(observed: Observed, groups: Collection[str] = GROUPS) -> Features:
    sets = [GROUPS[name] for name in groups if not GROUPS[name].keeps_repeats]
    features = {name: GROUPS[name].slots(observed) for name in groups if GROUPS[name].keeps_repeats}
    if sets:
        hashes = [group.read(observed).hashes for group in sets]
        slots = hashing.to_slot_sets(hashes, [group.salt for group in sets])
        features.update(zip([group.name for group in sets], slots, strict=True))
    return features
