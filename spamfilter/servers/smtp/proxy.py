"""What happens to a message between its final dot and our answer."""

import logging
import re
from collections.abc import Callable, Sequence
from contextlib import closing
from email.utils import formatdate
from itertools import islice

from spamfilter.config import Config, Mode
from spamfilter.mail.edit import Edit, header_end
from spamfilter.mail.limits import MAX_HEADER_BYTES
from spamfilter.mail.message import Raw
from spamfilter.servers.smtp import reply as replies
from spamfilter.servers.smtp.data import Incoming
from spamfilter.servers.smtp.envelope import Envelope, Forwarded, Party
from spamfilter.servers.smtp.hop import Delivery, Hop
from spamfilter.servers.smtp.maildir import Maildir
from spamfilter.servers.smtp.relay import Relay
from spamfilter.servers.smtp.reply import NextHopRefusal, Refusal, Reply
from spamfilter.service.filter import Filter
from spamfilter.service.helper import Busy, Scanner
from spamfilter.service.stamp import log_words, new_id, quoted, stamp
from spamfilter.verdict import Action, Verdict

MAX_HOPS = 100  # the least that RFC 5321 advises

_RECEIVED = re.compile(rb"\n[Rr](?i:eceived):")
_PLAIN_DOMAIN = re.compile(r"@([A-Za-z0-9.-]{1,253})$")

log = logging.getLogger(__name__)


class Proxy:
    def __init__(self, config: Config, hostname: str, current_filter: Callable[[], Filter]) -> None:
        self.config = config
        self.hostname = hostname
        self.hop = _open_hop(config, hostname)
        self._current_filter = current_filter
        self._scanner = Scanner()

    def may_refuse(self, forwarded: Forwarded) -> bool:
        """Once a message is queued, a refusal becomes a bounce to a sender who may be forged."""
        return self.config.proxy.mode is Mode.BEFORE_QUEUE and not forwarded.queue_id

    def size_limit(self, forwarded: Forwarded) -> int | None:
        """Where we refuse nothing, the mail server's own limit has to do."""
        applies = self.may_refuse(forwarded) and not self.config.observe
        return self.config.proxy.max_message_size if applies else None

    def answer(self, refusal: Refusal, forwarded: Forwarded) -> Reply:
        if isinstance(refusal, NextHopRefusal) or self.may_refuse(forwarded):
            return refusal.reply
        return refusal.reply.as_temporary()

    async def finish(self, envelope: Envelope, delivery: Delivery, incoming: Incoming) -> Reply:
        """Scan, deliver and log. The reply is a success only if the next hop has every copy."""
        scan_id = new_id()
        words = f"from={quoted(envelope.sender.address)}"
        cause = ""
        try:
            with closing(incoming):
                raw = self._accepted_content(envelope, delivery, incoming)
            addresses = [recipient.address for recipient in envelope.recipients]
            verdicts = await self._judge(raw, envelope, addresses)
            words = log_words(verdicts, addresses)
            if verdicts[0].action is Action.REJECT and not self.config.observe:
                raise Refusal(replies.SPAM)
            reply = await self._deliver(raw, envelope, delivery, verdicts, scan_id)
        except Refusal as refusal:
            reply, cause = self.answer(refusal, envelope.forwarded), refusal.cause
            if not isinstance(refusal, NextHopRefusal):
                reply = reply._replace(text=f"{reply.text}. {self._help(envelope, scan_id)}")
        finally:
            delivery.abandon()
        details = {"queue_id": envelope.forwarded.queue_id, "reply": f"{reply.code} {reply.text}"}
        details |= {"cause": cause, "observing": "only" if self.config.observe else ""}
        stated = " ".join(f"{name}={quoted(value)}" for name, value in details.items() if value)
        log.info("%s %s size=%d %s", scan_id, words, incoming.size, stated)
        return reply

    def _accepted_content(self, envelope: Envelope, delivery: Delivery, incoming: Incoming) -> Raw:
        if incoming.is_too_large:
            raise Refusal(replies.TOO_LARGE)
        if incoming.fault:
            raise Refusal(replies.NO_ROOM, f"spool file: {incoming.fault}")
        raw = incoming.content()
        header = b"\n" + raw[: min(header_end(raw), MAX_HEADER_BYTES)]
        is_looping = any(islice(_RECEIVED.finditer(header), MAX_HOPS, None))
        if is_looping and self.may_refuse(envelope.forwarded) and not self.config.observe:
            raise Refusal(replies.LOOP)
        # Undeclared 8-bit mail is common, and mail servers pass it on as it is.
        is_8bit = (envelope.sender.parameter("BODY") or "").upper() == "8BITMIME"
        if is_8bit and not incoming.is_ascii and "8BITMIME" not in delivery.extensions:
            raise Refusal(replies.NO_EIGHT_BIT)
        is_utf8 = envelope.sender.parameter("SMTPUTF8") is not None
        if is_utf8 and not header.isascii() and "SMTPUTF8" not in delivery.extensions:
            raise Refusal(replies.NO_UTF8)
        return raw

    async def _judge(self, raw: Raw, envelope: Envelope, addresses: list[str]) -> list[Verdict]:
        spam_filter = self._current_filter()
        sender = envelope.sender.address
        try:
            evidence = await self._scanner.scan(spam_filter, raw, sender, envelope.client)
        except Busy:
            raise Refusal(replies.BUSY) from None
        return spam_filter.verdicts(evidence, addresses, self.may_refuse(envelope.forwarded))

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
            f"\twith ESMTP id {scan_id}; {formatdate(localtime=True)}"
        )

    def _help(self, envelope: Envelope, scan_id: str) -> str:
        domain = _PLAIN_DOMAIN.search(envelope.recipients[0].address)
        contact = self.config.contact or f"postmaster@{domain[1] if domain else self.hostname}"
        return f"For help, give the ID {scan_id} to {contact}"


def _open_hop(config: Config, hostname: str) -> Hop:
    hop = config.proxy.next_hop
    if hop.protocol == "maildir" and hop.address.path:
        return Maildir(hop.address.path)
    return Relay(hop, hostname, config.proxy.next_hop_timeout)
