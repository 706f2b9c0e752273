"""Opening the store, its transactions, and its revisions."""

import secrets
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from enum import StrEnum
from typing import TYPE_CHECKING

from sqlalchemy import Connection, Table, func, inspect, make_url, select
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import ArgumentError

from spamfilter.errors import Unavailable, UserError
from spamfilter.store import tables
from spamfilter.store.backend import Backend, Purpose
from spamfilter.store.postgresql import PostgresqlServer
from spamfilter.store.sqlite import SqliteFile

if TYPE_CHECKING:
    from sqlalchemy.dialects import postgresql

_KEY_NAME = "facts"
_KEY = select(tables.secrets.c.value).where(tables.secrets.c.name == _KEY_NAME)
_FORMAT = select(tables.store.c.format)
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


class EarlierFormat(UserError):
    pass


class Store:
    def __init__(self, url: str, *, create: bool = True) -> None:
        """Without `create`, a SQLite file that does not exist yet reads as empty."""
        self.backend = open_backend(url, create=create)
        self.name = self.backend.name
        try:
            self.key = self._prepare()
        except BaseException:
            self.close()
            raise

    def reading(self) -> AbstractContextManager[Connection]:
        return self._transaction(Purpose.READ)

    def writing(self, *, is_patient: bool = True) -> AbstractContextManager[Connection]:
        return self._transaction(Purpose.WRITE if is_patient else Purpose.WRITE_IF_FREE)

    def appending(self) -> AbstractContextManager[Connection]:
        return self._transaction(Purpose.APPEND)

    @property
    def is_readable(self) -> bool:
        with suppress(Unavailable), self.reading():
            return True
        return False

    @property
    def has_room(self) -> bool:
        return self.backend.has_room

    def close(self) -> None:
        self.backend.close()

    @contextmanager
    def _transaction(self, purpose: Purpose) -> Iterator[Connection]:
        with self.backend.transaction(purpose) as connection:
            # Another host may have upgraded it meanwhile.
            if (found := connection.scalar(_FORMAT)) != tables.FORMAT:
                raise self.backend.fault(f"it has format {found} now; upgrade, and restart")
            yield connection

    def _prepare(self) -> bytes:
        """Returns the store's key."""
        found = format_of(self.backend)
        if found and found < tables.FORMAT:
            remedy = "restart the daemon, or run `spamfilter db upgrade`"
            raise EarlierFormat(f"database: {self.name}: it is from an earlier release; {remedy}")
        if isinstance(self.backend, SqliteFile):
            self.backend.use_write_ahead_log()
        if not found:
            with self.backend.transaction(Purpose.WRITE) as connection:
                if not read_format(connection):
                    self._create_tables(connection)
        with self.reading() as connection:
            key: bytes = connection.execute(_KEY).scalar_one()
        return key

    def _create_tables(self, connection: Connection) -> None:
        check_names_are_free(self.backend, connection)
        tables.metadata.create_all(connection)
        connection.execute(tables.store.insert().values(format=tables.FORMAT, revision=0))
        ensure_key(connection)


def open_backend(url: str, *, create: bool) -> Backend:
    try:
        address = make_url(url)
        if address.drivername == "postgres":  # as libpq takes it too
            address = address.set(drivername="postgresql")
        if (kind := address.get_backend_name()) == "sqlite":
            return SqliteFile(address, create=create)
        if kind == "postgresql":
            return PostgresqlServer(address)
    except (ArgumentError, ImportError, ValueError) as error:
        raise UserError(f"database: {error}") from error
    except OSError as error:
        raise UserError(f"database: {error.filename}: {error.strerror}") from error
    raise UserError(f"database: expected sqlite or postgresql, not {kind}")


def check_exists(url: str) -> None:
    """Where a store that is missing must not be taken for an empty one."""
    with closing(open_backend(url, create=False)) as backend:
        if format_of(backend) is None:
            raise UserError(f"database: {backend.name}: nothing has been stored there yet")


def read_format(connection: Connection) -> int | None:
    """None if there is no store yet."""
    if not inspect(connection).has_table(tables.store.name):
        return None
    found: int | None = connection.scalar(_FORMAT)
    return found


def format_of(backend: Backend) -> int | None:
    """The same, but a later one is refused."""
    with backend.transaction(Purpose.READ) as connection:
        found = read_format(connection)
    if found and found > tables.FORMAT:
        raise UserError(f"database: {backend.name}: written by a later release (format {found})")
    return found


def check_names_are_free(backend: Backend, connection: Connection) -> None:
    """For a database that has no store yet."""
    if set(inspect(connection).get_table_names()) & set(tables.metadata.tables):
        raise UserError(f"database: {backend.name}: holds another program's tables")


def ensure_key(connection: Connection) -> None:
    if not connection.scalar(_KEY):
        row = {"name": _KEY_NAME, "value": secrets.token_bytes()}
        connection.execute(tables.secrets.insert(), row)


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
    connection.execute(tables.changes.delete().where(tables.changes.c.subject == subject))
    row = {"subject": subject, "revision": revision, "time": time.time()}
    connection.execute(tables.changes.insert(), row)
    return revision


def upsert(dialect: str, table: Table) -> "sqlite.Insert | postgresql.Insert":
    """An insert that can say what to do about a row that is there."""
    if dialect == "sqlite":
        return sqlite.insert(table)
    from sqlalchemy.dialects import postgresql  # which takes a while

    return postgresql.insert(table)
