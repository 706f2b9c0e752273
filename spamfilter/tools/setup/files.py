"""A change to a text file: showing it, making it, and taking it back."""

import difflib
import os
import re
import stat
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from spamfilter.errors import UserError, cause_of
from spamfilter.util.access import copy_access

_SETTLING_SECONDS = 3
_CONTEXT_LINES = 3
# What comes before a password: in a URL, in a setting named for one, or after Exim's `hide`.
_SECRET = re.compile(
    r"(?i)(://[^/\s:@]*:(?=.*@)|(?:pass|secret|token|_servers)\w*\W?\s*[:=]|^\W*hide\s+\w+\s*=).+"
)
_PACKAGE = Path(__file__).parents[2]
_IN_WHEEL = _PACKAGE / "examples"
EXAMPLES = _IN_WHEEL if _IN_WHEEL.is_dir() else _PACKAGE.parent / "examples"


class Change(NamedTuple):
    path: Path
    before: str | None  # None where there is no file
    after: str | None
    mode: int = 0o644  # of a new file

    @property
    def inverse(self) -> "Change":
        return self._replace(before=self.after, after=self.before)

    def diff(self) -> Iterator[str]:
        """It may end up in a log. So it hides passwords, and all it can of a private file."""
        texts = (self.before, self.after)
        old, new = ("/dev/null" if text is None else str(self.path) for text in texts)
        before, after = ((text or "").splitlines() for text in texts)
        is_private = (
            not (self.path.stat().st_mode if self.path.exists() else self.mode) & stat.S_IROTH
        )
        if is_private and None in texts:
            yield from (f"--- {old}", f"+++ {new}", "(private, and not shown)")
            return
        context = 0 if is_private else _CONTEXT_LINES
        for line in difflib.unified_diff(before, after, old, new, n=context, lineterm=""):
            yield _SECRET.sub(r"\1***", line)

    def make(self) -> None:
        if read(self.path) != self.before:
            raise UserError(f"{self.path} has been edited in the meantime")
        write(self.path, self.after, self.mode)


def change_to(path: Path, text: str | None, mode: int = 0o644) -> Change:
    return Change(path, read(path), text, mode)


def example(name: str) -> str:
    return (EXAMPLES / name).read_text(encoding="utf-8")


def appended(text: str | None, lines: str) -> str:
    return f"{text}\n{lines}" if text and not text.endswith("\n") else (text or "") + lines


def read(path: Path) -> str | None:
    """Whatever its encoding, `write` gives the same bytes back."""
    try:
        return _followed(path).read_bytes().decode(errors="surrogateescape")
    except FileNotFoundError:
        return None
    except OSError as error:
        raise UserError(f"{path}: {cause_of(error)}") from error


def write(path: Path, text: str | None, mode: int = 0o644) -> None:
    """All at once, since a server may read it at any time. Links and rights stay."""
    try:
        path = _followed(path)
        if text is None:
            path.unlink(missing_ok=True)
            return
        if not path.parent.exists():
            path.parent.mkdir(parents=True)
            path.parent.chmod(0o755)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".setup-") as folder:
            with (draft := Path(folder, "draft")).open("xb") as file:
                file.write(text.encode(errors="surrogateescape"))
                file.flush()
                if path.exists():
                    copy_access(path, file.fileno())
                else:
                    os.fchmod(file.fileno(), mode)
                # Postfix's programs wait for a file that has only just changed. This one is whole.
                settled = time.time() - _SETTLING_SECONDS
                os.utime(file.fileno(), (settled, settled))
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise UserError(f"{path}: {cause_of(error)}") from error


def _followed(path: Path) -> Path:
    """A folder may be a service's own, and its links must not lead root to other files."""
    for part in (path, *path.parents):
        if part.is_symlink() and part.lstat().st_uid not in (0, os.geteuid()):
            raise UserError(f"{part} is a link that another account owns, and is not followed")
    return Path(os.path.realpath(path))


class Conflict(Exception):
    """The lines that a change has written were edited later."""


def without(change: Change, text: str | None) -> str | None:
    """A file's text with the change taken out, and with later edits to other lines kept."""
    if text in (change.after, change.before):
        return change.before
    if text is None or change.after is None:
        raise Conflict
    before, after, now = (
        (each or "").splitlines(keepends=True) for each in (change.before, change.after, text)
    )
    if change.before is None:
        raise Conflict  # what was added to a new file may make no sense alone
    places = {
        start + offset: place + offset
        for start, place, size in _matcher(after, now).get_matching_blocks()
        for offset in range(size)
    }
    for kind, start, end, old_start, old_end in reversed(_matcher(after, before).get_opcodes()):
        if kind == "equal":
            continue
        # Lines that were only removed go back after the line that stood before them.
        anchors = range(start, end) if start < end else range(max(start - 1, 0), start)
        found = [places[line] for line in anchors if line in places]
        if len(found) < len(anchors) or (found and found[-1] - found[0] >= len(found)):
            raise Conflict
        stop = found[-1] + 1 if found else 0
        now[stop - (end - start) : stop] = before[old_start:old_end]
    return "".join(line if line.endswith("\n") else f"{line}\n" for line in now)


def _matcher(old: list[str], new: list[str]) -> difflib.SequenceMatcher[str]:
    return difflib.SequenceMatcher(None, old, new, autojunk=False)
