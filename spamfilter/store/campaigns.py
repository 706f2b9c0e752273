"""Sorts the history's messages into campaigns, and reads those that the filter watches for."""

import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from spamfilter.config.aliases import ADMINISTRATOR, Users
from spamfilter.engine.campaigns import (
    DOMAINS_TO_SPREAD,
    MAX_CORRECTIONS,
    MAX_SPREADING,
    MAX_USERS_CORRECTIONS,
    SPREADING_SECONDS,
    USERS_TO_CONFIRM,
    Agreement,
    Campaigns,
    Ground,
    agreements,
)
from spamfilter.features.copies import is_copy, keys_of
from spamfilter.features.fingerprint import Fingerprint
from spamfilter.learners.protocol import Label
from spamfilter.store.bulk import BulkInsert, rows_among
from spamfilter.store.database import Subject, record_change
from spamfilter.store.lessons import SPAM_AXIS, Origin
from spamfilter.store.tables import campaign_keys, fingerprints, history, lessons, messages
from spamfilter.store.user_lessons import is_believed

# Fewer than in memory, since each is a row. A campaign gathers those of all its messages.
KEYS_OF_OPENING, KEYS_OF_SKETCH = 6, 2
WATCHED_SECONDS = 7 * 24 * 3600  # after a campaign has spread
# A supplier's invoices are all alike, and those of other days are no part of a phish among them.
KNOWN_SENDERS_CAMPAIGN_SECONDS = 24 * 3600

_CAMPAIGNS_LOCK = 0x5350_414D_4341_4D50
_PRINTS, _KEYS = fingerprints.c, campaign_keys.c
_SORTED = select(_PRINTS.id, _PRINTS.campaign)
_FIRSTS = select(_KEYS.key, _KEYS.time, _KEYS.id, _PRINTS.fingerprint).join_from(
    campaign_keys, fingerprints, (_KEYS.time == _PRINTS.time) & (_KEYS.id == _PRINTS.id)
)
_IS_FIRST = _PRINTS.id == _PRINTS.campaign
_GROWN = select(_PRINTS.campaign).where((_PRINTS.time >= bindparam("since")) & ~_IS_FIRST)
_MARKED = select(_PRINTS.campaign).where(_PRINTS.spread > bindparam("marked_after"))
_SPREADING = (
    select(_PRINTS.campaign)
    .where(_PRINTS.campaign.in_(_GROWN.where(_PRINTS.campaign.not_in(_MARKED))))
    .where(_PRINTS.time > bindparam("counted_after"))
    .group_by(_PRINTS.campaign)
    .having(func.count(_PRINTS.domain.distinct()) >= DOMAINS_TO_SPREAD)
)
_ADD = BulkInsert(fingerprints, ("time", "id", "fingerprint", "domain", "campaign"))
_POINT = BulkInsert(campaign_keys, ("key", "time", "id"), replacing=("time", "id"))


class Sighted(NamedTuple):
    """A message, as it is sorted."""

    time: float
    id: str
    fingerprint: bytes
    domain: int | None  # None if the site knows the sender


class Reach(NamedTuple):
    key: str
    messages: int
    domains: int
    first: float
    last: float


def add_to_campaigns(connection: Connection, arrived: Sequence[Sighted]) -> dict[str, str]:
    """Returns each message's campaign, by ID.

    Only a copy of its first message joins a campaign, so that no chain of small changes can lead
    from spam to good mail.
    """
    if not arrived:
        return {}
    if connection.dialect.name == "postgresql":  # or two hosts would each begin the same campaign
        connection.execute(select(func.pg_advisory_xact_lock(_CAMPAIGNS_LOCK)))
    # Held mail is recorded twice.
    times = {message.time for message in arrived}
    campaigns: dict[str, str] = dict(rows_among(connection, _SORTED, _PRINTS.time, times))
    unsorted = {message.id: message for message in arrived if message.id not in campaigns}
    prints = {its: Fingerprint.from_bytes(message.fingerprint) for its, message in unsorted.items()}
    keys = {its: _keys_of(mail) for its, mail in prints.items()}
    rows = rows_among(connection, _FIRSTS, _KEYS.key, set().union(*keys.values()))
    firsts: dict[int, tuple[float, str, bytes]] = {row[0]: row[1:] for row in rows}
    changed = set()
    for its, message in unsorted.items():
        candidates = sorted({firsts[key] for key in keys[its] if key in firsts})
        joined = (first for first in candidates if _joins(prints[its], message.time, first))
        first = next(joined, message[:3])
        campaigns[its] = first[1]
        taken = [key for key in keys[its] if firsts.get(key) != first]
        firsts |= dict.fromkeys(taken, first)
        changed.update(taken)
    _ADD.run(connection, [(*message, campaigns[its]) for its, message in unsorted.items()])
    _POINT.run(connection, [(key, *firsts[key][:2]) for key in sorted(changed)])
    return campaigns


def find_spreading(connection: Connection, since: float) -> list[str]:
    """Of the campaigns that have grown since then, those that have newly come from many domains."""
    times = {
        "since": since,
        "marked_after": time.time() - SPREADING_SECONDS,
        "counted_after": since - SPREADING_SECONDS,
    }
    return [*connection.scalars(_SPREADING, times)]


