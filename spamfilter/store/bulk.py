"""Statements on many rows, handed straight to the driver.

SQLAlchemy's work on the values of the history's rows would cost more than the database's. So they
must be of Python's plain types, and texts must have no NUL, which PostgreSQL refuses.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any

from sqlalchemy import Column, Connection, Select, Table

_VALUES_AT_ONCE = 2_000


class BulkInsert:
    def __init__(
        self,
        table: Table,
        columns: Sequence[str],
        *,
        replacing: Sequence[str] = (),
        adding: Sequence[str] = (),
    ) -> None:
        """In a row that is there already, the columns `replacing` and `adding` are changed."""
        self._start = f'INSERT INTO "{table.name}" ({_listed(columns)})'
        self._width = len(columns)
        changes = [f'"{name}" = excluded."{name}"' for name in replacing]
        changes += [f'"{name}" = "{table.name}"."{name}" + excluded."{name}"' for name in adding]
        key = _listed(column.name for column in table.primary_key)
        self._end = f"ON CONFLICT ({key}) DO UPDATE SET {', '.join(changes)}" if changes else ""

    def run(self, connection: Connection, rows: list[tuple[Any, ...]]) -> None:
        if rows:
            values = _marks(connection, self._width)
            connection.exec_driver_sql(f"{self._start} VALUES ({values}) {self._end}", rows)


def rows_among(
    connection: Connection, query: Select[Any], column: Column[Any], values: Iterable[object]
) -> Iterator[Any]:
    """Those of a query without conditions that have one of these values in a column."""
    start = f'{_as_sql(query)} WHERE "{column.table.name}"."{column.name}"'
    remaining = iter(values)
    while wanted := tuple(islice(remaining, _VALUES_AT_ONCE)):
        sql = f"{start} IN ({_marks(connection, len(wanted))})"
        yield from connection.exec_driver_sql(sql, wanted).all()


@cache
def _as_sql(query: Select[Any]) -> str:
    return str(query)


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def _marks(connection: Connection, count: int) -> str:
    return ",".join(["?" if connection.dialect.name == "sqlite" else "%s"] * count)
