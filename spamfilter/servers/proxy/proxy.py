"""Delivers a message once the pipeline has taken it, and answers its final dot."""

import time
from contextlib import closing

from spamfilter.engine.headers import date_at, verdict_headers
from spamfilter.engine.verdict import Action
from spamfilter.history.transaction import MailTransaction
from spamfilter.mail.edit import Edit
from spamfilter.mail.message import Raw
from spamfilter.pipeline.antivirus import may_be_infected
from spamfilter.pipeline.outbound import is_sites_own, process_outgoing
from spamfilter.quarantine.holding import HoldOptions, take_back
from spamfilter.sender.sealing import Sealer
from spamfilter.servers.proxy.admission import Admission
from spamfilter.servers.services import Services, refuse_unless_accepted
from spamfilter.smtp.client import LineDown
from spamfilter.smtp.data import Incoming
from spamfilter.smtp.envelope import Envelope, Forwarded, Party
from spamfilter.smtp.hop import Delivery, deliver_copy
from spamfilter.smtp.reply import NextHopRefusal, Refusal, Reply
from spamfilter.smtp.sending import open_hop

Copies = dict[Edit, list[Party]]  # the recipients of each


class Proxy:
    def __init__(self, services: Services, *, is_outgoing: bool = False) -> None:
        self.is_outgoing = is_outgoing  # all its mail is, on `outgoing.listen`
        self.config = services.config
        self.hostname = services.hostname
        self.recorder = services.recorder
        settings = self.config.proxy
        next_hop = self.config.unfiltered_hop if is_outgoing else settings.next_hop
        self.hop = open_hop(next_hop, self.hostname, settings.next_hop_timeout)
        self._services = services
        self._unforwarded = Admission(self.config, Forwarded(), is_outgoing=is_outgoing)

    def admission(self, forwarded: Forwarded) -> Admission:
        if not forwarded:
            return self._unforwarded
        return Admission(self.config, forwarded, is_outgoing=self.is_outgoing)

    async def finish(self, envelope: Envelope, delivery: Delivery, incoming: Incoming) -> Reply:
        """Scan, deliver and log. The reply is a success only if every copy is safe."""
        arrival, cause = envelope.arrival, ""
        details = {"queue_id": envelope.forwarded.queue_id, "login": envelope.login}
        transaction = MailTransaction(arrival.sender, arrival.recipients, incoming.size, details)
        admission = self.admission(envelope.forwarded)
        try:
            with closing(incoming):
                raw = admission.content(incoming, envelope.sender, delivery.extensions)
            trace = [("Received", self._received(envelope, transaction.id))]
            # No other mail server says XFORWARD.
            sealer = Sealer(self.config, raw, arrival, is_postfix=bool(envelope.forwarded))
            holding = HoldOptions(envelope.sender, envelope.recipients, trace, sealer=sealer)
            if not self.is_outgoing or await may_be_infected(self.config, raw, transaction):
                outcome = await self._services.pipeline.process(
                    transaction,
                    raw,
                    arrival._replace(viruses=transaction.viruses),
                    may_refuse=admission.is_before_queue,
                    holding=holding,
                )
                refuse_unless_accepted(outcome)
            copies = self._copies(envelope, transaction, trace)
            if copies and (self.is_outgoing or is_sites_own(self.config, raw, arrival)):
                raw, copies = await self._send_out(raw, envelope, transaction, holding, copies)
            copies = {await sealer.sealed(edit, transaction.facts): copies[edit] for edit in copies}
            reply = await self._pass_on(raw, envelope, delivery, transaction, copies)
        except Refusal as refusal:
            reply, cause = admission.answer(refusal), refusal.cause
            transaction.refusal = reply.code
            if isinstance(refusal, LineDown):
                self.recorder.note_next_hop_fault()
            if not isinstance(refusal, NextHopRefusal):
                reply = self._services.with_help(reply, transaction, is_login=self.is_outgoing)
            if transaction.is_held and not reply.is_permanent:
                await take_back(self._services.jobs, transaction)
        finally:
            delivery.abandon()
        details.update(reply=f"{reply.code} {reply.text}", cause=cause)
        self.recorder.note(transaction)
        return reply

    def _copies(
        self, envelope: Envelope, transaction: MailTransaction, trace: list[tuple[str, str]]
    ) -> Copies:
        if not transaction.verdicts:
            return {Edit(tuple(trace)): envelope.recipients}
        copies: Copies = {}
        for recipient, verdict in zip(envelope.recipients, transaction.verdicts, strict=True):
            if not (transaction.is_held and verdict.action is Action.QUARANTINE):
                edit = verdict_headers(verdict, transaction.id, self.config, trace)
                copies.setdefault(edit, []).append(recipient)
        return copies

    async def _send_out(
        self,
        raw: Raw,
        envelope: Envelope,
        transaction: MailTransaction,
        holding: HoldOptions,
        copies: Copies,
    ) -> tuple[Raw, Copies]:
        """With signatures, but for those whose subject is tagged while that of others is not."""
        mildest = min(copies, key=lambda edit: edit.subject_tag)
        outcome, signatures, content, is_held = await process_outgoing(
            self._services.pipeline,
            transaction,
            raw,
            envelope.arrival._replace(viruses=transaction.viruses),
            envelope.login,
            holding,
            edit=mildest,
            is_handed_over=self.is_outgoing,
        )
        refuse_unless_accepted(outcome)
        if is_held:
            return raw, {}
        return content or raw, {
            edit.below(signatures if edit.subject_tag == mildest.subject_tag else ()): recipients
            for edit, recipients in copies.items()
        }

    async def _pass_on(
        self,
        raw: Raw,
        envelope: Envelope,
        begun: Delivery,
        transaction: MailTransaction,
        copies: Copies,
    ) -> Reply:
        if len(copies) == 1 and not transaction.is_held:
            return await begun.send(next(iter(copies)).apply(raw))

        begun.abandon()
        reply, refusals = Reply(250, f"2.0.0 Ok: taken as {transaction.id}"), []
        for edit, recipients in copies.items():
            try:
                reply = await deliver_copy(self.hop, envelope, recipients, edit.apply(raw))
            except Refusal as refusal:
                if not refusal.reply.is_permanent:
                    raise  # the sender will bring it again, for everyone
                refusals.append(refusal)
        if refusals:
            raise refusals[0]
        return reply

    def _received(self, envelope: Envelope, scan_id: str) -> str:
        client = envelope.forwarded.client if envelope.is_proxied else envelope.peer
        return (
            f"from [{client or '127.0.0.1'}] by {self.hostname} (spamfilter)\r\n"
            f"\twith ESMTP id {scan_id}; {date_at(int(time.time()))}"
        )
