"""The milter's answers: to each recipient, and to the end of a message."""

from collections.abc import Iterable

from spamfilter.config.endpoints import NextHop
from spamfilter.engine.headers import verdict_headers
from spamfilter.engine.verdict import Action, Verdict, mildest
from spamfilter.history.transaction import MailTransaction
from spamfilter.mail.edit import Edit
from spamfilter.mail.message import Raw
from spamfilter.pipeline.antivirus import may_be_infected
from spamfilter.pipeline.outbound import is_sites_own, process_outgoing
from spamfilter.pipeline.separation import are_apart
from spamfilter.quarantine.holding import HoldOptions
from spamfilter.sender.sealing import Sealer
from spamfilter.servers.milter import wire
from spamfilter.servers.milter.message import Message, Recipient
from spamfilter.servers.milter.reports import Reports
from spamfilter.servers.services import MAX_RECIPIENTS, Services, refuse_unless_accepted
from spamfilter.smtp import reply as replies
from spamfilter.smtp.client import LineDown
from spamfilter.smtp.envelope import Envelope, Forwarded
from spamfilter.smtp.hop import deliver_copy
from spamfilter.smtp.relay import Relay
from spamfilter.smtp.reply import Refusal, Reply


class Handler:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._pipeline = services.pipeline
        self._config = config = services.config
        self._relay = config.milter.copies_to and Relay(
            NextHop("smtp", config.milter.copies_to),
            services.hostname,
            config.proxy.next_hop_timeout,
        )
        self._reports = Reports(services)

    def is_scanned(self, message: Message) -> bool:
        if message.login:
            return self._config.milter.scan_logins
        return not self._config.milter.only_records(message.client.macros.get("daemon_name", ""))

    async def admit(self, message: Message, recipient: Recipient) -> bytes:
        if objection := await self._objection(message, recipient):
            transaction = self._transaction(message, [recipient])
            answer = self._refuse(message, Refusal(objection), transaction)
            self._services.recorder.note(transaction)
            return answer
        message.recipients.append(recipient)
        return wire.CONTINUE

    async def finish(self, message: Message, space: bytes) -> bytes:
        transaction, edit = self._transaction(message, message.recipients), None
        try:
            raw = message.content()
            reporting, transaction.details["reported"] = await self._reports.take(message, raw)
            message.served.update(reporting)
            if message.served and not message.unserved:
                return wire.DISCARD
            arrival = message.arrival(message.unserved)
            sealer = Sealer(self._config, raw, arrival, is_postfix=message.client.is_postfix)
            if self.is_scanned(message) or await may_be_infected(self._config, raw, transaction):
                edit = await self._process(message, raw, transaction, sealer)
            if message.unserved and self._is_outgoing(message, raw):
                edit = await self._send_out(message, raw, transaction, edit)
            if message.unserved:
                edit = await sealer.sealed(edit or Edit(()), transaction.facts)
        except (Refusal, OSError) as error:
            refusal = error if isinstance(error, Refusal) else Refusal(replies.NO_ROOM, str(error))
            return self._refuse(message, refusal, transaction)
        finally:
            transaction.details["message_id"] = "" if transaction.verdicts else message.message_id
            self._services.recorder.note(transaction)
        if transaction.is_held and not message.unserved:
            return wire.DISCARD
        served = (recipient for recipient in message.recipients if recipient in message.served)
        deletions = (wire.delete_recipient(recipient.written) for recipient in served)
        changes = message.changes(edit, space) if edit else ()
        return b"".join([*deletions, *changes, wire.CONTINUE])

    def _transaction(self, message: Message, recipients: list[Recipient]) -> MailTransaction:
        details = {"via": "milter", "queue_id": message.queue_id, "login": message.login}
        addresses = [recipient.address for recipient in recipients]
        return MailTransaction(message.sender.address, addresses, message.size, details)

    async def _objection(self, message: Message, recipient: Recipient) -> Reply | None:
        if len(message.recipients) >= MAX_RECIPIENTS:
            return replies.TOO_MANY_RECIPIENTS
        if message.client.is_local or self._config.observe:
            return None
        if self._reports.label_for(recipient):
            return None if message.login else replies.REPORT_NEEDS_LOGIN
        if not self.is_scanned(message):
            return None
        arrival = message.arrival(message.recipients[:1])  # the others are like the first
        if self._pipeline.is_blocked(arrival, recipient.address):
            return replies.BLOCKED
        if message.recipients and not self._relay:
            spam_filter = self._pipeline.current_filter()
            if await are_apart(spam_filter, self._services.jobs, arrival, recipient.address):
                return replies.SEND_SEPARATELY
        return None

    async def _process(
        self, message: Message, raw: Raw, transaction: MailTransaction, sealer: Sealer
    ) -> Edit | None:
        """None if it is held for everyone."""
        recipients = message.unserved
        arrival = message.arrival(recipients)._replace(viruses=transaction.viruses)
        transaction.recipients = arrival.recipients
        parties = [recipient.party for recipient in recipients]
        obstacle = _obstacle_to_serving(message, recipients)
        outcome = await self._pipeline.process(
            transaction,
            raw,
            arrival,
            may_refuse=not message.client.is_local,
            may_separate=not self._relay,
            holding=HoldOptions(message.sender, parties, obstacle=obstacle, sealer=sealer),
        )
        refuse_unless_accepted(outcome)
        verdicts = dict(zip(recipients, transaction.verdicts, strict=False))
        if transaction.is_held:
            message.served.update(
                who for who in verdicts if verdicts[who].action is Action.QUARANTINE
            )
            if not message.unserved:
                return None
        # A milter has one message to mark, so any tagged copy has to go another way.
        verdict = mildest([verdicts[who] for who in message.unserved] or transaction.verdicts)
        others = {
            who: verdicts[who] for who in message.unserved if verdicts[who].label != verdict.label
        }
        if message.login:  # no copy may leave the site before the login's limits are checked
            others = {who: its for who, its in others.items() if not its.is_outgoing}
        if others and not self._config.observe:
            try:
                await self._send_copy(message, raw, others, transaction, sealer)
                message.served.update(others)
            except Refusal as refusal:
                transaction.details["untagged_for_all"] = str(refusal)
                transaction.is_untagged = True
                if isinstance(refusal, LineDown):
                    self._services.recorder.note_next_hop_fault()
        return verdict_headers(verdict, transaction.id, self._config)

    def _is_outgoing(self, message: Message, raw: Raw) -> bool:
        is_submitted = bool(message.login) or not self.is_scanned(message)
        return is_submitted or is_sites_own(self._config, raw, message.arrival(()))

    async def _send_out(
        self, message: Message, raw: Raw, transaction: MailTransaction, edit: Edit | None
    ) -> Edit | None:
        """The edit, with any signatures."""
        recipients = message.unserved
        arrival = message.arrival(recipients)._replace(viruses=transaction.viruses)
        parties = [recipient.party for recipient in recipients]
        obstacle = _obstacle_to_serving(message, recipients)
        holding = HoldOptions(message.sender, parties, obstacle=obstacle)
        outcome, signatures, content, is_held = await process_outgoing(
            self._pipeline, transaction, raw, arrival, message.login, holding, edit=edit
        )
        refuse_unless_accepted(outcome)
        if is_held:
            message.served.update(recipients)
        if signatures and (content or message.has_stray_line_ends):
            message.replacement = content or raw
        return (edit or Edit(())).below(signatures) if signatures else edit

    async def _send_copy(
        self,
        message: Message,
        raw: Raw,
        verdicts: dict[Recipient, Verdict],
        transaction: MailTransaction,
        sealer: Sealer,
    ) -> None:
        if not self._relay:
            raise Refusal(replies.LOCAL_FAULT, "milter.copies_to is not set")
        if obstacle := _obstacle_to_serving(message, verdicts):
            raise Refusal(replies.LOCAL_FAULT, obstacle)
        edit = verdict_headers(mildest(list(verdicts.values())), transaction.id, self._config)
        edit = await sealer.sealed(edit, transaction.facts)
        envelope = Envelope(message.sender, Forwarded(), message.client.address)
        parties = [recipient.party for recipient in verdicts]
        await deliver_copy(self._relay, envelope, parties, edit.apply(raw))

    def _refuse(self, message: Message, refusal: Refusal, transaction: MailTransaction) -> bytes:
        transaction.details["cause"] = refusal.cause
        if self._config.observe and not message.login:
            return wire.CONTINUE
        reply = self._services.with_help(refusal.reply, transaction, is_login=bool(message.login))
        transaction.details["reply"], transaction.refusal = f"{reply.code} {reply.text}", reply.code
        return wire.refuse(reply)


def _obstacle_to_serving(message: Message, recipients: Iterable[Recipient]) -> str:
    """What keeps us from taking these recipients off the mail server's hands, if anything."""
    if not message.is_whole:
        return "too large to copy"
    # Postfix would not find it by that spelling, and deliver its own message too.
    is_routed = any(recipient.party.path != recipient.address for recipient in recipients)
    return "a recipient has a source route" if is_routed else ""
