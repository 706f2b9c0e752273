"""Neither side of a connection can fill the memory of the other."""

import asyncio
import socket

import pytest

from spamfilter.smtp.wire import MAX_UNREAD_BYTES, Wire

MUCH = bytes(16 * MAX_UNREAD_BYTES)


async def connected(timeout=30):
    loop, wires = asyncio.get_running_loop(), []
    for end in socket.socketpair():
        wires.append((await loop.connect_accepted_socket(lambda: Wire(timeout), end))[1])
    return wires


def test_a_writer_waits_for_a_reader_that_is_behind():
    async def talk():
        writer, reader = await connected()
        writer.write(MUCH)
        draining = asyncio.create_task(writer.drain())
        while reader.transport.is_reading():
            await asyncio.sleep(0)
        assert len(reader.unread) <= 2 * MAX_UNREAD_BYTES and not draining.done()
        closing = asyncio.create_task(close_after(draining, writer))
        received = b""
        while block := await reader.read():
            received += block
        await closing
        assert received == MUCH

    async def close_after(draining, writer):
        await draining
        await writer.close()

    asyncio.run(talk())


def test_a_writer_gives_up_on_a_reader_that_never_reads():
    async def talk():
        writer, reader = await connected(timeout=0.05)
        writer.write(MUCH)
        with pytest.raises(TimeoutError):
            await writer.drain()
        writer.timeout = 30
        reader.transport.abort()
        with pytest.raises(ConnectionError):
            await writer.drain()

    asyncio.run(talk())
