"""Reads a request and its message, within limits. Whatever is wrong is raised as a `Failure`."""

import zlib
from collections.abc import Awaitable, Callable, Iterable
from contextlib import closing

from spamfilter.mail.message import Raw
from spamfilter.mail.spool import Spool
from spamfilter.servers.spamd import wire
from spamfilter.servers.spamd.wire import Failure, Request, Status

BLOCK_BYTES = 256 * 1024


class RequestReader:
    def __init__(self, receive: Callable[[], Awaitable[bytes]]) -> None:
        self.has_begun = False
        self._receive = receive
        self._unread = b""

    async def head(self) -> Request | None:
        """None if the client says nothing, as one does that only looks whether we are there."""
        data = b""
        while not (end := wire.HEAD_END.search(data, 0, wire.MAX_HEAD_BYTES)):
            line, is_whole, _ = data.partition(b"\n")
            if is_whole and (first := wire.parse_request_line(line))[0] in ("PING", "SKIP"):
                return Request(*first, {})
            if len(data) >= wire.MAX_HEAD_BYTES:
                raise Failure(Status.EX_PROTOCOL, f"a head of over {wire.MAX_HEAD_BYTES:,} bytes")
            if not (block := await self._receive()):
                if data:
                    raise Failure(Status.EX_PROTOCOL, "the request was cut off in its head")
                return None
            data += block
            self.has_begun = True
        line, _, fields = data[: end.start()].partition(b"\n")
        self._unread = data[end.end() :]
        return Request(*wire.parse_request_line(line), wire.parse_fields(fields))

    async def message(self, request: Request, limit: int) -> Raw:
        too_large = Failure(Status.EX_DATAERR, f"a message of over {limit:,} bytes")
        length, inflater = _stated_length(request), _inflater(request)
        if length is not None and length > limit:
            raise too_large
        received = 0
        with closing(Spool()) as spool:
            while received != length and (block := self._unread or await self._receive()):
                block, self._unread = block if length is None else block[: length - received], b""
                received += len(block)
                for piece in _inflated(inflater, block) if inflater else [block]:
                    spool.add(piece)
                    if spool.size > limit:
                        raise too_large
                if received > limit:
                    raise too_large
            if length not in (None, received) or (inflater and not inflater.eof):
                raise Failure(Status.EX_PROTOCOL, f"the message was cut off at {received:,} bytes")
            try:
                return spool.content()
            except OSError as error:
                raise Failure(Status.EX_TEMPFAIL, f"spool file: {error.strerror}") from error


def _stated_length(request: Request) -> int | None:
    """Without one, the message ends when the client stops sending."""
    if (stated := request.fields.get("content-length")) is None:
        return None
    if not (stated.isascii() and stated.isdecimal() and len(stated) < 20):
        raise Failure(Status.EX_PROTOCOL, "Content-length is not a number of bytes")
    return int(stated)


def _inflater(request: Request) -> "zlib._Decompress | None":
    if request.words("compress") not in ([], ["zlib"]):
        raise Failure(Status.EX_PROTOCOL, "Compress must be zlib")
    return zlib.decompressobj() if request.words("compress") else None


def _inflated(inflater: "zlib._Decompress", block: bytes) -> Iterable[bytes]:
    try:
        while not inflater.eof and (piece := inflater.decompress(block, BLOCK_BYTES)):
            yield piece
            block = inflater.unconsumed_tail
    except zlib.error as error:
        raise Failure(Status.EX_DATAERR, f"not zlib data: {error}") from error
