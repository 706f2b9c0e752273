"""Edits and shows the allow and block lists."""

import json
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress

from sqlalchemy import Connection

from spamfilter.config import Config
from spamfilter.config.aliases import Users
from spamfilter.engine.list_hits import allow_command, entry_from_client
from spamfilter.engine.scan import senders_of
from spamfilter.errors import UserError
from spamfilter.mail.facts import Facts
from spamfilter.rules.breadth import is_ending
from spamfilter.rules.lists import Entry, Kind, Lists, check_entry, make_entry, read_list_files
from spamfilter.sender.record import from_plain
from spamfilter.store.database import Store
from spamfilter.store.history import Disposition, read_scan
from spamfilter.store.list_entries import (
    add_entry,
    count_entries,
    read_entries,
    read_entries_like,
    remove_entry,
)
from spamfilter.store.search import Query, find_events
from spamfilter.util.addresses import domains_of

MAX_OWN_ENTRIES = 10_000  # that users make themselves
MAX_TRIED_ENTRIES = 20  # of one command, on the history; more are an import
_LATEST_MESSAGES = 5
_AS_SPAM = (Disposition.TAG, Disposition.QUARANTINE, Disposition.REJECT)

_RIVALS = [kind for kind in Kind if kind is not Kind.BLOCK_URL]  # each replaces the others


def add_entries(config: Config, entries: Sequence[Entry], *, limited: bool = False) -> list[str]:
    """An entry replaces its opposite. Returns what was done, in words."""
    for entry in entries:
        _check(config, entry, limited)
    in_files = set(read_list_files(config.lists))
    done = []
    with closing(Store(config.database)) as store, store.writing() as connection:
        for entry in entries:
            kinds = (kind for kind in _RIVALS if entry.kind in _RIVALS and kind is not entry.kind)
            rivals = [entry._replace(kind=kind) for kind in kinds]
            done += [
                f"Removed: {describe(rival)}" for rival in rivals if remove_entry(connection, rival)
            ]
            is_new = add_entry(connection, entry)
            done.append(f"{'Added' if is_new else 'Already there'}: {describe(entry)}")
            if not entry.kind.allows and any(
                entry.sender in domains_of(own) for own in config.all_own_domains
            ):
                done.append("That is this site's own domain, so it blocks colleagues' mail too")
            if is_ending(entry.sender):
                done.append(f"That is every domain that ends in .{entry.sender}")
            for rival in in_files.intersection(rivals) if entry.kind.allows else ():
                if rival.kind is Kind.BLOCK:
                    done.append(f"A list file still has this, and it wins: {describe(rival)}")
        for user in {entry.user for entry in entries} if limited else ():
            if count_entries(connection, user) > MAX_OWN_ENTRIES:
                raise UserError(f"{user} may have {MAX_OWN_ENTRIES:,} entries at most")
        users = Users(config.users)
        for entry in entries if len(entries) <= MAX_TRIED_ENTRIES else ():
            if entry.kind.allows and not entry.network:
                with suppress(UserError):  # the history may be damaged
                    done += filter(None, [_why_ignored(connection, users, entry)])
    return done


def remove_entries(config: Config, entries: Sequence[Entry]) -> list[str]:
    in_files = set(read_list_files(config.lists))
    done = []
    with closing(Store(config.database)) as store, store.writing() as connection:
        for entry in entries:
            kinds = [kind for kind in Kind if kind.allows] if entry.kind.allows else [entry.kind]
            was_there = sum(remove_entry(connection, entry._replace(kind=kind)) for kind in kinds)
            if entry in in_files:
                raise UserError(f"{describe(entry)} comes from a list file; remove it there")
            done.append(f"{'Removed' if was_there else 'Not there'}: {describe(entry)}")
    return done


def entries_like(store: Store, entries: Iterable[Entry]) -> set[Entry]:
    """The stored ones that an edit can change: those for the same sender and recipient."""
    with store.reading() as connection:
        return read_entries_like(connection, entries)


def put_back(store: Store, before: set[Entry], after: set[Entry]) -> bool:
    """Undoes an edit, given `entries_like` around it. False if there has been another since."""
    with store.writing() as connection:
        if read_entries_like(connection, before | after) != after:
            return False
        for entry in after - before:
            remove_entry(connection, entry)
        for entry in before - after:
            add_entry(connection, entry)
    return True


def all_entries(config: Config) -> list[tuple[Entry, str]]:
    """Each with where it comes from."""
    with closing(Store(config.database, create=False)) as store, store.reading() as connection:
        stored = [(entry, "command") for entry in read_entries(connection)]
    return sorted({*stored, *((entry, "file") for entry in read_list_files(config.lists))})


def entries_of(config: Config, user: str) -> list[tuple[Entry, str]]:
    """Those for any of a user's addresses."""
    users = Users(config.users)
    personal = (pair for pair in all_entries(config) if "@" in pair[0].user)
    return [pair for pair in personal if users.name_of(pair[0].user) == users.name_of(user)]


def typed_entry(users: Users, maker: str, /, *typed: str) -> Entry:
    """From its kind, its value, and whom it is for. A user may make them only for themselves."""
    kind, value, recipient = typed
    try:
        entry = make_entry(Kind(kind), value, recipient.strip() or maker)
    except ValueError as error:
        raise UserError(str(error)) from error
    if maker and ("@" not in entry.user or users.name_of(entry.user) != maker):
        raise UserError("you can change only your own lists")
    return entry


def describe(entry: Entry) -> str:
    return f"{entry.kind} {entry.value}" + (f" for {entry.user}" if entry.user else "")


def _check(config: Config, entry: Entry, is_by_user: bool) -> None:
    if is_by_user and entry.kind is Kind.ALLOW_EXCEPTION:
        raise UserError("only the administrator can make an exception to the site's policy")
    try:
        check_entry(entry, config.all_own_domains)
    except ValueError as error:
        raise UserError(str(error)) from error


def _why_ignored(connection: Connection, users: Users, entry: Entry) -> str:
    """Tries a new allow entry on the latest mail of its sender that was taken for spam."""
    names = users.names_of(users.name_of(entry.user)) if "@" in entry.user else None
    query = Query(address=entry.sender, usernames=names, actions=_AS_SPAM)
    lists, scopes = Lists([entry]), [entry.user]
    for event in find_events(connection, query, _LATEST_MESSAGES):
        facts = json.loads(read_scan(connection, event.id, event.time).evidence).get("facts")
        senders = senders_of(from_plain(**facts) if facts else Facts(), (event.author,))
        is_ignored = lists.match_on_trust(senders, scopes) and not lists.match(senders, scopes)
        if is_ignored and (remedy := entry_from_client(entry, senders)):
            cause = f"It will not count for mail like {event.id}, whose sender fails the checks"
            return f"{cause}. If that is genuine: {allow_command(remedy)}"
    return ""
