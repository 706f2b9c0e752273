"""Opening the store, its transactions, and its revisions."""

import secrets
import time
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import URL, Connection, Table, func, inspect, make_url, select
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError

from spamfilter.errors import UserError
from spamfilter.store import tables
from spamfilter.store.backend import Backend, Purpose
from spamfilter.store.marker import Marker, store_id
from spamfilter.store.postgresql import PostgresqlServer
from spamfilter.store.sqlite import EMPTY, MISSING, SqliteFile, create_file, sqlite_file

if TYPE_CHECKING:
    from sqlalchemy.dialects import postgresql

KEY_NAME = "facts"
_KEY = select(tables.secrets.c.value).where(tables.secrets.c.name == KEY_NAME)
_FORMAT = select(tables.store.c.format)
_FORMAT_AND_KEY = select(tables.store.c.format, _KEY.scalar_subquery())
_REVISION = select(tables.store.c.revision)
_REPLACED = "it holds another store than this host has used"


class Subject(StrEnum):
    """What a change is about."""

    LESSONS = "lessons"
    LISTS = "lists"  # an entry, a user's threshold or a rule's points
    ENTRIES = "entries"  # of the lists, in a way that their edits do not tell
    CORRESPONDENTS = "correspondents"
    MODELS = "models"  # rebuilt from the same lessons
    FITTED = "fitted"  # a model of `train`
    CATEGORIES = "categories"  # their lessons
    CLASSIFIER = "sorter"  # their model
    CAMPAIGNS = "campaigns"  # those that are spreading
    POPULAR = "popular"  # the list of domains


class EarlierFormat(UserError):
    pass


class Store:
    def __init__(self, url: str, *, create: bool = True, key: bytes = b"") -> None:
        """Only the first use creates a store; without `create`, it reads as empty until then.

        With the `key` of a store that is known, nothing is asked of the database yet.
        """
        self.backend = _backend_at(url)
        self.name = self.backend.name
        self.key = key
        self.is_stand_in = False  # for one that does not exist yet; it keeps nothing
        try:
            self.key = key or self._open(url, create)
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
    def has_room(self) -> bool:
        return self.backend.has_room

    def close(self) -> None:
        self.backend.close()

    @contextmanager
    def _transaction(self, purpose: Purpose) -> Iterator[Connection]:
        try:
            with self.backend.transaction(purpose) as connection:
                self._check_is_same(connection)
                yield connection
        except (ValueError, zlib.error) as error:  # from whichever reader met it
            self._blame_damaged_lessons(error)
            raise

    def _blame_damaged_lessons(self, error: Exception) -> None:
        from spamfilter.store import damage  # which loads the learners

        with self.backend.transaction(Purpose.READ) as connection:
            if numbers := damage.find_damaged_lessons(connection):
                cause = f"damaged: {damage.name_lessons(connection, numbers)}"
                remedy = "`spamfilter db rebuild` drops that, and keeps the rest"
                raise damage.DamagedLessons(f"database: {self.name}: {cause}; {remedy}") from error

    def _check_is_same(self, connection: Connection) -> None:
        try:
            found, key = connection.execute(_FORMAT_AND_KEY).first() or (None, None)
        except DBAPIError as error:
            if not self.backend.lacks_table(error):
                raise
            found = key = None
        if not found:
            raise self.backend.lost(EMPTY)
        if found != tables.FORMAT:  # another host has upgraded it meanwhile
            raise self.backend.fault(f"it has format {found} now; upgrade, and restart")
        if key != self.key:
            raise self.backend.lost(_REPLACED)

    def _open(self, url: str, create: bool) -> bytes:
        """Returns the store's key."""
        marker = Marker(url, self.backend)
        known = marker.read()
        if not (found := _find_store(url, self.backend)):
            if not create:
                self.backend.close()
                self.backend, self.is_stand_in = _in_memory(self.backend), True
                return _create_tables(self.backend)
            _create(self.backend)
        elif found < tables.FORMAT:
            remedy = "restart the daemon, or run `spamfilter db upgrade`"
            raise EarlierFormat(f"database: {self.name}: it is from an earlier release; {remedy}")
        if isinstance(self.backend, SqliteFile):
            self.backend.use_write_ahead_log()
        if not (key := key_of(self.backend)):
            raise self.backend.lost(EMPTY)
        if known != store_id(key):
            marker.write(key)
        return key


def open_backend(url: str, *, create: bool) -> Backend:
    """The database, whatever it holds. Without `create`, a missing SQLite file reads as empty."""
    backend = _backend_at(url)
    with _naming_files():
        if backend.file and not backend.file.exists():
            if not create:
                return _in_memory(backend)
            create_file(backend.file)
    return backend


