"""The header of the PROXY protocol."""

from ipaddress import ip_address

import pytest

from spamfilter.servers.conversation import ProtocolError
from spamfilter.servers.proxy.balancer import parse_proxy_header


def binary(command, kind, *addresses, extra=b""):
    rest = b"".join(ip_address(address).packed for address in addresses) + b"\4\0\0\x19" + extra
    return b"\r\n\r\n\0\r\nQUIT\n" + bytes([command, kind]) + len(rest).to_bytes(2) + rest


@pytest.mark.parametrize(
    ("header", "client"),
    [
        (b"PROXY TCP4 192.0.2.7 127.0.0.1 65535 25\r\n", "192.0.2.7"),
        (b"PROXY TCP6 2001:DB8::7 ::1 0 25\r\n", "2001:db8::7"),
        (b"PROXY TCP6 ::ffff:192.0.2.7 ::1 1 25\r\n", "192.0.2.7"),
        (b"PROXY UNKNOWN\r\n", None),
        (b"PROXY UNKNOWN 127.0.0.1 127.0.0.1 1 25\r\n", None),
        (binary(0x21, 0x11, "192.0.2.7", "127.0.0.1"), "192.0.2.7"),
        (binary(0x21, 0x21, "2001:db8::7", "::1", extra=b"\4\0\1\n"), "2001:db8::7"),
        (binary(0x20, 0x11, "127.0.0.1", "127.0.0.1"), None),
        (binary(0x21, 0x00), None),
        (binary(0x21, 0x31, extra=bytes(212)), None),
    ],
)
def test_a_header_is_read_once_it_is_whole(header, client):
    expected = client and ip_address(client), len(header)
    assert parse_proxy_header(header + b"EHLO a\r\n") == expected
    assert not any(parse_proxy_header(header[:size]) for size in range(len(header)))


@pytest.mark.parametrize(
    "header",
    [
        b"EHLO",
        b"PROXY TCP4 192.0.2.7 127.0.0.1 1 25\n",
        b"PROXY TCP4 192.0.2.777 127.0.0.1 1 25\r\n",
        b"PROXY TCP4 ::1 ::1 1 25\r\n",
        b"PROXY TCP4 192.0.2.7 127.0.0.1 65536 25\r\n",
        b"PROXY TCP4 192.0.2.7 127.0.0.1 1 25 more\r\n",
        b"PROXY UNKNOWN " + b"x" * 100,
        binary(0x11, 0x11, "192.0.2.7", "127.0.0.1"),
        binary(0x22, 0x11, "192.0.2.7", "127.0.0.1"),
        binary(0x21, 0x41, "192.0.2.7", "127.0.0.1"),
        binary(0x21, 0x21, "192.0.2.7", "127.0.0.1"),
    ],
)
def test_a_malformed_header_is_refused(header):
    with pytest.raises(ProtocolError):
        parse_proxy_header(header)
