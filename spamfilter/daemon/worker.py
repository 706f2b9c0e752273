"""A worker process: takes connections, and finishes its messages before it ends."""

import asyncio
import gc
import multiprocessing
import os
import signal
import socket
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import uvloop

from spamfilter.daemon.inbox import Inbox
from spamfilter.daemon.listener import BACKLOG, WayIn
from spamfilter.daemon.live import LiveFilter
from spamfilter.daemon.shared import shared_zeros
from spamfilter.servers.conversation import BLOCK_BYTES, Conversation, Services
from spamfilter.servers.milter import session as milter
from spamfilter.servers.milter.handler import Handler
from spamfilter.servers.smtp import session as smtp
from spamfilter.servers.smtp.proxy import Proxy
from spamfilter.servers.spamd import session as spamd
from spamfilter.servers.spamd.accounts import AccountSession
from spamfilter.servers.traffic import Traffic
from spamfilter.service.judge import Judge

# Below systemd's TimeoutStopSec. A message that takes longer was never acknowledged.
MAX_DRAIN_SECONDS = 80.0
MAX_SILENT_SECONDS = 30.0

_NEW_MAIL_GRACE_SECONDS = 3.0
_HEARTBEAT_SECONDS = 0.5
_OBJECTS_BETWEEN_COLLECTIONS = 5_000  # by default, most scans would be interrupted by one
_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class Workplace(NamedTuple):
    live: LiveFilter
    listeners: Mapping[WayIn, socket.socket]
    inbox: Inbox
    hostname: str


class Worker:
    """The supervisor's handle on one."""

    def __init__(self, place: Workplace) -> None:
        self.started = time.monotonic()
        self._heartbeat = shared_zeros((1,), np.float64)
        self._beat()
        supervisor = os.getpid()
        self.process = multiprocessing.get_context("fork").Process(
            target=_run, args=(place, supervisor, self._beat)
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


def _run(place: Workplace, supervisor: int, beat: Callable[[], None]) -> None:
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
        config, inbox = place.live.config, place.inbox
        judge = Judge(
            place.live.current,
            place.live.inquirer,
            inbox.offer if config.learning.automatic else None,
        )
        services = Services(config, place.hostname, judge, inbox, Traffic())
        servers = [await _accept(services, *it) for it in place.listeners.items()]
        await stopping.wait()
        for server in servers:
            server.close()
        await _drain(services.traffic, inbox)

    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    uvloop.run(serve())


async def _accept(services: Services, way: WayIn, listener: socket.socket) -> asyncio.Server:
    if way is WayIn.PROXY:
        session = partial(smtp.Session, Proxy(services), services.traffic)
        loop = asyncio.get_running_loop()
        return await loop.create_server(session, sock=listener, backlog=BACKLOG)
    begin: Callable[[asyncio.StreamReader, asyncio.StreamWriter], Conversation]
    if way is WayIn.MILTER:
        begin = partial(milter.Session, services, Handler(services))
    else:
        begin = partial(AccountSession if way is WayIn.SOCKET else spamd.Session, services)
    return await asyncio.start_server(
        lambda *ends: begin(*ends).run(), sock=listener, backlog=BACKLOG, limit=BLOCK_BYTES
    )


async def _drain(traffic: Traffic, inbox: Inbox) -> None:
    began = time.monotonic()
    while (now := time.monotonic()) < began + MAX_DRAIN_SECONDS:
        await asyncio.sleep(0.05)  # first, so that connections just accepted are counted
        lines = [line for lines in traffic.lines.values() for line in lines]
        if not (lines or traffic.finishing or inbox.unanswered):
            return
        traffic.takes_new_mail = now < began + _NEW_MAIL_GRACE_SECONDS
        for line in lines:
            if not line.is_in_transaction and now > line.last_active + line.grace_seconds:
                line.close_for_restart()
