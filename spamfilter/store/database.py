"""Opening the database, and its transactions."""

import os
import secrets
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import (
    Connection,
    Engine,
    Table,
    create_engine,
    event,
    func,
    inspect,
    make_url,
    select,
)
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError

from spamfilter.errors import Unavailable, UserError
from spamfilter.store import tables
from spamfilter.store.migrations import migrate

if TYPE_CHECKING:
    from sqlalchemy.dialects import postgresql

LOCK_WAIT_SECONDS = 60
SHORT_WAIT_SECONDS = 1  # for what can be done later, and must not keep other errands waiting
# The lesser of these is kept free.
MIN_FREE_BYTES = 256 * 1024 * 1024
MIN_FREE_SHARE = 0.05

_MIN_REUSED_BYTES = 32 * 1024 * 1024
_KEY_NAME = "facts"
_KEY = select(tables.secrets.c.value).where(tables.secrets.c.name == _KEY_NAME)
_REVISION = select(tables.store.c.revision)


class Subject(StrEnum):
    """What a change is about."""

    LESSONS = "lessons"
    LISTS = "lists"
    CORRESPONDENTS = "correspondents"
    MODELS = "models"  # rebuilt from the same lessons
    FITTED = "fitted"  # a model of `train`
    CATEGORIES = "categories"  # their lessons
    SORTER = "sorter"  # their model


class Store:
    def __init__(self, url: str, *, create: bool = True) -> None:
        """Without `create`, a SQLite file that does not exist yet reads as empty."""
        try:
            address = make_url(url)
            is_sqlite = address.get_backend_name() == "sqlite"
            self.file = Path(address.database or "") if is_sqlite else None
            self.name = str(self.file or address)  # with any password starred
            if self.file and create:
                _create_file(self.file)
            elif self.file and not self.file.exists():
                self.file.parent.parent.stat()  # or it could never be created
                address = address.set(database=":memory:")
            self._engine = create_engine(address)
        except (ArgumentError, ImportError, ValueError) as error:
            raise UserError(f"database: {error}") from error
        except OSError as error:
            raise UserError(f"database: {error.filename}: {error.strerror}") from error
        if is_sqlite:
            _configure_sqlite(self._engine)
        self._check_format()
        self._inode = self._find_inode()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._transaction("BEGIN") as connection:
            yield connection

    @contextmanager
    def writing(self, *, is_patient: bool = True) -> Iterator[Connection]:
        """One writer at a time. What it writes is on disk when it ends."""
        wait = LOCK_WAIT_SECONDS if is_patient else SHORT_WAIT_SECONDS
        with self._transaction(*_sqlite_begin("FULL", wait)) as connection:
            connection.execute(select(tables.store).with_for_update())
            yield connection
        if (inode := self._find_inode()) != self._inode:
            self._inode = inode
            self.close()
            raise Unavailable(f"database: {self.name}: the file has been removed or replaced")

    def appending(self) -> AbstractContextManager[Connection]:
        """For rows that depend on no others, and that a power cut may take. It costs less."""
        return self._transaction(*_sqlite_begin("NORMAL", SHORT_WAIT_SECONDS))

    @property
    def is_readable(self) -> bool:
        with suppress(Unavailable), self.reading() as connection:
            return latest_revision(connection) >= 0
        return False

    @property
    def has_room(self) -> bool:
        """For what can be done without. The mail server's queue is often on the same disk."""
        if not self.file:
            return True
        try:
            disk = shutil.disk_usage(self.file.parent)
        except OSError as error:
            raise Unavailable(f"database: {self.name}: {error.strerror}") from error
        if disk.free >= min(MIN_FREE_BYTES, disk.total * MIN_FREE_SHARE):
            return True
        with self.reading() as connection:  # the file does not shrink when rows expire
            unused = (
                "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
            )
            inside: int = connection.exec_driver_sql(unused).scalar_one()
        return min(inside, disk.free) >= _MIN_REUSED_BYTES

    def close(self) -> None:
        """Close the connections, which must not cross a fork. They reopen when needed."""
        self._engine.dispose()

    @contextmanager
    def _transaction(self, *sqlite_begin: str) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                for statement in sqlite_begin if self.file else ():
                    connection.exec_driver_sql(statement)
                yield connection
        except DBAPIError as error:
            cause = " ".join(str(error.orig).split())
            if self.file and self.file.exists() and not os.access(self.file, os.R_OK | os.W_OK):
                cause = "permission denied; run this as root or as the file's owner"
            raise Unavailable(f"database: {self.name}: {cause}") from error

    def _find_inode(self) -> int | None:
        """SQLite goes on writing to a file that has lost its name."""
        with suppress(OSError):
            return self.file.stat().st_ino if self.file else None
        return None

    def _check_format(self) -> None:
        with self.reading() as connection:
            found = _format(connection)
        if found is None or found < tables.FORMAT:
            with self._transaction(*_sqlite_begin("FULL", LOCK_WAIT_SECONDS)) as connection:
                found = _format(connection) or self._create_tables(connection)
                if found < tables.FORMAT:
                    migrate(connection, found)
                if found <= tables.FORMAT and not connection.scalar(_KEY):
                    row = {"name": _KEY_NAME, "value": secrets.token_bytes()}
                    connection.execute(tables.secrets.insert(), row)
        if found > tables.FORMAT:
            raise UserError(f"database: {self.name}: written by a later release (format {found})")
        with self.reading() as connection:
            self.key: bytes = connection.execute(_KEY).scalar_one()

    def _create_tables(self, connection: Connection) -> int:
        if set(inspect(connection).get_table_names()) & set(tables.metadata.tables):
            raise UserError(f"database: {self.name}: holds another program's tables")
        tables.metadata.create_all(connection)
        connection.execute(tables.store.insert().values(format=tables.FORMAT, revision=0))
        return tables.FORMAT


