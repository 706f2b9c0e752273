"""The process that gives automatic lessons, so that no mail waits for the database."""

import logging
import multiprocessing
import os
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.process import BaseProcess

from spamfilter.errors import UserError
from spamfilter.mail.message import Raw
from spamfilter.service.automatic import SelfTeacher, clear_label
from spamfilter.service.filter import Filter
from spamfilter.store.database import Store
from spamfilter.verdict import Verdict

MAX_MESSAGE_BYTES = 200_000  # fits in one datagram
# Between lessons. It bounds their cost at a busy site, and leaves the database to others.
PAUSE_SECONDS = 1.0
_RESTART_SECONDS = 10.0

log = logging.getLogger(__name__)


class Tutor:
    def __init__(self, spam_filter: Filter) -> None:
        """The filter's model gets taught, so it must not be the one that workers share."""
        self._filter = spam_filter
        # Datagrams need no lock, which a killed worker could leave held.
        self._inbox, self._outbox = socket.socketpair(type=socket.SOCK_DGRAM)
        self._process: BaseProcess | None = None
        self._next_start = 0.0

    def offer(self, raw: Raw, sender: str, verdicts: Sequence[Verdict]) -> None:
        """In a worker. What cannot be handed over at once is not learned."""
        envelope = f"Return-Path: <{sender}>\r\n".encode(errors="replace")
        if len(envelope) + len(raw) <= MAX_MESSAGE_BYTES and all(map(clear_label, verdicts)):
            with suppress(OSError):
                self._outbox.send(envelope + raw[:], socket.MSG_DONTWAIT)

    @property
    def is_due(self) -> bool:
        """To be started, or started again."""
        is_running = self._process is not None and self._process.is_alive()
        return not is_running and time.monotonic() > self._next_start

    def start(self) -> None:
        self._next_start = time.monotonic() + _RESTART_SECONDS
        context = multiprocessing.get_context("fork")
        self._process = context.Process(target=self._run, args=(os.getpid(),))
        self._process.start()

    def stop(self) -> None:
        if self._process:
            self._process.kill()  # a lesson is one transaction, so none is left half given
            self._process.join()

    def _run(self, supervisor: int) -> None:
        teacher = SelfTeacher(Store(self._filter.config.database), self._filter)
        self._inbox.settimeout(PAUSE_SECONDS)
        while os.getppid() == supervisor:
            try:
                teacher.consider(self._inbox.recv(MAX_MESSAGE_BYTES))
            except TimeoutError:
                continue
            except Exception as error:
                is_ours = not isinstance(error, UserError)
                log.warning("an automatic lesson was not given: %s", error, exc_info=is_ours)
            time.sleep(PAUSE_SECONDS)
