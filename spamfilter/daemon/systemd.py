"""Tells systemd how the service is doing, as sd_notify(3) describes."""

import os
import socket
import time
from contextlib import suppress


def notify(message: str) -> None:
    if not (address := os.environ.get("NOTIFY_SOCKET")):
        return
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link, suppress(OSError):
        link.setblocking(False)
        link.sendto(message.encode(), "\0" + address[1:] if address[0] == "@" else address)


class Watchdog:
    def __init__(self) -> None:
        self._interval = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6 / 4
        self._due = 0.0

    def feed(self) -> None:
        if self._interval and time.monotonic() >= self._due:
            notify("WATCHDOG=1")
            self._due = time.monotonic() + self._interval
