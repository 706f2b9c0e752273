"""Removes the history and the held mail whose time is up."""

import logging
import time

from spamfilter.config import Config
from spamfilter.store import held, history, tallies
from spamfilter.store.database import Store

log = logging.getLogger(__name__)


def expire_some(store: Store, config: Config) -> bool:
    """In one short transaction. Returns whether more may be due."""
    now = time.time()
    with store.writing() as connection:
        expired = held.expire(connection, now - config.quarantine.days.seconds)
        is_more_due = history.expire(connection, now - config.history.days.seconds)
        if not is_more_due:
            tallies.expire(connection, now - config.history.days.seconds)
    if expired:
        log.info("held messages that have expired: %d", expired)
    return is_more_due or bool(expired)
