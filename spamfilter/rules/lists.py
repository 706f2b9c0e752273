"""Allow and block lists. docs/lists.md states the precedence that `Lists.match` follows."""

import ipaddress
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from spamfilter.addresses import IPAddress, Network, ascii_domain, domains_of, forms_of
from spamfilter.config import ListFiles
from spamfilter.errors import UserError
from spamfilter.lazy import lazy
from spamfilter.textfile import read_lines

SITE = ""  # in place of a user: the entry holds for everyone

_DOMAIN = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*[a-z][a-z0-9_-]{0,62}")
_WILDCARD = re.compile(r"^(?:\*?@)?(?:\*?\.)?")
_LOCAL_PART = re.compile(r'"[^"]+"|[^\s<>@",;*]+')
_NAMED = re.compile(r"[^<>@]*<([^<>]+@[^<>]+)>")
_LIKE_NETWORK = re.compile(r"[\d.]+(?:/.*)?|[^@]*:[^@]*|\[.*")


class Kind(StrEnum):
    ALLOW = "allow"
    ALLOW_AUTHENTICATED = "allow-authenticated"
    BLOCK = "block"
    BLOCK_URL = "block-url"

    @property
    def allows(self) -> bool:
        return self in (Kind.ALLOW, Kind.ALLOW_AUTHENTICATED)


class Entry(NamedTuple):
    kind: Kind
    user: str
    value: str  # an address, a domain or a network, in one spelling


@dataclass(frozen=True)
class Senders:
    """All that a list entry can match in one message."""

    envelope: str = ""
    authors: tuple[str, ...] = ()
    client: IPAddress | None = None
    link_hosts: frozenset[str] = frozenset()
    is_envelope_doubted: bool = False
    is_author_doubted: bool = False
    is_author_proven: bool = False

    # These are worked out once, however many recipients there are.

    @lazy
    def blockable(self) -> set[str]:
        return {form for who in (self.envelope, *self.authors) for form in forms_of(who)}

    @lazy
    def link_domains(self) -> set[str]:
        return {domain for host in self.link_hosts for domain in domains_of(host)}

    @lazy
    def matches(self) -> dict[tuple["Lists", str], Entry | None]:
        """What each user's lists have said."""
        return {}

    @lazy
    def believed(self) -> "Senders":
        return replace(
            self, is_envelope_doubted=False, is_author_doubted=False, is_author_proven=True
        )


def make_entry(kind: Kind, text: str, user: str = SITE) -> Entry:
    """Raises `ValueError` with the cause."""
    text, user = _bare(text), _bare(user)
    if not (text + user).isprintable():
        raise ValueError(f"{text!r} or its recipient has characters that cannot be shown")
    if user and "@" not in user and "." not in user:
        raise ValueError(f"{user!r} is not a recipient: give the whole address, or a domain")
    if kind is Kind.BLOCK_URL and ("/" in text or "@" in text):
        raise ValueError(f"{text!r} is not a domain: give only the host of the links to block")
    if kind is Kind.ALLOW_AUTHENTICATED and _LIKE_NETWORK.fullmatch(text):
        raise ValueError(f"{text!r} is a network, which cannot be forged, and needs no proof")
    if kind is not Kind.BLOCK_URL and _LIKE_NETWORK.fullmatch(text):
        value = str(Network.from_text(text).range)
    elif kind is Kind.BLOCK_URL and re.fullmatch(r"\d+\.\d+\.\d+\.\d+", text):
        value = text
    else:
        value = _address_or_domain(text)
    return Entry(kind, _address_or_domain(user) if user else SITE, value)


def _bare(typed: str) -> str:
    """Addresses are often pasted with their name: Ann Lee <ann@example.org>."""
    named = _NAMED.fullmatch(typed.strip())
    return (named[1] if named else typed).strip().strip("<>").lower().removeprefix("mailto:")


def read_list_files(files: ListFiles) -> list[Entry]:
    kinds = {Kind.ALLOW: files.allow, Kind.BLOCK: files.block, Kind.BLOCK_URL: files.block_urls}
    kinds[Kind.ALLOW_AUTHENTICATED] = files.allow_authenticated
    return [entry for kind, paths in kinds.items() for path in paths for entry in _read(kind, path)]


_Layer = dict[tuple[Kind, str], set[str]]  # values, by their kind and user


