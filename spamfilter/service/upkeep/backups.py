"""Backups and exports, and upgrades after a backup."""

import gzip
import sys
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from spamfilter.config import Config
from spamfilter.errors import UserError
from spamfilter.service.upkeep.files import (
    SQLITE_ENDINGS,
    STANDARD_STREAM,
    dated_backup,
    sqlite_file,
    written_whole,
)
from spamfilter.store import export, tables
from spamfilter.store.backend import Backend, Purpose
from spamfilter.store.contents import read_rows, replace_rows
from spamfilter.store.database import Store, check_exists, format_of, open_backend, read_format
from spamfilter.store.migrations import migrate
from spamfilter.store.sqlite import SqliteFile


class Upgrade(NamedTuple):
    earlier_format: int
    backup: Path


def back_up(config: Config, file: Path) -> None:
    """Always into a SQLite file, and in the format that the store has."""
    check_exists(config.database)
    with closing(open_backend(config.database, create=False)) as backend:
        write_backup(backend, file)


def upgrade(config: Config) -> Upgrade | None:
    """None if there was nothing to do."""
    with closing(open_backend(config.database, create=False)) as backend:
        if (format_of(backend) or tables.FORMAT) == tables.FORMAT:
            return None
        # Under the writers' lock, so that the backup lacks nothing, and only one host makes it.
        with backend.transaction(Purpose.WRITE) as connection:
            if (found := read_format(connection) or tables.FORMAT) >= tables.FORMAT:
                return None
            write_backup(backend, backup := dated_backup(config.backups, f"format-{found}"))
            migrate(connection, found)
    return Upgrade(found, backup)


def write_export(config: Config, file: Path) -> None:
    check_exists(config.database)
    with closing(Store(config.database)) as store, store.reading() as connection:
        _check_is_other(store.backend, file)
        lines = (f"{it}\n" for it in export.as_lines(read_rows(connection)))
        if file == STANDARD_STREAM:
            sys.stdout.writelines(lines)
            return
        with written_whole(file) as draft:
            is_packed = file.suffix.lower() == ".gz"
            with gzip.open(draft, "wt", 1) if is_packed else draft.open("w") as output:
                output.writelines(lines)


def write_backup(backend: Backend, file: Path) -> None:
    _check_is_other(backend, file)
    with written_whole(file) as draft:
        if isinstance(backend, SqliteFile):
            backend.copy_to(draft)
            return
        with (
            backend.transaction(Purpose.READ) as source,
            closing(sqlite_file(draft)) as copy,
            copy.transaction(Purpose.WRITE) as connection,
        ):
            replace_rows(connection, read_rows(source))


def _check_is_other(backend: Backend, file: Path) -> None:
    own = [f"{backend.file.resolve()}{it}" for it in SQLITE_ENDINGS] if backend.file else []
    if str(file.resolve()) in own:
        raise UserError(f"{file} is the database itself")
    if file.exists() and not file.is_file():
        raise UserError(f"{file}: not a file")
