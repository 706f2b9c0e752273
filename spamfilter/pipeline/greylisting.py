"""Asks an unknown sender of doubtful mail to try again later, which real mail servers do."""

import asyncio
import hashlib
import ipaddress
import logging
from collections.abc import Sequence
from dataclasses import dataclass

from spamfilter.config.sender import Greylisting
from spamfilter.engine.verdict import Action, Verdict, is_always_delivered
from spamfilter.errors import UserError
from spamfilter.jobs import Job, JobContext, JobQueue, T
from spamfilter.mail.facts import Arrival, Result
from spamfilter.rules.known import site_of
from spamfilter.sender.questions import domain_of
from spamfilter.store.greylist import may_pass

MAX_WAIT_SECONDS = 2.0  # for the database; after that, the mail passes

_NETWORK_BITS = {4: 24, 6: 64}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _MayPass(Job[bool]):
    tries: list[bytes]
    senders: list[bytes]

    def run(self, context: JobContext, message: bytes) -> bool:
        with context.store.writing() as connection:
            return may_pass(
                connection, self.tries, self.senders, context.filter.config.greylisting.delay
            )


async def must_wait(
    settings: Greylisting, jobs: JobQueue, arrival: Arrival, verdicts: Sequence[Verdict]
) -> bool:
    facts = verdicts[0].evidence.facts
    # Putting off one of the site's own relays would prove nothing.
    if not facts.is_direct or any(map(is_always_delivered, arrival.recipients)):
        return False
    if not all(_is_doubtful(verdict, settings) for verdict in verdicts):
        return False
    assert facts.client is not None
    # A provider tries again from any of its addresses.
    origins = [
        str(ipaddress.ip_network((facts.client, _NETWORK_BITS[facts.client.version]), strict=False))
    ]
    for name, check in (("spf", facts.checks.spf), ("name", facts.checks.reverse_name)):
        origins += [f"{name} {site_of(check.domain)}"] if check.result is Result.PASS else []
    message_id = verdicts[0].evidence.message_id
    sender, recipients = domain_of(arrival.sender), sorted(map(str.lower, arrival.recipients))
    tries = [
        key_of(origin, sender, *recipients[:1]) for origin in filter(None, [*origins, message_id])
    ]
    job = _MayPass(tries, [key_of(origin, sender) for origin in origins])
    return await ask(jobs, job, if_unanswered="mail passes without greylisting") is False


async def ask(jobs: JobQueue, job: Job[T], *, if_unanswered: str) -> T | None:
    """None if the database does not answer in time, which must not hold mail up."""
    try:
        return await asyncio.wait_for(jobs.call(job), MAX_WAIT_SECONDS)
    except (TimeoutError, UserError) as error:
        log.warning("%s: %s", if_unanswered, str(error) or "the database is busy")
        return None


def _is_doubtful(verdict: Verdict, settings: Greylisting) -> bool:
    is_unknown = not verdict.is_known_sender and verdict.action is not Action.REJECT
    return is_unknown and settings.from_score <= verdict.score < settings.below_score


def key_of(*parts: str) -> bytes:
    return hashlib.sha256("\n".join(parts).encode(errors="replace")).digest()[:16]
