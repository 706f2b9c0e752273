"""Edits and shows the allow and block lists."""

from collections.abc import Sequence
from contextlib import closing

from spamfilter.config import Config
from spamfilter.errors import UserError
from spamfilter.rules.lists import Entry, Kind, make_entry, read_list_files
from spamfilter.store.database import Store
from spamfilter.store.list_entries import add_entry, count_entries, read_entries, remove_entry
from spamfilter.users import Users

MAX_OWN_ENTRIES = 10_000  # that users make themselves

_RIVALS = (Kind.ALLOW, Kind.ALLOW_AUTHENTICATED, Kind.BLOCK)  # each replaces the others


def add_entries(config: Config, entries: Sequence[Entry], *, limited: bool = False) -> list[str]:
    """An entry replaces its opposite. Returns what was done, in words."""
    for entry in entries if limited else ():
        if entry.kind.allows and entry.value.isalpha():
            raise UserError(f"{entry.value!r} would let in all who end so: give the whole domain")
    in_files = set(read_list_files(config.lists))
    done = []
    with closing(Store(config.database)) as store, store.writing() as connection:
        for entry in entries:
            kinds = (it for it in _RIVALS if entry.kind in _RIVALS and it is not entry.kind)
            rivals = [entry._replace(kind=kind) for kind in kinds]
            done += [f"Removed: {describe(it)}" for it in rivals if remove_entry(connection, it)]
            is_new = add_entry(connection, entry)
            done.append(f"{'Added' if is_new else 'Already there'}: {describe(entry)}")
            for rival in in_files.intersection(rivals) if entry.kind.allows else ():
                if rival.kind is not Kind.ALLOW_AUTHENTICATED:
                    done.append(f"A list file still has this, and it wins: {describe(rival)}")
        for user in {entry.user for entry in entries} if limited else ():
            if count_entries(connection, user) > MAX_OWN_ENTRIES:
                raise UserError(f"{user} may have {MAX_OWN_ENTRIES:,} entries at most")
    return done


def remove_entries(config: Config, entries: Sequence[Entry]) -> list[str]:
    in_files = set(read_list_files(config.lists))
    done = []
    with closing(Store(config.database)) as store, store.writing() as connection:
        for entry in entries:
            was_there = remove_entry(connection, entry)
            if entry.kind is Kind.ALLOW:
                was_there |= remove_entry(connection, entry._replace(kind=Kind.ALLOW_AUTHENTICATED))
            if entry in in_files:
                raise UserError(f"{describe(entry)} comes from a list file; remove it there")
            done.append(f"{'Removed' if was_there else 'Not there'}: {describe(entry)}")
    return done


def all_entries(config: Config) -> list[tuple[Entry, str]]:
    """Each with where it comes from."""
    with closing(Store(config.database, create=False)) as store, store.reading() as connection:
        stored = [(entry, "command") for entry in read_entries(connection)]
    return sorted({*stored, *((entry, "file") for entry in read_list_files(config.lists))})


def entries_of(config: Config, user: str) -> list[tuple[Entry, str]]:
    """Those for any of a user's addresses."""
    users = Users(config.users)
    personal = (it for it in all_entries(config) if "@" in it[0].user)
    return [it for it in personal if users.name_of(it[0].user) == users.name_of(user)]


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
