"""A store in one file."""

import os
import random
import shutil
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, ExceptionContext, create_engine, event
from sqlalchemy.exc import DBAPIError

from spamfilter.errors import DatabaseFault
from spamfilter.store.backend import (
    LOCK_WAIT_SECONDS,
    Backend,
    DatabaseBusy,
    DatabaseDamaged,
    Purpose,
)

# The lesser of these is kept free, since the mail server's queue is often on the same disk.
MIN_FREE_BYTES = 256 * 1024 * 1024
MIN_FREE_SHARE = 0.05

MISSING = "the file is missing"
EMPTY = "it has been emptied"
MALFORMED = "the file is malformed; `db backup` saves what it can, and `db restore` replaces it"

_MAX_PAUSE_SECONDS = 0.05
_NO_ROOM_FOR_INDEX = (sqlite3.SQLITE_IOERR_SHMOPEN, sqlite3.SQLITE_IOERR_SHMSIZE)
_IS_EXCLUSIVE = "is_exclusive"
_MIN_REUSED_BYTES = 32 * 1024 * 1024
_UNUSED_BYTES = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"


class SqliteFile(Backend):
    file: Path

    def __init__(self, address: URL, *, in_memory: bool = False) -> None:
        """It never creates the file. `in_memory` stands in for one that does not exist yet."""
        self.file = Path(address.database or "")
        self.name = str(self.file)
        self._inode = self._find_inode()
        self._is_in_memory = in_memory
        self._had_content = False
        self.engine = create_engine(address.set(database=":memory:") if in_memory else address)
        if not in_memory:
            event.listen(self.engine, "do_connect", self._connect)
            event.listen(self.engine, "checkin", _let_others_in)
        event.listen(self.engine, "connect", _configure)
        event.listen(self.engine, "handle_error", self._name_garbled_fault)

    @property
    def has_room(self) -> bool:
        try:
            disk = shutil.disk_usage(self.file.parent)
        except OSError as error:
            raise self.fault(str(error.strerror)) from error
        if disk.free >= min(MIN_FREE_BYTES, disk.total * MIN_FREE_SHARE):
            return True
        with self.transaction(Purpose.READ) as connection:  # the file does not shrink
            inside: int = connection.exec_driver_sql(_UNUSED_BYTES).scalar_one()
        return min(inside, disk.free) >= _MIN_REUSED_BYTES

    def edition(self) -> object | None:
        with suppress(OSError, sqlite3.Error, DBAPIError):
            found = self.file.stat()  # since SQLite notices neither removal nor damage
            with closing(self.engine.raw_connection()) as pooled:
                connection: Any = pooled.driver_connection
                version = connection.execute("PRAGMA data_version").fetchall()
            return connection, version, found.st_ino, found.st_size, found.st_ctime_ns
        return None

    def find_damage(self) -> list[str]:
        try:
            with self.transaction(Purpose.READ) as connection:
                found = connection.exec_driver_sql("PRAGMA integrity_check(5)").scalars().all()
                if found != ["ok"]:
                    return [" ".join(line.split()) for line in found]
                orphans = connection.exec_driver_sql("PRAGMA foreign_key_check").all()
        except DatabaseDamaged:
            return ["some pages of the file cannot be read"]
        return [f"{len(orphans):,} rows belong to one that is missing"] * bool(orphans)

    def lacks_table(self, error: DBAPIError) -> bool:
        return str(error.orig).startswith("no such table")

    def use_write_ahead_log(self) -> None:
        """So that readers never wait for a writer. It changes the file, and lasts."""
        with self.naming_faults(), self.engine.connect() as connection:
            try:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            except DBAPIError as error:
                # It does not wait for another process that is creating the file, and setting it.
                if getattr(error.orig, "sqlite_errorcode", None) != sqlite3.SQLITE_BUSY:
                    raise

    def copy_to(self, empty_file: Path) -> None:
        """As it is at one moment, while others write on."""
        with self.naming_faults(), self.engine.connect() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(empty_file.absolute()),))

    def _begin(self, connection: Connection, purpose: Purpose) -> None:
        self._confirm()
        if purpose is Purpose.READ:
            connection.exec_driver_sql("BEGIN")
            return
        synchronous = "NORMAL" if purpose is Purpose.APPEND else "FULL"
        connection.exec_driver_sql(f"PRAGMA synchronous = {synchronous}")
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {purpose.wait_seconds * 1000}")
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    def _confirm(self) -> None:
        """SQLite goes on using a file that has lost its name, and the pages that it has cached."""
        if self._is_in_memory:
            return
        try:
            found = self.file.stat()
        except FileNotFoundError:
            self.close()
            raise self.lost(MISSING) from None
        except OSError as error:
            raise self.fault(str(error.strerror)) from error
        known, self._inode = self._inode, found.st_ino
        if known not in (None, found.st_ino):
            self.close()
            raise self.fault("the file has been removed or replaced")
        if self._had_content and not found.st_size:
            self.close()
            raise self.lost(EMPTY)
        self._had_content = found.st_size > 0

    def _connect(
        self, _dialect: object, record: Any, _arguments: object, options: dict[str, Any]
    ) -> sqlite3.Connection:
        address = f"{self.file.absolute().as_uri()}?mode=rw"  # or it would create the file
        options = options | {"uri": True, "timeout": LOCK_WAIT_SECONDS}
        connection: sqlite3.Connection = sqlite3.connect(address, **options)
        try:
            connection.execute("PRAGMA schema_version")
        except sqlite3.Error as error:
            connection.close()
            if error.sqlite_errorcode not in _NO_ROOM_FOR_INDEX:
                raise
            connection = _connect_alone(address, options)
            record.info[_IS_EXCLUSIVE] = True
        return connection

    def _name_garbled_fault(self, context: ExceptionContext) -> None:
        """SQLite's message quotes a damaged schema, and the driver cannot decode that."""
        if isinstance(context.original_exception, UnicodeDecodeError):
            raise self.fault(MALFORMED, DatabaseDamaged)

    def _fault_of(self, error: DBAPIError) -> DatabaseFault:
        code = getattr(error.orig, "sqlite_errorcode", 0) & 0xFF  # without the extended part
        if code == sqlite3.SQLITE_BUSY:
            return self.fault(self._cause_of(error), DatabaseBusy)
        # The driver's own error, for text that is not UTF-8, has no code and quotes the text.
        if code == sqlite3.SQLITE_CORRUPT or str(error.orig).startswith("Could not decode"):
            return self.fault(MALFORMED, DatabaseDamaged)
        if code == sqlite3.SQLITE_CANTOPEN and not self._find_inode():
            return self.lost(MISSING)
        return super()._fault_of(error)

    def _cause_of(self, error: DBAPIError) -> str:
        if self.file.exists() and not os.access(self.file, os.R_OK | os.W_OK):
            return "permission denied; run this as root or as the file's owner"
        return super()._cause_of(error)

    def _find_inode(self) -> int | None:
        with suppress(OSError):
            return self.file.stat().st_ino
        return None


