"""All that a store holds, row by row: what backups, exports and moves are made of."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from sqlalchemy import Connection, Table, inspect, select

from spamfilter.store import tables
from spamfilter.store.postgresql import continue_numbering

Row = tuple[Table, dict[str, Any]]

_ROWS_AT_ONCE = 500
_BYTES_AT_ONCE = 16 * 1024 * 1024
_WITH_LARGE_ROWS = (tables.held, tables.fitted, tables.snapshots)
_OWN_BOOKKEEPING = (
    tables.store,
    tables.changes,
    tables.list_edits,
    tables.models,
    tables.snapshots,
    tables.actions,
    tables.stretches,
)
_ROWS_AT_START = {tables.secrets: 1}  # the key, but no password or token


def read_rows(connection: Connection) -> Iterator[Row]:
    """In an order in which they can be put back. An earlier format has less.

    The backup that a later release makes of PostgreSQL has its new columns too, unfilled.
    """
    inspector = inspect(connection)
    for table in tables.metadata.sorted_tables:
        if not inspector.has_table(table.name):
            continue
        there = {column["name"] for column in inspector.get_columns(table.name)}
        columns = (column for column in table.c if column.name in there)
        query = select(*columns).order_by(*table.primary_key)
        at_once = 1 if table in _WITH_LARGE_ROWS else _ROWS_AT_ONCE
        with connection.execute(query, execution_options={"yield_per": at_once}) as rows:
            yield from ((table, row._asdict()) for row in rows)


def replace_rows(connection: Connection, rows: Iterable[Row]) -> None:
    tables.metadata.drop_all(connection)
    tables.metadata.create_all(connection)
    for table, own in groupby(rows, key=lambda pair: pair[0]):
        insert_rows(connection, table, (row for _, row in own))
    if connection.dialect.name == "postgresql":
        continue_numbering(connection)


def insert_rows(connection: Connection, table: Table, rows: Iterable[dict[str, Any]]) -> None:
    for batch in _batches(rows):
        connection.execute(table.insert(), batch)


def has_all_columns(connection: Connection) -> bool:
    """One flipped bit can rename a column, and SQLite then finds nothing wrong."""
    there = inspect(connection).get_multi_columns()
    return all(
        {column["name"] for column in there.get((None, name), [])} >= set(table.c.keys())
        for name, table in tables.metadata.tables.items()
    )


def is_empty(connection: Connection) -> bool:
    """As that of a daemon which has only been started."""
    there = set(inspect(connection).get_table_names())
    return not any(
        connection.execute(
            select(1).select_from(table).offset(_ROWS_AT_START.get(table, 0)).limit(1)
        ).first()
        for table in tables.metadata.sorted_tables
        if table.name in there and table not in _OWN_BOOKKEEPING
    )


def _batches(rows: Iterable[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += sum(len(value) for value in row.values() if isinstance(value, bytes))
        if len(batch) == _ROWS_AT_ONCE or size > _BYTES_AT_ONCE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
