"""What the store needs of a kind of database, whatever format its tables have."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum, auto
from pathlib import Path

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DataError, DBAPIError, IntegrityError

from spamfilter.errors import DatabaseFault, RefusedRows

LOCK_WAIT_SECONDS = 60
SHORT_WAIT_SECONDS = 1  # for what can be done later, and must not keep other jobs waiting


class DatabaseBusy(DatabaseFault):
    """Another writer has the lock, and will let it go."""


class DatabaseDamaged(DatabaseFault):
    """A part of its file cannot be read."""


class StoreLost(DatabaseFault):
    """There was a store, and it is no longer there."""


class Purpose(Enum):
    READ = auto()  # sees the database as it was at one moment
    WRITE = auto()  # one at a time, and on disk when it ends
    WRITE_IF_FREE = auto()
    APPEND = auto()  # rows that depend on no others, and that a power cut may take

    @property
    def wait_seconds(self) -> int:
        is_patient = self in (Purpose.READ, Purpose.WRITE)
        return LOCK_WAIT_SECONDS if is_patient else SHORT_WAIT_SECONDS


class Backend(ABC):
    name: str  # with any password starred
    engine: Engine
    file: Path | None = None

    @contextmanager
    def transaction(self, purpose: Purpose) -> Iterator[Connection]:
        with self.naming_faults(), self.engine.begin() as connection:
            self._begin(connection, purpose)
            yield connection
        if purpose in (Purpose.WRITE, Purpose.WRITE_IF_FREE):
            self._confirm()

    @contextmanager
    def naming_faults(self) -> Iterator[None]:
        try:
            yield
        except (DataError, IntegrityError) as error:
            raise RefusedRows(str(self.fault(self._cause_of(error)))) from error
        except DBAPIError as error:
            raise self._fault_of(error) from error

    def fault(self, cause: str, kind: type[DatabaseFault] = DatabaseFault) -> DatabaseFault:
        return kind(f"database: {self.name}: {cause}")

    def lost(self, cause: str) -> DatabaseFault:
        remedy = "put a backup back with `spamfilter db restore`, or start afresh with `db init`"
        return self.fault(f"{cause}; {remedy}", StoreLost)

    def edition(self) -> object | None:
        """It stays equal for as long as nobody else writes. None if that is not cheap to tell."""
        return None

    def close(self) -> None:
        """Close the connections, which must not cross a fork. They reopen when needed."""
        self.engine.dispose()

    @property
    @abstractmethod
    def has_room(self) -> bool:
        """For what can be done without."""

    @abstractmethod
    def find_damage(self) -> list[str]: ...

    @abstractmethod
    def lacks_table(self, error: DBAPIError) -> bool: ...

    @abstractmethod
    def _begin(self, connection: Connection, purpose: Purpose) -> None: ...

    @abstractmethod
    def _confirm(self) -> None:
        """That what was just written will be found again."""

    def _fault_of(self, error: DBAPIError) -> DatabaseFault:
        return self.fault(self._cause_of(error))

    def _cause_of(self, error: DBAPIError) -> str:
        return " ".join(str(error.orig).split())
