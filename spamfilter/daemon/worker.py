"""A worker process: takes connections, and finishes its messages before it ends."""

import asyncio
import gc
import multiprocessing
import os
import signal
import socket
import time
from collections.abc import Callable

import numpy as np
import uvloop

from spamfilter.daemon.listener import BACKLOG
from spamfilter.daemon.live import LiveFilter
from spamfilter.daemon.shared import shared_zeros
from spamfilter.servers.smtp.proxy import Proxy
from spamfilter.servers.smtp.reply import SHUTTING_DOWN
from spamfilter.servers.smtp.session import Session, Traffic

# Below systemd's TimeoutStopSec. A message that takes longer was never acknowledged.
MAX_DRAIN_SECONDS = 80.0
MAX_SILENT_SECONDS = 30.0

# A client that is between commands gets this long to start the message that it came with.
_IDLE_GRACE_SECONDS = 1.0
_NEW_MAIL_GRACE_SECONDS = 3.0
_HEARTBEAT_SECONDS = 0.5
_OBJECTS_BETWEEN_COLLECTIONS = 5_000  # by default, most scans would be interrupted by one
_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class Worker:
    """The supervisor's handle on one."""

    def __init__(self, live: LiveFilter, listener: socket.socket, hostname: str) -> None:
        self.started = time.monotonic()
        self._heartbeat = shared_zeros((1,), np.float64)
        self._beat()
        supervisor = os.getpid()
        self.process = multiprocessing.get_context("fork").Process(
            target=_run, args=(live, listener, hostname, supervisor, self._beat)
        )
        # Held back until the worker has its own handlers.
        signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
        try:
            self.process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)

    @property
    def is_stuck(self) -> bool:
        return bool(time.monotonic() - self._heartbeat[0] > MAX_SILENT_SECONDS)

    def _beat(self) -> None:
        self._heartbeat[0] = time.monotonic()


def _run(
    live: LiveFilter,
    listener: socket.socket,
    hostname: str,
    supervisor: int,
    beat: Callable[[], None],
) -> None:
    async def serve() -> None:
        loop = asyncio.get_running_loop()
        stopping = asyncio.Event()
        loop.add_signal_handler(signal.SIGTERM, stopping.set)
        # A terminal sends these to every process, and the supervisor acts on them.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)

        def pulse() -> None:
            beat()
            if os.getppid() != supervisor:
                stopping.set()
            loop.call_later(_HEARTBEAT_SECONDS, pulse)

        pulse()
        on_judged = live.tutor.offer if live.tutor else None
        proxy, traffic = Proxy(live.config, hostname, live.current, on_judged), Traffic()
        server = await loop.create_server(
            lambda: Session(proxy, traffic), sock=listener, backlog=BACKLOG
        )
        await stopping.wait()
        server.close()
        await _drain(traffic)

    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    uvloop.run(serve())


async def _drain(traffic: Traffic) -> None:
    began = time.monotonic()
    while (now := time.monotonic()) < began + MAX_DRAIN_SECONDS:
        await asyncio.sleep(0.05)  # first, so that connections just accepted are counted
        if not traffic.sessions and not traffic.finishing:
            return
        traffic.takes_new_mail = now < began + _NEW_MAIL_GRACE_SECONDS
        for session in list(traffic.sessions):
            if not session.is_in_transaction and now > session.last_active + _IDLE_GRACE_SECONDS:
                session.hang_up(SHUTTING_DOWN)
