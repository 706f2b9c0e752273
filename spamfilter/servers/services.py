"""What a worker offers its servers, and the wording that the proxy and the milter share."""

from collections import defaultdict
from typing import NamedTuple, Protocol

from spamfilter.config import Config
from spamfilter.history.transaction import MailTransaction, Recorder
from spamfilter.jobs import JobQueue
from spamfilter.pipeline.incoming import Decision, Pipeline, PipelineResult
from spamfilter.sender.questions import domain_of
from spamfilter.smtp import reply as replies
from spamfilter.smtp.reply import Refusal, Reply
from spamfilter.util.addresses import domains_of

MAX_CONNECTIONS = 2_000  # for each worker, and each way in
MAX_RECIPIENTS = 10_000  # Postfix takes 1,000

_DEFERRALS = {
    Decision.GREYLIST: replies.GREYLISTED,
    Decision.FLOOD: replies.FLOODING,
    Decision.SEPARATE: replies.SEND_AGAIN,
    Decision.BUSY: replies.BUSY,
    Decision.NOT_STORED: replies.NOT_STORED,
    Decision.NO_VIRUS_SCAN: replies.NO_VIRUS_SCAN,
    Decision.NOT_SIGNED: replies.NOT_SIGNED,
    Decision.LOGIN_STOPPED: replies.LOGIN_STOPPED,
}


class Connection(Protocol):
    # A client that is between messages gets this long to start the one that it came with.
    grace_seconds: float

    @property
    def last_active(self) -> float: ...

    @property
    def is_in_transaction(self) -> bool: ...

    def close_for_restart(self) -> None: ...


class Traffic:
    """All that one worker has in hand, so that it can be finished before the worker ends."""

    def __init__(self) -> None:
        self.connections: defaultdict[str, set[Connection]] = defaultdict(set)  # by the way in
        self.takes_new_mail = True


class Services(NamedTuple):
    config: Config
    hostname: str
    pipeline: Pipeline
    jobs: JobQueue
    traffic: Traffic
    recorder: Recorder

    def with_help(
        self, reply: Reply, transaction: MailTransaction, *, is_login: bool = False
    ) -> Reply:
        """Names someone at this site, whichever way the mail was going."""
        is_outgoing = is_login or any(verdict.is_outgoing for verdict in transaction.verdicts)
        parties = [transaction.sender] if is_outgoing else transaction.recipients
        domains = [domain_of(party) for party in parties]
        if own := self.config.all_own_domains:
            domains = [domain for domain in domains if not own.isdisjoint(domains_of(domain))]
            domains.append(min(own))
        domain = next(filter(None, domains), self.hostname)
        contact = self.config.contact or f"postmaster@{domain}"
        text = f"{reply.text}. For help, give the ID {transaction.id} to {contact}"
        return Reply(reply.code, text)


def refuse_unless_accepted(outcome: PipelineResult) -> None:
    if outcome.decision is Decision.REJECT:
        raise Refusal(Reply(550, f"5.7.1 {outcome.cause}"))
    if outcome.decision is not Decision.ACCEPT:
        raise Refusal(_DEFERRALS[outcome.decision], outcome.cause)
