"""Finds the client: the first host on a message's way back that is not one of the site's."""

import re
from collections.abc import Iterable, Sequence

from spamfilter.addresses import IPAddress, Network, ip_address

_THIS_HOST = (ip_address("127.0.0.1"), ip_address("::1"))
_MAX_RECEIVED_CHARS = 1_000
_LITERAL = r"\[((?:IPv6:)?[\da-f:.]+)\]"
# The client chooses its HELO name, which may look like an address, so each form is matched whole.
_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"from \S+ \((?:[^\s=()]+ )?{_LITERAL}",  # Postfix, Sendmail, and Exim with a host name
        r"from \S+ (?:\(HELO \S+\) )?\((?:\S+@)?([\da-f:.]+)\)",  # qmail, Exchange
        rf"from {_LITERAL}",  # Exim without a host name
    )
]
_INTERNAL = re.compile(r"(?!from )|from \S+ by \S+ with LMTP", re.IGNORECASE)


def is_trusted(address: IPAddress, trusted: Iterable[Network]) -> bool:
    return address in _THIS_HOST or any(address in network for network in trusted)


def find_client(
    peer: IPAddress | None, received: Sequence[str], trusted: Sequence[Network]
) -> IPAddress | None:
    """None if the message never left the site, or a trusted relay did not note its client."""
    if peer and not is_trusted(peer, trusted):
        return peer
    for value in received:
        line = " ".join(value[:_MAX_RECEIVED_CHARS].split())
        address = _client_in(line)
        if address is None and _INTERNAL.match(line):
            continue
        if address is None or not is_trusted(address, trusted):
            return address
    return None


def _client_in(line: str) -> IPAddress | None:
    for form in _FORMS:
        if found := form.match(line):
            return ip_address(found[1])
    return None
