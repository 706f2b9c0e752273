"""Whether the proxy may refuse a message, and what it refuses before any scan."""

import re
from collections.abc import Collection

from spamfilter.config import Config, Mode
from spamfilter.mail.edit import header_of
from spamfilter.mail.message import Raw
from spamfilter.smtp import reply as replies
from spamfilter.smtp.data import Incoming
from spamfilter.smtp.envelope import Forwarded, Party
from spamfilter.smtp.reply import NextHopRefusal, Refusal, Reply
from spamfilter.util.addresses import ascii_domain

MAX_HOPS = 100  # the least that RFC 5321 advises

_ROUTED = re.compile(r"[@%!<>]")
_RECEIVED = re.compile(rb"\n[Rr](?i:eceived):")


class Admission:
    def __init__(self, config: Config, forwarded: Forwarded, *, is_outgoing: bool = False) -> None:
        self._config = config
        # Once a message is queued, a refusal becomes a bounce to a sender who may be forged.
        self.is_before_queue = config.proxy.mode is Mode.BEFORE_QUEUE and not forwarded.queue_id
        self.is_before_queue |= is_outgoing  # a bounce goes to one of the site's own users
        self.may_refuse = self.is_before_queue and not config.observe
        # Where we refuse nothing, the mail server's own limit has to do.
        self.size_limit = config.proxy.max_message_size if self.may_refuse else None

    def answer(self, refusal: Refusal) -> Reply:
        if self.is_before_queue or isinstance(refusal, NextHopRefusal):
            return refusal.reply
        return refusal.reply.as_temporary()

    def check_declared_size(self, sender: Party) -> None:
        size = sender.parameter("SIZE") or ""
        if self.size_limit and size.isdecimal() and int(size) > self.size_limit:
            raise Refusal(replies.TOO_LARGE)

    def check_destination(self, recipient: Party) -> None:
        """For a stranger, since the next hop relays whatever comes from us."""
        local, _, domain = recipient.path.lower().rpartition("@")
        is_ours = ascii_domain(domain) in self._config.all_own_domains and not _ROUTED.search(local)
        if not is_ours and recipient.path.lower() != "postmaster":
            raise Refusal(replies.NO_RELAYING)

    def content(self, incoming: Incoming, sender: Party, extensions: Collection[str]) -> Raw:
        """The message, if a next hop with these extensions can be given it."""
        if incoming.is_too_large:
            raise Refusal(replies.TOO_LARGE)
        try:
            raw = incoming.content()
        except OSError as error:
            raise Refusal(replies.NO_ROOM, f"spool file: {error}") from error
        header = b"\n" + header_of(raw)
        if self.may_refuse and len(_RECEIVED.findall(header)) > MAX_HOPS:
            raise Refusal(replies.LOOP)
        # Undeclared 8-bit mail is common, and mail servers pass it on as it is.
        is_unfit = not (incoming.is_ascii or "8BITMIME" in extensions)
        if is_unfit and (sender.parameter("BODY") or "").upper() == "8BITMIME":
            raise Refusal(replies.NO_EIGHT_BIT)
        is_unfit = not ("SMTPUTF8" in extensions or header.isascii())
        if is_unfit and sender.parameter("SMTPUTF8") is not None:
            raise Refusal(replies.NO_UTF8)
        return raw