def latest_revision(connection: Connection) -> int:
    revision: int = connection.execute(_REVISION).scalar_one()
    return revision


def latest_change(connection: Connection, subject: Subject) -> int:
    changes = tables.changes.c
    query = select(func.max(changes.revision)).where(changes.subject == subject)
    return connection.scalar(query) or 0


def record_change(connection: Connection, subject: Subject) -> int:
    """Returns the new revision."""
    connection.execute(tables.store.update().values(revision=tables.store.c.revision + 1))
    revision = latest_revision(connection)
    row = {"subject": subject, "revision": revision, "time": time.time()}
    connection.execute(tables.changes.insert(), row)
    return revision


def upsert(dialect: str, table: Table) -> "sqlite.Insert | postgresql.Insert":
    """An insert that can say what to do about a row that is there."""
    if dialect == "sqlite":
        return sqlite.insert(table)
    from sqlalchemy.dialects import postgresql  # which takes a while

    return postgresql.insert(table)


def _sqlite_begin(synchronous: str, wait_seconds: int) -> tuple[str, ...]:
    settings = f"synchronous = {synchronous}", f"busy_timeout = {wait_seconds * 1000}"
    return *(f"PRAGMA {it}" for it in settings), "BEGIN IMMEDIATE"


def _format(connection: Connection) -> int | None:
    if not inspect(connection).has_table(tables.store.name):
        return None
    found: int | None = connection.scalar(select(tables.store.c.format))
    return found


def _create_file(file: Path) -> None:
    """Private, since it holds mail, and the folder's owner's, since root may teach first."""
    file.parent.mkdir(mode=0o711, exist_ok=True)  # users' socket is in there too
    with suppress(FileExistsError):
        file.touch(mode=0o600, exist_ok=False)
        if os.geteuid() == 0:
            folder = file.parent.stat()
            os.chown(file, folder.st_uid, folder.st_gid)


def _configure_sqlite(engine: Engine) -> None:
    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        connection.isolation_level = None  # the driver would begin no transaction for reads
        connection.execute(f"PRAGMA busy_timeout = {LOCK_WAIT_SECONDS * 1000}")
        connection.execute("PRAGMA foreign_keys = ON")
        try:
            connection.execute("PRAGMA journal_mode = WAL")  # readers never wait for a writer
        except sqlite3.OperationalError as error:
            # This one does not wait for another process that is creating the file, and setting it.
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
