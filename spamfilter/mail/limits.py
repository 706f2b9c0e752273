"""How much of a message is read. What lies beyond is delivered, but not scanned."""

from enum import Enum

MAX_HEADER_BYTES = 1_000_000
MAX_HEADER_FIELDS = 1_000
MAX_FIELD_BYTES = 102_400  # Postfix cuts a field at the same length
MAX_MIME_DEPTH = 100  # as in Postfix
MAX_MIME_PARTS = 1_000
# Half of the total, so that a padded first part cannot keep the next from being read.
MAX_PART_TEXT_BYTES = 2_000_000
MAX_TEXT_BYTES = 4_000_000
MAX_ZIP_BYTES = 10_000_000  # of all zip files together, to list their contents
MAX_ZIP_NAMES = 1_000
MAX_LINKS = 2_000
MAX_BASE_URL_CHARS = 2_000  # it is repeated in every relative link


class Limit(Enum):
    """A limit that a message went past; the value says so in words."""

    HEADERS = "Has more or longer header fields than are read"
    MIME = "Has more or deeper MIME parts than are read"
    TEXT = "Has more text than is read"
    LINKS = "Has more links than are read"