def sqlite_file(file: Path) -> SqliteFile:
    return SqliteFile(URL.create("sqlite", database=str(file)))


def create_file(file: Path) -> None:
    """Private, since it holds mail, and the folder's owner's, since root may teach first."""
    file.parent.mkdir(mode=0o711, exist_ok=True)  # users' socket is in there too
    with suppress(FileExistsError):
        file.touch(mode=0o600, exist_ok=False)
        if os.geteuid() == 0:
            folder = file.parent.stat()
            os.chown(file, folder.st_uid, folder.st_gid)


def _connect_alone(address: str, options: dict[str, Any]) -> sqlite3.Connection:
    """For a full disk. With the file to itself, SQLite has its log's index in memory.

    Two that waited for it at once would each keep the other out, so each lets go and tries again.
    """
    deadline, options = time.monotonic() + LOCK_WAIT_SECONDS, options | {"timeout": 0}
    while True:
        connection: sqlite3.Connection = sqlite3.connect(address, **options)
        try:
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            connection.execute("PRAGMA schema_version")
            return connection
        except sqlite3.Error as error:
            connection.close()
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
        time.sleep(random.uniform(0, _MAX_PAUSE_SECONDS))


def _let_others_in(_connection: object, record: Any) -> None:
    if record.info.pop(_IS_EXCLUSIVE, False):
        record.close()  # which alone gives up the lock


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # the driver would begin no transaction for reads
    connection.execute(f"PRAGMA busy_timeout = {LOCK_WAIT_SECONDS * 1000}")
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON")  # as it is on Debian anyway
