"""The sandbox's program, with a reader that does what each attachment's name says."""

import os
import signal
import socket
import sys
import time
from contextlib import suppress

from spamfilter.mail import limits
from spamfilter.mail.attachments import jail
from spamfilter.mail.attachments.readers import reading
from spamfilter.mail.files import File, Trait

DEEDS = {
    "nothing": lambda: None,
    "crash": lambda: __import__("ctypes").string_at(0),
    "hang": lambda: [None for _ in iter(time.monotonic, None) if False],
    "swell": lambda: bytearray(2 * limits.MAX_READER_MEMORY_BYTES),
    "open": lambda: os.open(__file__, os.O_RDONLY),
    "socket": lambda: socket.socket(),
    "fork": lambda: os.fork() or os._exit(0),
    "signal": lambda: os.kill(os.getppid(), 0),
    "linger": lambda: signal.signal(signal.SIGALRM, signal.SIG_IGN),
}


def _count_descriptors():
    count = 0
    for descriptor in range(100):
        with suppress(OSError):
            os.write(descriptor, b"")
            count += 1
    return count


def read_files(attachments, with_ocr):
    for name, _, _ in attachments:
        yield File((name,), "begun", {Trait.PAST_LIMIT})
        if name == "descriptors":
            yield File((name,), str(_count_descriptors()))
            continue
        try:
            DEEDS[name]()
            yield File((name,), "done")
        except PermissionError:
            yield File((name,), "barred")


if __name__ == "__main__":
    limits.MAX_READER_SECONDS = int(sys.argv[1])  # in place of the languages
    reading.read_files = read_files
    jail.main("")
