"""One message from its bytes to its outcome, whichever way it came in.

Delivery, the wording of replies and the entry in the log are left to the caller.
"""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from spamfilter.config import Config
from spamfilter.engine.dmarc_reports import MAX_REPORT_BYTES, brings_report
from spamfilter.engine.filter import Filter
from spamfilter.engine.headers import verdict_headers
from spamfilter.engine.scan import Evidence
from spamfilter.engine.verdict import Action, Verdict, envelope_verdict, tagged_if_held
from spamfilter.errors import Unavailable, UserError
from spamfilter.history.transaction import MailTransaction
from spamfilter.learners.protocol import Label
from spamfilter.mail.facts import Arrival, Finding
from spamfilter.mail.message import Raw
from spamfilter.mail.piped import PipedMessage
from spamfilter.pipeline.antivirus import scan_for_viruses
from spamfilter.pipeline.floods import claim_for
from spamfilter.pipeline.scanner import Busy, Scanner, open_dns_checker
from spamfilter.sender.memory import Sighting
from spamfilter.sender.rates import Rates
from spamfilter.sender.recognition import sighting_of
from spamfilter.training.loading import load_filter
from spamfilter.util.addresses import forms_of, ip_address

if TYPE_CHECKING:
    from spamfilter.jobs import JobQueue
    from spamfilter.quarantine.holding import HoldOptions
    from spamfilter.sender.publication import KeyWatcher


class Decision(Enum):
    ACCEPT = auto()
    REJECT = auto()
    # After each of these, the sender is to try again.
    GREYLIST = auto()
    FLOOD = auto()
    SEPARATE = auto()  # with a copy apart for the recipients for whom it is spam
    BUSY = auto()
    NOT_STORED = auto()
    NO_VIRUS_SCAN = auto()
    NOT_SIGNED = auto()
    LOGIN_STOPPED = auto()


class PipelineResult(NamedTuple):
    decision: Decision
    cause: str = ""  # why it was rejected, not stored or not scanned


class Pipeline(NamedTuple):
    current_filter: Callable[[], Filter]
    scanner: Scanner
    jobs: "JobQueue | None" = None  # without a daemon, nothing is stored
    offer_lesson: Callable[[Raw, Sequence[Verdict], Iterable[str]], None] | None = None
    key_watcher: "KeyWatcher | None" = None  # if the DNS may be asked
    rates: Rates | None = None
    note_departure: Callable[[Raw], None] | None = None

    async def process(
        self,
        transaction: MailTransaction,
        raw: Raw,
        arrival: Arrival,
        *,
        may_refuse: bool,
        may_teach: bool = True,
        may_separate: bool = False,
        holding: "HoldOptions | None" = None,
    ) -> PipelineResult:
        """Gives the transaction a verdict for each recipient, unless it could not be scanned.

        Mail that is already queued may not be refused, since it would bounce. Without `holding`,
        mail for the quarantine is tagged. What is held is on disk when this returns.
        """
        spam_filter = self.current_filter()
        config = spam_filter.config
        if viruses := arrival.viruses or await scan_for_viruses(config.antivirus, raw):
            if arrival.is_cut:
                viruses = viruses.but_for(["the message is larger than proxy.max_message_size"])
            arrival, transaction.viruses = arrival._replace(viruses=viruses), viruses
            if viruses.fault and config.waits_for_clamd:
                return PipelineResult(Decision.NO_VIRUS_SCAN, viruses.in_words)
            spam_filter = self.current_filter()  # since clamd may have taken a while
        try:
            evidence = await self.scanner.scan(spam_filter, raw, arrival)
        except Busy:
            return PipelineResult(Decision.BUSY)
        verdicts = spam_filter.verdicts(evidence, arrival.recipients or [""], may_refuse)
        if may_refuse and (not holding or holding.obstacle):
            verdicts = _refused_if_barred(verdicts)
        transaction.verdicts = verdicts = verdicts if holding else [*map(tagged_if_held, verdicts)]
        transaction.viruses = evidence.facts.viruses
        if may_refuse and self.rates and verdicts[0].action is not Action.REJECT:
            claim = claim_for(spam_filter, self.rates, arrival.recipients, verdicts)
            transaction.claim = claim
            if claim and claim.exceeded and not config.observe:
                return PipelineResult(Decision.FLOOD)
        transaction.is_vouched_for = may_teach
        if brings_report(config.dmarc, evidence, arrival.recipients):
            transaction.dmarc_report = raw[: MAX_REPORT_BYTES + 1]
        if self.note_departure and _may_leave(config, arrival, verdicts):
            self.note_departure(raw)
        if may_teach and not arrival.is_login and not any(verdict.danger for verdict in verdicts):
            transaction.sighting = partial(_sighting, spam_filter, evidence, transaction.time)
            if self.offer_lesson:
                self.offer_lesson(raw, verdicts, map(spam_filter.users.name_of, arrival.recipients))
        if spam_filter.config.observe or not self.jobs:
            return PipelineResult(Decision.ACCEPT)

        # The imports are here, since `filter` without a daemon would pay for them at each start.
        if may_refuse and verdicts[0].action is Action.REJECT:  # then it is so for all
            return PipelineResult(Decision.REJECT, verdicts[0].refusal)
        if may_refuse and config.greylisting.enabled:
            from spamfilter.pipeline.greylisting import must_wait

            if await must_wait(config.greylisting, self.jobs, arrival, verdicts):
                return PipelineResult(Decision.GREYLIST)
        if may_refuse and may_separate:
            from spamfilter.pipeline.separation import set_apart

            if await set_apart(spam_filter, self.jobs, transaction):
                return PipelineResult(Decision.SEPARATE)
        if holding and any(verdict.action is Action.QUARANTINE for verdict in verdicts):
            from spamfilter.quarantine.holding import hold

            try:
                await hold(spam_filter, self.jobs, transaction, raw, holding)
            except UserError as error:
                return PipelineResult(Decision.NOT_STORED, str(error))
        return PipelineResult(Decision.ACCEPT)

    def is_blocked(self, arrival: Arrival, recipient: str) -> bool:
        """By the envelope alone, so that one recipient can be refused before the content."""
        spam_filter = self.current_filter()
        senders = spam_filter.envelope_senders(arrival.sender, arrival.peer)
        return envelope_verdict(senders, spam_filter.policy(recipient)).is_refused


