"""What the supervisor reads, and when, so that neither a start nor an edit grows with the site."""

import asyncio
from contextlib import closing

import pytest

from spamfilter.config import load_config
from spamfilter.daemon import live as live_module
from spamfilter.daemon import shared_users
from spamfilter.daemon.live import LiveFilter
from spamfilter.daemon.shared import SharedBuckets
from spamfilter.errors import DatabaseFault
from spamfilter.mail.facts import Arrival
from spamfilter.pipeline.scanner import Busy, Scanner
from spamfilter.store import list_entries
from spamfilter.store.database import Store
from spamfilter.training import loading
from tests.support.mail import sample

USERS = [f"{name}@example.test" for name in ("ann", "bob", "cy", "di")]


@pytest.fixture
def start(site):
    site.use_rules()
    config = load_config(site.config)
    with closing(Store(config.database)) as store:
        yield lambda **options: LiveFilter(config, store, **options)


@pytest.fixture
def taught(site, monkeypatch):
    monkeypatch.setattr(live_module, "USERS_CPU_SECONDS", -1)  # one at a time
    for number, user in enumerate(USERS):
        site.run("learn", "--spam", "--user", user, mail=sample("spam", number))


def scan(live, recipient):
    scanner = Scanner(None, live.has_data_of)
    return scanner.scan(live.current(), sample("ham", 1), Arrival(recipients=(recipient,)))


def listed(live):
    live.follow()
    return {entry.value for entry in live.current().lists.own_entries}


def test_mail_waits_for_its_own_user_who_is_read_first(start, taught):
    live = start(is_gradual=True)
    *others, last = live.unread.names

    async def arrive():
        waiting = asyncio.create_task(scan(live, last.replace("@", "+shop@")))
        await scan(live, "no-lessons@example.test")
        await asyncio.sleep(0)
        assert not waiting.done() and last not in live.current().overlays
        live.follow()
        await waiting

    asyncio.run(arrive())
    assert last in live.current().overlays and [*live.unread.names] == others
    for _ in others:
        live.follow()
    assert live.unread.are_none
    assert dict(live.current().overlays) == dict(start().current().overlays)


def test_mail_is_deferred_if_its_user_is_not_read(start, taught, monkeypatch):
    monkeypatch.setattr(shared_users, "MAX_WAIT_SECONDS", 0)
    live = start(is_gradual=True)
    with pytest.raises(Busy):
        asyncio.run(scan(live, next(iter(live.unread.names))))


@pytest.mark.stores("sqlite", "postgresql")
def test_an_edit_is_followed_without_reading_all_entries(site, start, monkeypatch):
    site.run("block", "a.example", "b.example")
    live = start()
    monkeypatch.delattr(loading, "read_entries")
    site.run("block", "c.example")
    site.run("block", "--remove", "a.example")
    assert listed(live) == {"b.example", "c.example"}


def test_all_entries_are_read_if_the_edits_do_not_tell(site, start, monkeypatch):
    monkeypatch.setattr(list_entries, "EDITS_KEPT_REVISIONS", 1)
    live = start()
    site.run("block", "a.example", "b.example")
    site.run("block", "--user", USERS[0], "c.example")
    assert listed(live) == {"a.example", "b.example", "c.example"}
    site.run("db", "erase", "--user", USERS[0], "--yes")
    assert listed(live) == {"a.example", "b.example"}
    assert not site.sql("SELECT * FROM list_edits")


def lose_last_edit(site, value):
    """As a standby server that lagged has."""
    site.sql("UPDATE store SET revision = revision - 1")
    site.sql("UPDATE changes SET revision = revision - 1 WHERE subject = 'lists'")
    for table in ("list_entries", "list_edits"):
        site.sql(f"DELETE FROM {table} WHERE value = '{value}'")


def test_an_edit_that_the_database_has_lost_ends(site, start):
    site.run("block", "a.example", "lost.example")
    live = start()
    lose_last_edit(site, "lost.example")
    site.teach(1)
    assert listed(live) == {"a.example"}


def test_all_entries_are_read_after_a_fault_of_the_database(site, start):
    site.run("block", "a.example", "lost.example")
    live = start()
    site.sql("ALTER TABLE store RENAME TO away")
    with pytest.raises(DatabaseFault):
        live.follow()
    site.sql("ALTER TABLE away RENAME TO store")
    lose_last_edit(site, "lost.example")
    site.run("block", "b.example", "c.example")
    assert listed(live) == {"a.example", "b.example", "c.example"}


def test_a_bucket_may_grow_and_shrink_beside_others():
    buckets = SharedBuckets(3, 64)
    buckets[0], buckets[2] = b"a" * 4, b"c" * 64
    for length in (4, 5, 16, 17, 64, 3, 0):
        buckets[1] = bytes([length]) * length
        assert [*map(buckets.__getitem__, range(3))] == [
            b"a" * 4,
            bytes([length]) * length,
            b"c" * 64,
        ]
