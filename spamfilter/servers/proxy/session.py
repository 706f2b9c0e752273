"""One client's SMTP connection (RFC 5321): a command at a time, each with one reply."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from functools import lru_cache
from ipaddress import IPv4Address
from typing import ClassVar

from spamfilter.errors import printable
from spamfilter.sender.client import is_trusted
from spamfilter.servers.conversation import Conversation, ProtocolError
from spamfilter.servers.proxy.balancer import parse_proxy_header
from spamfilter.servers.proxy.proxy import Proxy
from spamfilter.servers.services import MAX_RECIPIENTS, Services
from spamfilter.smtp import reply as replies
from spamfilter.smtp.client import LineDown
from spamfilter.smtp.data import Incoming
from spamfilter.smtp.envelope import (
    XFORWARD_NAMES,
    Envelope,
    Forwarded,
    login_in,
    parse_party,
    parse_xforward,
    xtext,
)
from spamfilter.smtp.hop import RELAYED_EXTENSIONS, Delivery
from spamfilter.smtp.reply import NextHopRefusal, Refusal, Reply
from spamfilter.smtp.wire import Overflow, Wire
from spamfilter.util.addresses import IPAddress

MAX_COMMAND_BYTES = 4_096  # Postfix takes 2,048
MAX_UNKNOWN_COMMANDS = 5
MAX_PROXY_HEADER_SECONDS = 10

_UNKNOWN_CLIENT = IPv4Address("0.0.0.0")
_FAREWELLS = (replies.BYE, replies.SHUTTING_DOWN, replies.TOO_MANY_UNKNOWN)

log = logging.getLogger(__name__)


class Session(Conversation):
    name = "proxy"
    max_idle_seconds = 300.0

    def __init__(self, services: Services, proxy: Proxy, wire: Wire) -> None:
        super().__init__(services, wire)
        self._proxy = proxy
        self._stranger: IPAddress | None = None  # whom a load balancer has put through
        self._helo = ""
        self._unknown_commands = 0
        self._forwarded = Forwarded()
        self._envelope: Envelope | None = None
        self._delivery: Delivery | None = None
        self._was_deferred = False

    @property
    def is_in_transaction(self) -> bool:
        return self._envelope is not None

    def refuse_stranger(self) -> None:
        # The next hop relays whatever we hand it, so we would be an open relay.
        log.warning("turned away %s, which is not in trusted_networks", self.peer)
        self._hang_up(replies.NOT_TRUSTED)

    def refuse_crowd(self) -> None:
        self._hang_up(replies.TOO_MANY_CONNECTIONS)

    def close_for_restart(self) -> None:
        self._hang_up(replies.SHUTTING_DOWN)

    async def converse(self) -> None:
        is_direct = self._proxy.is_outgoing or not self.config.proxy.proxy_protocol
        if not (is_direct or await self._admit_proxied()):
            return
        reply = Reply(220, f"{self._proxy.hostname} ESMTP spamfilter")
        try:
            while reply not in _FAREWELLS:
                await self.send(reply.encode())
                if reply is replies.SEND_DATA:
                    reply = await self._take_message()
                else:
                    reply = await self._take_command()
            self._hang_up(reply)
        except TimeoutError:
            self._hang_up(replies.TIMED_OUT)
        except ConnectionError:
            pass  # all that came before the end has been answered
        finally:
            self._reset()

    async def _take_command(self) -> Reply:
        try:
            line = (await self.wire.read_line()).rstrip(b"\r\n")
        except Overflow:
            await self._skip_line()
            return replies.LINE_TOO_LONG
        if len(line) > MAX_COMMAND_BYTES:
            return replies.LINE_TOO_LONG
        verb, _, argument = line.partition(b" ")
        if not (command := self._COMMANDS.get(verb.upper())):
            self._unknown_commands += bool(line)
            is_patient = self._unknown_commands < MAX_UNKNOWN_COMMANDS
            return replies.UNKNOWN_COMMAND if is_patient else replies.TOO_MANY_UNKNOWN
        try:
            return await command(self, argument.strip().decode("utf-8", "surrogateescape"))
        except Exception as error:
            return self._reply_to(error)

    async def _skip_line(self) -> None:
        while True:
            with suppress(Overflow):
                await self.wire.read_line()
                return

    async def _take_message(self) -> Reply:
        assert self._envelope and self._delivery
        with closing(Incoming(self._proxy.admission(self._forwarded).size_limit)) as incoming:
            rest = None
            while rest is None:
                if not (block := await self.wire.read()):
                    raise ConnectionResetError
                rest = incoming.feed(block)
            self.wire.put_back(rest)  # commands may follow the dot in one packet (RFC 2920, 3.1)
            try:
                return await self._proxy.finish(self._envelope, self._delivery, incoming)
            except Exception as error:
                return self._reply_to(error)
            finally:
                self._reset()

    async def _on_helo(self, name: str) -> Reply:
        self._greeted_by(name)
        return Reply(250, self._proxy.hostname)

    async def _on_ehlo(self, name: str) -> Reply:
        self._greeted_by(name)
        proxy = self._proxy
        relayed = tuple(await proxy.hop.extensions())
        return _features(proxy.hostname, proxy.admission(self._forwarded).size_limit, relayed)

    async def _on_xforward(self, argument: str) -> Reply:
        if self._envelope:
            raise Refusal(replies.IN_TRANSACTION)
        if self._stranger:
            raise Refusal(replies.NO_XFORWARD)
        self._forwarded.update(parse_xforward(argument))
        return replies.OK

    async def _on_mail(self, argument: str) -> Reply:
        if not self._helo:
            raise Refusal(replies.GREET_FIRST)
        if self._envelope:
            raise Refusal(replies.IN_TRANSACTION)
        if not self.services.traffic.takes_new_mail:
            return replies.SHUTTING_DOWN
        if self._stranger:
            address = f"{'IPV6:' if self._stranger.version == 6 else ''}{self._stranger}"
            self._forwarded.update(ADDR=address, HELO=xtext(self._helo))
        sender = parse_party("FROM", argument)
        envelope = Envelope(sender, self._forwarded, self.peer, is_proxied=bool(self._stranger))
        if self._proxy.is_outgoing:  # elsewhere, a stranger's own command may arrive as written
            envelope.sender, envelope.login = sender.without("AUTH"), login_in(sender)
        self._proxy.admission(self._forwarded).check_declared_size(envelope.sender)
        self._envelope = envelope
        try:
            self._delivery = await self._proxy.hop.begin(envelope)
        except BaseException:
            self._envelope = None
            raise
        return replies.OK

    async def _on_rcpt(self, argument: str) -> Reply:
        if not (self._envelope and self._delivery):
            raise Refusal(self._out_of_turn(replies.MAIL_FIRST))
        recipient = parse_party("TO", argument)
        if not recipient.path:
            raise Refusal(replies.BAD_SYNTAX)
        if self._stranger:
            self._proxy.admission(self._forwarded).check_destination(recipient)
        if len(self._envelope.recipients) >= MAX_RECIPIENTS:
            raise Refusal(replies.TOO_MANY_RECIPIENTS)
        reply = await self._delivery.add_recipient(recipient)
        self._envelope.recipients.append(recipient)
        return reply

    async def _on_data(self, _argument: str) -> Reply:
        if not (self._envelope and self._delivery):
            raise Refusal(self._out_of_turn(replies.MAIL_FIRST))
        if not self._envelope.recipients:
            raise Refusal(self._out_of_turn(replies.NO_RECIPIENTS))
        return replies.SEND_DATA

    async def _on_rset(self, argument: str) -> Reply:
        if argument:
            return replies.BAD_SYNTAX
        self._reset()
        return replies.DONE

    async def _on_noop(self, _argument: str) -> Reply:
        return replies.DONE

    async def _on_vrfy(self, argument: str) -> Reply:
        return replies.CANNOT_VERIFY if argument else replies.BAD_SYNTAX

    async def _on_quit(self, _argument: str) -> Reply:
        return replies.BYE

    _COMMANDS: ClassVar[dict[bytes, Callable[["Session", str], Awaitable[Reply]]]] = {
        b"HELO": _on_helo,
        b"EHLO": _on_ehlo,
        b"XFORWARD": _on_xforward,
        b"MAIL": _on_mail,
        b"RCPT": _on_rcpt,
        b"DATA": _on_data,
        b"RSET": _on_rset,
        b"NOOP": _on_noop,
        b"VRFY": _on_vrfy,
        b"QUIT": _on_quit,
    }

    def _reply_to(self, error: Exception) -> Reply:
        """The one place where a failed command becomes a reply. A fault of ours is temporary."""
        if not isinstance(error, Refusal):
            log.error("a command failed", exc_info=error)
            return replies.LOCAL_FAULT
        self._was_deferred |= not error.reply.is_permanent
        if isinstance(error, LineDown):
            self._proxy.recorder.note_next_hop_fault()
        if error.cause:
            log.warning("%s", printable(error.cause))
        elif isinstance(error, NextHopRefusal):
            log.info("the next hop answered %d %s", error.reply.code, printable(error.reply.text))
        return self._proxy.admission(self._forwarded).answer(error)

    async def _admit_proxied(self) -> bool:
        data, header = b"", None
        with suppress(ProtocolError, OSError):
            async with asyncio.timeout(MAX_PROXY_HEADER_SECONDS):
                while not header and (block := await self.wire.read()):
                    header = parse_proxy_header(data := data + block)
        if not header:
            log.warning("closed a connection that did not start with a PROXY header")
            return False
        self.wire.put_back(data[header.size :])
        # With no address it is the balancer's own check, which must not be taken for ours.
        client = header.client or _UNKNOWN_CLIENT
        if not is_trusted(client, self.config.trusted_networks):
            self._stranger = client
        return True

    def _greeted_by(self, name: str) -> None:
        if not name:
            raise Refusal(replies.BAD_SYNTAX)
        self._reset()
        self._helo = name

    def _out_of_turn(self, reply: Reply) -> Reply:
        """A pipelining client may take a 5xx that only follows from a 4xx as final."""
        return reply.as_temporary() if self._was_deferred else reply

    def _hang_up(self, reply: Reply) -> None:
        if not self.wire.transport.is_closing():
            self.wire.write(reply.encode())
            self.wire.transport.close()

    def _reset(self) -> None:
        if self._delivery:
            self._delivery.abandon()
        self._forwarded, self._envelope, self._delivery = Forwarded(), None, None
        self._was_deferred = False


@lru_cache(maxsize=8)
def _features(hostname: str, size_limit: int | None, relayed: tuple[str, ...]) -> Reply:
    lines = [
        hostname,
        "PIPELINING",
        f"SIZE {size_limit or ''}".strip(),
        *(name for name in RELAYED_EXTENSIONS if name in relayed),
        "ENHANCEDSTATUSCODES",
        f"XFORWARD {' '.join(XFORWARD_NAMES)}",
    ]
    return Reply(250, "\n".join(lines))
