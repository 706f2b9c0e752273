"""Allow and block lists. docs/lists.md states the precedence that `Lists.match` follows."""

import ipaddress
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from spamfilter.config import ListFiles
from spamfilter.errors import UserError
from spamfilter.rules.breadth import check_domain, check_network
from spamfilter.util.addresses import IPAddress, Network, ascii_domain, domains_of, forms_of
from spamfilter.util.lazy import lazy
from spamfilter.util.textfile import read_lines

SITE = ""  # in place of a user: the entry holds for everyone
FROM = " from "  # between a sender and the network that alone may send for them

_DOMAIN = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*[a-z][a-z0-9_-]{0,62}")
_WILDCARD = re.compile(r"^(?:\*?@)?(?:\*?\.)?")
_LOCAL_PART = re.compile(r'"[^"]+"|[^\s<>@",;*]+')
_NAMED = re.compile(r"[^<>@]*<([^<>]+@[^<>]+)>")
_FROM = re.compile(r"(.+)\s+from\s+([^\s@]+)", re.IGNORECASE)
_LIKE_NETWORK = re.compile(r"[\d.]+(?:/.*)?|[^@]*:[^@]*|\[.*")


class Kind(StrEnum):
    ALLOW = "allow"
    ALLOW_AUTHENTICATED = "allow-authenticated"
    ALLOW_EXCEPTION = "allow-exception"  # the administrator's, for one recipient
    BLOCK = "block"
    BLOCK_URL = "block-url"

    @property
    def allows(self) -> bool:
        return self not in (Kind.BLOCK, Kind.BLOCK_URL)


class Entry(NamedTuple):
    kind: Kind
    user: str
    value: str  # in one spelling: an address or a domain, a network, or the first FROM the second

    @property
    def is_personal(self) -> bool:
        """Its recipient could have made it."""
        return "@" in self.user and self.kind is not Kind.ALLOW_EXCEPTION

    @property
    def sender(self) -> str:
        """The address or the domain, if it has one."""
        return self.value.removesuffix(self.network).removesuffix(FROM)

    @property
    def network(self) -> str:
        last = self.value.rpartition(FROM)[2]
        return last if "/" in last and "@" not in last else ""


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
    forges_own_domain: bool = False  # it comes from outside in the site's name, with no proof

    # These are worked out once, however many recipients there are.

    @lazy
    def blockable(self) -> set[str]:
        return {form for who in (self.envelope, *self.authors) for form in forms_of(who)}

    @lazy
    def link_domains(self) -> set[str]:
        return {domain for host in self.link_hosts for domain in domains_of(host)}

    @lazy
    def matches(self) -> dict[tuple["Lists", str], list[Entry]]:
        """What each user's lists have said."""
        return {}

    @lazy
    def believed(self) -> "Senders":
        return replace(
            self,
            is_envelope_doubted=False,
            is_author_doubted=False,
            is_author_proven=True,
            forges_own_domain=False,
        )


def make_entry(kind: Kind, text: str, user: str = SITE) -> Entry:
    """Raises `ValueError` with the cause."""
    if pair := _FROM.fullmatch(text.strip()):
        if kind not in (Kind.ALLOW, Kind.ALLOW_EXCEPTION):
            raise ValueError("only a plain allow entry can name the network that mail comes from")
        entry = make_entry(kind, pair[1], user)
        if entry.network:
            raise ValueError(f"{pair[1]!r} is not an address or a domain")
        return entry._replace(value=f"{entry.value}{FROM}{Network.from_text(pair[2]).range}")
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


