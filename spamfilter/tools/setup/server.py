"""What `setup` needs to know of a mail server, of whichever kind."""

import socket
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol

from spamfilter.config.endpoints import Address
from spamfilter.errors import UserError
from spamfilter.tools.setup.files import Change
from spamfilter.util.addresses import Network, typed_domain

PORTS_TRIED = 50


@dataclass
class Survey:
    entrance: Address | None  # where mail from outside comes in
    is_connected: bool
    uses_proxy: bool
    login_domains: list[str]  # whose users are system accounts
    other_domains: list[str]
    relays: list[str]
    old_filters: list[str]
    delivers_to_dovecot: bool
    maildirs: list[str] = field(default_factory=list)


@dataclass
class Connection:
    changes: list[Change] = field(default_factory=list)
    settings: dict[str, object] = field(default_factory=dict)  # the filter's
    notes: list[str] = field(default_factory=list)


class MailServer(Protocol):
    name: str
    service: str

    def survey(self) -> Survey: ...

    def connection(self, *, is_live: bool, go_live: bool, keep_old: bool) -> Connection: ...


def free_address(usual_port: int, taken: Collection[Address] = ()) -> Address:
    """Another filter may have the usual port: amavis often has 10026."""
    for port in range(usual_port, usual_port + PORTS_TRIED):
        address = Address("127.0.0.1", port)
        if not any(map(address.is_same, taken)):
            with socket.socket() as probe, suppress(OSError):
                probe.bind((address.host, port))
                return address
    raise UserError(f"none of the {PORTS_TRIED} ports from {usual_port} is free")


def domains_among(words: Iterable[str]) -> list[str]:
    found = (word for word in words if is_domain(word) and not word.startswith("localhost."))
    return [*dict.fromkeys(map(typed_domain, found))]


def is_domain(word: str) -> bool:
    return "." in word and all(label.replace("-", "").isalnum() for label in word.split("."))


def relays_among(words: Iterable[str]) -> list[str]:
    """Not a network with an exception: that is often the gateway through which all mail comes."""
    found, exceptions = [], []
    for word in words:
        text = word.replace("[", "").replace("]", "")
        with suppress(ValueError):
            network = Network.from_text(text.removeprefix("!")).range
            is_local = network.is_loopback or "::ffff:" in text.lower()
            if text.startswith("!"):
                exceptions.append(network)
            elif network.prefixlen and not is_local and not any(map(network.overlaps, exceptions)):
                found.append(text)
    return found
