"""Sends the administrator's alerts, recalls automatically, and tries failed moves again.

Mailboxes can be slow, so this has a process of its own, which is started when there is work.
"""

import logging
import socket
import time
from collections.abc import Iterable
from contextlib import closing
from functools import partial
from multiprocessing.process import BaseProcess

from spamfilter.daemon.children import fork, heed_signals
from spamfilter.daemon.live import LiveFilter
from spamfilter.errors import UserError, printable
from spamfilter.quarantine.logins import alert_of_breaches
from spamfilter.recall.alerts import send_alerts
from spamfilter.recall.automatic import MAX_LESSON_AGE_SECONDS, order_automatic
from spamfilter.store.database import Store
from spamfilter.store.recalls import is_any_due, latest_correction

LOOK_SECONDS = 1.0
RETRY_SECONDS = 30.0  # after a fault of its own
OVERLAP_SECONDS = 120.0  # a lesson is dated before it is committed, and perhaps by another host

log = logging.getLogger(__name__)


class Recaller:
    def __init__(self) -> None:
        self._process: BaseProcess | None = None
        self._looks_from = 0.0
        self._has_work = False
        self._handled = self._latest = 0.0  # the times of lessons

    def look(self, live: LiveFilter) -> None:
        if self._process or time.monotonic() < self._looks_from:
            return
        self._looks_from = time.monotonic() + LOOK_SECONDS
        with live.store.reading() as connection:
            if live.config.recall.automatic:
                self._latest = latest_correction(connection)
            self._has_work = self._latest != self._handled or is_any_due(connection)

    def tend(self, live: LiveFilter, listeners: Iterable[socket.socket]) -> None:
        if self._process and not self._process.is_alive():
            if self._process.exitcode:
                self._looks_from = time.monotonic() + RETRY_SECONDS
            else:
                self._handled = self._latest
            self._process = None
        elif self._has_work:
            self._has_work, now = False, time.time()
            since = max(min(self._handled, now) - OVERLAP_SECONDS, now - MAX_LESSON_AGE_SECONDS)
            live.store.close()
            self._process = fork(partial(_run, live, since), listeners)

    def stop(self) -> None:
        if self._process:
            self._process.kill()  # each move is on record before it is made
            self._process.join()


def _run(live: LiveFilter, since: float) -> None:
    from spamfilter.recall.moving import Mover, summary  # with IMAP, which few sites use

    heed_signals()
    config, users = live.config, live.untaught.users
    try:
        with closing(Store(config.database, key=live.untaught.key)) as store:
            alert_of_breaches(store, config)
            send_alerts(store, config, users)
            mover = Mover(store, config, users)
            due = order_automatic(store, config, users, since) if config.recall.automatic else []
            if done := mover.carry_out([*due, *mover.claim_waiting(only_due=True)]):
                log.info("recall: %s", printable(summary(done)))
            for user, fault in mover.faults.items():
                log.warning("recall: %s: %s", printable(user), printable(fault))
    except Exception as error:
        is_ours = not isinstance(error, UserError)
        log.warning("recalls and alerts are put off: %s", error, exc_info=is_ours)
        raise SystemExit(1) from error