class Lists:
    def __init__(self, entries: Iterable[Entry] = (), base: "Lists | None" = None) -> None:
        """`base` is shared, not copied: it holds the files' entries, which may be many."""
        own = frozenset(entries)
        networks = (ipaddress.ip_network(value) for _, _, value in own if _is_network(value))
        values: _Layer = defaultdict(set)
        for kind, user, value in own:
            values[kind, user].add(value)
        self._layers: list[_Layer] = [values, *(base._layers if base else ())]
        self._users: set[str] = {entry.user for entry in own} | (base._users if base else set())
        self._allowing: set[str] = {entry.user for entry in own if entry.kind.allows}
        self._allowing |= base._allowing if base else set()
        self._prefixes: set[tuple[int, int]] = {(net.version, net.prefixlen) for net in networks}
        self._prefixes |= base._prefixes if base else set()

    def match(self, senders: Senders, scopes: Sequence[str] = ()) -> Entry | None:
        """The one entry that decides for a recipient with these scopes."""
        for user in (*scopes, SITE) if self._users else ():
            if user not in self._users:
                continue
            if (self, user) not in senders.matches:
                senders.matches[self, user] = self._match_for(user, senders)
            if entry := senders.matches[self, user]:
                return entry
        return None

    def match_on_trust(self, senders: Senders, scopes: Sequence[str]) -> Entry | None:
        """The allow entry that would decide, if every sender were who they claim to be."""
        if not self._allowing:
            return None
        entry = self.match(senders.believed, scopes)
        return entry if entry and entry.kind.allows else None

    def may_allow(self, scopes: Iterable[str]) -> bool:
        return not self._allowing.isdisjoint(scopes)

    def _match_for(self, user: str, senders: Senders) -> Entry | None:
        # Otherwise a stranger could add an allowed address to their own.
        sole_author = senders.authors[0] if len(senders.authors) == 1 else ""
        allowable = set() if senders.is_envelope_doubted else {*forms_of(senders.envelope)}
        allowable.update(() if senders.is_author_doubted else forms_of(sole_author))
        proven = forms_of(sole_author) if senders.is_author_proven else ()
        networks = self._networks_of(senders.client)
        found = [
            *self._listed(Kind.BLOCK, user, senders.blockable),
            *self._listed(Kind.BLOCK, user, {*networks}),
            *self._listed(Kind.ALLOW, user, allowable.union(networks)),
            *self._listed(Kind.ALLOW_AUTHENTICATED, user, {*proven}),
        ]
        if found:
            return max(found, key=_precedence)
        return min(self._listed(Kind.BLOCK_URL, user, senders.link_domains), default=None)

    def _listed(self, kind: Kind, user: str, wanted: set[str]) -> list[Entry]:
        listed = (layer[kind, user] for layer in self._layers if (kind, user) in layer)
        return [Entry(kind, user, value) for values in listed for value in values & wanted]

    def _networks_of(self, client: IPAddress | None) -> list[str]:
        return [
            str(ipaddress.ip_network((client.packed, length), strict=False))
            for version, length in self._prefixes
            if client and client.version == version
        ]


def _precedence(entry: Entry) -> tuple[int, int, bool, str]:
    value = entry.value
    if "@" in value:
        narrowness = 2, int("+" in value)
    elif _is_network(value):
        narrowness = 0, int(value.rpartition("/")[2])
    else:
        narrowness = 1, value.count(".")
    return *narrowness, entry.kind is Kind.BLOCK, value


def _is_network(value: str) -> bool:
    return "/" in value and "@" not in value


def _address_or_domain(text: str) -> str:
    local, at, domain = _WILDCARD.sub("", text).rpartition("@")
    domain = ascii_domain(domain)
    if not _DOMAIN.fullmatch(domain) or (at and not _LOCAL_PART.fullmatch(local)):
        raise ValueError(f"{text!r} is not an address, a domain or a network")
    return local.strip('"') + at + domain


def _read(kind: Kind, file: Path) -> Iterator[Entry]:
    for place, line in read_lines(file):
        try:
            match line.split():
                case [value]:
                    yield make_entry(kind, value)
                case [value, word, user] if word.lower() == "for":
                    yield make_entry(kind, value, user)
                case _:
                    raise ValueError("expected ENTRY, or ENTRY for RECIPIENT")
        except ValueError as error:
            raise UserError(f"{place}: {error}") from error
