"""A store that several hosts share."""

from typing import Any

from sqlalchemy import URL, Connection, create_engine, event, func, select
from sqlalchemy.exc import DBAPIError

from spamfilter.errors import missing_extra
from spamfilter.store import tables
from spamfilter.store.backend import Backend, Purpose

# So that each end gives up on a host that has vanished, and frees its lock. The URL may differ.
_CLIENT_OPTIONS = {
    "application_name": "spamfilter",
    "client_encoding": "utf8",
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "2",
    "tcp_user_timeout": "15000",
}
_SERVER_OPTIONS = (
    "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 5"
)
# Held mail must be on disk before its sender is told so. Any other level has that.
_DURABLE = (
    "SELECT set_config('synchronous_commit', 'on', true) "
    "WHERE current_setting('synchronous_commit') = 'off'"
)
_POOLED_NAME = "spamfilter, pooled"  # tells of us where a session's lock cannot
_UNDEFINED_TABLE = "42P01"
_WRITERS_LOCK = int.from_bytes(b"spamfilt")
_PRESENCE_LOCK = int.from_bytes(b"spam")  # each connection shares it, so that others can tell
_OTHERS = f"""
    SELECT EXISTS (
        SELECT FROM pg_locks JOIN pg_database ON pg_database.oid = database
        WHERE datname = current_database() AND pid != pg_backend_pid()
        AND locktype = 'advisory' AND classid = 0 AND objid = {_PRESENCE_LOCK}
    ) OR EXISTS (
        SELECT FROM pg_stat_activity
        WHERE datname = current_database() AND application_name = '{_POOLED_NAME}'
    )
"""


class PostgresqlServer(Backend):
    def __init__(self, address: URL) -> None:
        self.name = str(address.set(query={}))  # which may have a password too
        if "+" not in address.drivername:
            address = address.set(drivername="postgresql+psycopg")
        address = address.update_query_dict({**_CLIENT_OPTIONS, **address.query})
        try:
            self.engine = create_engine(address, pool_pre_ping=True, hide_parameters=True)
        except ImportError as error:
            raise missing_extra("PostgreSQL", "postgresql", error) from error
        event.listen(self.engine, "connect", _configure)
        _limit_partial_indexes()

    @property
    def has_room(self) -> bool:
        return True  # only its own host can tell

    @property
    def has_other_clients(self) -> bool:
        with self.transaction(Purpose.READ) as connection:
            if connection.info["is_pooled"]:
                raise self.fault("a pooler hides who else uses it; connect directly for this")
            return bool(connection.exec_driver_sql(_OTHERS).scalar_one())

    def find_damage(self) -> list[str]:
        return []  # the server looks after its own files

    def lacks_table(self, error: DBAPIError) -> bool:
        return getattr(error.orig, "sqlstate", None) == _UNDEFINED_TABLE

    def _begin(self, connection: Connection, purpose: Purpose) -> None:
        if purpose is Purpose.READ:
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            return
        then = (
            "SET LOCAL synchronous_commit = off"
            if purpose is Purpose.APPEND
            else f"{_DURABLE}; SELECT pg_advisory_xact_lock({_WRITERS_LOCK})"
        )
        connection.exec_driver_sql(
            "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; "
            f"SET LOCAL lock_timeout = '{purpose.wait_seconds}s'; {then}"
        )

    def _confirm(self) -> None:
        pass


def continue_numbering(connection: Connection) -> None:
    """After rows have been put in with numbers of their own."""
    numbered = tables.history, tables.actions, tables.reports
    for column in (tables.messages.c.id, *(table.c.number for table in numbered)):
        sequence = func.pg_get_serial_sequence(column.table.name, column.name)
        connection.execute(select(func.setval(sequence, func.max(column))))


def _limit_partial_indexes() -> None:
    """As they are for SQLite. Said in the schema, it would load this dialect into every process."""
    for table in tables.metadata.tables.values():
        for options in (index.dialect_options for index in table.indexes):
            options["postgresql"]["where"] = options["sqlite"]["where"]


def _configure(connection: Any, record: Any) -> None:
    """A pooler may give each transaction another session, so nothing can be left in one."""
    (pid,) = connection.execute("SELECT pg_backend_pid()").fetchone()
    # It greets its clients with a number of its own making, since it has to route their cancels.
    record.info["is_pooled"] = pid != connection.info.backend_pid
    if record.info["is_pooled"]:
        connection.prepare_threshold = None
        connection.execute(f"SET application_name = '{_POOLED_NAME}'")  # which it carries along
    else:
        connection.execute(f"{_SERVER_OPTIONS}; SELECT pg_advisory_lock_shared({_PRESENCE_LOCK})")
    connection.commit()
