"""A message and its envelope, put together again from what the mail server tells of them."""

import re
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from spamfilter.engine.headers import date_at
from spamfilter.errors import printable
from spamfilter.mail.additions import RESULTS_AUTHOR_CHARS, RESULTS_FIELD, VERDICT_NAME
from spamfilter.mail.edit import Edit, header_end
from spamfilter.mail.facts import Arrival
from spamfilter.mail.message import Raw
from spamfilter.mail.spool import Spool, crlf_copy
from spamfilter.mail.text import with_crlf
from spamfilter.servers.conversation import ProtocolError
from spamfilter.servers.milter import wire
from spamfilter.smtp.envelope import Party
from spamfilter.util.addresses import IPAddress, ip_address

_VERDICT_NAME = re.compile(VERDICT_NAME.encode())
_RESULTS = RESULTS_FIELD.lower().encode()
_NOT_IN_A_NAME = re.compile(r"[^\w.:\[\]-]")
_MAX_NAME_CHARS = 255
_FIELDS_BYTES_AT_ONCE = 64 * 1024


@dataclass
class Client:
    name: str = "unknown"
    address: IPAddress | None = None
    # Submitted by the `sendmail` command, so a refusal would be a bounce.
    is_local: bool = False
    helo: str = ""
    macros: dict[str, str] = field(default_factory=dict)

    @property
    def is_postfix(self) -> bool:
        """Of the mail server that tells of it."""
        return self.macros.get("v", "").startswith("Postfix")

    def connect(self, payload: bytes) -> None:
        name, found, rest = payload.partition(b"\0")
        if not found or not rest:
            raise ProtocolError("a connect packet lacks the address family")
        if rest[:1] in (b"4", b"6"):
            self.address = ip_address(wire.text(wire.strings(rest[3:], at_least=1)[0]))
            # Postfix gives such mail the port 0; Sendmail's command speaks SMTP to this host.
            is_sendmail = "_" in self.macros and "v" not in self.macros
            is_command = is_sendmail or rest[1:3] == b"\0\0"
            self.is_local = bool(self.address and self.address.is_loopback and is_command)
        self.name = "unknown" if name.startswith(b"[") else wire.text(name)


class Recipient(NamedTuple):
    written: bytes  # as the mail server knows it
    party: Party

    @classmethod
    def of(cls, payload: bytes) -> Self:
        written, *parameters = wire.strings(payload, at_least=1)
        path = wire.text(written).strip().removeprefix("<").removesuffix(">")
        return cls(written, Party(path, tuple(map(wire.text, parameters))))

    @property
    def address(self) -> str:
        return self.party.address


class Message:
    def __init__(self, client: Client, sender: Party, max_bytes: int) -> None:
        self.client = client
        self.sender = sender
        self.recipients: list[Recipient] = []
        self.served: set[Recipient] = set()  # the mail server is to leave them out
        self.macros: dict[str, str] = {}
        self.replacement: Raw | None = None  # whose body the mail server is to take
        self.has_stray_line_ends = False  # which `content` has mended
        self.size = 0
        self.message_id = ""
        self._max_bytes = max_bytes
        self._spool = Spool()
        self._fields = bytearray()  # not yet in the spool, where each alone would cost more
        self._is_in_body = False
        self._subject: tuple[bytes, bytes] | None = None
        self._verdict_fields: Counter[bytes] = Counter()
        self._results: list[bytes] = []

    @property
    def login(self) -> str:
        return self.macros.get("auth_authen", "")

    @property
    def queue_id(self) -> str:
        return self.macros.get("i", "")

    @property
    def unserved(self) -> list[Recipient]:
        return [recipient for recipient in self.recipients if recipient not in self.served]

    @property
    def is_whole(self) -> bool:
        return self.size <= self._max_bytes

    def arrival(self, recipients: Iterable[Recipient]) -> Arrival:
        client, addresses = self.client, tuple(recipient.address for recipient in recipients)
        told = self.sender.address, client.address, client.helo, addresses, bool(self.login)
        return Arrival(*told, is_cut=not self.is_whole)

    def add_field(self, name: bytes, value: bytes) -> None:
        lower = name.strip().lower()
        if _VERDICT_NAME.match(lower):
            self._verdict_fields[lower] += 1
        elif lower == _RESULTS:
            self._results.append(value[:RESULTS_AUTHOR_CHARS])
        elif lower == b"subject":
            self._subject = self._subject or (name, value)
        elif lower == b"message-id":
            self.message_id = self.message_id or wire.text(value).strip()
        self._fields += b"%b:%b\n" % (name, value)
        if not self.size or len(self._fields) > _FIELDS_BYTES_AT_ONCE:
            self._add_fields()

    def add_body(self, block: bytes) -> None:
        if self._fields:
            self._add_fields()
        if not self._is_in_body:
            self._is_in_body = True
            self._add(b"\r\n")
        self._add(block)

    def content(self) -> Raw:
        """Up to the size limit. Raises `OSError`."""
        content = crlf_copy(self._spool.content())
        self.has_stray_line_ends = len(content) != self._spool.size
        return content

    def close(self) -> None:
        self._spool.close()

    def changes(self, edit: Edit, space: bytes) -> Iterator[bytes]:
        """The packets that make an edit. The mail server puts `space` before each value."""
        lead = b"" if space else b" "
        for name, count in self._verdict_fields.items() if edit.remove_verdicts else ():
            # From the last, since each deletion renumbers those after it.
            yield from (wire.change_field(name, number, b"") for number in range(count, 0, -1))
        for number, results in reversed([*enumerate(self._results, 1)]):
            if edit.removes_results(results):
                yield wire.change_field(_RESULTS, number, b"")
        if self._subject and (tag := edit.tag_before(self._subject[1].lstrip(b" \t"))):
            name, subject = self._subject
            value = lead + tag.replace(b"\r\n", b"\n") + subject.lstrip(b" \t")
            yield wire.change_field(name, 1, value)
        for title, text in reversed(edit.top_fields(has_subject=bool(self._subject))):
            yield wire.insert_field(title.encode(), lead + text.replace("\r\n", "\n").encode())
        if self.replacement:
            yield from wire.replace_body(self.replacement, header_end(self.replacement) + 2)

    def _add_fields(self) -> None:
        self._add(with_crlf(bytes(self._fields)))
        self._fields.clear()

    def _add(self, block: bytes) -> None:
        if not self.size:
            self._spool.add(self._received())
        self._spool.add(block[: max(self._max_bytes - self.size, 0)])
        self.size += len(block)

    def _received(self) -> bytes:
        """The mail server hides its own line from us, but every lesson has it, so a scan must."""
        client = self.client
        if not client.address:
            return b""
        helo, name, host, queue_id = (
            _NOT_IN_A_NAME.sub("?", word[:_MAX_NAME_CHARS]) or "unknown"
            for word in (client.helo, client.name, client.macros.get("j", ""), self.queue_id)
        )
        literal = f"IPv6:{client.address}" if client.address.version == 6 else client.address
        program = " (Postfix)" if client.is_postfix else ""
        protocol = "ESMTPS" if "tls_version" in client.macros else "ESMTP"
        sole = [recipient.address for recipient in self.recipients if len(self.recipients) == 1]
        return (
            f"Received: from {helo} ({name} [{literal}])\r\n"
            f"\tby {host}{program} with {protocol} id {queue_id}"
            + "".join(f"\r\n\tfor <{printable(address)}>" for address in sole)
            + f"; {date_at(int(time.time()))} ({time.strftime('%Z')})\r\n"
        ).encode()
