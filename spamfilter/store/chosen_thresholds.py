"""The scores from which users have chosen to have their mail tagged."""

from sqlalchemy import Connection, select

from spamfilter.store.database import Subject, record_change
from spamfilter.store.tables import chosen_thresholds


def read_chosen(connection: Connection) -> dict[str, float]:
    return {row.username: row.tag for row in connection.execute(select(chosen_thresholds))}


def save_chosen(connection: Connection, user: str, tag: float | None) -> None:
    connection.execute(chosen_thresholds.delete().where(chosen_thresholds.c.username == user))
    if tag is not None:
        connection.execute(chosen_thresholds.insert(), {"username": user, "tag": tag})
    record_change(connection, Subject.LISTS)
