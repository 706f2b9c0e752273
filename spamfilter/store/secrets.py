"""What guards the web page: keys, and hashes of passwords and tokens."""

from sqlalchemy import Connection, select

from spamfilter.store.tables import secrets


def read_secret(connection: Connection, name: str) -> bytes | None:
    value: bytes | None = connection.scalar(select(secrets.c.value).where(secrets.c.name == name))
    return value


def read_secrets(connection: Connection, prefix: str) -> dict[str, bytes]:
    """By the rest of their names."""
    query = select(secrets).where(secrets.c.name.startswith(prefix, autoescape=True))
    return {name.removeprefix(prefix): value for name, value in connection.execute(query)}


def save_secret(connection: Connection, name: str, value: bytes) -> None:
    remove_secret(connection, name)
    connection.execute(secrets.insert(), {"name": name, "value": value})


def remove_secret(connection: Connection, name: str) -> bool:
    return bool(connection.execute(secrets.delete().where(secrets.c.name == name)).rowcount)