def check_entry(entry: Entry, own_domains: Collection[str] = ()) -> Entry:
    """For a new one. Raises `ValueError` with the cause if it cannot be meant."""
    if entry.network:
        check_network(entry.network)
    if not entry.sender or "@" in entry.sender:
        return entry
    check_domain(entry.sender, allows=entry.kind.allows)
    if not entry.kind.allows and entry.user:
        for own in (entry.user.rpartition("@")[2], *own_domains):
            if entry.sender in domains_of(own):
                raise ValueError(
                    f"{entry.sender!r} would block every colleague at {own}: give one address"
                )
    return entry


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
        self._own: _Layer = defaultdict(set)
        self._layers: list[_Layer] = [self._own, *(base._layers if base else ())]
        # The numbers of entries, so that an edit need not go through all of them.
        self._users: Counter[str] = Counter(base._users if base else ())
        self._allowing: Counter[str] = Counter(base._allowing if base else ())
        self._kinds: Counter[Kind] = Counter(base._kinds if base else ())
        self._prefixes: Counter[tuple[int, int]] = Counter(base._prefixes if base else ())
        self.edit(dict.fromkeys(entries, True))

    @property
    def blocks_urls(self) -> bool:
        return Kind.BLOCK_URL in self._kinds

    @property
    def own_entries(self) -> set[Entry]:
        """Without those of its base."""
        return {Entry(*key, value) for key, values in self._own.items() for value in values}

    def edit(self, is_listed: Mapping[Entry, bool]) -> None:
        """Adds and removes entries. Doing so again changes nothing."""
        for entry, is_wanted in is_listed.items():
            values = self._own[entry.kind, entry.user]
            if (entry.value in values) == is_wanted:
                continue
            (values.add if is_wanted else values.remove)(entry.value)
            step = 1 if is_wanted else -1
            _count(self._users, entry.user, step)
            _count(self._kinds, entry.kind, step)
            if entry.kind.allows:
                _count(self._allowing, entry.user, step)
            if entry.network:
                network = ipaddress.ip_network(entry.network)
                _count(self._prefixes, (network.version, network.prefixlen), step)

    def match(self, senders: Senders, scopes: Sequence[str] = ()) -> Entry | None:
        """The one entry that decides for a recipient with these scopes."""
        return next(self._matching(senders, scopes), None)

    def match_for_site(self, senders: Senders, scopes: Sequence[str]) -> Entry | None:
        """The same, among those that only the administrator can make."""
        return next(
            (entry for entry in self._matching(senders, scopes) if not entry.is_personal), None
        )

    def match_on_trust(self, senders: Senders, scopes: Sequence[str]) -> Entry | None:
        """The allow entry that would decide, if every sender were who they claim to be."""
        if not self._allowing:
            return None
        entry = self.match(senders.believed, scopes)
        return entry if entry and entry.kind.allows else None

    def may_allow(self, scopes: Iterable[str]) -> bool:
        return not self._allowing.keys().isdisjoint(scopes)

    def _matching(self, senders: Senders, scopes: Sequence[str]) -> Iterator[Entry]:
        """In the order of their precedence."""
        for user in (*scopes, SITE) if self._users else ():
            if user in self._users:
                if (self, user) not in senders.matches:
                    senders.matches[self, user] = self._matching_for(user, senders)
                yield from senders.matches[self, user]

    def _matching_for(self, user: str, senders: Senders) -> list[Entry]:
        networks = self._networks_of(senders.client)
        # Otherwise a stranger could add an allowed address to their own.
        author = forms_of(senders.authors[0]) if len(senders.authors) == 1 else []
        envelope = [] if senders.forges_own_domain else forms_of(senders.envelope)
        allowable = {
            f"{who}{FROM}{network}" for who in (*author, *envelope) for network in networks
        }
        if not senders.forges_own_domain:
            allowable.update(networks)
            allowable.update(() if senders.is_envelope_doubted else envelope)
            allowable.update(() if senders.is_author_doubted else author)
        proven = {*author} if senders.is_author_proven else set()
        found = [
            *self._listed(Kind.BLOCK, user, senders.blockable),
            *self._listed(Kind.BLOCK, user, {*networks}),
            *self._listed(Kind.ALLOW, user, allowable),
            *self._listed(Kind.ALLOW_EXCEPTION, user, allowable),
            *self._listed(Kind.ALLOW_AUTHENTICATED, user, proven),
        ]
        links = sorted(self._listed(Kind.BLOCK_URL, user, senders.link_domains))
        return [*sorted(found, key=_precedence, reverse=True), *links[:1]]

    def _listed(self, kind: Kind, user: str, wanted: set[str]) -> list[Entry]:
        listed = (layer[kind, user] for layer in self._layers if (kind, user) in layer)
        return [Entry(kind, user, value) for values in listed for value in values & wanted]

    def _networks_of(self, client: IPAddress | None) -> list[str]:
        return [
            str(ipaddress.ip_network((client.packed, length), strict=False))
            for version, length in self._prefixes
            if client and client.version == version
        ]


def _count(counts: Counter[Any], key: object, step: int) -> None:
    counts[key] += step
    if not counts[key]:
        del counts[key]


def _precedence(entry: Entry) -> tuple[int, int, int, bool, str]:
    sender, network = entry.sender, entry.network
    narrowness = (
        (2, int("+" in sender)) if "@" in sender else (int(bool(sender)), sender.count("."))
    )
    bits = int(network.rpartition("/")[2]) if network else 0
    return *narrowness, bits, entry.kind is Kind.BLOCK, entry.value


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
                case [*words, keyword, user] if words and keyword.lower() == "for":
                    pass
                case words:
                    user = SITE
            if words[1:] and [word.lower() for word in words[1:-1]] != [FROM.strip()]:
                raise ValueError("expected ENTRY, and perhaps `from NETWORK` and `for RECIPIENT`")
            yield check_entry(make_entry(kind, " ".join(words), user))
        except ValueError as error:
            raise UserError(f"{place}: {error}") from error
