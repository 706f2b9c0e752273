"""The bytes of a connection, with less work for each wait than asyncio's streams have."""

import asyncio
import time
from typing import cast

MAX_UNREAD_BYTES = 256 * 1024  # past this, the other side has to wait


class Overflow(Exception):
    """A line has no end within `MAX_UNREAD_BYTES`."""


class Wire(asyncio.Protocol):
    """A wait raises `OSError` if it is in vain, as it is `timeout` after `last_active`."""

    def __init__(self, timeout: float) -> None:
        self.transport: asyncio.Transport
        self.timeout = timeout
        self.last_active = time.monotonic()  # a part of a line does not count
        self.unread = bytearray()
        self._loop = asyncio.get_running_loop()
        self._timer: asyncio.TimerHandle | None = None
        self._waiter: asyncio.Future[None] | None = None
        self._is_full = False
        self._is_paused = False
        self._is_at_end = False
        self._is_lost = False
        self._fault: Exception | None = None

    def write(self, data: bytes) -> None:
        if self.transport.is_closing():
            raise self._fault or ConnectionResetError("the other side left before the answer")
        self.last_active = time.monotonic()
        self.transport.write(data)

    async def drain(self) -> None:
        while self._is_full:
            if self._is_lost:
                raise self._fault or ConnectionResetError("the other side has left")
            await self._news()

    async def read(self) -> bytes:
        """All that has come. Empty at the end."""
        while not self.unread:
            if self._is_at_end and not self._fault:
                return b""
            await self._more()
        block = bytes(self.unread)
        self.unread.clear()
        self.last_active = time.monotonic()
        return block

    async def read_line(self) -> bytes:
        """With its line end. After `Overflow`, the next call goes on in the same line."""
        unread = self.unread
        while not (end := unread.find(b"\n") + 1):
            if len(unread) > MAX_UNREAD_BYTES:
                unread.clear()
                raise Overflow
            await self._more()
        line = bytes(unread[:end])
        del unread[:end]
        return line

    def put_back(self, data: bytes) -> None:
        self.unread[:0] = data

    async def close(self) -> None:
        """Returns once all that was written has been sent."""
        self.transport.close()
        while not self._is_lost:
            await self._news()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self.last_active = time.monotonic()

    def data_received(self, data: bytes) -> None:
        self.unread += data
        if len(self.unread) > MAX_UNREAD_BYTES and not self._is_paused:
            self._is_paused = True
            self.transport.pause_reading()
        self._wake()

    def eof_received(self) -> bool:
        """Returns whether to stay open for writing."""
        self._is_at_end = True
        self._wake()
        return False

    def connection_lost(self, error: Exception | None) -> None:
        self._is_lost = self._is_at_end = True
        self._fault = error
        if self._timer:
            self._timer.cancel()
        self._wake()

    def pause_writing(self) -> None:
        self._is_full = True

    def resume_writing(self) -> None:
        self._is_full = False
        self._wake()

    def _more(self) -> asyncio.Future[None]:
        if self._is_at_end:
            raise self._fault or ConnectionResetError("the other side has left")
        if self._is_paused:
            self._is_paused = False
            self.transport.resume_reading()
        return self._news()

    def _news(self) -> asyncio.Future[None]:
        # One timer serves many waits: when it fires early, the next wait sets it again.
        if not self._timer:
            if (seconds := self.last_active + self.timeout - time.monotonic()) <= 0:
                raise TimeoutError
            self._timer = self._loop.call_later(seconds, self._on_timer)
        self._waiter = self._loop.create_future()
        return self._waiter

    def _on_timer(self) -> None:
        self._timer = None
        self._wake()

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)
