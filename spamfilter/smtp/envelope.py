"""MAIL, RCPT and XFORWARD arguments. They are kept as written, to be relayed as written."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from spamfilter.mail.facts import Arrival
from spamfilter.smtp.reply import BAD_SYNTAX, Refusal
from spamfilter.util.addresses import IPAddress, ip_address

XFORWARD_NAMES = ("NAME", "ADDR", "PORT", "PROTO", "HELO", "IDENT", "SOURCE")
MAX_XFORWARD_CHARS = 3 * 255  # of a value, with every character escaped

_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_ARGUMENT = re.compile(
    rf'(\w+) ?:\s*+(?:<((?:{_QUOTED}|[^"])*?)>|((?:{_QUOTED}|[^"<\s])++))(?:\s+(.*))?', re.ASCII
)
_CONTROL = re.compile(r"[\0-\x08\n-\x1f\x7f]")
_ROUTE = re.compile(r"^@[^:]*:")
_NAMED = re.compile(r'^[^"<]*<(.*)>$')
_XTEXT_ESCAPE = re.compile(r"\+([0-9A-Fa-f]{2})")
_EXTENSION_OF = {"BODY": "8BITMIME", "RET": "DSN", "ENVID": "DSN", "NOTIFY": "DSN", "ORCPT": "DSN"}

WrittenParty = Sequence[str]  # a sender's or a recipient's path, and then its parameters


class Party(NamedTuple):
    """A sender or a recipient."""

    path: str  # what stands between the angle brackets
    parameters: tuple[str, ...] = ()

    @classmethod
    def of(cls, written: Sequence[str]) -> Self:
        return cls(written[0], tuple(written[1:]))

    @property
    def as_written(self) -> tuple[str, ...]:
        return self.path, *self.parameters

    @property
    def address(self) -> str:
        path = self.path.strip()
        if not (path.startswith("@") or path.endswith(">")):
            return path
        return _ROUTE.sub("", named[1] if (named := _NAMED.match(path)) else path)

    def parameter(self, name: str) -> str | None:
        for parameter in self.parameters:
            key, _, value = parameter.partition("=")
            if key.upper() == name:
                return value
        return None

    def without(self, name: str) -> Self:
        kept = (given for given in self.parameters if given.partition("=")[0].upper() != name)
        return self._replace(parameters=tuple(kept))

    def argument(self, extensions: dict[str, str]) -> str:
        """With the parameters that a server with these extensions knows."""
        argument = f"<{self.path}>"
        for parameter in self.parameters:
            key = parameter.partition("=")[0].upper()
            if _EXTENSION_OF.get(key, key) in extensions:
                argument += f" {parameter}"
        return argument


class Forwarded(dict[str, str]):
    """What XFORWARD has said of the next message, still as xtext."""

    @property
    def client(self) -> IPAddress | None:
        return ip_address(self._decoded("ADDR"))

    @property
    def helo(self) -> str:
        return self._decoded("HELO")

    @property
    def queue_id(self) -> str:
        return self._decoded("IDENT")

    def _decoded(self, name: str) -> str:
        if name not in self:
            return ""
        value = from_xtext(self[name])
        return "" if value.upper() == "[UNAVAILABLE]" else value


@dataclass
class Envelope:
    sender: Party
    forwarded: Forwarded
    peer: IPAddress | None
    recipients: list[Party] = field(default_factory=list)
    is_proxied: bool = False  # by a load balancer, so no mail server of ours has seen it
    login: str = ""  # as the mail server has told `outgoing.listen`

    @property
    def arrival(self) -> Arrival:
        recipients = tuple(recipient.address for recipient in self.recipients)
        told = self.sender.address, self.forwarded.client or self.peer, self.forwarded.helo
        return Arrival(*told, recipients, bool(self.login), has_own_received=not self.is_proxied)


def xtext(text: str) -> str:
    data = text.encode(errors="surrogateescape")[:255]
    return "".join(
        chr(byte) if 32 < byte < 127 and byte not in b"+=" else f"+{byte:02X}" for byte in data
    )


def from_xtext(text: str) -> str:
    return _XTEXT_ESCAPE.sub(lambda code: chr(int(code[1], 16)), text)


def login_in(sender: Party) -> str:
    """What `AUTH=` says (RFC 4954, 5). Any client can write it."""
    escaped = (sender.parameter("AUTH") or "").encode(errors="surrogateescape").decode("latin-1")
    return from_xtext(escaped).encode("latin-1").decode(errors="surrogateescape").strip("<>")


def parse_party(keyword: str, argument: str | None) -> Party:
    found = _ARGUMENT.fullmatch(argument or "")
    if not found or found[1].upper() != keyword or _CONTROL.search(found[0]):
        raise Refusal(BAD_SYNTAX)
    return Party(found[2] or found[3] or "", tuple((found[4] or "").split()))


def parse_xforward(argument: str | None) -> dict[str, str]:
    attributes = {}
    for attribute in (argument or "").split(" "):
        name, equals, value = attribute.partition("=")
        is_valid = equals and value.isprintable() and len(value) <= MAX_XFORWARD_CHARS
        if not is_valid or name.upper() not in XFORWARD_NAMES:
            raise Refusal(BAD_SYNTAX)
        attributes[name.upper()] = value
    return attributes
