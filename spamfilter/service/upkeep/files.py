"""The files that copies of the store go into."""

import os
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL

from spamfilter.config import Config
from spamfilter.errors import UserError, cause_of
from spamfilter.store.sqlite import SqliteFile, create_file

STANDARD_STREAM = Path("-")
SQLITE_ENDINGS = ("-wal", "-shm", "")  # the log first, or it could be applied to another file


def sqlite_file(file: Path) -> SqliteFile:
    return SqliteFile(URL.create("sqlite", database=str(file)), create=False)


def dated_backup(config: Config, what: str) -> Path:
    with naming(config.backups):
        config.backups.mkdir(mode=0o711, exist_ok=True)
    stem = f"spamfilter-{what}-{time.strftime('%Y%m%d-%H%M%S')}"
    count = len([*config.backups.glob(f"{stem}*.db")])
    return config.backups / f"{stem}{f'-{count}' if count else ''}.db"


@contextmanager
def written_whole(file: Path, *, as_owner: bool = False) -> Iterator[Path]:
    """Gives an empty, private file, which takes that name once it is on disk."""
    draft = file.with_name(f".{file.name}.{os.getpid()}")
    with naming(file):
        create_file(draft) if as_owner else draft.touch(mode=0o600, exist_ok=False)
        try:
            yield draft
            _sync(draft)
            draft.replace(file)
            _sync(file.parent)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def naming(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"{file}: {cause_of(error)}") from error
    except (EOFError, zlib.error, UnicodeDecodeError) as error:
        raise UserError(f"{file}: it is damaged, or of another kind: {error}") from error


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
