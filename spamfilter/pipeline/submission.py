"""Scans and counts a login's mail, and holds or defers it once the account may be stolen."""

import math
from dataclasses import dataclass

from cachetools import TTLCache

from spamfilter.accounts.breaches import Ruling, Submitted, admit, user_of
from spamfilter.config import Config
from spamfilter.config.outgoing import Limits, OutgoingAction
from spamfilter.engine.filter import Filter
from spamfilter.engine.outgoing import assess, held_verdict
from spamfilter.errors import Unavailable, UserError
from spamfilter.history.transaction import MailTransaction
from spamfilter.jobs import Job, JobContext, JobQueue
from spamfilter.mail.facts import Arrival
from spamfilter.mail.message import Mail, Raw
from spamfilter.pipeline.greylisting import ask
from spamfilter.pipeline.incoming import Decision, Pipeline, PipelineResult
from spamfilter.pipeline.scanner import Busy
from spamfilter.quarantine.holding import HoldOptions, hold
from spamfilter.sender.reputation import message_ids
from spamfilter.store.logins import HOUR

# Of one login, in one worker and one hour, while the database does not answer.
MAX_UNCOUNTED_MESSAGES = 20
MAX_REMEMBERED_LOGINS = 10_000

_allowances: TTLCache[str, float] = TTLCache(MAX_REMEMBERED_LOGINS, HOUR)


@dataclass(frozen=True)
class _Admit(Job[Ruling]):
    limits: Limits
    submitted: Submitted

    def run(self, context: JobContext, message: bytes) -> Ruling:
        if not context.store.has_room:
            raise Unavailable("the disk is nearly full")
        with context.store.writing() as connection:
            return admit(connection, context.filter.config, self.limits, self.submitted)


async def stop_if_stolen(
    pipeline: Pipeline,
    transaction: MailTransaction,
    raw: Raw,
    header: Mail,
    arrival: Arrival,
    login: str,
    holding: HoldOptions,
) -> PipelineResult | None:
    """None if the message may leave. If it is accepted, it is held for all its recipients."""
    assert pipeline.jobs is not None
    spam_filter = pipeline.current_filter()
    try:
        scanned = transaction.verdicts[0].evidence if transaction.verdicts else None
        evidence = scanned or await pipeline.scanner.scan(spam_filter, raw, arrival)
    except Busy:  # it is still counted
        evidence = spam_filter.scan_partly(raw, arrival)
    user = user_of(spam_filter.users, login)
    found = assess(spam_filter, evidence, header, arrival, user)
    message_id = next(iter(message_ids(header, "message-id")), "")
    submitted = Submitted(
        transaction.id, transaction.time, user, len(raw), len(arrival.recipients), message_id, found
    )
    action, cause = await _ruling_on(spam_filter, pipeline.jobs, submitted)
    transaction.details.update(outgoing_score=f"{found.score:.1f}", breach=cause)
    if not cause or action is OutgoingAction.ALERT:
        return None
    if action is OutgoingAction.DEFER or transaction.is_held:  # for some, as spam
        return PipelineResult(Decision.LOGIN_STOPPED)
    transaction.recipients = arrival.recipients
    transaction.verdicts = [held_verdict(evidence, found.score, cause)] * len(arrival.recipients)
    try:
        await hold(spam_filter, pipeline.jobs, transaction, raw, holding)
    except UserError as error:
        return PipelineResult(Decision.LOGIN_STOPPED, str(error))
    return PipelineResult(Decision.ACCEPT)


async def _ruling_on(spam_filter: Filter, jobs: JobQueue, submitted: Submitted) -> Ruling:
    user = submitted.user
    job = _Admit(_limits_of(spam_filter, user), submitted)
    if not (ruling := await ask(jobs, job, if_unanswered="a login's mail is not counted")):
        return _by_allowance(spam_filter.config, user)
    allowance = 0 if ruling.cause else MAX_UNCOUNTED_MESSAGES
    _allowances[user] = math.inf if ruling.action is OutgoingAction.ALERT else allowance
    return ruling


def _limits_of(spam_filter: Filter, user: str) -> Limits:
    settings, name_of = spam_filter.config.outgoing, spam_filter.users.name_of
    own = (limits for login, limits in settings.own_limits.items() if name_of(login) == user)
    return next(own, settings.limits)


def _by_allowance(config: Config, user: str) -> Ruling:
    """Unless the settings say so, only the database knows whether the site stops mail."""
    is_enforced = config.outgoing.action not in (None, OutgoingAction.ALERT) and not config.observe
    left = _allowances.get(user, MAX_UNCOUNTED_MESSAGES if is_enforced else math.inf)
    _allowances[user] = left - 1
    return Ruling(OutgoingAction.DEFER, "" if left > 0 else "the database does not answer")
