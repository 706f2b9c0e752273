"""A worker process: takes connections, and finishes its messages before it ends."""

import asyncio
import os
import signal
import socket
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import uvloop

from spamfilter.daemon.children import fork, give_back_memory, heed_signals
from spamfilter.daemon.departures import Departures
from spamfilter.daemon.inbox import Inbox
from spamfilter.daemon.listener import BACKLOG, WayIn
from spamfilter.daemon.live import LiveFilter
from spamfilter.daemon.meters import Meter
from spamfilter.daemon.recorder import WorkerRecorder
from spamfilter.pipeline.incoming import Pipeline
from spamfilter.pipeline.scanner import Scanner
from spamfilter.sender.publication import KeyWatcher
from spamfilter.sender.rates import Rates
from spamfilter.servers.conversation import AcceptedWire, Conversation
from spamfilter.servers.milter import session as milter
from spamfilter.servers.milter.handler import Handler
from spamfilter.servers.proxy import session as smtp
from spamfilter.servers.proxy.proxy import Proxy
from spamfilter.servers.services import Services, Traffic
from spamfilter.servers.spamd import session as spamd
from spamfilter.servers.spamd.accounts import AccountSession
from spamfilter.smtp.wire import Wire
from spamfilter.util.deadlines import Deadlines

# Below systemd's TimeoutStopSec. A message that takes longer was never acknowledged.
MAX_DRAIN_SECONDS = 80.0

_NEW_MAIL_GRACE_SECONDS = 3.0
_HEARTBEAT_SECONDS = 0.5
_TIDY_SECONDS = 5.0


class WorkerContext(NamedTuple):
    live: LiveFilter
    listeners: Mapping[WayIn, socket.socket]
    inbox: Inbox
    hostname: str
    rates: Rates
    departures: Deadlines


class Worker:
    """The supervisor's handle on one."""

    def __init__(self, context: WorkerContext, meter: Meter) -> None:
        self.started = time.monotonic()
        self.meter = meter
        meter.beat()
        unused = [listener for way, listener in context.listeners.items() if way is WayIn.WEB]
        self.process = fork(partial(_run, context, os.getpid(), meter), unused)


def _run(context: WorkerContext, supervisor: int, meter: Meter) -> None:
    async def serve() -> None:
        loop = asyncio.get_running_loop()
        stopping = asyncio.Event()
        loop.add_signal_handler(signal.SIGTERM, stopping.set)
        heed_signals()

        def pulse() -> None:
            meter.beat()
            if os.getppid() != supervisor:
                stopping.set()
            loop.call_later(_HEARTBEAT_SECONDS, pulse)

        def tidy() -> None:
            give_back_memory()
            loop.call_later(_TIDY_SECONDS, tidy)

        pulse()
        loop.call_later(_TIDY_SECONDS, tidy)
        config, inbox = context.live.config, context.inbox
        offer_lesson = inbox.offer if config.learning.automatic else None
        scanner = Scanner(context.live.dns_checker, context.live.has_data_of)
        key_watcher = KeyWatcher(config) if config.dns.enabled else None
        watching = key_watcher and loop.create_task(key_watcher.watch())
        pipeline = Pipeline(
            context.live.current, scanner, inbox, offer_lesson, key_watcher, rates=context.rates
        )
        if config.outgoing.all_seen:
            context.live.current().memory.recent = context.departures
            pipeline = pipeline._replace(note_departure=Departures(inbox, context.departures).note)
        recorder = WorkerRecorder(context.live.untaught, meter, inbox, context.rates)
        services = Services(config, context.hostname, pipeline, inbox, Traffic(), recorder)
        ways = (pair for pair in context.listeners.items() if pair[0] is not WayIn.WEB)
        servers = [await _accept(services, *pair) for pair in ways]
        await stopping.wait()
        if watching:
            watching.cancel()
        for server in servers:
            server.close()
        await _drain(services.traffic, inbox)
        await recorder.close()

    uvloop.run(serve())


async def _accept(services: Services, way: WayIn, listener: socket.socket) -> asyncio.Server:
    begin: Callable[[Wire], Conversation]
    if way in (WayIn.PROXY, WayIn.OUTGOING):
        begin = partial(smtp.Session, services, Proxy(services, is_outgoing=way is WayIn.OUTGOING))
    elif way is WayIn.MILTER:
        begin = partial(milter.Session, services, Handler(services))
    else:
        begin = partial(AccountSession if way is WayIn.SOCKET else spamd.Session, services)
    loop = asyncio.get_running_loop()
    return await loop.create_server(partial(AcceptedWire, begin), sock=listener, backlog=BACKLOG)


async def _drain(traffic: Traffic, inbox: Inbox) -> None:
    began = time.monotonic()
    while (now := time.monotonic()) < began + MAX_DRAIN_SECONDS:
        await asyncio.sleep(0.05)  # first, so that connections just accepted are counted
        connections = [connection for group in traffic.connections.values() for connection in group]
        if not (connections or inbox.unanswered):
            return
        traffic.takes_new_mail = now < began + _NEW_MAIL_GRACE_SECONDS
        for connection in connections:
            if (
                not connection.is_in_transaction
                and now > connection.last_active + connection.grace_seconds
            ):
                connection.close_for_restart()
