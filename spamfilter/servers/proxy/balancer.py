"""The header by which a load balancer names its client: HAProxy's PROXY protocol, 1 and 2."""

import re
import struct
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address
from typing import NamedTuple

from spamfilter.servers.conversation import ProtocolError
from spamfilter.util.addresses import IPAddress, ip_address

_TEXT_START = b"PROXY "
_MAX_TEXT_BYTES = 107
_PORT = rb"(0|[1-9]\d{0,4})"
_TEXT = re.compile(
    rb"PROXY (?:UNKNOWN(?: .*)?|TCP([46]) ([\da-fA-F.:]+) ([\da-fA-F.:]+) %b %b)\r\n"
    % (_PORT, _PORT)
)
_MAX_PORT = 65_535

_BINARY_START = b"\r\n\r\n\0\r\nQUIT\n"
_BINARY = struct.Struct(">12xBBH")  # the version and command, the family and transport, a length
_LOCAL, _PROXIED = 0x20, 0x21
_MAX_FAMILY, _MAX_TRANSPORT = 3, 2
_ADDRESS_BYTES = {1: 4, 2: 16}  # by family
_PORTS_BYTES = 4


class ProxyHeader(NamedTuple):
    client: IPAddress | None  # None if it is the balancer's own check, or not an IP connection
    size: int


def parse_proxy_header(data: bytes) -> ProxyHeader | None:
    """None while more is to come. Raises `ProtocolError`."""
    if _TEXT_START.startswith(data[: len(_TEXT_START)]):
        return _from_text(data[:_MAX_TEXT_BYTES])
    if _BINARY_START.startswith(data[: len(_BINARY_START)]):
        return _from_binary(data) if len(data) >= _BINARY.size else None
    raise ProtocolError("it starts with something else")


def _from_text(data: bytes) -> ProxyHeader | None:
    if b"\n" not in data and len(data) < _MAX_TEXT_BYTES:
        return None
    if found := _TEXT.match(data):
        if not found[1]:
            return ProxyHeader(None, found.end())
        kind = IPv4Address if found[1] == b"4" else IPv6Address
        with suppress(ValueError):
            client, _ = kind(found[2].decode()), kind(found[3].decode())
            if max(int(found[4]), int(found[5])) <= _MAX_PORT:
                return ProxyHeader(ip_address(str(client)), found.end())
    raise ProtocolError("its line is malformed")


def _from_binary(data: bytes) -> ProxyHeader | None:
    command, kind, length = _BINARY.unpack_from(data)
    family, transport = divmod(kind, 16)
    if command not in (_LOCAL, _PROXIED) or family > _MAX_FAMILY or transport > _MAX_TRANSPORT:
        raise ProtocolError("its version, command or address family is unknown")
    if len(data) < (size := _BINARY.size + length):
        return None
    if command == _LOCAL or not transport or not (width := _ADDRESS_BYTES.get(family)):
        return ProxyHeader(None, size)
    if length < 2 * width + _PORTS_BYTES:
        raise ProtocolError("its addresses are cut off")
    packed = data[_BINARY.size : _BINARY.size + width]
    client = IPv4Address(packed) if family == 1 else IPv6Address(packed)
    return ProxyHeader(ip_address(str(client)), size)
