"""Each takes any bytes, and raises if a parser breaks a promise."""

import asyncio
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import Mock

from spamfilter.config import Config, load_config
from spamfilter.dmarc.parsing import parse_report
from spamfilter.dmarc.sources import find_sources
from spamfilter.dmarc.unpacking import BadReport, Unpacker
from spamfilter.engine.filter import Filter, filter_from_config
from spamfilter.mail.edit import Edit, header_end
from spamfilter.mail.facts import Result
from spamfilter.mail.mbox import split_mbox
from spamfilter.mail.piped import PipedMessage
from spamfilter.mail.saved import SavedMessage, attached_messages
from spamfilter.mail.text import with_crlf
from spamfilter.rules.known import DomainSet
from spamfilter.rules.lists import read_list_files
from spamfilter.rules.rule import RuleFile
from spamfilter.rules.ruleset import RuleSet
from spamfilter.sender.arc import verify_chain
from spamfilter.sender.results import read_sealed
from spamfilter.servers.conversation import ProtocolError
from spamfilter.servers.milter import session as milter
from spamfilter.servers.milter import wire
from spamfilter.servers.milter.message import Message, Recipient
from spamfilter.servers.proxy.admission import Admission
from spamfilter.servers.proxy.balancer import parse_proxy_header
from spamfilter.servers.spamd.reading import RequestReader
from spamfilter.servers.spamd.wire import Failure
from spamfilter.smtp.data import Incoming, outgoing
from spamfilter.smtp.envelope import Envelope, Forwarded, parse_party, parse_xforward
from spamfilter.smtp.reply import Refusal
from spamfilter.tools.spamassassin.conversion import Conversion
from spamfilter.tools.spamassassin.files import write
from spamfilter.tools.spamassassin.lines import read_lines
from spamfilter.util.yamlfile import read_yaml

_CONFIG = Config()
_EDIT = Edit((("X-Ours", "yes"),), True, "[SPAM]", ("mx.example.test",))
_MBOX_LINE = b"From ann@example.org Mon Jan  5 10:00:00 2026\n"
_MAX_SPAMD_BYTES = 2_000


@cache
def _filter() -> Filter:
    return filter_from_config(_CONFIG)


def _blocks(data: bytes) -> list[bytes]:
    size = len(data) % 13 + 1
    return [data[start : start + size] for start in range(0, len(data), size)]


def smtp_data(data: bytes) -> None:
    sent = data + b"\r\n.\r\n"
    stuffed, _, after = (b"\r\n" + sent).partition(b"\r\n.\r\n")
    expected = re.sub(rb"\r\n|\r|\n", b"\r\n", (stuffed + b"\r\n").replace(b"\r\n.", b"\r\n")[2:])
    incoming, blocks = Incoming(None), iter(_blocks(sent))
    rest = next(left for left in map(incoming.feed, blocks) if left is not None)
    assert (incoming.content(), rest + b"".join(blocks)) == (expected, after)
    relayed, next_hop = b"".join(outgoing(_blocks(expected))), Incoming(None)
    assert (next_hop.feed(relayed), next_hop.content()) == (b"", expected)


def smtp_parameters(data: bytes) -> None:
    argument, forwarded = data.decode(errors="surrogateescape"), Forwarded()
    with suppress(Refusal):
        forwarded.update(parse_xforward(argument))
        assert all(value.isprintable() for value in forwarded.values())
        _ = forwarded.client, forwarded.helo, forwarded.queue_id
    for keyword in ("FROM", "TO"):
        with suppress(Refusal):
            party = parse_party(keyword, argument)
            relayed = party.argument({"DSN": "", "SIZE": "", "8BITMIME": ""})
            assert not re.search(r"[\r\n\0]", relayed)
            assert parse_party(keyword, f"{keyword}:{relayed}").path == party.path
            _filter().policy(Envelope(party, forwarded, None, [party]).arrival.sender)
            Admission(_CONFIG, forwarded).check_declared_size(party)
            Admission(_CONFIG, forwarded).check_destination(party)


def proxy_header(data: bytes) -> None:
    with suppress(ProtocolError):
        if header := parse_proxy_header(data):
            assert parse_proxy_header(data[: header.size]) == header
            assert parse_proxy_header(data[: header.size - 1]) is None


