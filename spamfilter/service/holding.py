"""Puts a message into the quarantine, before its sender is told that it has been taken."""

import asyncio
import logging
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from spamfilter.errors import Unavailable, UserError
from spamfilter.mail.edit import Edit
from spamfilter.mail.message import Raw
from spamfilter.service.errands import Desk, Errand, Messenger
from spamfilter.service.filter import Filter
from spamfilter.service.passage import Passage
from spamfilter.service.records import record_of
from spamfilter.service.stamp import unjudged
from spamfilter.store import held
from spamfilter.store.history import Record
from spamfilter.verdict import Action, tagged_if_held

MAX_WAIT_SECONDS = 10.0  # for the database; after that, the sender is asked to try again

log = logging.getLogger(__name__)

Written = Sequence[str]  # a sender's or a recipient's path, and then its parameters


@dataclass(frozen=True)
class _Hold(Errand[str]):
    """Returns why it was not held, if it was not."""

    record: Record
    envelope: dict[str, object]
    edit: Edit
    deadline: float

    def run(self, desk: Desk, message: bytes) -> str:
        content = b"".join(self.edit.apply(message))
        if not desk.store.has_room:
            return "the disk is nearly full"
        with desk.store.writing() as connection:
            if time.time() > self.deadline:
                raise Unavailable("the sender has been asked to try again")
            if (
                held.read_holdings(connection).size + len(content)
                > desk.filter.config.quarantine.max_size
            ):
                return "the quarantine is full: see quarantine.max_size"
            held.add_held(connection, self.record, held.Held(self.envelope, content))
        return ""


@dataclass(frozen=True)
class _TakeBack(Errand[None]):
    scan_id: str

    def run(self, desk: Desk, message: bytes) -> None:
        with desk.store.writing() as connection:
            held.take_back(connection, self.scan_id)


async def hold(
    spam_filter: Filter,
    tutor: Messenger,
    passage: Passage,
    raw: Raw,
    sender: Written,
    recipients: Sequence[Written],
    trace: Sequence[tuple[str, str]] = (),
) -> None:
    """For the recipients whose verdict says so, or else has it tagged. Raises `UserError`."""
    config = spam_filter.config
    if len(raw) > config.quarantine.max_message_size:
        return pass_on_tagged(passage, "it is larger than quarantine.max_message_size")
    record = record_of(replace(passage, is_held=True), spam_filter.users)
    theirs: Mapping[str, Written] = {
        line.recipient: written
        for line, written in zip(record.lines, recipients, strict=True)
        if line.action == Action.QUARANTINE
    }
    errand = _Hold(
        record,
        {"sender": sender, "recipients": theirs},
        unjudged(passage.verdicts[0].evidence, passage.id, config, trace),
        time.time() + MAX_WAIT_SECONDS,
    )
    try:
        # A little longer, so that a message is not held just as we give up.
        obstacle = await asyncio.wait_for(tutor.ask(errand, raw), MAX_WAIT_SECONDS + 2)
    except TimeoutError:
        raise Unavailable("the database is busy") from None
    if obstacle:
        log.warning("%s is tagged instead of held, since %s", passage.id, obstacle)
        return pass_on_tagged(passage, obstacle)
    passage.is_held = True
    return None


def pass_on_tagged(passage: Passage, cause: str) -> None:
    passage.verdicts = [*map(tagged_if_held, passage.verdicts)]
    passage.details["not_held"] = cause


async def take_back(tutor: Messenger, passage: Passage) -> None:
    """Of mail that its sender will bring again. If this fails, it is held twice."""
    with suppress(UserError, TimeoutError):
        await asyncio.wait_for(tutor.ask(_TakeBack(passage.id)), MAX_WAIT_SECONDS)
        passage.is_held = False
