"""Removes the history and the held mail whose time is up, and lessons past their limit."""

import logging
import time

from spamfilter.config import Config
from spamfilter.service.categories import load_sorter
from spamfilter.service.errands import Desk
from spamfilter.store import held, history, tallies
from spamfilter.store.database import Store

log = logging.getLogger(__name__)


def expire_some(desk: Desk) -> bool:
    """In one short transaction. Returns whether more may be due."""
    if _expire_mail(desk.store, desk.filter.config):
        return True
    if forgotten := desk.teacher.forget_surplus():
        log.info("%s of the oldest lessons have expired: see learning.max_lessons", forgotten)
        load_sorter(desk.store, desk.filter)
    return bool(forgotten)


def _expire_mail(store: Store, config: Config) -> bool:
    now = time.time()
    before = now - config.history.days.seconds
    with store.writing(is_patient=False) as connection:
        expired = held.expire(connection, now - config.quarantine.days.seconds)
        # So that it can still be told what became of it.
        is_more_due = history.expire(connection, before, before - config.quarantine.days.seconds)
        if not is_more_due:
            tallies.expire(connection, before)
    for scan_id in expired:
        log.info("%s has expired in the quarantine", scan_id)
    return is_more_due or bool(expired)
