"""Who has been asked to try again, and who has."""

import time
from collections.abc import Collection

from sqlalchemy import Connection, func, select

from spamfilter.store.tables import greylist

RETRY_SECONDS = 2 * 86_400  # a first try is remembered for this long
PASSED_SECONDS = 35 * 86_400  # which lets a monthly mailing through


def may_pass(
    connection: Connection, tries: Collection[bytes], senders: Collection[bytes], delay: float
) -> bool:
    """Each key is one way of telling that a try, or a sender, is the same as before."""
    now, columns = time.time(), greylist.c
    connection.execute(greylist.delete().where(columns.expires < now))
    is_ours = columns.key.in_([*tries, *senders])
    passes_from = connection.scalar(select(func.min(columns.passes_from)).where(is_ours))
    passes = passes_from is not None and passes_from <= now
    keys, lifetime = (senders, PASSED_SECONDS) if passes else (tries, RETRY_SECONDS)
    row = {"passes_from": passes_from or now + delay, "expires": now + lifetime}
    connection.execute(greylist.delete().where(columns.key.in_(keys)))
    connection.execute(greylist.insert(), [{"key": key, **row} for key in set(keys)])
    return passes
