"""What happens to a message between its final dot and our answer."""

import logging
import time
from contextlib import closing

from spamfilter.config import ProxySettings
from spamfilter.facts import Arrival
from spamfilter.mail.edit import Edit
from spamfilter.mail.message import Raw
from spamfilter.servers.conversation import Services
from spamfilter.servers.smtp import reply as replies
from spamfilter.servers.smtp.admission import Admission
from spamfilter.servers.smtp.data import Incoming
from spamfilter.servers.smtp.envelope import Envelope, Party
from spamfilter.servers.smtp.hop import Delivery, Hop, deliver_copy
from spamfilter.servers.smtp.maildir import Maildir
from spamfilter.servers.smtp.relay import Relay
from spamfilter.servers.smtp.reply import NextHopRefusal, Refusal, Reply
from spamfilter.service.helper import Busy
from spamfilter.service.log_line import log_line
from spamfilter.service.stamp import date_at, new_id, stamp
from spamfilter.verdict import Action, Verdict

log = logging.getLogger(__name__)


class Proxy:
    def __init__(self, services: Services) -> None:
        self.config = services.config
        self.hostname = services.hostname
        self.hop = open_hop(self.config.proxy, self.hostname)
        self._services = services

    async def finish(self, envelope: Envelope, delivery: Delivery, incoming: Incoming) -> Reply:
        """Scan, deliver and log. The reply is a success only if the next hop has every copy."""
        scan_id = new_id()
        addresses = [recipient.address for recipient in envelope.recipients]
        verdicts: list[Verdict] = []
        cause = ""
        admission = Admission(self.config, envelope.forwarded)
        try:
            with closing(incoming):
                raw = admission.content(incoming, envelope.sender, delivery.extensions)
            verdicts = await self._verdicts(raw, envelope.arrival, admission)
            if verdicts[0].action is Action.REJECT and admission.may_refuse:
                raise Refusal(replies.SPAM)
            if admission.may_refuse and await self._services.is_greylisted(
                envelope.arrival, verdicts
            ):
                raise Refusal(replies.GREYLISTED)
            reply = await self._deliver(raw, envelope, delivery, verdicts, scan_id)
        except Refusal as refusal:
            reply, cause = admission.answer(refusal), refusal.cause
            if not isinstance(refusal, NextHopRefusal):
                reply = reply.with_help(scan_id, self.config.contact, addresses, self.hostname)
        finally:
            delivery.abandon()
        details = {
            "queue_id": envelope.forwarded.queue_id,
            "reply": f"{reply.code} {reply.text}",
            "cause": cause,
            "observing": "only" if self.config.observe else "",
        }
        sender = envelope.sender.address
        log.info("%s", log_line(scan_id, sender, addresses, verdicts, incoming.size, details))
        return reply

    async def _verdicts(self, raw: Raw, arrival: Arrival, admission: Admission) -> list[Verdict]:
        try:
            return await self._services.judge.verdicts(
                raw, arrival, may_refuse=admission.is_before_queue
            )
        except Busy:
            raise Refusal(replies.BUSY) from None

    async def _deliver(
        self, raw: Raw, envelope: Envelope, held: Delivery, verdicts: list[Verdict], scan_id: str
    ) -> Reply:
        trace = [("Received", self._received(envelope, scan_id))]
        copies: dict[Edit, list[Party]] = {}
        for recipient, verdict in zip(envelope.recipients, verdicts, strict=True):
            copies.setdefault(stamp(verdict, scan_id, self.config, trace), []).append(recipient)
        if len(copies) == 1:
            return await held.send(next(iter(copies)).apply(raw))

        held.abandon()
        refusals = []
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


def open_hop(settings: ProxySettings, hostname: str) -> Hop:
    hop = settings.next_hop
    if hop.protocol == "maildir" and hop.address.path:
        return Maildir(hop.address.path)
    return Relay(hop, hostname, settings.next_hop_timeout)
