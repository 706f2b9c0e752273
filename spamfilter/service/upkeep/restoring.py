"""Puts a backup or an export in the store's place."""

import gzip
import os
import shutil
import socket
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from spamfilter.config import Config
from spamfilter.errors import DatabaseFault, UserError
from spamfilter.service.upkeep.backups import format_of, write_backup
from spamfilter.service.upkeep.files import (
    SQLITE_ENDINGS,
    STANDARD_STREAM,
    dated_backup,
    naming,
    sqlite_file,
    written_whole,
)
from spamfilter.store import export, tables
from spamfilter.store.backend import Backend, Purpose
from spamfilter.store.contents import Row, is_empty, read_rows, replace_rows
from spamfilter.store.database import open_backend, read_format
from spamfilter.store.migrations import migrate
from spamfilter.store.postgresql import PostgresqlServer


def restore(config: Config, file: Path, *, may_replace: bool) -> Path | None:
    """Returns where the earlier contents have been put."""
    _check_is_free(config, may_replace)
    with (
        naming(file),
        _as_current(config, file) as backup,
        backup.transaction(Purpose.READ) as connection,
    ):
        return _replace(config, read_rows(connection))


def read_export(config: Config, file: Path, *, may_replace: bool) -> Path | None:
    """The same."""
    _check_is_free(config, may_replace)
    opener = gzip.open if file.suffix.lower() == ".gz" else open
    with naming(file):
        if file == STANDARD_STREAM:
            return _replace(config, export.from_lines("standard input", sys.stdin))
        with opener(file, "rt", encoding="utf-8-sig") as lines:
            return _replace(config, export.from_lines(str(file), lines))


def _replace(config: Config, rows: Iterable[Row]) -> Path | None:
    """Nothing changes unless all of the rows can be read."""
    with closing(open_backend(config.database, create=False)) as backend:
        kept = dated_backup(config, "replaced") if _holds_anything(backend) else None
        if not backend.file:
            if kept:
                write_backup(backend, kept)
            _fill(backend, rows)
            return kept
    # A damaged file can be neither backed up nor written to, so it is moved aside.
    kept, file = kept and backend.file.with_name(kept.name), backend.file.resolve()
    with written_whole(file, as_owner=True) as draft:
        with closing(sqlite_file(draft)) as fresh:
            _fill(fresh, rows)
        for ending in SQLITE_ENDINGS:
            with suppress(FileNotFoundError):
                old = Path(f"{file}{ending}")
                shutil.move(old, f"{kept}{ending}") if kept else old.unlink()
    return kept


def _fill(backend: Backend, rows: Iterable[Row]) -> None:
    with backend.transaction(Purpose.WRITE) as connection:
        replace_rows(connection, rows)
        if (found := read_format(connection)) is None:
            raise UserError("the file has no row for the table `store`")
        migrate(connection, found)


@contextmanager
def _as_current(config: Config, file: Path) -> Iterator[Backend]:
    """A backup, or if it has an earlier format, a migrated copy."""
    file.stat()
    with closing(sqlite_file(file)) as backup:
        if not (found := format_of(backup)):
            raise UserError(f"{file}: not a backup of spamfilter's")
        if damage := backup.find_damage():
            raise UserError(f"{file}: it is damaged: {damage[0]}")
        if found == tables.FORMAT:
            yield backup
            return
        config.backups.mkdir(mode=0o711, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=config.backups) as scratch:
            backup.copy_to(Path(scratch.name))
            with closing(sqlite_file(Path(scratch.name))) as copy:
                with copy.transaction(Purpose.WRITE) as connection:
                    migrate(connection, found)
                yield copy


def _check_is_free(config: Config, may_replace: bool) -> None:
    """A daemon would go on from what it has in memory."""
    with socket.socket(socket.AF_UNIX) as probe, suppress(OSError):
        probe.connect(str(config.socket))
        raise UserError("the daemon is running; stop it first")
    with closing(open_backend(config.database, create=False)) as backend:
        if isinstance(backend, PostgresqlServer) and backend.has_other_clients:
            raise UserError("a daemon or a command is using the database; stop it on every host")
        if _holds_anything(backend) and not may_replace:
            raise UserError(f"{backend.name} is not empty; --replace sets what it holds aside")


def _holds_anything(backend: Backend) -> bool:
    try:
        format_of(backend)
        with backend.transaction(Purpose.READ) as connection:
            return not is_empty(connection)
    except DatabaseFault:
        if backend.file and os.access(backend.file, os.R_OK | os.W_OK):
            return True  # it is damaged
        raise
