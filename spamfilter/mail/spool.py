"""Holds a message while it arrives: a small one in memory, a large one in a temporary file."""

import mmap
import tempfile
from contextlib import closing, suppress
from typing import IO

from spamfilter.mail.message import Raw
from spamfilter.mail.text import with_crlf

MAX_BYTES_IN_MEMORY = 1024 * 1024


class Spool:
    def __init__(self) -> None:
        self.size = 0
        self._blocks: list[bytes] = []
        self._file: IO[bytes] | None = None
        self._fault: OSError | None = None

    def add(self, block: bytes) -> None:
        """A full disk is not reported before `content`, so that the sender can be heard out."""
        self.size += len(block)
        if self._fault:
            return
        self._blocks.append(block)
        if self.size > MAX_BYTES_IN_MEMORY:
            try:
                self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
                self._file.writelines(self._blocks)
                self._file.flush()
            except OSError as error:
                self._fault = error
                self.close()
            self._blocks.clear()

    def content(self) -> Raw:
        """It outlives the spool. Raises `OSError`."""
        if self._fault:
            raise self._fault
        if self._file is None:
            return b"".join(self._blocks)
        return mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)

    def close(self) -> None:
        self._blocks.clear()
        if self._file:
            with suppress(OSError):  # a full disk, which has been noted already
                self._file.close()


def crlf_copy(raw: Raw) -> Raw:
    """As `with_crlf`, without bringing a large message into memory. Raises `OSError`."""
    if isinstance(raw, bytes):
        return with_crlf(raw)
    with closing(Spool()) as spool:
        start = 0
        while start < len(raw):
            end = start + MAX_BYTES_IN_MEMORY
            end += raw[end - 1 : end + 1] == b"\r\n"
            spool.add(with_crlf(raw[start:end]))
            start = end
        raw.madvise(mmap.MADV_DONTNEED)  # or both copies would stay in memory
        return spool.content()
