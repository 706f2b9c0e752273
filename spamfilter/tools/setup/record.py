"""What `setup` has done so far, kept beside the settings for `--undo` and for a second run."""

import json
import os
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from spamfilter.errors import UserError
from spamfilter.tools.setup.files import Change, read, write

FILE_NAME = "setup.json"


@dataclass
class Record:
    file: Path
    began: float = field(default_factory=time.time)
    changes: list[tuple[str, Change]] = field(default_factory=list)  # by service, oldest first
    timers: dict[str, bool] = field(default_factory=dict)  # whether each was enabled before
    has_imported: bool = False

    @classmethod
    def beside(cls, settings: Path) -> Self:
        file = settings.with_name(FILE_NAME)
        if (text := read(file)) is None:
            return cls(file)
        # It says what to write where, and root obeys.
        if (found := file.stat()).st_uid != os.geteuid() or found.st_mode & 0o022:
            raise UserError(f"{file}: another account could have written it")
        try:
            plain = json.loads(text)
            changes = [
                (service, Change(Path(path), *rest)) for service, path, *rest in plain["changes"]
            ]
            return cls(file, plain["began"], changes, dict(plain["timers"]), plain["has_imported"])
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"{file}: damaged: {error}") from error

    def save(self) -> None:
        plain = {
            "began": self.began,
            "timers": self.timers,
            "has_imported": self.has_imported,
            "changes": [(service, str(path), *rest) for service, (path, *rest) in self.changes],
        }
        is_empty = not (self.changes or self.timers or self.has_imported)
        # Private, since the servers' files may hold passwords.
        write(self.file, None if is_empty else json.dumps(plain, indent=1), 0o600)
