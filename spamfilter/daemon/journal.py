"""A worker's account of its mail: logged and counted at once, and stored in batches."""

import asyncio
import logging
import time
from contextlib import suppress

from spamfilter.daemon.meters import Meter
from spamfilter.errors import UserError, printable
from spamfilter.service.errands import Messenger
from spamfilter.service.filter import Filter
from spamfilter.service.passage import Journal, Passage
from spamfilter.service.records import KeepRecords, record_of
from spamfilter.store.history import Fate, Record

BATCH_SECONDS = 1.0
# Records are cheaper to make in a run, but no mail moves meanwhile.
PASSAGES_AT_ONCE = 20
# While the database is locked. Past this, history is lost.
MAX_WAITING_BYTES = 32 * 1024 * 1024
MAX_CLOSING_SECONDS = 5.0

_LINE_BYTES = 500  # roughly, in memory
_FATES = list(Fate)

log = logging.getLogger(__name__)


class WorkerJournal(Journal):
    def __init__(self, spam_filter: Filter, meter: Meter, tutor: Messenger) -> None:
        self._config = spam_filter.config
        self._users = spam_filter.users
        self._meter = meter
        self._tutor = tutor
        self._passages: list[Passage] = []
        self._records: list[Record] = []
        self._waiting_bytes = 0
        self._fault = ""
        self._writing: asyncio.Task[None] | None = None
        self._is_closing = asyncio.Event()

    def note(self, passage: Passage) -> None:
        log.info("%s", passage)
        verdicts = passage.verdicts
        if not (verdicts or passage.refusal):
            return  # the site's own mail, which is not filtered
        fate = min(map(passage.fate, verdicts), key=_FATES.index, default=passage.fate(None))
        self._meter.count_message(fate, max(time.time() - passage.time, 0))
        if verdicts and verdicts[0].evidence.is_partial:
            self._meter.count_unscanned()
        if self._config.history.enabled and passage.recipients:
            self._passages.append(passage)
            self._writing = self._writing or asyncio.create_task(self._write())
            if len(self._passages) == PASSAGES_AT_ONCE:
                asyncio.get_running_loop().call_soon(self._make_records)

    def note_next_hop_fault(self) -> None:
        self._meter.count_next_hop_fault()

    async def close(self) -> None:
        self._is_closing.set()
        if self._writing:
            await asyncio.wait([self._writing], timeout=MAX_CLOSING_SECONDS)

    async def _write(self) -> None:
        try:
            while self._passages or self._records:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._is_closing.wait(), BATCH_SECONDS)
                self._make_records()
                batch, self._records, self._waiting_bytes = self._records, [], 0
                try:
                    if batch:
                        await self._tutor.ask(KeepRecords(batch))
                        self._fault = ""
                except UserError as error:
                    self._lose(len(batch), str(error))
        finally:
            self._writing = None

    def _make_records(self) -> None:
        passages, self._passages = self._passages, []
        for passage in passages:
            if self._waiting_bytes > MAX_WAITING_BYTES:
                self._lose(1, "the database has fallen behind")
                continue
            record = record_of(passage, self._users)
            self._records.append(record)
            parts = record.evidence, record.features, record.text or b""
            self._waiting_bytes += sum(map(len, parts)) + _LINE_BYTES * len(record.lines)

    def _lose(self, records: int, cause: str) -> None:
        self._meter.count_lost_records(records)
        if cause != self._fault:
            log.warning("mail flows, but is missing from the history: %s", printable(cause))
        self._fault = cause
