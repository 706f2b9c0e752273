"""What a user knows of a sender or a route: from writing to them, and from teaching their mail.

A reputation table is a sorted table of hashed keys, each with a number. It lives only in memory.
"""

import hashlib
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, Self

import numpy as np

from spamfilter.config.aliases import ADMINISTRATOR
from spamfilter.learners.protocol import Label
from spamfilter.mail.facts import Facts, Finding
from spamfilter.mail.message import Mail
from spamfilter.rules.known import Known, site_of
from spamfilter.rules.rule import Hit
from spamfilter.sender.imitation import namesake, near_forms, spelling
from spamfilter.sender.questions import domain_of
from spamfilter.sender.routes import list_senders, proven_addresses, proven_keys, route_keys

FREQUENT_MESSAGES = 3
MAX_FREQUENT = 200
MAX_REFERENCES = 10

_MESSAGE_ID = re.compile(r"<([^<>\s]{1,500})>")
_ADMINISTRATORS_VOTES = 1_000
_POINTS_A_VOTE = 3.0
_MAX_VOTES = 2
_PASSED_ON = frozenset(["FROM_A_KNOWN_LIST", "SIGNED_BY_BRAND"])

_PROVEN = Hit("CORRESPONDENT", -8, "The recipient has written to this address")
_UNPROVEN = Hit("CORRESPONDENT", -5, "The recipient has written to this address, if it is genuine")
_REPLY = Hit("REPLY_TO_RECIPIENT", -8, "Answers a message that the recipient wrote")
_NO_TRUST = Hit("TRUST_WITHHELD", 0, "Claims to be from a correspondent, but fails the checks")
_BORROWED_NAME = Hit(
    "CORRESPONDENTS_NAME", 2.5, "Has a frequent correspondent's name, but not their address"
)
_LOOK_ALIKE = Hit(
    "LIKE_CORRESPONDENTS_DOMAIN", 3, "Comes from a domain much like a frequent correspondent's"
)
_RESCUED_DOMAIN = Hit(
    "RESCUED_DOMAIN", -7, "Mail from this authenticated domain was rescued from Junk"
)
_GOOD_REPUTE = Hit(
    "GOOD_REPUTATION", 0, "Others have rescued this authenticated sender's mail from Junk"
)
_BAD_REPUTE = Hit(
    "BAD_REPUTATION", 2, "Several people have junked this authenticated sender's mail"
)


class Correspondent(NamedTuple):
    address: str
    name: str
    messages: int


class Vote(NamedTuple):
    """A person's lesson on mail whose author was proven."""

    user: str
    address: str
    label: Label


class RouteVote(NamedTuple):
    """A lesson on mail that a list or a forwarder passed on."""

    routes: list[str]
    author: str
    label: Label


class ClaimedSender(NamedTuple):
    """Who a message says that it is from, and what it says that it answers."""

    address: str
    name: str
    site: str  # empty where strangers share the domain
    answers: tuple[str, ...]
    is_passed_on: bool

    @classmethod
    def of(cls, mail: Mail, matched: Iterable[str], known: Known) -> Self:
        name, address = mail.authors[0] if len(mail.authors) == 1 else ("", "")
        is_passed_on = not _PASSED_ON.isdisjoint(matched)
        return cls(address, name, _own_site(address, known), answered_ids(mail), is_passed_on)


class ReputationTable:
    def __init__(self, packed: bytes) -> None:
        self._both = memoryview(packed).cast("q")  # the sorted keys, and then their numbers
        self._size = len(self._both) // 2

    def __bool__(self) -> bool:
        return self._size > 0

    def __getitem__(self, key: str) -> int:
        place = bisect_left(self._both, wanted := hashed(key), hi=self._size)
        is_there = place < self._size and self._both[place] == wanted
        return self._both[self._size + place] if is_there else 0

    def has_any(self, keys: Iterable[str]) -> bool:
        return bool(self) and any(map(self.__getitem__, keys))


class Reputation(NamedTuple):
    hits: tuple[Hit, ...] = ()
    is_rescued: bool = False


def message_ids(mail: Mail, field: str) -> list[str]:
    return _MESSAGE_ID.findall("".join(mail.field_values.get(field, [])[:1]))


def answered_ids(mail: Mail) -> tuple[str, ...]:
    return (*message_ids(mail, "references"), *message_ids(mail, "in-reply-to"))[-MAX_REFERENCES:]


def pack_own(
    correspondents: Iterable[Correspondent],
    sent_ids: Iterable[str],
    votes: Iterable[Vote],
    route_votes: Iterable[RouteVote],
    known: Known,
) -> bytes:
    """The votes come latest first."""
    ranked = sorted(correspondents, key=lambda person: -person.messages)
    entries = {f"to {_spelt(person.address)}": 1 for person in ranked}
    entries |= {f"id {sent_id}": 1 for sent_id in sent_ids}
    for address, name, messages in ranked[:MAX_FREQUENT]:
        if messages >= FREQUENT_MESSAGES:
            site = _own_site(address, known)
            keys = [f"near {form}" for form in near_forms(site)] if site else []
            keys += [f"name {spelling(name)}"] if spelling(name) else []
            entries |= dict.fromkeys(keys, 1)
    sites = filter(None, (_own_site(person.address, known) for person in ranked))
    entries |= {f"firm {namesake(site)}": 1 for site in sites}
    entries |= _known_routes(route_votes, known)
    return _packed(entries | _tally((vote._replace(user="own") for vote in votes), known))


