"""A store in one file."""

import os
import shutil
import sqlite3
from contextlib import suppress
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DBAPIError

from spamfilter.store.backend import LOCK_WAIT_SECONDS, Backend, Purpose

# The lesser of these is kept free, since the mail server's queue is often on the same disk.
MIN_FREE_BYTES = 256 * 1024 * 1024
MIN_FREE_SHARE = 0.05

_MIN_REUSED_BYTES = 32 * 1024 * 1024
_UNUSED_BYTES = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"


class SqliteFile(Backend):
    file: Path

    def __init__(self, address: URL, *, create: bool) -> None:
        """Without `create`, a file that does not exist yet reads as empty."""
        self.file = Path(address.database or "")
        self.name = str(self.file)
        if create:
            create_file(self.file)
        elif not self.file.exists():
            self.file.parent.parent.stat()  # or it could never be created
            address = address.set(database=":memory:")
        self.engine = create_engine(address)
        event.listen(self.engine, "connect", _configure)
        self._inode = self._find_inode()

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

    def find_damage(self) -> list[str]:
        with self.transaction(Purpose.READ) as connection:
            found = connection.exec_driver_sql("PRAGMA integrity_check(5)").scalars().all()
            orphans = connection.exec_driver_sql("PRAGMA foreign_key_check").all()
        damage = [" ".join(it.split()) for it in found if it != "ok"]
        return damage + [f"{len(orphans):,} lessons have no message"] * bool(orphans)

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
            connection.exec_driver_sql("VACUUM INTO ?", (str(empty_file),))

    def empty_log(self) -> None:
        """Which still holds what has been deleted."""
        with self.naming_faults(), self.engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def _begin(self, connection: Connection, purpose: Purpose) -> None:
        if purpose is Purpose.READ:
            connection.exec_driver_sql("BEGIN")
            return
        synchronous = "NORMAL" if purpose is Purpose.APPEND else "FULL"
        connection.exec_driver_sql(f"PRAGMA synchronous = {synchronous}")
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {purpose.wait_seconds * 1000}")
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    def _confirm(self) -> None:
        """SQLite goes on writing to a file that has lost its name."""
        if (inode := self._find_inode()) != self._inode:
            self._inode = inode
            self.close()
            raise self.fault("the file has been removed or replaced")

    def _cause_of(self, error: DBAPIError) -> str:
        if self.file.exists() and not os.access(self.file, os.R_OK | os.W_OK):
            return "permission denied; run this as root or as the file's owner"
        return super()._cause_of(error)

    def _find_inode(self) -> int | None:
        with suppress(OSError):
            return self.file.stat().st_ino
        return None


def create_file(file: Path) -> None:
    """Private, since it holds mail, and the folder's owner's, since root may teach first."""
    file.parent.mkdir(mode=0o711, exist_ok=True)  # users' socket is in there too
    with suppress(FileExistsError):
        file.touch(mode=0o600, exist_ok=False)
        if os.geteuid() == 0:
            folder = file.parent.stat()
            os.chown(file, folder.st_uid, folder.st_gid)


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # the driver would begin no transaction for reads
    connection.execute(f"PRAGMA busy_timeout = {LOCK_WAIT_SECONDS * 1000}")
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON")  # as it is on Debian anyway
