"""The site's memory of senders in the store, and the lessons that it counts."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from spamfilter.config.aliases import ADMINISTRATOR
from spamfilter.learners.protocol import Label
from spamfilter.learners.sharing import Reach
from spamfilter.sender.memory import (
    BUCKETS,
    Departure,
    Lessons,
    SenderMemory,
    Sighting,
    TaughtSender,
    whole_records,
)
from spamfilter.store.bulk import BulkInsert, rows_among
from spamfilter.store.database import read_key
from spamfilter.store.lessons import SPAM_AXIS, Origin
from spamfilter.store.tables import lessons, messages, senders, sent_ids, taught_senders

MIN_REPORTERS = 2  # one user's word is not the site's

_KEYS_AT_ONCE = 1_000
_taught, _other = taught_senders.c, lessons.alias().c
_BY_PEOPLE = (lessons.c.axis == SPAM_AXIS) & (lessons.c.source != Origin.AUTOMATIC)
_IS_OVERRULED = (lessons.c.username != ADMINISTRATOR) & select(_other.message_id).where(
    _other.message_id == lessons.c.message_id,
    _other.axis == SPAM_AXIS,
    _other.username == ADMINISTRATOR,
    _other.source != Origin.AUTOMATIC,
).exists()
_KINDS = _taught.key, _taught.is_verified, *lessons.c["label", "username", "reach", "source"]
_SUMS = (
    select(
        *_KINDS,
        func.count().label("lessons"),
        func.min(_taught.time).label("first"),
        func.max(_taught.time).label("last"),
        func.max(_taught.author).label("author"),
    )
    .join_from(taught_senders, lessons, _taught.message_id == lessons.c.message_id)
    .where(_taught.key.in_(bindparam("keys", expanding=True)), _BY_PEOPLE, ~_IS_OVERRULED)
    .group_by(*_KINDS)
)
_IS_TAUGHT = select(lessons.c.message_id).where(
    _BY_PEOPLE, lessons.c.message_id == _taught.message_id
)
_OF_MESSAGES = _taught.message_id.in_(bindparam("numbers", expanding=True))
_KEYS = select(_taught.message_id, _taught.key, _IS_TAUGHT.exists()).where(_OF_MESSAGES)
_ADD_TAUGHT = taught_senders.insert()
_LATEST = select(func.max(senders.c.revision))
_BUCKET = select(senders.c.records).where(senders.c.bucket == bindparam("number"))
_BUCKETS = select(senders.c.bucket, senders.c.records)
_SINCE = _BUCKETS.where(senders.c.revision > bindparam("after"))
_PUT = BulkInsert(senders, ("bucket", "revision", "records"), replacing=("revision", "records"))


class KeptSender(NamedTuple):
    """What a lesson tells of it."""

    text: bytes | None  # packed
    author: str
    is_proven: bool
    time: float


class _StoredBuckets:
    """Each is read when it is first needed."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._known: dict[int, bytes] = {}
        self.changed: set[int] = set()

    def __getitem__(self, number: int) -> bytes:
        if number not in self._known:
            stored = self._connection.scalar(_BUCKET, {"number": number})
            self._known[number] = whole_records(stored or b"")
        return self._known[number]

    def __setitem__(self, number: int, data: bytes) -> None:
        if data != self[number]:
            self._known[number] = data
            self.changed.add(number)

    def read_ahead(self, numbers: Collection[int]) -> None:
        rows = rows_among(self._connection, _BUCKETS, senders.c.bucket, numbers)
        stored = {number: whole_records(data) for number, data in rows}
        self._known = dict.fromkeys(numbers, b"") | stored | self._known


@contextmanager
def editing(connection: Connection) -> Iterator[SenderMemory]:
    """Under the writers' lock, which keeps the revisions in order."""
    buckets = _StoredBuckets(connection)
    yield SenderMemory(read_key(connection), buckets)
    if buckets.changed:
        revision = (connection.scalar(_LATEST) or 0) + 1
        changed = sorted(buckets.changed)
        _PUT.run(connection, [(number, revision, buckets[number]) for number in changed])


def expire(memory: SenderMemory, now: float) -> None:
    """While it is edited. A query for each bucket would keep other jobs waiting for seconds."""
    assert isinstance(memory.buckets, _StoredBuckets)
    if memory.is_expiry_due(now):
        memory.buckets.read_ahead(range(BUCKETS))
        memory.expire(now)


def add_sightings(connection: Connection, sightings: Sequence[Sighting]) -> None:
    with editing(connection) as memory:
        assert isinstance(memory.buckets, _StoredBuckets)
        keys = (key for sighting in sightings for key in memory.keys_of(sighting.names))
        memory.buckets.read_ahead({key % BUCKETS for key in keys})
        for sighting in sightings:
            memory.note(sighting)


def add_departures(connection: Connection, departures: Sequence[Departure], now: float) -> None:
    with editing(connection) as memory:
        for departure in departures:
            memory.note_departure(departure, now)


