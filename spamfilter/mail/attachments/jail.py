"""The sandbox's program: it loads the readers, and forks a locked-down process for each message.

That process can compute, and use the one socket that it is given. It can open no file, reach no
network and start no program. Nothing of one message is left when the next is read.
"""

import ctypes
import errno
import gc
import io
import os
import resource
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NoReturn

from spamfilter.errors import UserError
from spamfilter.mail import limits
from spamfilter.mail.attachments.record import ENDED, STARTED, as_json
from spamfilter.mail.attachments.selection import files_by_name, files_in_text, needs_reader
from spamfilter.mail.files import File
from spamfilter.mail.mime import Structure
from spamfilter.util.memory_file import memory_file

MAX_IDLE_SECONDS = 600

# Not those that set a timer or a signal's handler: the alarm that ends it cannot be put off.
_ALLOWED_CALLS = """
    brk clock_gettime close exit exit_group futex getpid getrandom gettid gettimeofday madvise mmap
    mmap2 mprotect mremap munmap read recv recvfrom rt_sigreturn sched_getaffinity sched_yield send
    sendto time write
""".split()
_PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _SECCOMP_MODE_FILTER = 22, 38, 2  # see prctl(2)
_INSTRUCTION_BYTES = 8

Read = Callable[[bytes, bool], Iterator[File]]


def main(ocr_languages: str) -> None:
    # It ends when all its users have, and must outlast a stop that still finishes messages.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    control = socket.socket(fileno=0)
    control.settimeout(MAX_IDLE_SECONDS)
    try:
        read, lock_down = _load_readers(ocr_languages), _load_filter()
    except Exception as error:
        for connection, _ in _requests(control):
            connection.sendall(str(error).encode() + ENDED)
            return
        return
    gc.freeze()  # or each fork would copy the pages that the collector visits
    running: dict[int, socket.socket] = {}  # by process
    signal.signal(signal.SIGCHLD, lambda _number, _frame: _reap(running))
    for connection, with_ocr in _requests(control):
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
        if (child := os.fork()) == 0:
            for foreign in (control, *running.values()):
                foreign.close()
            _answer(connection, with_ocr, read, lock_down)
        running[child] = connection
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])


def _reap(running: dict[int, socket.socket]) -> None:
    """Ends the answer of a process that its message has crashed, or kept for too long.

    Not of one that was killed, which no message can do: that would pass with its files unread.
    """
    with suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            with running.pop(ended[0]) as connection, suppress(OSError):
                if os.waitstatus_to_exitcode(ended[1]) not in (0, -signal.SIGKILL):
                    connection.send(ENDED, socket.MSG_DONTWAIT)


def _requests(control: socket.socket) -> Iterator[tuple[socket.socket, bool]]:
    with suppress(TimeoutError, ConnectionError):
        while (request := socket.recv_fds(control, 1, 1))[1]:
            yield socket.socket(fileno=request[1][0]), request[0] == b"\1"


def _load_readers(ocr_languages: str) -> Read:
    from spamfilter.mail.attachments.readers.reading import prepare, read_files

    try:
        prepare(ocr_languages)
    except UserError as error:
        print(f"Warning: text in images is not read: {error}", file=sys.stderr)
        prepare(ocr_languages := "")

    def read(raw: bytes, with_ocr: bool) -> Iterator[File]:
        parts = Structure(raw).parts()
        files = (
            (name, part.content_type, part.content(raw, len(raw)))
            for name, part in files_by_name(parts).items()
            if needs_reader(raw, part)
        )
        contents = chain(files, files_in_text(raw, parts))
        return read_files(contents, with_ocr=with_ocr and bool(ocr_languages))

    return read


class _Program(ctypes.Structure):
    """The kernel's `sock_fprog`."""

    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def _compile_filter() -> _Program:
    """Once, where libseccomp's own `load` would compile it for each message."""
    import pyseccomp

    calls = pyseccomp.SyscallFilter(pyseccomp.ERRNO(errno.EPERM))
    for name in _ALLOWED_CALLS:
        calls.add_rule(pyseccomp.ALLOW, name)
    with memory_file("filter") as file:
        calls.export_bpf(file)
        file.seek(0)
        instructions = file.read()
    return _Program(len(instructions) // _INSTRUCTION_BYTES, instructions)


def _load_filter() -> Callable[[], None]:
    prctl = ctypes.CDLL(None, use_errno=True).prctl
    prctl.argtypes = (ctypes.c_int, ctypes.c_ulong, ctypes.c_void_p, ctypes.c_ulong, ctypes.c_ulong)
    program = _compile_filter()
    steps = [
        (_PR_SET_NO_NEW_PRIVS, 1, None),
        (_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, ctypes.pointer(program)),
    ]
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    memory = pages * resource.getpagesize() + limits.MAX_READER_MEMORY_BYTES
    for limit, wanted in ((resource.RLIMIT_AS, memory), (resource.RLIMIT_CORE, 0)):
        hard = resource.getrlimit(limit)[1]
        most = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(limit, (most, most))  # which each fork inherits

    def lock_down() -> None:
        os.dup2(1, 2)  # a library's complaints would quote the file in the log
        with suppress(OSError), io.FileIO("/proc/self/oom_score_adj", "w") as score:
            score.write(b"1000")  # the first to go when memory is short
        signal.alarm(limits.MAX_READER_SECONDS)
        for step in steps:
            if prctl(*step, 0, 0):
                raise OSError(number := ctypes.get_errno(), os.strerror(number))

    return lock_down


def _answer(
    connection: socket.socket, with_ocr: bool, read: Read, lock_down: Callable[[], None]
) -> NoReturn:
    try:
        try:
            lock_down()
        except Exception as error:
            connection.sendall(f"their process cannot be locked down: {error}".encode())
            raise
        connection.sendall(STARTED)
        with connection.makefile("rb") as message:
            raw = message.read()
        for file in read(raw, with_ocr):
            connection.sendall(as_json(file) + b"\n")
    finally:
        with suppress(BaseException):
            connection.sendall(ENDED)
            os._exit(0)
        os._exit(1)


if __name__ == "__main__":
    main(sys.argv[1])
