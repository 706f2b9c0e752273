"""A next hop that speaks SMTP or LMTP."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Iterable
from contextlib import suppress

from spamfilter.config.endpoints import NextHop
from spamfilter.smtp.client import Client, LineDown, LineDropped
from spamfilter.smtp.data import outgoing
from spamfilter.smtp.envelope import Envelope, Party
from spamfilter.smtp.hop import RELAYED_EXTENSIONS
from spamfilter.smtp.reply import NO_UTF8, SEND_DATA, NextHopRefusal, Refusal, Reply

# As long as Postfix keeps its own connections: an idle one ties up a process at the next hop.
KEEP_IDLE_SECONDS = 2.0
MAX_PROBE_SECONDS = 5.0
MAX_MESSAGES_A_CONNECTION = 10  # Exim leaves any more for its next queue run
# Only Postfix has XFORWARD. A process of its own takes up new settings when the connection ends.
MAX_MESSAGES_TO_POSTFIX = 100


class Relay:
    def __init__(self, hop: NextHop, hostname: str, timeout: float) -> None:
        self._hop = hop
        self._hostname = hostname
        self._timeout = timeout
        self._idle: dict[Client, float] = {}  # until when; the oldest is first
        self._timer: asyncio.TimerHandle | None = None

    def prepare(self) -> None:
        """A server may well start after us."""

    async def extensions(self) -> Collection[str]:
        """Connects early, to ask. A next hop that is down is found out again at MAIL."""
        if not self._idle:
            with suppress(LineDown, TimeoutError):
                async with asyncio.timeout(MAX_PROBE_SECONDS):
                    self.release(await self.connect())
        return next(reversed(self._idle)).extensions if self._idle else RELAYED_EXTENSIONS

    async def begin(self, envelope: Envelope) -> "RelayedDelivery":
        if self._idle:
            with suppress(LineDropped):
                return await RelayedDelivery(self, envelope).start(self._idle.popitem()[0])
        return await RelayedDelivery(self, envelope).start(await self.connect())

    async def connect(self) -> Client:
        client = Client(self._hop, self._timeout)
        await client.connect(self._hostname)
        return client

    def release(self, client: Client) -> None:
        self._idle[client] = time.monotonic() + KEEP_IDLE_SECONDS
        if not self._timer:  # one for each message would cost more
            self._expire()

    def close(self) -> None:
        while self._idle:
            self._idle.popitem()[0].close()

    def _expire(self) -> None:
        self._timer = None
        for client, until in [*self._idle.items()]:
            if (seconds := until - time.monotonic()) > 0:
                self._timer = asyncio.get_running_loop().call_later(seconds, self._expire)
                return
            del self._idle[client]
            client.close()


class RelayedDelivery:
    def __init__(self, relay: Relay, envelope: Envelope) -> None:
        self.extensions: dict[str, str] = {}
        self._relay = relay
        self._envelope = envelope
        self._recipients: list[Party] = []
        self._client: Client
        self._is_open = False

    async def start(self, client: Client) -> "RelayedDelivery":
        self._client, self.extensions, self._is_open = client, client.extensions, True
        try:
            mail = f"MAIL FROM:{self._argument(self._envelope.sender)}"
            # A refused XFORWARD costs only detail in the next hop's log.
            *_, reply = await client.commands([*self._xforward(), mail])
            self._expect_success(reply)
        except BaseException:
            self.abandon()
            raise
        return self

    async def add_recipient(self, recipient: Party) -> Reply:
        reply = await self._persisting(lambda: self._rcpt(recipient))
        self._recipients.append(recipient)
        return reply

    async def send(self, blocks: Iterable[bytes]) -> Reply:
        reply = await self._persisting(lambda: self._client.command("DATA"))
        if reply.code != SEND_DATA.code:
            raise self._refusal(reply)
        count = len(self._recipients) if self._client.hop.protocol == "lmtp" else 1
        replies = await self._client.exchange(outgoing(blocks), count)
        if failures := [reply for reply in replies if not reply.is_success]:
            # Trying again may make a duplicate, which is better than a loss.
            refusal = self._refusal(min(failures))
            if len(failures) < len(replies):
                answered = zip(self._recipients, replies, strict=True)
                served = [party.address for party, answer in answered if answer.is_success]
                refusal.cause = f"delivered only to {', '.join(served)}"
            raise refusal
        self._client.messages_sent += 1
        is_postfix = "XFORWARD" in self.extensions
        most = MAX_MESSAGES_TO_POSTFIX if is_postfix else MAX_MESSAGES_A_CONNECTION
        if self._client.messages_sent < most:
            self._is_open = False
            self._relay.release(self._client)
        self.abandon()
        return replies[-1]

    def abandon(self) -> None:
        if self._is_open:
            self._is_open = False
            self._client.close()

    async def _persisting(self, step: Callable[[], Awaitable[Reply]]) -> Reply:
        """The next hop may have tired of waiting for a slow sender; it has no content yet."""
        try:
            return await step()
        except LineDropped:
            await self.start(await self._relay.connect())
            for recipient in self._recipients:
                try:
                    await self._rcpt(recipient)
                except NextHopRefusal as refusal:
                    self.abandon()
                    raise LineDown(self._client.hop, f"took back its answer: {refusal}") from None
            return await step()

    async def _rcpt(self, recipient: Party) -> Reply:
        reply = await self._client.command(f"RCPT TO:{self._argument(recipient)}")
        return self._expect_success(reply)

    def _argument(self, party: Party) -> str:
        if not party.path.isascii() and "SMTPUTF8" not in self.extensions:
            raise Refusal(NO_UTF8)
        return party.argument(self.extensions)

    def _xforward(self) -> list[str]:
        known = self.extensions.get("XFORWARD", "").split()
        forwarded = self._envelope.forwarded.items()
        return [f"XFORWARD {name}={value}" for name, value in forwarded if name in known]

    def _expect_success(self, reply: Reply) -> Reply:
        if not reply.is_success:
            raise self._refusal(reply)
        return reply

    def _refusal(self, reply: Reply) -> Refusal:
        if reply.code >= 400:
            return NextHopRefusal(reply)
        return LineDown(self._client.hop, f"answered out of turn: {reply.code} {reply.text}")