def _find_store(url: str, backend: Backend) -> int | None:
    # The signs of use are read first, since a program that creates the store leaves them last.
    known = Marker(url, backend).read()
    with _naming_files():
        if backend.file:
            was_used = known is not None or Path(f"{backend.file}-wal").exists()
            if not backend.file.exists():
                if was_used:
                    raise backend.lost(MISSING)
                return None
            if not backend.file.stat().st_size:
                raise backend.lost(EMPTY)
    with backend.transaction(Purpose.READ) as connection:
        if (known is not None or _has_own_tables(connection)) and not read_format(connection):
            raise backend.lost(EMPTY)
    found = format_of(backend)
    # A host that is new cannot know of the loss, and fills a dropped database as its first start.
    if known and not backend.file and (key := key_of(backend)) and store_id(key) != known:
        raise backend.lost(_REPLACED)
    return found


def find_store(url: str) -> int | None:
    """Its format, or None before the first use. Raises `StoreLost` if there has been one."""
    with closing(_backend_at(url)) as backend:
        return _find_store(url, backend)


def check_exists(url: str) -> None:
    """Where a store that is yet to be created must not be taken for an empty one."""
    with closing(_backend_at(url)) as backend:
        if not _find_store(url, backend):
            raise UserError(f"database: {backend.name}: nothing has been stored there yet")


def initialise(url: str) -> bool:
    """This host takes the store that is there, or else a new one. Returns whether it is new."""
    with closing(open_backend(url, create=False)) as backend:
        is_new = not format_of(backend)
    with closing(_backend_at(url)) as backend, _naming_files():
        if is_new and backend.file and not (backend.file.exists() and backend.file.stat().st_size):
            _clear_away(backend.file.resolve())
        if is_new:
            _create(backend)
        if key := key_of(backend):
            Marker(url, backend).write(key)
    return is_new


def key_of(backend: Backend) -> bytes | None:
    """Stores of the first formats have none."""
    with backend.transaction(Purpose.READ) as connection:
        has_secrets = inspect(connection).has_table(tables.secrets.name)
        return connection.scalar(_KEY) if has_secrets else None


def _backend_at(url: str) -> Backend:
    try:
        address = make_url(url)
        if address.drivername == "postgres":  # as libpq takes it too
            address = address.set(drivername="postgresql")
        if (kind := address.get_backend_name()) == "sqlite":
            return SqliteFile(address)
        if kind == "postgresql":
            return PostgresqlServer(address)
    except (ArgumentError, ImportError, ValueError) as error:
        raise UserError(f"database: {error}") from error
    raise UserError(f"database: expected sqlite or postgresql, not {kind}")


def _in_memory(instead_of: Backend) -> Backend:
    if instead_of.file:
        with _naming_files():
            instead_of.file.parent.parent.stat()  # or it could never be created
    return SqliteFile(URL.create("sqlite", database=instead_of.name), in_memory=True)


@contextmanager
def _naming_files() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"database: {error.filename}: {error.strerror}") from error


def _create(backend: Backend) -> None:
    """A file gets its name once it is whole, so an empty one is never a store in the making."""
    if not backend.file or backend.file.exists():
        _create_tables(backend)
        return
    file = backend.file.resolve()
    draft = file.with_name(f".{file.name}.{secrets.token_hex(4)}")
    with _naming_files():
        create_file(draft)
        try:
            with closing(sqlite_file(draft)) as fresh:
                _create_tables(fresh)
                fresh.use_write_ahead_log()
            with suppress(FileExistsError):  # another program was faster
                file.hardlink_to(draft)
        finally:
            draft.unlink()


def _create_tables(backend: Backend) -> bytes:
    """Returns the store's key."""
    with backend.transaction(Purpose.WRITE) as connection:
        if not read_format(connection):
            check_names_are_free(backend, connection)
            tables.metadata.create_all(connection)
            connection.execute(tables.store.insert().values(format=tables.FORMAT, revision=0))
            ensure_key(connection)
        return read_key(connection)


def _clear_away(file: Path) -> None:
    """SQLite would apply the log to the new file. It is kept, in case the old one turns up."""
    file.unlink(missing_ok=True)
    Path(f"{file}-shm").unlink(missing_ok=True)
    with suppress(FileNotFoundError):
        Path(f"{file}-wal").rename(f"{file}-wal.old")


def _has_own_tables(connection: Connection) -> bool:
    inspector, name = inspect(connection), tables.store.name
    columns = inspector.get_columns(name) if inspector.has_table(name) else []
    return {column["name"] for column in columns} >= {"format", "revision"}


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
    taken = set(inspect(connection).get_table_names()) & set(tables.metadata.tables)
    if taken and not _has_own_tables(connection):
        raise UserError(f"database: {backend.name}: holds another program's tables")


def read_key(connection: Connection) -> bytes:
    key: bytes = connection.execute(_KEY).scalar_one()
    return key


def ensure_key(connection: Connection) -> None:
    if not connection.scalar(_KEY):
        row = {"name": KEY_NAME, "value": secrets.token_bytes()}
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
