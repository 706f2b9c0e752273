"""One SMTP or LMTP connection to the next hop."""

import asyncio
import re
from collections.abc import Iterable

from spamfilter.config.endpoints import NextHop
from spamfilter.errors import cause_of
from spamfilter.smtp.reply import NEXT_HOP_DOWN, Refusal, Reply
from spamfilter.smtp.wire import Overflow, Wire

MAX_REPLY_LINES = 100

_REPLY_LINE = re.compile(r"([2-5]\d\d)(?:([ -])([^\r\n]*))?\r?\n")


class LineDown(Refusal):
    def __init__(self, hop: NextHop, cause: str) -> None:
        super().__init__(NEXT_HOP_DOWN, f"next hop {hop}: {cause}")


class LineDropped(LineDown):
    """The next hop hung up, as it may on a connection that was left waiting, or lost step."""


class Client:
    def __init__(self, hop: NextHop, timeout: float) -> None:
        self.hop = hop
        self.messages_sent = 0
        self.extensions: dict[str, str] = {}
        self._timeout = timeout
        self._wire = Wire(timeout)

    async def connect(self, hostname: str) -> None:
        address, loop = self.hop.address, asyncio.get_running_loop()
        try:
            async with asyncio.timeout(self._timeout):
                await (
                    loop.create_unix_connection(lambda: self._wire, str(address.path))
                    if address.path
                    else loop.create_connection(lambda: self._wire, address.host, address.port)
                )
        except OSError as error:
            raise LineDown(self.hop, cause_of(error)) from error
        (reply,) = await self.exchange([], replies=1)
        if reply.is_success:
            reply = await self._greet(hostname)
        if not reply.is_success:
            # Even a 5xx says nothing here about any message.
            self.close()
            raise LineDown(self.hop, f"{reply.code} {reply.text}")

    async def command(self, line: str) -> Reply:
        (reply,) = await self.commands([line])
        return reply

    async def commands(self, lines: list[str]) -> list[Reply]:
        if len(lines) > 1 and "PIPELINING" not in self.extensions:
            return [await self.command(line) for line in lines]
        data = "\r\n".join([*lines, ""]).encode("utf-8", "surrogateescape")
        return await self.exchange([data], len(lines))

    async def exchange(self, blocks: Iterable[bytes], replies: int) -> list[Reply]:
        """After any failure the connection is closed, so that a message is never half sent."""
        wire, answers = self._wire, list[Reply]()
        try:
            for number, block in enumerate(blocks):
                if number:
                    await asyncio.sleep(0)  # or a quick reader would hold up all other mail
                    await wire.drain()
                if wire.unread:  # it would be taken for the answer to this
                    raise LineDropped(self.hop, "answered out of turn")
                wire.write(block)
            while len(answers) < replies:
                answers.append(await self._read_reply())
            return answers
        except BaseException as error:
            wire.transport.abort()
            if isinstance(error, ConnectionError):
                raise LineDropped(self.hop, "closed the connection") from error
            if isinstance(error, Overflow):
                raise LineDown(self.hop, "sent an endless line") from error
            if isinstance(error, OSError):
                raise LineDown(self.hop, cause_of(error)) from error
            raise

    def close(self) -> None:
        if not (transport := self._wire.transport).is_closing():
            transport.write(b"QUIT\r\n")
            transport.close()

    async def _greet(self, hostname: str) -> Reply:
        is_lmtp = self.hop.protocol == "lmtp"
        reply = await self.command(f"{'LHLO' if is_lmtp else 'EHLO'} {hostname}")
        if reply.is_permanent and not is_lmtp:
            return await self.command(f"HELO {hostname}")
        announced = (line.partition(" ") for line in reply.text.upper().split("\n")[1:])
        self.extensions = {name: arguments for name, _, arguments in announced}
        return reply

    async def _read_reply(self) -> Reply:
        lines = []
        for _ in range(MAX_REPLY_LINES):
            line = (await self._wire.read_line()).decode("utf-8", "surrogateescape")
            if not (found := _REPLY_LINE.fullmatch(line)):
                break
            code, separator, text = found.groups("")
            lines.append(text)
            if code == "421":
                raise LineDropped(self.hop, line.strip())
            if separator != "-":
                return Reply(int(code), "\n".join(lines))
        raise LineDown(self.hop, f"does not speak {self.hop.protocol.upper()}: {line[:80]!r}")
