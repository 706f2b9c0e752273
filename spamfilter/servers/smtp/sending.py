"""Hands released mail and digests to the mail server, past the filter."""

import asyncio
import socket
from contextlib import closing

from spamfilter.config import Config
from spamfilter.errors import UserError
from spamfilter.servers.smtp.client import LineDown
from spamfilter.servers.smtp.envelope import Envelope, Forwarded, Party
from spamfilter.servers.smtp.hop import deliver_copy
from spamfilter.servers.smtp.proxy import open_hop
from spamfilter.servers.smtp.reply import Refusal
from spamfilter.service.holding import WrittenParty
from spamfilter.service.quarantine import MAX_SENDING_SECONDS, NextHopDown


def send_unfiltered(
    config: Config, sender: WrittenParty, recipient: WrittenParty, content: bytes
) -> None:
    address = config.unfiltered_hop

    async def send() -> None:
        envelope = Envelope(Party.of(sender), Forwarded(), None)
        with closing(open_hop(address, socket.gethostname(), config.proxy.next_hop_timeout)) as hop:
            async with asyncio.timeout(MAX_SENDING_SECONDS):
                await deliver_copy(hop, envelope, [Party.of(recipient)], [content])

    try:
        asyncio.run(send())
    except TimeoutError:
        raise NextHopDown(f"next hop {address}: timed out") from None
    except LineDown as refusal:
        raise NextHopDown(refusal.cause) from refusal
    except Refusal as refusal:
        answer = f"next hop {address}: {refusal.reply.code} {refusal.reply.text}"
        raise UserError(refusal.cause or answer) from refusal