def pack_sites(votes: Iterable[Vote], route_votes: Iterable[RouteVote], known: Known) -> bytes:
    return _packed({**_tally(votes, known), **_known_routes(route_votes, known)})


def route_questions(mail: Mail, facts: Facts, known: Known) -> list[str]:
    """A table that has any of these keys knows the list or the forwarder that brought the mail."""
    written_to = (f"to {_spelt(address)}" for address in proven_addresses(mail, facts, known))
    return [*(f"route {key}" for key in proven_keys(mail, facts)), *written_to]


def list_questions(mail: Mail, facts: Facts) -> list[str]:
    """A table that has any of these keys knows the list itself, not only a forwarder."""
    addresses = list_senders(mail, facts)
    keys = [f"route domain {domain_of(address)}" for address in addresses]
    return keys + [f"{kind} {its}" for its in addresses for kind in ("route mailbox", "to")]


def reputation_of(
    claimed: ClaimedSender, facts: Facts, own: ReputationTable, site: ReputationTable
) -> Reputation:
    hits = [*_of_correspondence(claimed, facts, own)] if own else []
    if Finding.AUTHOR_PROVEN not in facts.findings or not claimed.address:
        return Reputation(tuple(hits))
    for key in (f"address {claimed.address}", f"domain {claimed.site}"):
        is_address, votes = key.startswith("address"), site[key]
        if own[key] < 0:
            break
        if own[key] > 0 or votes > _ADMINISTRATORS_VOTES / 2:
            hits += [] if is_address else [_RESCUED_DOMAIN]
            return Reputation(tuple(hits), is_rescued=is_address)
        if votes > 0:
            points = -_POINTS_A_VOTE * min(votes, _MAX_VOTES) / (1 if is_address else 2)
            return Reputation((*hits, _GOOD_REPUTE._replace(points=points)))
        if votes <= -_MAX_VOTES:
            return Reputation((*hits, _BAD_REPUTE))
    return Reputation(tuple(hits))


def _of_correspondence(claimed: ClaimedSender, facts: Facts, own: ReputationTable) -> Iterator[Hit]:
    is_known = own[f"to {_spelt(claimed.address)}"]
    is_reply = any(own[f"id {answer}"] for answer in claimed.answers)
    if not is_known and not claimed.is_passed_on and not own[f"firm {namesake(claimed.site)}"]:
        if claimed.site and any(own[f"near {form}"] for form in near_forms(claimed.site)):
            is_reply = False  # someone may have read the exchange, and be taking it over
            yield _LOOK_ALIKE
        if own[f"name {spelling(claimed.name)}"]:
            yield _BORROWED_NAME
    if not facts.findings.isdisjoint([Finding.AUTHOR_DISPROVEN, Finding.OWN_DOMAIN_UNPROVEN]):
        if is_known or is_reply:
            yield _NO_TRUST
        return
    if is_known:
        yield _PROVEN if Finding.AUTHOR_PROVEN in facts.findings else _UNPROVEN
    if is_reply:
        yield _REPLY


def _spelt(address: str) -> str:
    return f"{address.rpartition('@')[0]}@{domain_of(address)}"


def _tally(latest_first: Iterable[Vote], known: Known) -> Counter[str]:
    """Each user has one vote on an address or a domain: their latest."""
    cast: defaultdict[str, dict[str, Label]] = defaultdict(dict)
    for user, address, label in latest_first:
        cast[f"address {address}"].setdefault(user, label)
        if site := _own_site(address, known):
            cast[f"domain {site}"].setdefault(user, label)
    tally: Counter[str] = Counter()
    for key, votes in cast.items():
        for user, label in votes.items():
            tally[key] -= label.sign * (_ADMINISTRATORS_VOTES if user == ADMINISTRATOR else 1)
    return tally


def _known_routes(latest_first: Iterable[RouteVote], known: Known) -> dict[str, int]:
    """One rescue settles a route. Junking unsettles it, once that outweighs the good mail."""
    balance: Counter[str] = Counter()
    latest: dict[str, Label] = {}
    for routes, author, label in latest_first:
        for key in route_keys(routes, author, known):
            balance[key] -= label.sign
            latest.setdefault(key, label)
    return {f"route {key}": 1 for key in latest if latest[key] is Label.HAM or balance[key] > 0}


def _own_site(address: str, known: Known) -> str:
    domain = domain_of(address)
    return "" if not domain or known.is_shared(domain) else site_of(domain)


def _packed(entries: Mapping[str, int]) -> bytes:
    rows = sorted((hashed(key), number) for key, number in entries.items())
    return np.array(rows, np.int64).T.tobytes()


def hashed(key: str, salt: bytes = b"") -> int:
    digest = hashlib.blake2b(salt + key.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