class _Handler:
    """Takes every message, and marks it."""

    def is_scanned(self, message: Message) -> bool:
        return True

    def wants_body(self, message: Message) -> bool:
        return True

    async def admit(self, message: Message, recipient: Recipient) -> bytes:
        message.recipients.append(recipient)
        return wire.CONTINUE

    async def finish(self, message: Message, space: bytes) -> bytes:
        message.arrival(message.recipients)
        assert message.content() == with_crlf(bytes(message.content()))
        return b"".join(message.changes(_EDIT, space))


def _receiver(data: bytes) -> Callable[[], Any]:
    blocks = iter(_blocks(data))

    async def receive() -> bytes:
        return next(blocks, b"")

    return receive


def milter_packets(data: bytes) -> None:
    async def send(answer: bytes) -> None:
        packets = wire.Packets()
        assert list(packets.feed(answer)) and not packets.is_mid_packet

    session = milter.Session(Mock(config=_CONFIG), _Handler(), Mock(read=_receiver(data)))
    session.send = send
    with suppress(ProtocolError):
        asyncio.run(session.converse())


def spamd_request(data: bytes) -> None:
    async def read() -> None:
        reader = RequestReader(_receiver(data))
        if request := await reader.head():
            message = await reader.message(request, _MAX_SPAMD_BYTES)
            assert len(message) <= _MAX_SPAMD_BYTES
            PipedMessage.of(message)

    try:
        asyncio.run(read())
    except Failure as failure:
        assert len(failure.encode().splitlines()) == 1


def mbox(data: bytes) -> None:
    assert sum(map(len, split_mbox(data, 0))) <= len(data)
    message = b"Subject: a\n\n" + data + b"\n"
    written = _MBOX_LINE + re.sub(rb"\n(>*From )", rb"\n>\1", message) + b"\n"
    assert list(split_mbox(written * 2, 0)) == [message] * 2


def header_editing(data: bytes) -> None:
    raw = with_crlf(data)
    edited = b"".join(_EDIT.apply(raw))
    assert edited.endswith(raw[header_end(raw) :])
    assert not re.search(rb"(?im)^x-spam[-:]", edited[: header_end(edited)])
    assert b"X-Ours: yes" in edited[: header_end(edited)]
    assert b"".join(_EDIT.apply_to_saved(data)).endswith(data.partition(b"\n\n")[2])


def spamassassin(data: bytes) -> None:
    """Whatever it writes must load."""
    if b"include" in data.lower():
        return  # which would read this machine's files
    with tempfile.TemporaryDirectory() as name:
        (file := Path(name, "local.cf")).write_bytes(data)
        conversion = Conversion(read_lines(file, ""), ())
        config = load_config(write(conversion, _CONFIG, None, file.parent, replace=False)[-1])
        read_list_files(config.lists)
        for path in config.rules.paths:
            rules = read_yaml(path, RuleFile)
            RuleSet(own=[*rules.signs, *rules.rules])


def mime(data: bytes) -> None:
    """As a saved message, since a fault in scanning arriving mail is only logged."""
    for message in (SavedMessage(data), *attached_messages(data)):
        _filter().verdict(_filter().scan_saved(message))
        _ = message.identity, message.without_attachments()


def dmarc_report(data: bytes) -> None:
    with suppress(BadReport):
        for report in map(parse_report, Unpacker(1_000_000).documents(data)):
            assert report.reporter.isprintable() and report.identity
            sources = find_sources([(0, record) for record in report.records], DomainSet([]))
            assert all(f"{one.name}{one.whereabouts}{one.result}".isprintable() for one in sources)


def arc_chain(data: bytes) -> None:
    raw = with_crlf(data)
    check, _ = verify_chain(defaultdict(lambda: (raw[-200:],)), raw)
    assert check.result is not Result.PASS and check.detail.isprintable()
    read_sealed(data.decode(errors="replace"), "example.org", is_microsofts=False)


TARGETS: dict[str, Callable[[bytes], None]] = {
    "smtp-data": smtp_data,
    "smtp-parameters": smtp_parameters,
    "proxy-header": proxy_header,
    "milter": milter_packets,
    "spamd": spamd_request,
    "mbox": mbox,
    "header-editing": header_editing,
    "spamassassin": spamassassin,
    "mime": mime,
    "arc": arc_chain,
    "dmarc-report": dmarc_report,
}
