"""Has a message's attachments read in another process. jail.py is the other side."""

import asyncio
import errno
import os
import socket
import struct
import subprocess
import sys
import time
from contextlib import suppress
from functools import cache

from spamfilter.errors import UserError, printable
from spamfilter.mail.attachments.record import ENDED, STARTED, from_json
from spamfilter.mail.files import File
from spamfilter.mail.limits import MAX_READER_OUTPUT_BYTES, MAX_READER_SECONDS
from spamfilter.mail.message import Raw

MAX_START_SECONDS = 30.0

_PATIENCE_SECONDS = MAX_START_SECONDS + MAX_READER_SECONDS
_PROGRAM = f"{__package__}.jail"
_TRIES = 2  # the process may just have been killed, or have ended for being idle
_BLOCK_BYTES = 256 * 1024
_DESCRIPTOR = struct.Struct("i")
_ENVIRONMENT = {
    "LC_ALL": "C.UTF-8",
    "OMP_THREAD_LIMIT": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # So that one picture's memory serves the next: new pages are much of a reader's time.
    "MALLOC_MMAP_THRESHOLD_": str(16 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}


class SandboxDown(UserError):
    """A fault of ours, and not of the message."""

    def __init__(self, cause: object) -> None:
        super().__init__(f"attachments cannot be read: {printable(str(cause))[:300]}")


class Reading:
    """An answer as it comes in. What came before a crash still counts, but not before a kill."""

    def __init__(self) -> None:
        self._received = bytearray()

    def add(self, block: bytes) -> bool:
        """Returns whether to wait for more."""
        self._received += block
        return bool(block) and not self.is_whole

    @property
    def is_whole(self) -> bool:
        return self._received.endswith(ENDED) or len(self._received) >= MAX_READER_OUTPUT_BYTES

    def files(self) -> list[File]:
        """Raises `SandboxDown` if it never started, or never ended."""
        first, *lines = bytes(self._received).split(b"\n")
        if not self._received.startswith(STARTED):
            raise SandboxDown(first.decode() or "their process does not start")
        if not self.is_whole:
            raise SandboxDown("their process has been killed")
        files: dict[tuple[str, ...], File] = {}
        with suppress(ValueError):  # at the end, or at a line that a crash has cut short
            for file in map(from_json, lines):
                files[file.path] = file
        return list(files.values())


class Sandbox:
    """Its process starts with the first attachment, and ends when it has long been idle.

    Processes that are forked from this one share it. Whichever starts it leaves the socket to it
    on a shelf, where the others find it. No lock is needed: if two start one at the same
    instant, the one that is not found ends for being idle.
    """

    def __init__(self, ocr_languages: str) -> None:
        self._ocr_languages = ocr_languages
        self._process: subprocess.Popen[bytes] | None = None  # the last that was started here
        self._to_shelf, self._shelf = socket.socketpair(
            type=socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK
        )

    def read(self, raw: Raw, *, with_ocr: bool = False) -> list[File]:
        """Raises `SandboxDown`."""
        for _ in range(_TRIES):
            reading, deadline = Reading(), time.monotonic() + _PATIENCE_SECONDS
            with self._connect(with_ocr) as connection, suppress(OSError):
                connection.settimeout(_PATIENCE_SECONDS)
                with suppress(ConnectionError):  # it may have said why
                    connection.sendall(raw)
                    connection.shutdown(socket.SHUT_WR)
                while reading.add(connection.recv(_BLOCK_BYTES)):
                    connection.settimeout(max(deadline - time.monotonic(), 0.001))
            if reading.is_whole:
                break
        return reading.files()

    async def read_async(self, raw: Raw, *, with_ocr: bool = False) -> list[File]:
        """Raises `SandboxDown`."""
        loop = asyncio.get_running_loop()
        for _ in range(_TRIES):
            reading = Reading()
            with self._connect(with_ocr) as connection, suppress(OSError):
                connection.setblocking(False)
                async with asyncio.timeout(_PATIENCE_SECONDS):
                    with suppress(ConnectionError):
                        for start in range(0, len(raw), _BLOCK_BYTES):
                            await loop.sock_sendall(connection, raw[start : start + _BLOCK_BYTES])
                        connection.shutdown(socket.SHUT_WR)
                    while reading.add(await loop.sock_recv(connection, _BLOCK_BYTES)):
                        pass
            if reading.is_whole:
                break
        return reading.files()

    def _connect(self, with_ocr: bool) -> socket.socket:
        """To a new process, which reads one message."""
        if self._process:
            self._process.poll()  # or it would stay a zombie
        try:
            ours, theirs = socket.socketpair()
            with theirs:
                request = [bytes([with_ocr])], [theirs.fileno()]
                with suppress(ConnectionError):
                    if control := self._from_shelf(socket.MSG_PEEK):
                        with control:
                            socket.send_fds(control, *request)
                        return ours
                while ended := self._from_shelf():
                    ended.close()
                with self._start() as control, suppress(ConnectionError):
                    socket.send_fds(control, *request)
        except OSError as error:
            raise SandboxDown(error) from error
        return ours

    def _from_shelf(self, flags: int = 0) -> socket.socket | None:
        """Not by `socket.recv_fds`, which ignores its flags."""
        room = socket.CMSG_LEN(_DESCRIPTOR.size)
        try:
            _, extras, _, _ = self._shelf.recvmsg(1, room, flags | socket.MSG_CMSG_CLOEXEC)
        except BlockingIOError:
            return None
        if not extras:
            raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
        return socket.socket(fileno=_DESCRIPTOR.unpack(extras[0][2])[0])

    def _start(self) -> socket.socket:
        """A new program rather than a fork, so that its memory holds no mail and no secret."""
        control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        control.setblocking(False)
        with theirs:
            # First, or all who need one while it starts would start their own.
            socket.send_fds(self._to_shelf, [b"."], [control.fileno()])
            self._process = subprocess.Popen(
                [sys.executable, "-m", _PROGRAM, self._ocr_languages],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                cwd="/",
                env=_ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            )
        return control


@cache
def sandbox_for(ocr_languages: str) -> Sandbox:
    return Sandbox(ocr_languages)
