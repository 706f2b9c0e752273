"""Reads the messages at a PATH: a file, an mbox, a Maildir, a folder, or standard input."""

import mmap
import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from spamfilter.errors import UserError
from spamfilter.mail.compressed import Damaged, TooLarge, unpacked
from spamfilter.mail.limits import MAX_HEADER_BYTES
from spamfilter.mail.mbox import is_mbox, split_mbox
from spamfilter.mail.message import Raw

STANDARD_INPUT = "-"
MAX_PERSONAL_FILES = 20
MAX_UNPACKED_BYTES = 200_000_000  # of one compressed file; twice the usual largest message

# What editors and terminals leave above a saved message: a byte-order mark, empty lines.
_LEAD_IN = re.compile(rb"(?:\xef\xbb\xbf)?(?:[ \t]*\r?\n)*")
_FIELD = re.compile(rb"(?:^|\r)[A-Za-z][!-9;-~]*[ \t]*:", re.MULTILINE)
_MBOX_LINE_WITH_CR = re.compile(rb"From [^\r\n]*+\r[A-Za-z]")  # as old Macintosh programs save it
_FIELD_WITHIN_BYTES = 1_000
_MAX_UNMAPPED_BYTES = 1_000_000  # mapping a small file takes longer than reading it
_MAIL_FIELD = re.compile(rb"(?im)(?:^|\r)(?:from|subject|received|date|message-id)[ \t]*:")


@dataclass(frozen=True)
class Found:
    name: str
    data: bytes


@dataclass(frozen=True)
class Unreadable:
    name: str
    reason: str
    may_pass: bool = False  # it may be readable another time
    is_expected: bool = False  # as in any sound mailbox, so nobody need look into it


class Source:
    def __init__(self, path: str) -> None:
        """Fails at once if the path is wrong, before any other source has been acted on."""
        self.path = path
        self.is_folder = path != STANDARD_INPUT and Path(path).is_dir()
        try:
            if self.is_folder:
                self._files = _files_in(Path(path))
            elif path != STANDARD_INPUT:
                Path(path).stat()
        except OSError as error:
            raise UserError(f"{error.filename}: {error.strerror}") from error

    @cached_property
    def expected_messages(self) -> int:
        """Each file in a folder is taken to hold one."""
        return len(self._files) if self.is_folder else sum(1 for _ in self)

    @cached_property
    def _stream(self) -> bytes:
        """What can be read only once, such as a pipe."""
        if self.path == STANDARD_INPUT:
            return sys.stdin.buffer.read()
        return Path(self.path).read_bytes()

    def __iter__(self) -> Iterator[Found | Unreadable]:
        for file in self.files():
            if isinstance(file, Unreadable):
                yield file
            else:
                yield from messages_in(*file, needs_header=self.is_folder)

    def files(self) -> Iterator[tuple[str, Raw] | Unreadable]:
        """Each with its name, and as it is stored."""
        if self.path == STANDARD_INPUT:
            yield "standard input", self._stream
            return
        for file in self._files if self.is_folder else [Path(self.path)]:
            try:
                data = _contents(file) if self.is_folder or file.is_file() else self._stream
            except OSError as error:
                yield Unreadable(str(file), error.strerror or str(error))
            else:
                yield str(file), data


def are_hand_picked(sources: Sequence[Source]) -> bool:
    """A few single messages are a person's choice; a mailbox, or a heap of files, is an import."""
    is_few = len(sources) <= MAX_PERSONAL_FILES
    return is_few and all(
        not source.is_folder and len([*islice(source, 2)]) == 1 for source in sources
    )


def _files_in(folder: Path) -> list[Path]:
    """Of a Maildir, `cur` and `new`: its subfolders, such as Junk, hold other kinds of mail."""
    maildir = [folder / "cur", folder / "new"]
    places = maildir if all(place.is_dir() for place in maildir) else [folder]
    files = []
    for entry in sorted(entry for place in places for entry in place.iterdir()):
        if entry.name.startswith("."):
            continue
        if not entry.is_dir():
            files.append(entry)
        elif not entry.is_symlink():
            files += _files_in(entry)
    return files


def _contents(file: Path) -> Raw:
    with file.open("rb", buffering=0) as stream:
        if os.fstat(stream.fileno()).st_size <= _MAX_UNMAPPED_BYTES:
            return stream.read()
        return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)


def _lead_in_bytes(data: Raw) -> int:
    lead_in = _LEAD_IN.match(data)
    return lead_in.end() if lead_in else 0


def messages_in(name: str, data: Raw, needs_header: bool = False) -> Iterator[Found | Unreadable]:
    """Bare text is a message if someone names it, but in a folder it is just another file."""
    try:
        data = unpacked(data, MAX_UNPACKED_BYTES)
    except Damaged as error:
        yield Unreadable(name, str(error))
        return
    except TooLarge:
        yield Unreadable(name, f"holds over {MAX_UNPACKED_BYTES // 10**6} MB; unpack it first")
        return
    start = _lead_in_bytes(data)
    if _MBOX_LINE_WITH_CR.match(data, start):
        data = data[:].replace(b"\r", b"\n")
    if not is_mbox(data, start):
        yield _checked(name, data[start:], needs_header)
        return
    for number, message in enumerate(split_mbox(data, start), 1):
        yield _checked(name if number == 1 else f"{name}#{number}", message, needs_header)


def as_message(name: str, data: bytes) -> Found | Unreadable:
    """For what a mailbox holds as one message."""
    return _checked(name, data[_lead_in_bytes(data) :], needs_header=True)


def _checked(name: str, data: bytes, needs_header: bool) -> Found | Unreadable:
    if not data.strip():
        return Unreadable(name, "empty")
    opening = data[:_FIELD_WITHIN_BYTES]
    if b"\0" in opening and not _FIELD.match(opening):
        return Unreadable(name, "not a mail message (binary, encrypted or UTF-16)")
    if needs_header and not _MAIL_FIELD.search(data, 0, MAX_HEADER_BYTES):
        return Unreadable(name, "not a mail message (it has no header)")
    return Found(name, data)
