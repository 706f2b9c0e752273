"""Mail that the site sends. Every front end passes it through `process_outgoing`."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from spamfilter.config import Config
from spamfilter.config.outgoing import ForeignFrom
from spamfilter.engine.filter import Filter
from spamfilter.errors import UserError, ascii_line
from spamfilter.history.transaction import MailTransaction
from spamfilter.jobs import JobQueue, NoteSent
from spamfilter.mail.edit import Edit, header_of
from spamfilter.mail.facts import Arrival
from spamfilter.mail.message import Mail, Raw
from spamfilter.mail.parse import parse_header
from spamfilter.pipeline.incoming import Decision, Pipeline, PipelineResult
from spamfilter.pipeline.submission import stop_if_stolen
from spamfilter.quarantine.holding import HoldOptions
from spamfilter.sender import origin
from spamfilter.sender.client import is_trusted
from spamfilter.sender.key_folder import KeyFolder
from spamfilter.sender.signing import Signable, dkim_signatures

MAX_NOTING_SECONDS = 1.0
MAX_NAMED_AUTHOR_CHARS = 100


class OutgoingResult(NamedTuple):
    result: PipelineResult
    signatures: Sequence[tuple[str, str]] = ()  # header fields, to go on top
    content: Raw | None = None  # what they are for, if its long lines had to be broken
    is_held: bool = False  # for all of its recipients


async def process_outgoing(
    pipeline: Pipeline,
    transaction: MailTransaction,
    raw: Raw,
    arrival: Arrival,
    login: str,
    holding: HoldOptions,
    *,
    edit: Edit | None = None,
    is_handed_over: bool = False,
) -> OutgoingResult:
    """For mail from a login, a submission port or a named network.

    `edit` is what the front end will do to the message besides. It `is_handed_over` if the mail
    server has sent it to `outgoing.listen`.
    """
    spam_filter, header = pipeline.current_filter(), header_of(raw)
    config, mail = spam_filter.config, parse_header(header)
    if pipeline.note_departure:
        pipeline.note_departure(header)
    if login:
        may_sign = not origin.came_from_outside(header)
        if author := origin.foreign_author(config, spam_filter.users, login, mail):
            transaction.details["foreign_from"] = author
            may_sign &= config.outgoing.foreign_from is ForeignFrom.SIGN
            if config.outgoing.foreign_from is ForeignFrom.REJECT and not config.observe:
                cause = f"This login may not send as {ascii_line(author, MAX_NAMED_AUTHOR_CHARS)}"
                return OutgoingResult(PipelineResult(Decision.REJECT, cause))
    else:
        may_sign = (is_handed_over or is_named(config, arrival)) and _began_inside(
            config, header, mail, arrival, is_handed_over=is_handed_over
        )

    accepted = OutgoingResult(PipelineResult(Decision.ACCEPT))
    try:
        if may_sign:
            accepted = await _signed(pipeline, transaction, raw, mail, arrival, edit) or accepted
    except (UserError, OSError) as error:
        return OutgoingResult(PipelineResult(Decision.NOT_SIGNED, str(error)))
    if login and pipeline.jobs:
        signed = holding._replace(trace=(*accepted.signatures, *holding.trace))
        raw = accepted.content or raw
        stopped = await stop_if_stolen(pipeline, transaction, raw, mail, arrival, login, signed)
        if stopped:
            return OutgoingResult(stopped, is_held=stopped.decision is Decision.ACCEPT)
    # Without a login, only the site's own hosts are believed about who is writing.
    is_own_host = not arrival.peer or is_trusted(arrival.peer, config.trusted_networks)
    is_own_host &= not origin.is_passed_on(header)
    if pipeline.jobs and (login or may_sign or (is_own_host and not is_handed_over)):
        await _note_correspondents(spam_filter, pipeline.jobs, header, arrival, login)
    return accepted


def is_named(config: Config, arrival: Arrival) -> bool:
    client = arrival.peer
    return client is not None and any(client in network for network in config.outgoing.networks)


def is_sites_own(config: Config, raw: Raw, arrival: Arrival) -> bool:
    """Of mail without a login: whether it is from a named network, and began there."""
    if not is_named(config, arrival):
        return False
    header = header_of(raw)
    return _began_inside(config, header, parse_header(header), arrival, is_handed_over=False)


def _began_inside(
    config: Config, header: bytes, mail: Mail, arrival: Arrival, *, is_handed_over: bool
) -> bool:
    # What someone has sent after logging in to this very host has been here already.
    is_first_pass = is_handed_over or not (arrival.peer and arrival.peer.is_loopback)
    networks = config.outgoing.networks
    return origin.began_inside(header, mail, networks, believes_logins=is_first_pass)


async def _signed(
    pipeline: Pipeline,
    transaction: MailTransaction,
    raw: Raw,
    mail: Mail,
    arrival: Arrival,
    edit: Edit | None,
) -> OutgoingResult | None:
    """Raises `UserError` if a key should sign, but cannot."""
    if "from" not in mail.field_values:
        return None
    author = mail.authors[0].address if mail.authors else ""
    config = pipeline.current_filter().config
    folder = KeyFolder(config.dkim_folder)
    if pipeline.key_watcher:
        await pipeline.key_watcher.catch_up(folder.domains_for(author))
    if not (keys := folder.signing_for_author(author)):
        return None
    if arrival.is_cut:
        raise UserError("it is larger than proxy.max_message_size")
    message = await Signable.on_leaving(raw, edit, breaks_lines=config.outgoing.break_long_lines)
    transaction.details["signed"] = ",".join(f"{key.domain}:{key.selector}" for key in keys)
    accepted = PipelineResult(Decision.ACCEPT)
    content = None if message.content is raw else message.content
    return OutgoingResult(accepted, dkim_signatures(message, keys), content)


async def _note_correspondents(
    spam_filter: Filter, jobs: JobQueue, header: bytes, arrival: Arrival, login: str
) -> None:
    if spam_filter.config.sender.correspondents and arrival.sender:
        with suppress(UserError, TimeoutError):  # the mail itself matters more
            user = spam_filter.users.checked_name(login or arrival.sender)
            job = NoteSent(user, [*arrival.recipients])
            await asyncio.wait_for(jobs.submit(job, header), MAX_NOTING_SECONDS)
