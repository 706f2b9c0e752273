"""One connection, which carries one request."""

import asyncio
import logging
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import chain

from spamfilter.config.aliases import ADMINISTRATOR
from spamfilter.engine.verdict import mildest
from spamfilter.errors import UserError, printable
from spamfilter.history.transaction import MailTransaction
from spamfilter.jobs import Forget, Teach
from spamfilter.learners.protocol import Label
from spamfilter.mail.facts import Arrival
from spamfilter.mail.message import Raw
from spamfilter.mail.piped import PipedMessage
from spamfilter.pipeline.incoming import Decision
from spamfilter.recall.reporting import TakeReport
from spamfilter.servers.conversation import Conversation
from spamfilter.servers.services import Services
from spamfilter.servers.spamd import wire
from spamfilter.servers.spamd.answers import BODIES, Scanned, spam_field
from spamfilter.servers.spamd.reading import BLOCK_BYTES, RequestReader
from spamfilter.servers.spamd.wire import Failure, Request, Status
from spamfilter.smtp.reply import FLOODING, GREYLISTED, NO_VIRUS_SCAN
from spamfilter.smtp.wire import Wire
from spamfilter.store.lessons import Lesson, Origin, Via
from spamfilter.training.teacher import Outcome
from spamfilter.util.addresses import ip_address

# What Exim's examples and programs that run as root call themselves.
_NO_ONE = ("", "nobody", "root")
# After an error, a client that is still sending gets this long, or it would not see the answer.
_LINGER_SECONDS = 2.0
_DEFERRALS = {Decision.GREYLIST: GREYLISTED, Decision.FLOOD: FLOODING}

log = logging.getLogger(__name__)