def _refused_if_barred(verdicts: list[Verdict]) -> list[Verdict]:
    """For all, or one more recipient would get a file past a server that cannot hold."""
    barred = next((verdict for verdict in verdicts if verdict.is_barred), None)
    return [replace(barred, action=Action.REJECT)] * len(verdicts) if barred else verdicts


def _may_leave(config: Config, arrival: Arrival, verdicts: Sequence[Verdict]) -> bool:
    """A stranger's mail in the site's name may be forwarded, but spam must not fill the memory."""
    evidence, own = verdicts[0].evidence, config.all_own_domains
    if not evidence.facts.is_from_stranger:
        return True
    if all(own.isdisjoint(forms_of(author)) for author in evidence.senders.authors):
        return False
    is_relayed = any(own.isdisjoint(forms_of(address)) for address in arrival.recipients)
    is_good = any(verdict.label is Label.HAM for verdict in verdicts)
    return is_relayed or is_good or evidence.senders.is_author_proven


def _sighting(spam_filter: Filter, evidence: Evidence, when: float) -> Sighting | None:
    """By the site's own verdict, or one user's allow list could vouch for a sender to all."""
    names = evidence.facts.names
    if evidence.is_partial or not (names.sender or names.list):
        return None
    if Finding.NEVER_SENT in evidence.facts.findings:  # its sender is a victim too
        return None
    if (verdict := spam_filter.verdict(evidence)).danger:
        return None
    return sighting_of(evidence.facts, when, is_good=verdict.label is Label.HAM)


def mark(config: Config, message: bytes, user: str, sender: str | None, client: str) -> bytes:
    """Where no daemon runs. The headers are the daemon's, but nothing is recorded or taught."""
    spam_filter, piped = load_filter(config, user), PipedMessage.of(message)
    sender = piped.sender if sender is None else sender
    arrival = Arrival(sender, ip_address(client), recipients=(user,))
    transaction = MailTransaction(sender, arrival.recipients, len(message), {})
    pipeline = Pipeline(lambda: spam_filter, Scanner(open_dns_checker(config)))
    outcome = asyncio.run(pipeline.process(transaction, piped.raw, arrival, may_refuse=False))
    if not transaction.verdicts:
        raise Unavailable(outcome.cause or "too busy")
    (verdict,) = transaction.verdicts
    return b"".join(verdict_headers(verdict, transaction.id, config).apply_to_saved(message))
