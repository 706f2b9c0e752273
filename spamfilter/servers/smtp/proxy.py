"""What happens to a message between its final dot and our answer."""

import logging
import re
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from email.utils import formatdate
from functools import lru_cache

from spamfilter.config import Config, ProxySettings
from spamfilter.mail.edit import Edit
from spamfilter.mail.message import Raw
from spamfilter.scan import Evidence
from spamfilter.servers.smtp import reply as replies
from spamfilter.servers.smtp.admission import Admission
from spamfilter.servers.smtp.data import Incoming
from spamfilter.servers.smtp.envelope import Envelope, Party
from spamfilter.servers.smtp.hop import Delivery, Hop
from spamfilter.servers.smtp.maildir import Maildir
from spamfilter.servers.smtp.relay import Relay
from spamfilter.servers.smtp.reply import NextHopRefusal, Refusal, Reply
from spamfilter.service.filter import Filter
from spamfilter.service.helper import Busy, Scanner
from spamfilter.service.log_line import log_line
from spamfilter.service.stamp import new_id, stamp
from spamfilter.verdict import Action, Verdict

_PLAIN_DOMAIN = re.compile(r"@([A-Za-z0-9.-]{1,253})$")

log = logging.getLogger(__name__)


class Proxy:
    def __init__(
        self,
        config: Config,
        hostname: str,
        current_filter: Callable[[], Filter],
        on_judged: Callable[[Raw, str, Sequence[Verdict]], None] | None = None,
    ) -> None:
        self.config = config
        self.hostname = hostname
        self.hop = open_hop(config.proxy, hostname)
        self._current_filter = current_filter
        self._on_judged = on_judged
        self._scanner = Scanner()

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
            spam_filter = self._current_filter()
            evidence = await self._scan(spam_filter, raw, envelope)
            verdicts = spam_filter.verdicts(evidence, addresses, admission.is_before_queue)
            if self._on_judged:
                self._on_judged(raw, envelope.sender.address, verdicts)
            if verdicts[0].action is Action.REJECT and admission.may_refuse:
                raise Refusal(replies.SPAM)
            reply = await self._deliver(raw, envelope, delivery, verdicts, scan_id)
        except Refusal as refusal:
            reply, cause = admission.answer(refusal), refusal.cause
            if not isinstance(refusal, NextHopRefusal):
                reply = reply._replace(text=f"{reply.text}. {self._help(envelope, scan_id)}")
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

    async def _scan(self, spam_filter: Filter, raw: Raw, envelope: Envelope) -> Evidence:
        try:
            return await self._scanner.scan(
                spam_filter, raw, envelope.sender.address, envelope.client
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
                reply = await self._deliver_copy(raw, envelope, edit, recipients)
            except Refusal as refusal:
                if not refusal.reply.is_permanent:
                    raise  # the sender will bring it again, for everyone
                refusals.append(refusal)
        if refusals:
            raise refusals[0]
        return reply

    async def _deliver_copy(
        self, raw: Raw, envelope: Envelope, edit: Edit, recipients: Sequence[Party]
    ) -> Reply:
        delivery = await self.hop.begin(envelope)
        try:
            for recipient in recipients:
                await delivery.add_recipient(recipient)
            return await delivery.send(edit.apply(raw))
        finally:
            delivery.abandon()

    def _received(self, envelope: Envelope, scan_id: str) -> str:
        return (
            f"from [{envelope.peer or '127.0.0.1'}] by {self.hostname} (spamfilter)\r\n"
            f"\twith ESMTP id {scan_id}; {_date(int(time.time()))}"
        )

    def _help(self, envelope: Envelope, scan_id: str) -> str:
        domain = _PLAIN_DOMAIN.search(envelope.recipients[0].address)
        contact = self.config.contact or f"postmaster@{domain[1] if domain else self.hostname}"
        return f"For help, give the ID {scan_id} to {contact}"


@lru_cache(maxsize=1)
def _date(second: int) -> str:
    return formatdate(second, localtime=True)


def open_hop(settings: ProxySettings, hostname: str) -> Hop:
    hop = settings.next_hop
    if hop.protocol == "maildir" and hop.address.path:
        return Maildir(hop.address.path)
    return Relay(hop, hostname, settings.next_hop_timeout)