class Session(Conversation):
    name = "spamd"
    max_idle_seconds = 300.0
    verbs: tuple[str, ...] = (*BODIES, "TELL")

    def __init__(self, services: Services, connection: Wire) -> None:
        super().__init__(services, connection)
        self.users = services.pipeline.current_filter().users
        self.may_teach_site = True
        self._request = RequestReader(connection.read)

    @property
    def is_in_transaction(self) -> bool:
        return self._request.has_begun

    async def converse(self) -> None:
        try:
            request = await self._request.head()
            if request and request.verb == "PING":
                await self.send(b"SPAMD/1.5 0 PONG\r\n")
            elif request and request.verb != "SKIP":
                if request.verb not in self.verbs:
                    raise Failure(Status.EX_PROTOCOL, f"unknown verb {request.verb}")
                limit = self.config.proxy.max_message_size
                await self.serve(request, await self._request.message(request, limit))
        except Failure as failure:
            await self._fail(failure)
        except UserError as error:
            await self._fail(Failure(Status.EX_TEMPFAIL, str(error)))

    async def serve(self, request: Request, message: Raw) -> None:
        await (self._tell if request.verb == "TELL" else self._scan)(request, message)

    def user_of(self, request: Request) -> str:
        """The login or address that a request is made for."""
        named = request.fields.get("user", "")
        return ADMINISTRATOR if named.lower() in _NO_ONE else named

    def teacher_of(self, request: Request) -> str:
        if not self.config.spamd.allow_tell:
            raise Failure(Status.EX_UNAVAILABLE, "TELL is off: see spamd.allow_tell")
        # Unlike root, this account stands for no one in particular.
        is_nobody = request.words("user") == ["nobody"]
        return self.stored_name("nobody" if is_nobody else self.user_of(request))

    def stored_name(self, user: str) -> str:
        try:
            return user and self.users.checked_name(user)
        except UserError as error:
            raise Failure(Status.EX_DATAERR, str(error)) from error

    def via_of(self, request: Request) -> Via:
        return Via.SPAMD

    async def reply(self, fields: Mapping[str, object], body: Iterable[bytes] = ()) -> None:
        pending = b""
        for block in chain([wire.head("SPAMD/1.1 0 EX_OK", fields)], body):
            if len(pending := pending + block) >= BLOCK_BYTES:
                await self.send(pending)
                pending = b""
        await self.send(pending)

    async def _scan(self, request: Request, message: Raw) -> None:
        user, details = self.user_of(request), {"via": self.name}
        try:
            piped = PipedMessage.of(message)
            sender = request.fields.get("sender", piped.sender)
            recipients = [user] if user or not piped.recipients else piped.recipients
            peer = ip_address(request.fields.get("client", ""))
            transaction = MailTransaction(sender, recipients, len(message), details)
            decision, cause = await self.services.pipeline.process(
                transaction,
                piped.raw,
                Arrival(sender, peer, recipients=tuple(recipients)),
                may_refuse=bool(piped.recipients),  # Exim asks before it has taken the message
                may_teach=self.may_teach_site,
            )
        except OSError as error:
            raise Failure(Status.EX_TEMPFAIL, f"spool file: {error.strerror}") from error
        if decision is Decision.BUSY:
            raise Failure(Status.EX_TEMPFAIL, "too busy, try again later")
        if decision is Decision.NO_VIRUS_SCAN:
            transaction.refusal = NO_VIRUS_SCAN.code
            self.services.recorder.note(transaction)
            raise Failure(Status.EX_TEMPFAIL, cause)
        shared, deferral = mildest(transaction.verdicts), _DEFERRALS.get(decision)
        others = {
            recipient: verdict
            for recipient, verdict in zip(recipients, transaction.verdicts, strict=True)
            if verdict.label is not shared.label
        }
        scanned = Scanned(message, shared, transaction.id, self.config, deferral, others)
        # First, since Exim looks for it nowhere else.
        fields: dict[str, object] = {"Spam": spam_field(scanned)}
        body = BODIES[request.verb]
        is_report = request.verb.startswith("REPORT")
        if request.verb != "CHECK" and not (is_report and request.version < (1, 3)):
            fields["Content-length"] = sum(map(len, body(scanned)))
        details["untagged_for_all"] = "unless Exim has the router spamfilter_tag" if others else ""
        transaction.verdicts = [others.get(recipient, shared) for recipient in recipients]
        transaction.refusal = deferral.code if deferral else 0
        self.services.recorder.note(transaction)
        await self.reply(fields, body(scanned))

    async def _tell(self, request: Request, message: Raw) -> None:
        user, jobs = self.teacher_of(request), self.services.jobs
        is_set, is_removed = ("local" in request.words(name) for name in ("set", "remove"))
        if is_set and is_removed:
            raise Failure(Status.EX_PROTOCOL, "a lesson cannot be both set and removed")
        if not message[:BLOCK_BYTES].strip():
            raise Failure(Status.EX_DATAERR, "the message is empty")
        if not is_set:
            outcomes = await jobs.call(Forget(user), message) if is_removed else {}
            await self.reply({"DidRemove": "local"} if Outcome.FORGOTTEN in outcomes else {})
            return
        if (label := request.fields.get("message-class", "").lower()) not in list(Label):
            raise Failure(Status.EX_PROTOCOL, "Message-class must be spam or ham")
        if request.words("report") == ["yes"]:
            outcomes = await jobs.call(TakeReport(user, Label(label)), message)
            await self.reply({"Outcome": " ".join(Counter(outcomes).elements())})
            return
        origin = Origin.IMPORT if request.words("source") == ["import"] else Origin.PERSON
        overwrite = request.words("overwrite") == ["yes"] or None
        lesson = Lesson(Label(label), origin, user, self.via_of(request), may_overwrite=overwrite)
        job = Teach(lesson)
        if request.words("wait") == ["no"]:
            await jobs.submit(job, message)
            await self.reply({})
            return
        (outcome,) = await jobs.call(job, message)
        changed = {"DidSet": "local"} if outcome in (Outcome.NEW, Outcome.CORRECTED) else {}
        await self.reply({**changed, "Outcome": outcome})

    async def _fail(self, failure: Failure) -> None:
        log.warning("%s: refused a request: %s", self.name, printable(str(failure)))
        with suppress(OSError):
            await self.send(failure.encode())
            self.wire.transport.write_eof()
            async with asyncio.timeout(_LINGER_SECONDS):
                while await self.wire.read():
                    pass
