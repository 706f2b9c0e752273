"""The soak's mail, those who send it, and the server at which it arrives. All share one loop."""

import asyncio
import itertools
import random
import re
import string
import time
import zlib
from collections import Counter
from collections.abc import Sequence
from contextlib import closing, suppress
from enum import Enum, auto
from typing import NamedTuple

from spamfilter.tools.doctor.antivirus import EICAR
from tests.support import files
from tests.support.mail import attached, message, multipart, zip_of
from tests.support.smtp import stuffed

DOMAIN = "example.test"
USERS, SENDING_DOMAINS = 1_000, 50_000
SPARED = f"spared@{DOMAIN}"  # whose verdict differs from the others'
CLIENTS = "198.18.0.0/15"  # set aside for benchmarks, by RFC 2544
MAX_TRYING_SECONDS = 300  # for one message

_VOCABULARY, _LINES, _LINES_A_MESSAGE = 100_000, 50_000, 30
_NUMBER = re.compile(rb"<(\d+)@soak")
_MAX_MESSAGE_BYTES = 10_000_000


class Kind(Enum):
    FINE = auto()
    TAGME = auto()
    HOLDME = auto()
    OUTGOING = auto()  # from a login, to be signed
    FILE = auto()  # which needs the reader
    VIRUS = auto()
    PROGRAM = auto()  # in an archive, where only the reader finds it

    @property
    def is_dangerous(self) -> bool:
        return self in (Kind.VIRUS, Kind.PROGRAM)


_PERCENT = dict(zip(Kind, (70, 10, 10, 5, 3, 1, 1), strict=True))
_KINDS = [kind for kind, share in _PERCENT.items() for _ in range(share)]
random.Random(0).shuffle(_KINDS)
_LARGE_EVERY = 499  # such mail goes through a temporary file and a helper process


class Letter(NamedTuple):
    kind: Kind
    client: str  # as XCLIENT has it
    sender: str
    recipients: list[str]
    raw: bytes


class Author:
    """A few words and senders are frequent and most are rare, as in real mail."""

    def __init__(self) -> None:
        self._chance = chance = random.Random(0)
        words = [
            "".join(chance.choices(string.ascii_lowercase, k=chance.randint(2, 9)))
            for _ in range(_VOCABULARY)
        ]
        self._lines = [
            " ".join(words[self._rank(_VOCABULARY)] for _ in range(10)) for _ in range(_LINES)
        ]
        harmless = zip_of({"notes.txt": b"Some notes."})
        self._files = {
            Kind.FILE: [attached("a.pdf", files.pdf("The agenda")), attached("a.zip", harmless)],
            Kind.VIRUS: [attached("a.dat", EICAR)],
            Kind.PROGRAM: [attached("a.zip", zip_of({"run.exe": b"MZ" + bytes(200)}))],
        }

    def write(self, number: int) -> Letter:
        kind, chance = _KINDS[number % len(_KINDS)], self._chance
        user, other = f"user{chance.randrange(USERS)}@{DOMAIN}", self._rank(SENDING_DOMAINS)
        stranger = f"info@firm{other}.example"
        client = f"ADDR=198.{18 + other % 2}.{other // 2 % 256}.{1 + other // 512}"
        if kind is Kind.OUTGOING:
            client, sender, recipients = f"{client} LOGIN={user}", user, [stranger]
        else:
            client, sender = f"{client} LOGIN=[UNAVAILABLE]", stranger
            recipients = [user, SPARED] if number % 7 == 0 else [user]
        filler = f".{number:076}\n" * (15_000 if number % _LARGE_EVERY == 0 else 1)
        text = "\n".join(chance.choices(self._lines, k=_LINES_A_MESSAGE))
        text += f"\nhttps://www.firm{other}.example/{number}\n{filler}End of {number}"
        fields = {"From": sender, "To": recipients[0], "Message_ID": f"<{number}@soak.example>"}
        fields["Subject"] = f"{kind.name.lower()} {number}"
        if kind in self._files:
            raw = multipart(f"\n{text}", chance.choice(self._files[kind]), **fields)
        else:
            raw = message(text, **fields)
        return Letter(kind, client, sender, recipients, raw)

    def _rank(self, count: int) -> int:
        """By Zipf's law."""
        return int(count ** self._chance.random()) - 1


class Ledger:
    """It keeps sums instead of messages, which would take gigabytes."""

    def __init__(self) -> None:
        self.owed: list[tuple[int, str]] = []  # for each recipient of mail that got 250
        self.found: Counter[tuple[int, str]] = Counter()
        self.counts: Counter[str] = Counter()
        self._sent: dict[int, tuple[Kind, int, int]] = {}

    def note_sent(self, number: int, letter: Letter) -> None:
        self._sent[number] = letter.kind, len(letter.raw), zlib.crc32(letter.raw)

    def note_found(self, raw: bytes, recipients: Sequence[str]) -> None:
        named = _NUMBER.search(raw)
        number = int(named[1]) if named else -1
        kind, size, checksum = self._sent.get(number, (None, 0, None))
        if zlib.crc32(raw[-size:]) != checksum:
            self.counts["Not whole"] += 1
            return
        self.found.update((number, recipient) for recipient in recipients)
        added = raw[:-size]
        self.counts["Unjudged"] += kind.is_dangerous or (
            kind is not Kind.OUTGOING and b"X-Spamfilter-I" not in added
        )
        self.counts["Unsigned"] += kind is Kind.OUTGOING and b"DKIM-Signature:" not in added
        self.counts["Sealed"] += b"ARC-Seal:" in added