def mark_spreading(connection: Connection, keys: Collection[str]) -> None:
    theirs = _PRINTS.campaign.in_(keys) & _IS_FIRST
    connection.execute(fingerprints.update().where(theirs).values(spread=time.time()))
    record_change(connection, Subject.CAMPAIGNS)


def read_campaigns(connection: Connection, users: Users) -> Campaigns:
    by_people = (lessons.c.axis == SPAM_AXIS) & (lessons.c.source == Origin.PERSON)
    latest = select(lessons.c.label).where(by_people).order_by(lessons.c.time.desc())
    of_site = latest.add_columns(messages.c.likeness).join_from(lessons, messages)
    of_site = of_site.where(lessons.c.username == ADMINISTRATOR).limit(MAX_CORRECTIONS)
    watched = [
        (packed, Ground.TAUGHT_AS_SPAM if Label(label) is Label.SPAM else Ground.TAUGHT_AS_HAM)
        for label, packed in connection.execute(of_site)
    ]

    # From each user's own copy, so that none can put another text in the place of the rest's.
    of_users = latest.add_columns(lessons.c.fingerprint, lessons.c.username)
    of_users = of_users.where(lessons.c.fingerprint.is_not(None)).limit(MAX_USERS_CORRECTIONS)
    given = connection.execute(of_users).all()
    names = {name: users.name_of(name) for name in {row.username for row in given}}
    agreed = _agreements(
        tuple((packed, Label(label), names[name]) for label, packed, name in given)
    )
    involved = {user for agreement in agreed for user in agreement.users}
    believed = {user for user in involved if is_believed(connection, user)}
    watched += [
        (packed, Ground.USERS_AGREE)
        for packed, agreeing in agreed
        if len(agreeing & believed) >= USERS_TO_CONFIRM
    ]

    spreading = select(_PRINTS.fingerprint).where(_PRINTS.spread > time.time() - WATCHED_SECONDS)
    spreading = spreading.order_by(_PRINTS.spread.desc()).limit(MAX_SPREADING)
    watched += [
        (packed, Ground.SPREADING) for packed in connection.scalars(spreading) if _unpacked(packed)
    ]
    return _campaigns(tuple(watched))


def read_reaches(connection: Connection, since: float, limit: int) -> list[Reach]:
    """Of strangers' campaigns with several messages since then; those from most domains first."""
    domains, count = func.count(_PRINTS.domain.distinct()), func.count()
    query = (
        select(_PRINTS.campaign, count, domains, func.min(_PRINTS.time), func.max(_PRINTS.time))
        .where(_PRINTS.campaign.in_(_GROWN))
        .where((_PRINTS.time >= since) & _PRINTS.domain.is_not(None))
        .group_by(_PRINTS.campaign)
        .having(count > 1)
        .order_by(domains.desc(), count.desc(), _PRINTS.campaign)
    )
    return [Reach(*row) for row in connection.execute(query.limit(limit), {"since": since})]


def count_recipients(connection: Connection, keys: Collection[str], since: float) -> dict[str, int]:
    query = select(history.c.campaign, func.count(history.c.username.distinct()))
    query = query.where(history.c.campaign.in_(keys), history.c.time >= since)
    return dict(connection.execute(query.group_by(history.c.campaign)).all())


def read_earliest(connection: Connection, key: str) -> Fingerprint | None:
    """Of a campaign's messages that are still there."""
    query = select(_PRINTS.fingerprint).where(_PRINTS.campaign == key).order_by(_PRINTS.time)
    return _unpacked(connection.scalar(query.limit(1)) or b"")


# Most lessons are automatic, and change neither of these.
@lru_cache(maxsize=1)
def _agreements(corrections: tuple[tuple[bytes, Label, str], ...]) -> list[Agreement]:
    return [*agreements(corrections)]


@lru_cache(maxsize=1)
def _campaigns(watched: tuple[tuple[bytes, Ground], ...]) -> Campaigns:
    return Campaigns(watched)


def _keys_of(mail: Fingerprint) -> list[int]:
    *keys, of_source = keys_of(mail, KEYS_OF_OPENING, KEYS_OF_SKETCH)
    # A known sender has only near copies with the same links and files. No stranger has their key.
    return [-(of_source ^ mail.links ^ mail.files)] if mail.is_known else [*keys, of_source]


def _joins(mail: Fingerprint, arrived: float, campaign: tuple[float, str, bytes]) -> bool:
    begun, _, packed = campaign
    first = _unpacked(packed)
    if not first or first.is_known != mail.is_known:
        return False
    if mail.is_known and arrived - begun > KNOWN_SENDERS_CAMPAIGN_SECONDS:
        return False
    return is_copy(mail, first) and is_copy(first, mail)


@lru_cache(maxsize=256)  # the first of a campaign is compared with each of its copies
def _unpacked(packed: bytes) -> Fingerprint | None:
    with suppress(ValueError):  # damage must not stop the history
        return Fingerprint.from_bytes(packed)
    return None