def catch_up(connection: Connection, memory: SenderMemory) -> None:
    """It has revisions of its own, since it changes with every message."""
    if (latest := connection.scalar(_LATEST) or 0) == memory.revision:
        return
    if latest < memory.revision:  # as after a change to a standby server that lagged
        memory.revision = 0
        for number in range(BUCKETS):
            memory.buckets[number] = b""
    for number, data in connection.execute(_SINCE, {"after": memory.revision}):
        memory.buckets[number % BUCKETS] = whole_records(data)
    memory.revision = latest


def read_memory(connection: Connection) -> SenderMemory:
    catch_up(connection, memory := SenderMemory(read_key(connection)))
    return memory


def count_lessons(
    connection: Connection, memory: SenderMemory, changed: Mapping[int, TaughtSender | None]
) -> None:
    """After the lessons on these messages have changed. The first copy taught gives the keys."""
    keys, known, gone = set[int](), set[int](), set[int]()
    for numbers in _in_parts([*changed]):
        for number, key, is_taught in connection.execute(_KEYS, {"numbers": numbers}):
            keys.add(key)
            (known if is_taught else gone).add(number)
    for numbers in _in_parts([*gone]):
        connection.execute(taught_senders.delete().where(_OF_MESSAGES), {"numbers": numbers})
    rows = [
        row
        for number, sender in changed.items()
        if sender and number not in known and number not in gone
        for row in _rows(memory, number, sender)
    ]
    if rows:
        connection.execute(_ADD_TAUGHT, rows)
    for some in _in_parts([*keys.union(row["key"] for row in rows) - {0}]):
        sums = defaultdict(list)
        for row in connection.execute(_SUMS, {"keys": some}):
            sums[row.key].append(row)
        for key in some:
            record = memory[key]
            for row in sums[key]:
                record = record.with_dates(row.first, row.last)._replace(author=row.author)
            memory.set_lessons(record, _lessons_in(sums[key]))


def find_uncounted(connection: Connection, most: int) -> list[int]:
    """Taught messages that the memory lacks, as after an upgrade."""
    is_counted = select(_taught.key).where(_taught.message_id == lessons.c.message_id).exists()
    query = select(lessons.c.message_id).where(_BY_PEOPLE, ~is_counted).distinct()
    return list(connection.scalars(query.limit(most)))


def read_kept(connection: Connection, number: int) -> KeptSender:
    query = select(messages.c.text, *lessons.c["author", "is_proven", "time"]).join(lessons)
    query = query.where(messages.c.id == number, _BY_PEOPLE).order_by(lessons.c.time)
    return KeptSender(*connection.execute(query.limit(1)).one())


def drop_forgotten(connection: Connection, memory: SenderMemory) -> None:
    """The lessons that were removed without a word to the memory, as damaged ones are."""
    numbers = connection.scalars(select(_taught.message_id).where(~_IS_TAUGHT.exists()))
    count_lessons(connection, memory, dict.fromkeys(numbers))


def count_all_again(connection: Connection, memory: SenderMemory) -> None:
    count_lessons(connection, memory, dict.fromkeys(connection.scalars(select(_taught.message_id))))


def remember_all_sent(connection: Connection) -> None:
    with editing(connection) as memory:
        for message_id, time in connection.execute(select(*sent_ids.c["message_id", "time"])).all():
            memory.note_sent(message_id, time)


def _rows(memory: SenderMemory, number: int, sender: TaughtSender) -> Iterator[dict[str, Any]]:
    """One without any name has the key 0, which shows that it has been looked at."""
    author, *others = memory.keys_of(sender.names)
    for key in {author, *filter(None, others)}:
        yield {
            "message_id": number,
            "key": key,
            "author": author if key % 2 else 0,
            "time": sender.time,
            "is_verified": sender.is_verified,
        }


def _lessons_in(sums: Sequence[Any]) -> Lessons:
    """The site's word counts, and that of several users. One user can only take back their own."""
    ham = [row for row in sums if row.label == Label.HAM and row.reach == Reach.FULL]
    spam = [row for row in sums if row.label == Label.SPAM]
    by_people = [row for row in spam if row.source == Origin.PERSON or row.reach != Reach.PERSONAL]
    is_seconded = len({row.username for row in by_people}) >= MIN_REPORTERS
    counted = [row for row in by_people if is_seconded or row.reach == Reach.FULL]
    keepers = {row.username for row in ham}
    reported = [row for row in spam if row in counted or keepers == {row.username}]
    return Lessons(
        sum(row.lessons for row in ham),
        sum(row.lessons for row in counted if row.is_verified),
        sum(row.lessons for row in counted if not row.is_verified),
        sum(row.lessons for row in reported),
    )


def _in_parts(items: Sequence[int]) -> Iterator[Sequence[int]]:
    return (items[start : start + _KEYS_AT_ONCE] for start in range(0, len(items), _KEYS_AT_ONCE))