class LastHop:
    """An SMTP server that can stall, and drop connections."""

    def __init__(self, ledger: Ledger) -> None:
        self.is_stalled = self.is_cut = False
        self._ledger = ledger

    async def start(self) -> int:
        """Returns its port."""
        self._server = await asyncio.start_server(
            self._converse, "127.0.0.1", 0, limit=_MAX_MESSAGE_BYTES
        )
        return self._server.sockets[0].getsockname()[1]

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        recipients: list[str] = []
        with closing(writer), suppress(OSError, EOFError):
            writer.write(b"220 last.example\r\n")
            while (line := await reader.readline()) and await self._may_answer():
                verb, answer = line[:4], b"250 ok\r\n"
                if verb == b"EHLO":
                    answer = b"250-last.example\r\n250-PIPELINING\r\n250 8BITMIME\r\n"
                elif verb == b"MAIL":
                    recipients = []
                elif verb == b"RCPT":
                    recipients.append(line[line.index(b"<") + 1 : line.index(b">")].decode())
                elif verb == b"DATA":
                    writer.write(b"354 go on\r\n")
                    data = await reader.readuntil(b"\r\n.\r\n")
                    if not await self._may_answer():
                        return
                    self._ledger.note_found(data[:-3].replace(b"\r\n.", b"\r\n"), recipients)
                if writer.is_closing():
                    return
                writer.write(answer)

    async def _may_answer(self) -> bool:
        while self.is_stalled:
            await asyncio.sleep(0.05)
        return not self.is_cut


class _Line:
    """To one Postfix. It stays open for as long as all goes well."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._writer: asyncio.StreamWriter | None = None

    async def send(self, letter: Letter) -> str:
        try:
            async with asyncio.timeout(MAX_TRYING_SECONDS):
                reply = await self._transact(letter)
        except (OSError, EOFError):
            reply = "no answer"
        if not reply.startswith("250"):
            self.close()
        return reply

    def close(self) -> None:
        if self._writer:
            self._writer.close()
        self._writer = None

    async def _transact(self, letter: Letter) -> str:
        if not self._writer:
            self._reader, self._writer = await asyncio.open_connection("127.0.0.1", self._port)
            await self._reply()
        recipients = (f"RCPT TO:<{recipient}>" for recipient in letter.recipients)
        envelope = [f"MAIL FROM:<{letter.sender}>", *recipients, "DATA"]
        for lines in ([f"XCLIENT {letter.client}"], ["EHLO remote.example"], envelope):
            self._writer.write("".join(f"{line}\r\n" for line in lines).encode())
            for _ in lines:
                if (reply := await self._reply())[0] not in "23":
                    return reply
        self._writer.write(stuffed(letter.raw) + b".\r\n")
        return await self._reply()

    async def _reply(self) -> str:
        while (line := await self._reader.readuntil(b"\n"))[3:4] == b"-":
            pass
        return line.decode().strip()


class Senders:
    """Each tries again until it gets a lasting answer, as a mail server does."""

    def __init__(self, ledger: Ledger, ports: dict[str, int], least: int) -> None:
        """`ports` are Postfix's, by the way in which it asks the filter."""
        self.done = 0
        self.may_stop = False
        self._ledger, self._ports, self._least = ledger, ports, least
        self._author, self._numbers = Author(), itertools.count()

    async def send_on(self) -> None:
        lines = {way: _Line(port) for way, port in self._ports.items()}
        while (number := next(self._numbers)) < self._least or not self.may_stop:
            letter = self._author.write(number)
            # Postfix tells only a milter of a login.
            way = "milter" if letter.kind is Kind.OUTGOING else random.choice([*lines])
            self._ledger.note_sent(number, letter)
            await self._send(number, letter, lines[way])
            self._ledger.counts[way] += 1
            self.done += 1
        for line in lines.values():
            line.close()

    async def _send(self, number: int, letter: Letter, line: _Line) -> None:
        counts, deadline = self._ledger.counts, time.monotonic() + MAX_TRYING_SECONDS
        while not (reply := await line.send(letter)).startswith("250"):
            if reply.startswith("5") and letter.kind.is_dangerous:
                counts["Refused"] += 1
                return
            if reply.startswith("5") or time.monotonic() > deadline:
                raise RuntimeError(f"message {number} was not taken: {reply}")
            counts["Deferrals"] += 1
            await asyncio.sleep(0.3)
        counts["Taken"] += 1
        self._ledger.owed += [(number, recipient) for recipient in letter.recipients]
