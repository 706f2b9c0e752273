"""The milter's answers: to each recipient, and to the end of a message."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass, field

from spamfilter.addresses import NextHop
from spamfilter.errors import UserError
from spamfilter.mail.edit import Edit, header_of
from spamfilter.mail.message import Raw
from spamfilter.sender.client import is_trusted
from spamfilter.servers.conversation import Services
from spamfilter.servers.milter import wire
from spamfilter.servers.milter.message import Addressee, Message
from spamfilter.servers.milter.reports import Reports
from spamfilter.servers.smtp import reply as replies
from spamfilter.servers.smtp.envelope import Envelope, Forwarded
from spamfilter.servers.smtp.hop import deliver_copy
from spamfilter.servers.smtp.relay import Relay
from spamfilter.servers.smtp.reply import Refusal, Reply
from spamfilter.servers.traffic import MAX_RECIPIENTS
from spamfilter.service.errands import NoteSent
from spamfilter.service.helper import Busy
from spamfilter.service.log_line import log_line
from spamfilter.service.stamp import new_id, stamp
from spamfilter.verdict import Action, Verdict, mildest, outlook

MAX_NOTING_SECONDS = 1.0

log = logging.getLogger(__name__)


@dataclass
class _Outcome:
    scan_id: str
    recipients: list[Addressee]
    verdicts: list[Verdict] = field(default_factory=list)
    served: list[Addressee] = field(default_factory=list)  # the mail server is to leave them out
    details: dict[str, str] = field(default_factory=dict)  # for the log

    @property
    def unserved(self) -> list[Addressee]:
        served = set(self.served)
        return [it for it in self.recipients if it not in served]


class Handler:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._config = config = services.config
        self._relay = config.milter.copies_to and Relay(
            NextHop("smtp", config.milter.copies_to),
            services.hostname,
            config.proxy.next_hop_timeout,
        )
        self._reports = Reports(services)

    def is_scanned(self, message: Message) -> bool:
        if self._config.milter.only_records(message.client.macros.get("daemon_name", "")):
            return False
        return not message.login or self._config.milter.scan_logins

    def admit(self, message: Message, recipient: Addressee) -> bytes:
        if objection := self._objection(message, recipient):
            outcome = _Outcome(new_id(), [recipient])
            answer = self._refuse(message, Refusal(objection), outcome)
            self._log(message, outcome)
            return answer
        message.recipients.append(recipient)
        message.is_wanted |= self._reports.label_for(recipient) is not None
        return wire.CONTINUE

    async def finish(self, message: Message, space: bytes) -> bytes:
        outcome = _Outcome(new_id(), list(message.recipients))
        try:
            raw = message.content()
            outcome.served, reported = await self._reports.take(message, raw)
            outcome.details["reported"] = reported
            if outcome.served and not outcome.unserved:
                return wire.DISCARD
            edit = await self._judge(message, raw, outcome) if self.is_scanned(message) else None
            if message.login or not self.is_scanned(message):
                await self._note_sent(message, raw, outcome.unserved)
        except (Refusal, OSError) as error:
            refusal = error if isinstance(error, Refusal) else Refusal(replies.NO_ROOM, str(error))
            return self._refuse(message, refusal, outcome)
        finally:
            self._log(message, outcome)
        deletions = (wire.delete_recipient(it.written) for it in outcome.served)
        changes = message.changes(edit, space) if edit else ()
        return b"".join([*deletions, *changes, wire.CONTINUE])

    def _may_refuse(self, message: Message) -> bool:
        return not message.client.is_local and not self._config.observe

    def _objection(self, message: Message, recipient: Addressee) -> Reply | None:
        if len(message.recipients) >= MAX_RECIPIENTS:
            return replies.TOO_MANY_RECIPIENTS
        if not self._may_refuse(message):
            return None
        if self._reports.label_for(recipient):
            return None if message.login else replies.REPORT_NEEDS_LOGIN
        if not self.is_scanned(message):
            return None
        spam_filter = self._services.judge.current_filter()
        senders = spam_filter.envelope_senders(message.sender.address, message.client.address)
        own = outlook(senders, spam_filter.policy(recipient.address))
        if own.is_refused:
            return replies.BLOCKED
        if message.recipients and not self._relay:
            first = outlook(senders, spam_filter.policy(message.recipients[0].address))
            return None if own == first else replies.SEND_SEPARATELY
        return None

    async def _judge(self, message: Message, raw: Raw, outcome: _Outcome) -> Edit:
        recipients = outcome.recipients = outcome.unserved
        arrival = message.arrival(recipients)
        try:
            verdicts = outcome.verdicts = await self._services.judge.verdicts(
                raw, arrival, may_refuse=not message.client.is_local, may_teach=not message.login
            )
        except Busy:
            raise Refusal(replies.BUSY) from None
        if verdicts[0].action is Action.REJECT and self._may_refuse(message):
            raise Refusal(replies.SPAM)
        if self._may_refuse(message) and await self._services.is_greylisted(arrival, verdicts):
            raise Refusal(replies.GREYLISTED)
        # A milter has one message to mark, so any tagged copy has to go another way.
        verdict = mildest(verdicts)
        others = {
            recipient: own
            for recipient, own in zip(recipients, verdicts, strict=False)
            if own.label is not verdict.label
        }
        if others and not self._config.observe:
            try:
                await self._send_copy(message, raw, others, outcome.scan_id)
                outcome.served += others
            except Refusal as refusal:
                outcome.details["untagged_for_all"] = str(refusal)
        return stamp(verdict, outcome.scan_id, self._config)

    async def _note_sent(self, message: Message, raw: Raw, recipients: list[Addressee]) -> None:
        """Without a login, only the site's own hosts are believed about who is writing."""
        client, sender = message.client.address, message.sender.address
        is_own_host = not client or is_trusted(client, self._config.trusted_networks)
        if not (self._config.sender.correspondents and sender and (message.login or is_own_host)):
            return
        with suppress(UserError, TimeoutError):  # the mail itself matters more
            user = self._services.judge.current_filter().users.checked_name(message.login or sender)
            errand = NoteSent(user, [it.address for it in recipients])
            header = header_of(raw)
            await asyncio.wait_for(self._services.tutor.leave(errand, header), MAX_NOTING_SECONDS)

    async def _send_copy(
        self, message: Message, raw: Raw, verdicts: dict[Addressee, Verdict], scan_id: str
    ) -> None:
        if not self._relay:
            raise Refusal(replies.LOCAL_FAULT, "milter.copies_to is not set")
        if not message.is_whole:
            raise Refusal(replies.LOCAL_FAULT, "too large to copy")
        if any(it.party.path != it.address for it in verdicts):
            # Postfix would not find it by that spelling, and deliver both messages.
            raise Refusal(replies.LOCAL_FAULT, "a recipient has a source route")
        edit = stamp(mildest(list(verdicts.values())), scan_id, self._config)
        envelope = Envelope(message.sender, Forwarded(), message.client.address)
        await deliver_copy(self._relay, envelope, [it.party for it in verdicts], edit.apply(raw))

    def _refuse(self, message: Message, refusal: Refusal, outcome: _Outcome) -> bytes:
        outcome.details["cause"] = refusal.cause
        if self._config.observe and not message.login:
            return wire.CONTINUE
        addresses = [it.address for it in outcome.recipients]
        contact, hostname = self._config.contact, self._services.hostname
        reply = refusal.reply.with_help(outcome.scan_id, contact, addresses, hostname)
        outcome.details["reply"] = f"{reply.code} {reply.text}"
        return wire.refuse(reply)

    def _log(self, message: Message, outcome: _Outcome) -> None:
        details = {
            "via": "milter",
            "queue_id": message.queue_id,
            "login": message.login,
            "message_id": "" if outcome.verdicts else message.message_id,
            **outcome.details,
            "observing": "only" if self._config.observe else "",
        }
        envelope = message.sender.address, [it.address for it in outcome.recipients]
        line = log_line(outcome.scan_id, *envelope, outcome.verdicts, message.size, details)
        log.info("%s", line)
