"""A worker's account of its mail: logged and counted at once, and stored in batches."""

import asyncio
import logging
import sys
import time
from functools import partial

from spamfilter.config.aliases import Users
from spamfilter.daemon.batches import Batches
from spamfilter.daemon.dmarc import DmarcNotes
from spamfilter.daemon.floods import settle
from spamfilter.daemon.logs import log_message
from spamfilter.daemon.meters import Meter
from spamfilter.engine.filter import Filter
from spamfilter.errors import DatabaseFault, UserError, printable
from spamfilter.history.records import KeepRecords, record_of
from spamfilter.history.transaction import MailTransaction, Recorder
from spamfilter.jobs import JobQueue, NoteSenders
from spamfilter.sender.rates import Rates
from spamfilter.store.history import SEVERITY, Record

BATCH_SECONDS = 1.0
# While the database is locked. Past this, history is lost.
MAX_WAITING_BYTES = 32 * 1024 * 1024
MAX_CLOSING_SECONDS = 5.0
RECORDS_AT_ONCE = 500

_LINE_BYTES = 500  # roughly, in memory

log = logging.getLogger(__name__)


class WorkerRecorder(Recorder):
    def __init__(self, spam_filter: Filter, meter: Meter, jobs: JobQueue, rates: Rates) -> None:
        self._config = spam_filter.config
        self._meter = meter
        self._rates = rates
        self._is_closing = asyncio.Event()
        self._history = _History(jobs, self._is_closing, spam_filter.users, meter)
        self._sightings = Batches(jobs, self._is_closing, NoteSenders)
        self._dmarc = DmarcNotes(self._config, jobs, self._is_closing)

    def note(self, transaction: MailTransaction) -> None:
        transaction.is_observed = self._config.observe
        if is_noted := settle(self._rates, self._meter, transaction):
            log_message(transaction)
        verdicts = transaction.verdicts
        if viruses := transaction.viruses:
            self._meter.count_virus_scan("failed" if viruses.fault else viruses.status)
        if any(verdict.danger and not verdict.danger.is_virus for verdict in verdicts):
            self._meter.count_against_policy()
        if not (verdicts or transaction.refusal):
            return  # the site's own mail, which is not filtered
        disposition = min(
            map(transaction.disposition, verdicts),
            key=SEVERITY.__getitem__,
            default=transaction.disposition(None),
        )
        self._meter.count_message(disposition, max(time.time() - transaction.time, 0))
        if verdicts and verdicts[0].evidence.is_partial:
            self._meter.count_unscanned()
        if transaction.sighting and not 400 <= transaction.refusal < 500:  # which will come again
            self._sightings.add_later(transaction.sighting)
        if verdicts:
            self._dmarc.note(transaction, disposition)
        if is_noted and self._config.history.enabled and transaction.recipients:
            self._history.note(transaction)

    def note_next_hop_fault(self) -> None:
        self._meter.count_next_hop_fault()

    async def close(self) -> None:
        self._is_closing.set()
        tasks = self._history.writing, self._sightings.writing, *self._dmarc.writing
        if writing := [*filter(None, tasks)]:
            await asyncio.wait(writing, timeout=MAX_CLOSING_SECONDS)


class _History(Batches[Record]):
    """It tells of what it loses, and waits for the database even at a stop."""

    def __init__(
        self, jobs: JobQueue, is_closing: asyncio.Event, users: Users, meter: Meter
    ) -> None:
        super().__init__(jobs, is_closing, KeepRecords, RECORDS_AT_ONCE, sys.maxsize)
        self.seconds = BATCH_SECONDS
        self._users = users
        self._meter = meter
        self._waiting_bytes = 0
        self._warnings: set[str] = set()

    def note(self, transaction: MailTransaction) -> None:
        self.add_later(partial(self._record_of, transaction))

    def _record_of(self, transaction: MailTransaction) -> Record | None:
        if self._waiting_bytes > MAX_WAITING_BYTES:
            self._lose(1, "too much is waiting for the database")
            return None
        record = record_of(transaction, self._users)
        self._waiting_bytes += _size_of(record)
        return record

    async def _may_wait(self, fault: DatabaseFault) -> bool:
        self._warn(f"history is waiting: {fault}")
        await asyncio.sleep(BATCH_SECONDS)
        return True

    def _note_end(self, batch: list[Record], error: UserError | None) -> None:
        self._waiting_bytes -= sum(map(_size_of, batch))
        if error:
            self._lose(len(batch), str(error))
        else:
            self._warnings.clear()

    def _lose(self, records: int, cause: str) -> None:
        self._meter.count_lost_records(records)
        self._warn(f"is missing from the history: {cause}")

    def _warn(self, text: str) -> None:
        if text not in self._warnings:
            log.warning("mail flows, but %s", printable(text))
            self._warnings.add(text)


def _size_of(record: Record) -> int:
    parts = record.evidence, record.features, record.text or b""
    return sum(map(len, parts)) + _LINE_BYTES * len(record.lines)
