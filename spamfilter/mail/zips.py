"""The names in attached zip files. Nothing is unpacked."""

import io
import zipfile

from spamfilter.mail import limits
from spamfilter.mail.message import Raw
from spamfilter.mail.mime import Part


class ZipLister:
    """For the files of one message, which share the limits."""

    def __init__(self, raw: Raw) -> None:
        self.is_exceeded = False
        self._raw = raw
        self._bytes_left = limits.MAX_ZIP_BYTES
        self._name_bytes_left = limits.MAX_ZIP_NAME_BYTES

    def names(self, part: Part) -> tuple[str, ...]:
        if not part.name.lower().endswith(".zip"):
            return ()
        names = []
        for name in self._listed(part):
            # Rules see each name behind that of its zip file.
            self._name_bytes_left -= len(f"{part.name}/{name}".encode())
            if self._name_bytes_left < 0:
                self.is_exceeded, self._bytes_left = True, 0
                break
            names.append(name)
        return tuple(names)

    def _listed(self, part: Part) -> list[str]:
        """A zip file has its directory at its end, so its size does not matter."""
        size = part.end - part.start
        allowed = min(size, self._bytes_left, limits.MAX_ZIP_END_BYTES)
        self._bytes_left -= allowed
        try:
            with zipfile.ZipFile(io.BytesIO(part.ending(self._raw, allowed))) as archive:
                return archive.namelist()
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            self.is_exceeded |= allowed < size
            return []
