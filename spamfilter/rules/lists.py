"""Allow and block lists. docs/lists.md states the precedence that `Lists.match` follows."""

import ipaddress
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import webencodings
from ada_url import idna

from spamfilter.addresses import MAX_DOMAIN_CHARS, IPAddress, Network, domains_of
from spamfilter.config import ListFiles
from spamfilter.errors import UserError

SITE = ""  # in place of a user: the entry holds for everyone

_DOMAIN = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*[a-z][a-z0-9_-]{0,62}")
_WILDCARD = re.compile(r"^(?:\*?@)?(?:\*?\.)?")
_LOCAL_PART = re.compile(r'"[^"]+"|[^\s<>@",;*]+')
_LIKE_NETWORK = re.compile(r"[\d.]+(?:/.*)?|[^@]*:[^@]*|\[.*")
_COMMENT = re.compile(r"(?:^|\s)#.*")


class Kind(StrEnum):
    ALLOW = "allow"
    BLOCK = "block"
    BLOCK_URL = "block-url"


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


def make_entry(kind: Kind, text: str, user: str = SITE) -> Entry:
    """Raises `ValueError` with the cause."""
    text = text.strip().strip("<>").lower()
    user = user.strip().strip("<>").lower()
    if user and "@" not in user and "." not in user:
        raise ValueError(f"{user!r} is not a recipient: give the whole address, or a domain")
    if kind is Kind.BLOCK_URL and ("/" in text or "@" in text):
        raise ValueError(f"{text!r} is not a domain: give only the host of the links to block")
    if kind is not Kind.BLOCK_URL and _LIKE_NETWORK.fullmatch(text):
        value = str(Network.from_text(text).range)
    elif kind is Kind.BLOCK_URL and re.fullmatch(r"\d+\.\d+\.\d+\.\d+", text):
        value = text
    else:
        value = _address_or_domain(text)
    return Entry(kind, _address_or_domain(user) if user else SITE, value)


def read_list_files(files: ListFiles) -> list[Entry]:
    kinds = {Kind.ALLOW: files.allow, Kind.BLOCK: files.block, Kind.BLOCK_URL: files.block_urls}
    return [entry for kind, paths in kinds.items() for path in paths for entry in _read(kind, path)]


class Lists:
    def __init__(self, entries: Iterable[Entry] = (), base: "Lists | None" = None) -> None:
        """`base` is shared, not copied: it holds the files' entries, which may be many."""
        own = frozenset(entries)
        networks = (ipaddress.ip_network(value) for _, _, value in own if _is_network(value))
        self._layers: list[frozenset[Entry]] = [own, *(base._layers if base else ())]
        self._users: set[str] = {entry.user for entry in own} | (base._users if base else set())
        self._prefixes: set[tuple[int, int]] = {(net.version, net.prefixlen) for net in networks}
        self._prefixes |= base._prefixes if base else set()

    def match(self, senders: Senders, recipient: str = "") -> Entry | None:
        """The one entry that decides for this recipient."""
        for user in (*_forms(recipient), SITE) if self._users else ():
            if user in self._users and (entry := self._match_for(user, senders)):
                return entry
        return None

    def _match_for(self, user: str, senders: Senders) -> Entry | None:
        blockable = {form for who in (senders.envelope, *senders.authors) for form in _forms(who)}
        # Otherwise a stranger could add an allowed address to their own.
        sole_author = senders.authors[0] if len(senders.authors) == 1 else ""
        allowable = {*_forms(senders.envelope), *_forms(sole_author)}
        networks = self._networks_of(senders.client)
        candidates = [
            *(Entry(Kind.BLOCK, user, value) for value in (*blockable, *networks)),
            *(Entry(Kind.ALLOW, user, value) for value in (*allowable, *networks)),
        ]
        if found := self._listed(candidates):
            return max(found, key=_precedence)
        domains = {domain for host in senders.link_hosts for domain in domains_of(host)}
        return min(self._listed(Entry(Kind.BLOCK_URL, user, d) for d in domains), default=None)

    def _listed(self, candidates: Iterable[Entry]) -> set[Entry]:
        wanted = set(candidates)
        return {entry for layer in self._layers for entry in wanted & layer}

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


def _forms(address: str) -> list[str]:
    """An address, the same without its +extension, and its domains: the narrowest first."""
    local, at, domain = address.lower().rpartition("@")
    if not at:
        return []
    local, domain = local.strip('"'), _ascii(domain)
    return [f"{local}@{domain}", f"{local.partition('+')[0]}@{domain}", *domains_of(domain)]


def _ascii(domain: str) -> str:
    domain = domain.rstrip(".")[-MAX_DOMAIN_CHARS:]
    return domain if domain.isascii() else idna.encode(domain.encode(errors="replace")).decode()


def _address_or_domain(text: str) -> str:
    local, at, domain = _WILDCARD.sub("", text).rpartition("@")
    domain = _ascii(domain)
    if not _DOMAIN.fullmatch(domain) or (at and not _LOCAL_PART.fullmatch(local)):
        raise ValueError(f"{text!r} is not an address, a domain or a network")
    return local.strip('"') + at + domain


def _read(kind: Kind, file: Path) -> Iterator[Entry]:
    try:
        text, _ = webencodings.decode(file.read_bytes(), "utf-8")
    except OSError as error:
        raise UserError(f"{file}: {error.strerror}") from error
    for number, line in enumerate(text.splitlines(), 1):
        try:
            match _COMMENT.sub("", line).split():
                case []:
                    pass
                case [value]:
                    yield make_entry(kind, value)
                case [value, word, user] if word.lower() == "for":
                    yield make_entry(kind, value, user)
                case _:
                    raise ValueError("expected ENTRY, or ENTRY for RECIPIENT")
        except ValueError as error:
            raise UserError(f"{file}:{number}: {error}") from error
